"""Reads the cells of questions on spans or boxes, in bulk, since hardly any two are alike."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.config import Config
from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.ingest.mapping.labels import RECORD, read_answers
from agreement_core.ingest.mapping.layout import SUBMITTED, Layout
from agreement_core.ingest.mapping.mark_lists import EXAMPLES, as_plain_lists
from agreement_core.ingest.mapping.span_texts import in_code_points, place_spans
from agreement_core.ingest.readers.tables import with_fault
from agreement_core.model.answers import ABSTAINED, Answer
from agreement_core.model.marks import (
    REGION,
    SPANS,
    Listed,
    as_labels,
    from_json,
    to_json,
    write_places,
)
from agreement_core.model.notes import Note
from agreement_core.model.records import ABSTAINED as SKIPPED
from agreement_core.model.records import MARKED_TEXT, MARKS, TEXT_REMOVED
from agreement_core.stats.arrays import Flags, Ints, batches
from agreement_core.stats.marks import sorted_distinct
from agreement_core.stats.regions import with_positive_sizes
from agreement_core.support.threads import two_at_a_time

TEXTS_REMOVED = (
    "Most answers have a span outside their text, so the texts are taken to have been removed: the "
    "spans are not trimmed, and have no alpha over characters."
)
_OUTSIDE = "lies outside its text"
_ROW = "#place"
_BYTES_AT_ONCE = 4_000_000


class ReadMarks(NamedTuple):
    rows: pl.DataFrame  # as they were given, with any new FAULT, and without the cells read here
    answers: pl.DataFrame  # the place of each of those rows, with its `state` and `label`

    def into(self, labels: pl.DataFrame) -> pl.DataFrame:
        """Puts the answers into the typed labels of the same rows."""
        given = self.answers.filter(pl.col("state") != "missing")  # which the rest are already
        return labels.with_columns(
            labels[name].cast(pl.String).scatter(given[_ROW], given[name]).cast(labels[name].dtype)
            for name in ("state", "label")
        )

    @property
    def notes(self) -> list[Note]:
        is_removed = TEXT_REMOVED in self.rows and self.rows[TEXT_REMOVED].count()
        return [Note("spans", TEXTS_REMOVED)] if is_removed else []

    @property
    def are_texts_removed(self) -> bool:
        """Whether most of the answers that have spans have one outside their text."""
        n_outside = self.answers["fault"].str.contains(_OUTSIDE, literal=True).sum()
        return bool(n_outside > self.answers["label"].str.contains('{"start":', literal=True).sum())


def may_have_marks(records: pl.DataFrame, config: Config) -> bool:
    return MARKS in records or any(each.scale in REGION for each in config.questions.values())


def read_marks(layout: Layout, rows: pl.DataFrame, config: Config) -> ReadMarks | None:
    """Returns None unless the config or the tool says that some of the rows hold marks."""
    if not may_have_marks(rows, config):
        return None
    rubrics = read_answers(rows.drop("label"), config).map(lambda reading: reading.rubric)
    declared = pl.lit(rubrics.map(lambda rubric: rubric.scale).spread(pl.String()))

    def column(name: str) -> pl.Expr:
        return pl.col(name) if name in rows else pl.lit(None, pl.String)

    shared = layout.attributes.get("text")
    text = pl.coalesce(column(MARKED_TEXT), None if shared is None else shared[rows[RECORD]])
    cells = rows.select(
        pl.int_range(pl.len(), dtype=pl.UInt32).alias(_ROW),
        rubric=rubrics.places,
        kind=pl.coalesce(declared, column(MARKS)),
        # A tool writes nothing for a form that was submitted without a mark.
        cell=pl.coalesce("label", pl.when(column(SUBMITTED).is_not_null()).then(pl.lit("[]"))),
        text=pl.when(column(TEXT_REMOVED).is_null()).then(text).cast(pl.String),
    ).filter(
        pl.col("kind").is_in(list(REGION)),
        pl.col("cell").is_not_null(),
        rows.with_columns(skipped=column(SKIPPED))["skipped"].is_null(),
    )
    if cells.is_empty():
        return None

    def read(part: pl.DataFrame) -> pl.DataFrame:
        return _read(part, rubrics.values[part["rubric"][0]], part["kind"][0])

    size = pl.sum_horizontal(pl.col("cell", "text").str.len_bytes().cast(pl.Int64))
    parts = [
        same[part]
        for same in cells.partition_by("rubric", "kind")
        for part in batches(same.select(size).to_series().to_numpy(), _BYTES_AT_ONCE)
    ]
    answers = pl.concat(two_at_a_time(read, parts)).sort(_ROW)
    faults = rows["label"].clear(rows.height).scatter(answers[_ROW], answers["fault"])
    rows = rows.with_columns(rows["label"].clone().scatter(answers[_ROW], None))
    return ReadMarks(with_fault(rows, faults), answers)


def _read(part: pl.DataFrame, rubric: Rubric, kind: str) -> pl.DataFrame:
    """Returns the `state`, `label` and `fault` of each cell of one question."""

    def parsed(one_by_one: bool) -> _Answers:
        lists, others = as_plain_lists(kind, part["cell"], rubric, one_by_one)
        lists = in_code_points(lists, part["text"]) if kind == SPANS else lists
        return _Answers(kind, from_json(kind, lists), others)

    try:
        answers = parsed(one_by_one=False)
    except ValueError:  # JSON may hold what only Python reads: a key twice, or half an emoji
        answers = parsed(one_by_one=True)
    answers.name_classes(rubric)
    labels = answers.of_spans(part["text"]) if kind == SPANS else answers.of_boxes()
    state, fault = answers.others["state"].fill_null("label"), answers.others["fault"]
    is_given = (state == "label") & fault.is_null()
    return pl.DataFrame([part[_ROW], state, labels.set(~is_given, None), fault])


class _Answers:
    """The marks in some cells. `others` has the `state` or `fault` of each that is no answer."""

    def __init__(self, kind: str, listed: Listed, others: pl.DataFrame) -> None:
        self.kind, self.others, self.n = kind, others, len(listed.sizes)
        self.answer = np.repeat(np.arange(self.n), listed.sizes)
        self.regions, self.classes = listed.regions, listed.classes
        most = limits.MAX_MARKS
        self._reject(
            (listed.sizes > most)[self.answer],
            lambda at: (
                f"the answer has {listed.sizes[self.answer[at]]:,} marks; the limit is "
                f"{most:,}. Split the case into smaller ones"
            ),
        )
        self._reject(
            np.isnan(self.regions).any(axis=1)
            | (self.classes.fill_null("").str.strip_chars() == "").to_numpy(),
            lambda _: f"a mark lacks a field; write each as {EXAMPLES[kind]}",
        )

    def name_classes(self, rubric: Rubric) -> None:
        """Applies the question's `classes`, `recode`, `missing` and `abstain` to each mark."""
        meanings = {name: rubric.read_class(name) for name in self.classes.unique()}

        def marks_where(test: Callable[[Answer], object]) -> Flags:
            return self.classes.is_in([n for n, each in meanings.items() if test(each)]).to_numpy()

        skipped = np.unique(self.answer[marks_where(lambda each: each is ABSTAINED)])
        self.others = self.others.with_columns(self.others["state"].scatter(skipped, "abstained"))
        self._reject(
            marks_where(lambda each: each.fault), lambda at: meanings[self.classes[at]].fault
        )
        self._keep(marks_where(lambda each: each.label))
        spelled = {name: each.label for name, each in meanings.items() if each.label != name}
        self.classes = self.classes.replace(spelled) if spelled else self.classes

    def of_boxes(self) -> pl.Series:
        self.regions = with_positive_sizes(self.regions)
        self._keep(self.regions[:, 2] * self.regions[:, 3] > 0)
        return as_labels(self.kind, to_json(self.kind, self._listed(self._in_order())))

    def of_spans(self, texts: pl.Series) -> pl.Series:
        def span(at: int) -> str:
            return "the span from {:.15g} to {:.15g}".format(*self.regions[at])

        start, end = self.regions.T
        self._reject(
            (start % 1 != 0) | (end % 1 != 0) | (start < 0) | (end < start),
            lambda at: f"{span(at)} is no range of characters; give whole offsets from 0, in order",
        )
        length = texts.str.len_chars().cast(pl.Float64).fill_null(np.inf).to_numpy()
        self._reject(
            self.regions[:, 1] > length[self.answer],
            lambda at: (
                f"{span(at)} {_OUTSIDE} of {length[self.answer[at]]:,.0f} characters; "
                'fix it, or name the text that was marked with columns = { text = "…" }'
            ),
        )
        trimmed, offsets, lengths = place_spans(texts, self.answer, self.regions.astype(np.int64))
        self.regions, is_filled = trimmed.astype(np.float64), trimmed[:, 0] < trimmed[:, 1]
        self._keep(is_filled)
        listed = self._listed(order := self._in_order())
        places = write_places(listed.sizes, offsets[is_filled][order], lengths)
        return as_labels(self.kind, to_json(self.kind, listed), places)

    def _in_order(self) -> Ints:
        names = self.classes.unique().sort()
        klass = self.classes.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
        return sorted_distinct(self.answer, self.regions, klass)

    def _listed(self, order: Ints) -> Listed:
        sizes = np.bincount(self.answer[order], minlength=self.n)
        return Listed(sizes, self.regions[order], self.classes.gather(order))

    def _reject(self, is_bad: Flags, why: Callable[[int], str | None]) -> None:
        """Gives each answer with a bad mark the fault of its first, and drops all its marks."""
        bad = np.flatnonzero(is_bad)
        answers, first = np.unique(self.answer[bad], return_index=True)
        if len(answers):
            faults = self.others["fault"].scatter(answers, list(map(why, bad[first].tolist())))
            self.others = self.others.with_columns(faults)
            self._keep(~np.isin(self.answer, answers))

    def _keep(self, keep: Flags) -> None:
        if not keep.all():
            self.answer, self.regions = self.answer[keep], self.regions[keep]
            self.classes = self.classes.filter(keep)
