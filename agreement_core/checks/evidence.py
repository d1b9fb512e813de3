"""What the checks are given: the facts of one file, of one question, and of a whole run."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config, Question
from agreement_core.engine.align.slices import CASE
from agreement_core.engine.align.units import UNIT
from agreement_core.engine.decode import name_terms
from agreement_core.engine.dictionary import CONFLICT, Dictionary
from agreement_core.engine.score import headline
from agreement_core.engine.score.tables import Scores
from agreement_core.model.codes import Comparison, Role
from agreement_core.model.counts import Counts
from agreement_core.model.labels import GIVEN_BY
from agreement_core.model.marks import Figure, View
from agreement_core.model.records import is_anonymous
from agreement_core.model.scales import Measure
from agreement_core.support.toml import section

ENOUGH_CASES = 20  # a finding on fewer is at most a note
CASE_NO = "#case_no"
_MOST_ATTRIBUTES = 30


class Cell(NamedTuple):
    row_number: int
    text: str


@dataclass(frozen=True)
class Answers:
    """What one file's cells say on one question."""

    question: str
    takes_any_class: bool  # any text becomes a class, because neither classes nor numbers are set
    labels: Sequence[str]  # distinct, without the sets
    uses: Callable[[], Counter[str]]  # the rows that hold each; counting takes a pass over them
    class_or_gap: Cell | None  # the first `NA` among words
    ambiguous_number: Cell | None  # such as `1,234`
    n_empty_lists: int  # 0 unless nothing but `[]` says that the question is multi-label

    @property
    def section(self) -> str:
        return section("questions", self.question)


@dataclass(frozen=True)
class FileEvidence:
    answers: Sequence[Answers]  # empty if the questions are texts
    questions: Sequence[str]  # all that the file has, before `questions` chooses among them
    n_wanted: int  # the names in `questions`
    absent: Sequence[str]  # those of them that the file lacks
    n_text_questions: int  # the values of a column `question` that holds the cases' texts, else 0
    ambiguous_weight: Cell | None


@dataclass(frozen=True)
class QuestionEvidence:
    """One question under one rubric version."""

    counts: Counts
    declared: Question  # its config, in which the scale may be unset
    coverage: Mapping[str, int]  # of the first pass on all cases
    usage: pl.DataFrame  # role, rater, label, n, n_control; the label is null for a conflict
    scores: Scores

    @property
    def name(self) -> str:
        return self.counts.question

    @property
    def section(self) -> str:
        return section("questions", self.name)

    @property
    def is_undeclared(self) -> bool:
        """Whether the config says nothing of what kind the answers are."""
        return not (self.declared.scale or self.declared.classes)

    def overall(self, comparison: str, measure: Measure | None = None) -> pl.DataFrame:
        """Returns a comparison's rows of `metrics` on all cases, by default for the headline."""
        metric, weights = measure or headline(self.counts)
        rows = self.scores.metrics.filter(comparison=comparison, metric=metric, weights=weights)
        return rows.filter(pl.col("class").is_null(), slice_name="all")

    @cached_property
    def uses(self) -> dict[str, int]:
        """How often each label was given, the commonest first."""
        totals = self.usage.drop_nulls("label").group_by("label").agg(pl.sum("n"))
        return dict(totals.sort("n", "label", descending=[True, False]).iter_rows())

    @cached_property
    def by_rater(self) -> pl.DataFrame:
        """`Counts.by_rater`, with each pattern's `size` and whether it `is_split`."""
        rows, grouper = self.counts.by_rater, self.scores.first_pass.grouper
        patterns, rank = grouper.pattern_labels, grouper.ranks(rows["pattern"])
        sizes = patterns.sizes().astype(int)
        return rows.with_columns(size=sizes[rank], is_split=(patterns.largest() < sizes)[rank])


@dataclass(frozen=True)
class FileFacts:
    """A file that counts."""

    name: str  # its path, with its sheet if it has one
    path: str
    notes: Sequence[str] = ()  # from its reader and from FILE_CHECKS
    n_rows: int = 0
    sha256: str | None = None
    sole_rater: str | None = None  # folded; None unless it has exactly one independent rater
    edits: Mapping[str, int] = field(default_factory=dict)  # what this run found changed, by kind
    is_just_deleted: bool = False  # it was there at the last run
    is_orphan: bool = False  # it exists, and the source that read it no longer matches it


