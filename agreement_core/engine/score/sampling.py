"""Signs that the cases behind a number were not chosen at random."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.tallies import WHOLE_POPULATION, Tallier
from agreement_core.stats.arrays import Floats, sums
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.selection import clearest_gap
from agreement_core.stats.tally import GroupedCounts

_QUARTERS = ["lowest", "second", "third", "highest"]
_MOSTLY = 0.85
_COINCIDENCE = 0.05  # how often a random sample may hold nothing but disputes


class Gap(NamedTuple):
    """A trait, and its share among the compared and the singly labelled cases."""

    trait: str
    compared: float
    single: float


def selection_gap(raters: AmongRaters) -> Gap | None:
    """A class, or failing that a slice, in which compared cases differ from the others."""
    tally = raters.labelled.tally
    per_slice = np.stack([tally.count(tally.size > 1), tally.count(tally.size == 1)])
    totals = per_slice[:, raters.whole_at]
    if not totals.all():
        return None
    for names, having in _traits(raters, per_slice):
        if (at := clearest_gap(having, totals)) is not None:
            return Gap(names[at], *(having[:, at] / totals))
    return None


def _traits(raters: AmongRaters, per_slice: Floats) -> Iterator[tuple[list[str], Floats]]:
    scale = raters.scale
    if scale.continuous:
        names = [f"the {quarter} quarter of the scores" for quarter in _QUARTERS]
        members = CountMatrix.of_one(np.arange(len(scale.labels)) * len(names) // len(scale.labels))
    else:
        names, members = [f"the label '{name}'" for name in scale.classes], scale.members
    tally = raters.labelled.tally.only(raters.whole_at)
    said = members.take(tally.panel.label)
    cell = tally.panel.bag[said.bag]
    cases = tally.panel.amount[said.bag] * (tally.cases.n / tally.size)[cell]
    single = tally.size[cell] == 1
    yield names, np.stack([sums(said.label, cases * of, len(names)) for of in (~single, single)])

    slices = raters.keys["slice_name", "slice_value"].iter_rows()
    yield [f"{name} = {value}" for name, value in slices], per_slice


def references_follow_disputes(
    whole: GroupedCounts, tallier: Tallier, references: pl.DataFrame
) -> bool:
    """Whether the raters miss the reference as often as they would if every case were disputed.

    Counts do not say which cases have a reference. But on a disputed case the minority misses it,
    and in a random sample unanimous cases would dilute those misses.
    """
    if references.is_empty():
        return False
    rows = references.filter(WHOLE_POPULATION, pl.col("rater_a").is_in(tallier.counts.raters))
    n_labels = int(rows["n"].sum())
    n_missed = int(rows.filter(pl.col("label_a") != pl.col("label_b"))["n"].sum())
    minority = whole.size - whole.panel.largest()
    on_disputes, on_all = whole.count(whole.size * (minority > 0))[0], whole.count(whole.size)[0]
    if not 0 < n_labels <= on_disputes <= _MOSTLY * on_all:
        return False
    as_if_disputed = n_missed / n_labels >= _MOSTLY * whole.count(minority)[0] / on_disputes
    n_cases = n_labels * whole.per_group.n[0] / on_all
    return bool(as_if_disputed and (on_disputes / on_all) ** n_cases < _COINCIDENCE)
