"""Checks on references and gold answers, which overrule the raters in `case_labels`."""

from collections.abc import Iterator

import polars as pl

from agreement_core.checks.evidence import ENOUGH_CASES, QuestionEvidence, RunEvidence
from agreement_core.checks.relatedness import (
    RELATED,
    as_numbers,
    by_chance,
    is_surely_unrelated,
    never_meet,
    relatedness,
)
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.model.scales import SCALES, Scale

_FEWEST_CONTRADICTED = 15
_ONE_SIDED = 0.8  # the share of gold cases with one and the same answer
_HARDLY_ANY = 0.1  # of a rater's marks
_MARK = r"\{[^}]*\}"


def contradicting_references(run: RunEvidence) -> Iterator[Note]:
    """Finds references that contradict the raters where all agree, overall or in one delivery."""
    for name, scale, referenced in _beside_references(run, run.first_passes):
        for part in _whole_and_deliveries(referenced.filter("agree")):
            if found := _contradicted(part, scale):
                yield Note.blocker(
                    "references",
                    f"On '{name}', references contradict {found[0]:,} of {found[1]:,} cases on "
                    "which the raters agree, and they decide `case_labels`. Rows that are shifted "
                    "against their ids do this, and so does another scale or way to count offsets. "
                    "Put the file right and run `agreement run --replace FILE`, or list it in "
                    "`exclude`.",
                    name,
                )
                break


def unrelated_references(run: RunEvidence) -> Iterator[Note]:
    """Finds references that match the single label of a case no better than chance.

    A reviewer may answer only where the label was suspect. So the references must cover a third of
    their stretch of the work, or most of all the work if they confirm hardly any label.
    """
    if Role.REFERENCE not in run.labels.raters["role"]:
        return
    lone = run.first_passes.filter(pl.len().over("unit") == 1, ~pl.col("is_control"))
    for name, scale, cases in _beside_references(run, lone):
        units = run.first_passes.filter(question=name)["unit"].unique()
        for part in () if scale.has_marks else _whole_and_deliveries(cases):
            if not (found := _contradicted(part, scale, by_half=False)):
                continue
            sides = part["label"], part["label_ref"]
            if never_meet(*sides):
                is_fair = 3 * part.height >= 2 * len(units)
            else:
                is_fair = 3 * part.height >= units.is_between(*part["unit"][[0, -1]]).sum()
            if is_fair and is_surely_unrelated(relatedness(*sides, scale), part.height):
                yield Note.blocker(
                    "references",
                    f"On '{name}', references contradict the only label of {found[0]:,} of "
                    f"{found[1]:,} cases, which is hardly better than chance, and they decide "
                    "`case_labels`. Rows that are shifted against their ids do this. Put the file "
                    "right and run `agreement run --replace FILE`, or list it in `exclude`.",
                    name,
                    "lone",
                )
                break


def missed_gold(run: RunEvidence) -> Iterator[Note]:
    """Finds gold answers that the raters' commonest labels match no better than chance.

    Gold cases are not picked for being disputed, so one label, or a split vote, is evidence too.
    """
    if not run.config.roles.gold:
        return
    # Someone who took only the gold cases, as a candidate does, has spoiled no label.
    is_working = ~pl.col("is_control").all().over("question", "rater")
    for name, scale, cases in _beside_references(
        run, run.first_passes.filter("is_control", is_working)
    ):
        # Chance explains every hit if the answer is nearly always the same, as on attention checks.
        commonest = cases["label_ref"].unique_counts().sort().tail(1).sum()
        if scale.has_marks or commonest > _ONE_SIDED * cases.height:
            continue
        is_told = _contradicted(cases.filter("agree"), scale)  # as any reference is
        if not is_told and (found := _contradicted(cases, scale, by_half=False)):
            yield Note.blocker(
                "gold",
                f"On '{name}', the raters miss {found[0]:,} of {found[1]:,} gold cases, which is "
                "hardly better than chance. Either the answers are shifted against their ids or "
                "coded the other way, or the labels are wrong. Put the file right and run "
                "`agreement run --replace FILE`, or `exclude` the raters under [raters.NAME].",
                name,
            )


