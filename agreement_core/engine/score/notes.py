"""The notes that follow from the counts alone, such as signs that a sample was not random."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper
from agreement_core.engine.score.rows import is_weighted
from agreement_core.model.notes import Note, note_rows
from agreement_core.stats.alt_test import FEWEST_CASES, FEWEST_HUMANS
from agreement_core.stats.arrays import Floats, sums
from agreement_core.stats.contingency import clearest_gap
from agreement_core.stats.counts import GroupedCounts

_Note = tuple[str, str]  # its topic and its text


def write_notes(
    independent: AmongRaters, references: pl.DataFrame, judges: pl.DataFrame
) -> pl.DataFrame:
    """Returns the rows of `notes` for one question and rubric version."""
    notes = [
        *_on_the_sample(independent),
        *_on_references(independent, references),
        *_on_judges(judges),
        *independent.scale.notes(),
    ]
    return note_rows((Note(*each) for each in notes), accepted=())


def _on_the_sample(independent: AmongRaters) -> Iterator[_Note]:
    weighted = np.any(is_weighted(independent.whole.grouped))
    if gap := selection_gap(independent):
        consequence = (
            "The numbers describe the whole queue only as far as sample_weight corrects for that."
            if weighted
            else "The numbers describe the compared cases, not the whole queue. To estimate the "
            "queue's, add a sample_weight column: 1 / each case's chance of a second label."
        )
        yield (
            "selection",
            f"The compared cases differ from those labelled once: {gap.trait} makes up "
            f"{gap.compared:.1%} of the former and {gap.single:.1%} of the latter. {consequence}",
        )
    if weighted:
        yield (
            "weighted",
            "The numbers are weighted by sample_weight, to estimate the whole population's. "
            "Counts of cases and count tables are not.",
        )


def _on_references(independent: AmongRaters, references: pl.DataFrame) -> Iterator[_Note]:
    if references_follow_disputes(independent.whole.grouped, independent.grouper, references):
        yield (
            "reference",
            "References seem to exist only for disputed cases. Accuracy on those does not carry "
            "over to the rest: add references for a random sample of all cases.",
        )


def _on_judges(judges: pl.DataFrame) -> Iterator[_Note]:
    for model, n_humans, verdict in judges["model", "n_humans", "verdict"].iter_rows():
        if verdict == "too_few_humans":
            yield (
                "judge",
                f"Too few humans to test whether {model} can stand in for one: it takes "
                f"{FEWEST_HUMANS} who each share {FEWEST_CASES} cases with it and another human, "
                f"and {n_humans or 'none'} {'do' if n_humans > 1 else 'does'}. Until then, read "
                "its kappa with people.",
            )
        elif verdict == "uninformative":
            yield (
                "judge",
                f"The test of whether {model} can stand in for a human is uninformative: always "
                "giving the commonest label passes it too. Compare its kappa with the humans'.",
            )


_MOSTLY = 0.85
_COINCIDENCE = 0.05  # how often a random sample may hold nothing but disputes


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
