"""Notes on which cases the numbers describe: those compared, or given a reference."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.checks.evidence import QuestionEvidence
from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper
from agreement_core.engine.score.rows import is_weighted
from agreement_core.model.codes import Role
from agreement_core.model.notes import Note
from agreement_core.stats.arrays import Floats, sums
from agreement_core.stats.contingency import clearest_gap
from agreement_core.stats.counts import GroupedCounts

_MOSTLY = 0.85
_COINCIDENCE = 0.05  # how often a random sample may hold nothing but disputes


def nothing_compared(question: QuestionEvidence) -> Iterator[Note]:
    """Says why nothing met. A model beside one person, or beside a reference, is a comparison."""
    scores = question.scores.of_models.get("judge_scores")
    is_judged = len(question.counts.raters) < 2 and scores is not None and scores["n_cases"].sum()
    if not (
        question.coverage["n_compared"] or question.coverage["n_version_mismatch"] or is_judged
    ):
        yield Note("nothing_compared", _why_nothing(question))


def _why_nothing(question: QuestionEvidence) -> str:
    counts = question.counts
    if len(counts.raters) == 1 and not counts.judged.is_empty():
        return (
            f"'{counts.raters[0]}' is the only person, and no model labelled any of their cases. "
            "Check that `columns` maps case_id to an id they share, under one rubric_version."
        )
    if len(counts.raters) == 1:
        return (
            f"All labels are by one rater, '{counts.raters[0]}'. Check that columns = "
            '{ rater = "…" } names the right column; with a file per rater use '
            'set = { rater = "{stem}" }; and see that [roles] leaves two people independent.'
        )
    if question.usage.filter(role=Role.INDEPENDENT)["n_control"].sum():
        return (
            "No case has labels from two raters, apart from gold cases, which stay out of "
            "agreement. If those are ordinary work, list who answered them under `reference` in "
            "[roles], and not under `gold`."
        )
    if question.coverage["n_conflict"]:
        return (
            "Raters gave several labels to one id. If the ids repeat, use a compound case_id in "
            "`columns`; if the rows answer different questions, map the column `question`."
        )
    if counts.raters:
        return (
            "No case has labels from two raters. Check that `columns` maps case_id to an id they "
            "share."
        )
    if Role.DISCUSSED in question.usage["role"]:
        return (
            "There are no independent labels: people gave theirs after a discussion, or on a form "
            "that was filled in for them. Have some cases labelled unaided, with any predictions "
            'hidden. If these were, give the source set = { role = "independent" }.'
        )
    if counts.labels:
        return (
            "There are references or predictions, but no independent labels. If those are under "
            'another rubric_version, give this source set = { rubric_version = "…" }.'
        )
    return (
        "There are no independent labels. Check that `columns` maps label to the right column, "
        "and that [roles], `missing` and `abstain` leave some."
    )


def unpaired_panels(question: QuestionEvidence) -> Iterator[Note]:
    if (question.by_rater["size"] > limits.MAX_PAIRED_RATERS).any():
        yield Note(
            "panels",
            f"Cases with more than {limits.MAX_PAIRED_RATERS:,} raters count in every pooled "
            "number, but not in those of pairs of raters.",
        )


def selection(question: QuestionEvidence) -> Iterator[Note]:
    """Says when the compared cases are no fair sample of all, and when weights correct for that."""
    independent = question.scores.first_pass
    weighted = np.any(is_weighted(independent.whole.grouped))
    if gap := selection_gap(independent):
        consequence = (
            "The numbers describe the whole queue only as far as sample_weight corrects for that."
            if weighted
            else "The numbers describe the compared cases, not the whole queue. To estimate the "
            "queue's, add a sample_weight column: 1 / each case's chance of a second label."
        )
        yield Note(
            "selection",
            f"The compared cases differ from those labelled once: {gap.trait} makes up "
            f"{gap.compared:.1%} of the former and {gap.single:.1%} of the latter. {consequence}",
        )
    if weighted:
        yield Note(
            "weighted",
            "The numbers are weighted by sample_weight, to estimate the whole population's. "
            "Counts of cases and count tables are not.",
        )


def references_on_disputes(question: QuestionEvidence) -> Iterator[Note]:
    independent = question.scores.first_pass
    references = question.counts.pairs.filter(comparison="reference")
    if references_follow_disputes(independent.whole.grouped, independent.grouper, references):
        yield Note(
            "reference",
            "References seem to exist only for disputed cases. Accuracy on those does not carry "
            "over to the rest: add references for a random sample of all cases.",
        )


class Gap(NamedTuple):
    """A trait of cases, with its share among the compared ones and among those labelled once."""

    trait: str
    compared: float
    single: float


def selection_gap(raters: AmongRaters) -> Gap | None:
    """Returns a class, or else a slice, whose share differs between compared and other cases."""
    grouped = raters.labelled.grouped
    per_slice = np.stack([grouped.count(grouped.size > 1), grouped.count(grouped.size == 1)])
    totals = per_slice[:, raters.whole_at]
    if not totals.all():
        return None
    for names, having in _traits(raters, per_slice):
        if (at := clearest_gap(having, totals)) is not None:
            return Gap(names[at], *(having[:, at] / totals))
    return None


def _traits(raters: AmongRaters, per_slice: Floats) -> Iterator[tuple[list[str], Floats]]:
    """Yields the classes and then the slices: their names, and their (compared, single) cases."""
    names, members = raters.scale.strata()
    grouped = raters.labelled.grouped.only(raters.whole_at)
    said = members.take(grouped.panel.label)
    cell = grouped.panel.row[said.row]
    cases = grouped.panel.amount[said.row] * (grouped.cases.n / grouped.size)[cell]
    single = grouped.size[cell] == 1
    yield names, np.stack([sums(said.label, cases * of, len(names)) for of in (~single, single)])

    slices = raters.keys["slice_name", "slice_value"].iter_rows()
    yield [f"{name} = {value}" for name, value in slices], per_slice


def references_follow_disputes(
    whole: GroupedCounts, grouper: Grouper, references: pl.DataFrame
) -> bool:
    """Returns whether references seem to exist only for disputed cases.

    Counts do not say which cases have a reference. But on a disputed case the minority misses it,
    and in a random sample unanimous cases would dilute those misses. So the sign is that raters
    miss the reference as often as they would if every case were disputed.
    """
    if references.is_empty():
        return False
    rows = references.filter(WHOLE_POPULATION, pl.col("rater_a").is_in(grouper.counts.raters))
    n_labels = int(rows["n"].sum())
    n_missed = int(rows.filter(pl.col("label_a") != pl.col("label_b"))["n"].sum())
    minority = whole.size - whole.panel.largest()
    on_disputes, on_all = whole.count(whole.size * (minority > 0))[0], whole.count(whole.size)[0]
    if not 0 < n_labels <= on_disputes <= _MOSTLY * on_all:
        return False
    as_if_disputed = n_missed / n_labels >= _MOSTLY * whole.count(minority)[0] / on_disputes
    n_cases = n_labels * whole.per_group.n[0] / on_all
    return bool(as_if_disputed and (on_disputes / on_all) ** n_cases < _COINCIDENCE)