def unmatched_marks(question: QuestionEvidence) -> Iterator[Note]:
    """Finds references with which hardly any of the people's spans or boxes agree.

    `contradicting_references` needs equal marks, which boxes seldom are.
    """
    counts, references = question.counts, question.usage.filter(role=Role.REFERENCE)
    if not counts.scale.has_marks or (n_references := references["n"].sum()) < ENOUGH_CASES:
        return
    rows = question.overall("reference").drop_nulls("value")
    people = rows.filter(pl.col("rater_a").is_in(counts.raters))
    n = people["n_cases"].sum()
    # A reviewer may give references only where one rater was wrong. Gold is not chosen so.
    is_fair = references["n_control"].sum() == n_references or 2 * n >= 3 * n_references
    if n >= ENOUGH_CASES and is_fair and (people["value"] < _HARDLY_ANY).all():
        yield Note.blocker(
            "references",
            f"On '{question.name}', no rater reaches an F1 of {_HARDLY_ANY} with the references, "
            "which decide `case_labels`. Offsets counted another way do this, and so do boxes in "
            "other units. Put the file right and run `agreement run --replace FILE`, or list it "
            "in `exclude`.",
            question.name,
            "marks",
        )


def _whole_and_deliveries(cases: pl.DataFrame) -> list[pl.DataFrame]:
    parts = cases.sort("delivery_ref", "unit").partition_by("delivery_ref")
    return [cases, *(parts if len(parts) > 1 else ())]


def _beside_references(
    run: RunEvidence, votes: pl.DataFrame
) -> Iterator[tuple[str, type[Scale], pl.DataFrame]]:
    """Yields each question that has references, with its scale and `_against_reference`."""
    references = run.labels.sample.filter(role=Role.REFERENCE)
    if references.is_empty():
        return
    votes = votes.join(references["unit", "label", "delivery"], on="unit", suffix="_ref")
    scales = {name: (SCALES[scale], classes) for name, scale, classes in run.questions.iter_rows()}
    for (name,), rows in sorted(votes.partition_by("question", as_dict=True).items()):
        scale, classes = scales[name]
        yield name, scale, _against_reference(rows, classes, scale)


def _against_reference(votes: pl.DataFrame, classes: list[str], scale: type[Scale]) -> pl.DataFrame:
    """Returns each case's commonest `label`, its `label_ref`, and whether several raters `agree`.

    On an ordered scale both are numbers, `label` is the median, and raters agree if they are close.
    Spans or boxes agree if they have any mark in common, among the raters or with the reference.
    """
    label = pl.col("label")
    agree, verdict = label.n_unique() == 1, label.mode().min()
    if scale.has_marks:
        ours, theirs = (pl.col(side).str.extract_all(_MARK) for side in ("label", "label_ref"))
        votes = votes.with_columns(
            marks=ours, is_near=ours.list.set_intersection(theirs).list.len() > 0
        )
        agree |= pl.col("marks").explode().drop_nulls().is_duplicated().any()
        verdict = pl.when(pl.col("is_near").any()).then(pl.first("label_ref")).otherwise(verdict)
    elif scale.is_ordered:
        votes = as_numbers(votes, classes, "label", "label_ref")
        close = votes.select(label.std().fill_null(0) / 2).item()
        agree, verdict = label.max() - label.min() <= close, label.median()
    cases = votes.group_by("unit").agg(
        pl.first("label_ref", "delivery_ref"), label=verdict, agree=agree & (pl.len() > 1)
    )
    return cases.sort("unit")


def _contradicted(
    cases: pl.DataFrame, scale: type[Scale], by_half: bool = True
) -> tuple[int, int] | None:
    """Returns how many cases are contradicted out of how many, if that is too many.

    Too many is nearly as many as by chance, or with `by_half` more than half.
    """
    n, n_missed = cases.height, int((cases["label"] != cases["label_ref"]).sum())
    if n < ENOUGH_CASES or n_missed < _FEWEST_CONTRADICTED:
        return None
    if_unrelated = n * (1 - by_chance(cases["label"], cases["label_ref"]))
    # With two classes or a dominant one, even unrelated references miss no more than half.
    is_unrelated = n_missed >= 0.8 * if_unrelated and 4 * n_missed >= n
    is_most = by_half and 2 * n_missed > n
    return (n_missed, n) if (is_most or is_unrelated) and not _tracks(cases, scale) else None


def _tracks(cases: pl.DataFrame, scale: type[Scale]) -> bool:
    """Returns whether references miss narrowly: by a step on an ordered scale, or by a member."""
    label, reference = pl.col("label"), pl.col("label_ref")
    if scale.is_ordered:
        reach = ((label.max() - label.min()) / 2).clip(1)
        may_be_near = cases.select((label - reference).abs().mean() <= reach).item()
    else:
        may_be_near = scale.has_sets
    return may_be_near and relatedness(cases["label"], cases["label_ref"], scale) > RELATED
