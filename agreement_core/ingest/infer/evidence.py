"""Maps a candidate as a run would, and judges whether the result reads as a labelling job."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import polars as pl
from pydantic import ValidationError

from agreement_core.config import Config, FileSet, Source
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.infer.candidate import Candidate, Layout, Support, listed
from agreement_core.ingest.infer.columns import ABOVE_CHANCE, GAPS, consistency
from agreement_core.ingest.infer.groups import Group
from agreement_core.ingest.infer.marks import is_of_marks
from agreement_core.ingest.infer.questions import truth_of
from agreement_core.ingest.mapping import Mapped, to_labels
from agreement_core.ingest.readers.header import field_named
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold
from agreement_core.support.text import as_text

NO_OVERLAP = "too few cases have labels from two raters"

_FEWEST_LABELS = 10  # of a rater or a question, to say anything of them
_ENOUGH_CASES = 20  # with two raters, however many have one
_LEAST_OVERLAP = {Support.NAMES: 0.02, Support.VALUES: 0.3, Support.NONE: 0.02}
_MOST_CONFLICTS, _MOST_REVISIONS, _MOST_REJECTED = 0.05, 0.2, 0.1
_FAR_BELOW_CHANCE = -0.3
_CASES_WEIGHED = 5_000
_UNIT = ("question", "case_id")


@dataclass
class Trial:
    """A candidate, with what it makes of a group's files."""

    candidate: Candidate
    mapped: list[Mapped] = field(default_factory=list)
    doubt: str | None = None  # why it does not read as a labelling job
    is_readable: bool = True


def map_files(group: Group, source: FileSet, config: Config) -> Iterator[tuple[Path, Mapped]]:
    """Maps a group's sample under one source. Raises RefusedFileError as a run would."""
    for path in group.sample:
        records = group.records(path, source, as_written=bool(config.questions))
        yield path, to_labels(records, source, config, PurePath(as_text(str(path))))


def try_out(group: Group, candidate: Candidate, is_alone: bool) -> Trial:
    """Maps a candidate and weighs the labels. `is_alone` says that no other files will join."""
    try:
        sources = [Source.model_validate({"path": "", **keys}) for keys in candidate.entries]
        mapped = [result for s in sources for _, result in map_files(group, s, Config())]
    except RefusedFileError as error:
        return Trial(candidate, doubt=f"it cannot be read so. {error}", is_readable=False)
    except ValidationError:
        return Trial(candidate, doubt="its columns cannot be combined so", is_readable=False)
    doubt = candidate.doubt or next(_doubts(candidate, mapped, is_alone), None)
    return Trial(candidate, mapped, doubt)


def given_labels(mapped: list[Mapped]) -> pl.DataFrame:
    """Returns the labels that raters gave, as text that is equal where a run takes it to be."""
    names = ["question", "case_id", "case_version", "rubric_version", "rater", "role", "label"]
    labels = pl.concat(m.labels.select(*names, "labelled_at") for m in mapped).drop_nulls("label")
    step = 1 + labels["case_id"].n_unique() // _CASES_WEIGHED
    labels = labels.filter(pl.col("case_id").hash() % step == 0).cast(
        dict.fromkeys(names, pl.String)
    )
    keys = {label: truth_of(label) or fold(label) for label in labels["label"].unique()}
    return labels.with_columns(pl.col("label").replace(keys)).filter(~pl.col("label").is_in(GAPS))


def _doubts(candidate: Candidate, mapped: list[Mapped], is_alone: bool) -> Iterator[str]:
    """Yields each way in which mapped labels are unlike those of a labelling job."""
    labels = given_labels(mapped)
    rejected = sum(result.rejected.height for result in mapped)
    if rejected > max(2, _MOST_REJECTED * sum(result.labels.height for result in mapped)):
        reason = next(m.rejected["reason"][0] for m in mapped if m.rejected.height)
        yield f"{rejected:,} rows would be rejected: {reason}"
    is_export = candidate.hints.layout is Layout.EXPORT
    if labels.is_empty():
        yield from () if is_export else ["it finds no labels"]
        return
    # A tool's format, or a header in this product's own words, says what each column means.
    is_declared = is_export or all(
        field_named(str(candidate.columns.get(key))) == key for key in ("case_id", "rater")
    )
    is_one_rater = labels["rater"].n_unique() == 1 and candidate.support is Support.NAMES
    is_joined_later = not is_alone and (is_one_rater or candidate.role is not None)
    if not (is_declared or is_joined_later or _overlaps(labels, candidate.support)):
        yield NO_OVERLAP
    if not is_export:
        yield from _of_repeats(labels, is_declared)
    yield from unshared_labels(labels)
    yield from _of_sets(labels)
    if not is_declared:
        if pl.concat(m.labels["label"] for m in mapped).drop_nulls().n_unique() == 1:
            yield "only one label is ever given, and an empty cell would not count as another"
        yield from _of_agreement(labels, candidate)