@dataclass(frozen=True)
class Night:
    """What only a run on a store has to tell. `measure` leaves all of it empty."""

    as_of: dt.date | None = None  # if it was asked for
    today: dt.date = dt.date.max
    later_run: tuple[int, dt.date] | None = None  # the latest, if this one is for an earlier day
    unfinished: Sequence[str] = ()  # files that were being written
    n_forgotten: int = 0  # files that are there, and are left out
    unmatched_sources: Sequence[str] = ()
    unread_words: Mapping[str, int] = field(default_factory=dict)  # by attribute


@dataclass(frozen=True)
class LabelFacts:
    """Totals over all labels, and the labels of a sample of cases. Names are text."""

    # rater, role, n: the cases and questions that each has labelled, with n_conflict among them
    raters: pl.DataFrame
    names: list[str]  # everyone who has a row in any role; references lose theirs in `raters`
    # question, rater_a, rater_b, n, n_differ: first passes on shared cases
    pairs: pl.DataFrame
    # unit, case_id, question, rater, role, label, labelled_at, first_run, delivery, is_control: the
    # label that counts, for each rating of the sampled cases. A delivery is rows that came at once.
    sample: pl.DataFrame
    # question, delivery, n, n_tied, n_quick: the sample's first passes, and those of them that
    # have several labels in one delivery, either at one time or within a minute
    repeats: pl.DataFrame
    # "#case" and a column for each attribute: the rows of sampled cases that have several
    attributes: pl.DataFrame
    # row, case_id, rater: whose work each row of `attributes` came with
    givers: pl.DataFrame


@dataclass(frozen=True)
class RunEvidence:
    config: Config
    labels: LabelFacts
    questions: pl.DataFrame  # question, scale, classes
    coverage: pl.DataFrame  # of the first pass on all cases, for each question and rubric version
    rejections: pl.DataFrame  # reason, n: its distinct row numbers, as re-exports repeat a row
    files: Sequence[FileFacts]
    free_text: Sequence[str] = ()  # the questions that were left out as free text
    night: Night = Night()

    @cached_property
    def first_passes(self) -> pl.DataFrame:
        """The independent labels in the sample."""
        return self.labels.sample.filter(role=Role.INDEPENDENT)

    @cached_property
    def people(self) -> dict[str, int]:
        """How many first-pass labels each rater with a name gave, in order of name."""
        rows = self.labels.raters.filter(role=Role.INDEPENDENT).sort("rater")
        return {name: n for name, n in rows["rater", "n"].iter_rows() if not is_anonymous(name)}

    @cached_property
    def varying_attributes(self) -> list[str]:
        """The attributes that often differ between the rows of one case."""
        rows = self.labels.attributes
        names = sorted(set(rows.columns) - {CASE})
        if not names or rows.height < 2 * ENOUGH_CASES:
            return []
        varies = rows.group_by(CASE).agg(pl.exclude(CASE).drop_nulls().n_unique() > 1)
        return [name for name in names if varies[name].sum() >= ENOUGH_CASES][:_MOST_ATTRIBUTES]


def question_evidence(
    counts: Counts,
    coverage: pl.DataFrame,
    usage: pl.DataFrame,
    scores: Scores,
    config: Config,
) -> QuestionEvidence:
    """`usage` is the result of `named_usage`."""
    whole = coverage.filter(comparison="independent", slice_name="all").row(0, named=True)
    declared = config.question(counts.question, counts.rubric_version)
    return QuestionEvidence(counts, declared, whole, usage, scores)