def _overlaps(labels: pl.DataFrame, support: Support) -> bool:
    raters = labels.group_by(_UNIT).agg(pl.n_unique("rater"))["rater"]
    shared = (raters > 1).sum()
    is_enough = support is not Support.VALUES and shared >= _ENOUGH_CASES
    return is_enough or shared >= max(2, _LEAST_OVERLAP[support] * len(raters))


def _of_repeats(labels: pl.DataFrame, is_declared: bool) -> Iterator[str]:
    """A rater with several labels for one case shows that the case or the question is misread."""
    key = [*_UNIT, "rater", "role", "case_version", "rubric_version"]

    def differing(*more: str) -> float:
        answers = labels.group_by(*key, *more).agg(pl.n_unique("label"))["label"]
        several = int((answers > 1).sum())
        return several / len(answers) if several > 2 else 0

    if (share := differing("labelled_at")) > _MOST_CONFLICTS or (
        not is_declared and (share := differing()) > _MOST_REVISIONS
    ):
        yield f"in {share:.0%} of their answers, raters give one case several labels"


def unshared_labels(labels: pl.DataFrame) -> Iterator[str]:
    """Yields a doubt for each question on which some raters' labels are not the others'."""
    for (question,), rows in labels.group_by("question", maintain_order=True):
        rows = rows.filter(pl.col("rater").n_unique().over("case_id") > 1)
        distinct = rows["label"].unique()
        if len(distinct) > _FEWEST_LABELS and all(map(as_number, distinct.head(100))):
            continue  # scores seldom coincide
        members = rows.select("rater", pl.col("label").str.split(MEMBER_SEPARATOR)).explode("label")
        members = members.with_columns(pl.col("label").str.split("|")).explode("label")
        is_shared = pl.col("rater").n_unique().over("label") > 1
        raters = (
            members.with_columns(is_shared=is_shared)
            .group_by("rater", maintain_order=True)
            .agg(pl.len(), pl.mean("is_shared"), pl.n_unique("label"))
            .filter(pl.col("len") >= _FEWEST_LABELS)
        )
        apart = raters.filter(pl.col("is_shared") < 0.2, pl.col("label") > 1)["rater"].to_list()
        if apart and 10 * len(apart) >= raters.height:
            yield f"on {question}, the labels of {listed(apart)} are not those that others use"


def _of_sets(labels: pl.DataFrame) -> Iterator[str]:
    """Lists that are rankings, votes or several questions' answers would pass for sets."""
    for (question,), rows in labels.group_by("question", maintain_order=True):
        if rows.height < _FEWEST_LABELS:
            continue
        sizes = rows["label"].str.count_matches(MEMBER_SEPARATOR, literal=True) + 1
        if sizes.n_unique() == 1 and sizes[0] > 1 and not is_of_marks(rows["label"][0]):
            yield (
                f"every answer to {question} lists {sizes[0]} labels, so it may be a ranking or "
                "several questions, which would be scored as one set"
            )


def _of_agreement(labels: pl.DataFrame, candidate: Candidate) -> Iterator[str]:
    """Columns that are not raters agree by chance at most, and counts of votes far less.

    This only ever stops `init`, so it cannot choose a reading for the number that it gives.
    """
    if candidate.hints.layout is Layout.COUNTS:
        return
    found = [
        agreement
        for _, rows in labels.unique([*_UNIT, "rater"], maintain_order=True).group_by("question")
        if (agreement := consistency(rows["case_id"], _first_members(rows["label"]))) is not None
    ]
    if candidate.support is not Support.NAMES and max(found, default=0) < ABOVE_CHANCE:
        yield "these raters would agree no more than by chance"
    elif labels.height > 2 * _ENOUGH_CASES and max(found, default=0) < _FAR_BELOW_CHANCE:
        yield "these raters would agree far less than by chance"


def _first_members(labels: pl.Series) -> pl.Series:
    """Returns one member of each set, since whole sets are seldom equal even if raters agree."""
    return labels.str.replace_all("[|;]", MEMBER_SEPARATOR).str.split(MEMBER_SEPARATOR).list.min()