def named_usage(usage: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame:
    """Returns the count table `usage` as `QuestionEvidence` holds it."""
    given = pl.when(pl.col("label") != CONFLICT).then("label")
    return name_terms(usage.with_columns(given), dictionary)


class SampleSize(NamedTuple):
    """How many cases are sampled, so that a night's cost does not grow with history."""

    newest: int
    referenced: int  # the newest with a reference, which may all be old
    twins: int  # those whose ids differ from another's in form only
    described: int  # the newest, for their attributes

    @classmethod
    def of(cls, n_labels: int, n_cases: int) -> "SampleSize":
        cases = max(min(10_000, 60_000 * n_cases // max(n_labels, 1)), 10 * ENOUGH_CASES)
        return cls(cases, cases // 4, cases // 4, cases // 4)


class Encoded(NamedTuple):
    """The makings of `LabelFacts`, with dictionary numbers for names, as the engine has them."""

    usage: pl.DataFrame  # rater, role, n, n_conflict; in any number of rows for each
    names: pl.Series
    pairs: pl.DataFrame
    case_ids: pl.DataFrame  # case_no, case_id: the sampled cases, whose rows the next three hold
    units: pl.DataFrame
    ratings: pl.DataFrame
    labels: pl.DataFrame
    attributes: pl.DataFrame  # with CASE_NO, and a list of raters in GIVEN_BY


def pairs_on_marks(sums: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows of `Encoded.pairs` for spans and boxes, from the count table `sums`."""
    rows = sums.filter(comparison=Comparison.INDEPENDENT.value, view=View.PAIR, times=0)
    n, n_differ = (
        pl.col("n").filter(figure=each).sum() for each in (Figure.CASES, Figure.DISPUTED)
    )
    return rows.group_by("question", rater_a="rater", rater_b="model").agg(n=n, n_differ=n_differ)


def label_facts(encoded: Encoded, dictionary: Dictionary) -> LabelFacts:
    def named(rows: pl.DataFrame) -> pl.DataFrame:
        questions = [dictionary.decode(rows["question"])] if "question" in rows else []
        return name_terms(rows, dictionary).with_columns(questions)

    raters = encoded.usage.group_by("rater", "role").agg(pl.sum("n", "n_conflict"))
    pairs, attributes = encoded.pairs, encoded.attributes
    givers = attributes.select(case_no=CASE_NO, rater=GIVEN_BY).with_row_index("row")
    givers = givers.explode("rater").filter(pl.col("rater") >= 0)
    sides = (dictionary.decode(pairs[name]) for name in ("question", "rater_a", "rater_b"))
    return LabelFacts(
        raters=named(raters),
        names=sorted(dictionary.decode(encoded.names.drop_nulls().unique())),
        pairs=pairs.with_columns(sides),
        sample=named(_sample(encoded)).sort("case_id", "question", "unit", "role", "rater"),
        repeats=named(_repeats(encoded.labels)),
        attributes=attributes.drop(CASE_NO, GIVEN_BY),
        givers=named(givers.join(encoded.case_ids, on="case_no")),
    )


def _repeats(labels: pl.DataFrame) -> pl.DataFrame:
    time, several = pl.col("labelled_at"), pl.col("n_labels") > 1
    seconds = (pl.col("last") - pl.col("first")).dt.total_microseconds().fill_null(0) / 1e6
    return (
        labels.filter(pl.col("label").is_not_null(), role=Role.INDEPENDENT)
        .group_by(*UNIT, "rater", delivery="batch_id")
        .agg(n_labels=pl.n_unique("label"), first=time.min(), last=time.max())
        .group_by("question", "delivery")
        .agg(
            n=pl.len(),
            n_tied=(several & (seconds == 0)).sum(),
            n_quick=(several & seconds.is_between(0, 60, closed="right")).sum(),
        )
    )


def _sample(encoded: Encoded) -> pl.DataFrame:
    is_reference = pl.col("role") >= Role.REFERENCE
    # References have lost their raters' names in `ratings`, so they are matched without them.
    source = pl.when(is_reference).then(-1).otherwise("rater").alias("source")
    keys = [*UNIT, "source", "label"]
    origins = (
        encoded.labels.with_columns(source)
        .group_by(keys)
        .agg(pl.min("labelled_at", "first_run"), delivery=pl.min("batch_id"))
    )
    label = pl.when(is_reference).then("last").otherwise("first")
    return (
        encoded.ratings.select("unit", "rater", "role", source, label=label)
        .filter(pl.col("label") > CONFLICT)
        .join(encoded.units.select("unit", *UNIT, "is_control"), on="unit")
        .join(origins, on=keys)
        .join(encoded.case_ids, on="case_no")
        .drop("case_no", "rubric_version", "case_version", "source")
    )
