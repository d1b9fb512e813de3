"""Krippendorff's alpha without each rater in turn.

Scoring the panel again for each would take raters × cases. Alpha's sums are taken once instead,
and each rater's part is subtracted from them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agreement_core.stats.arrays import Floats, matches, sums
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance, Quadratic

_ROUNDING = 1e-9  # what is left of a sum from which all its terms were subtracted

# Given some raters and the labels that each would take away, returns, without each of them, the
# summed distance within cases and between any two labels.
_SumsWithout = Callable[[GroupedCounts, CountMatrix], tuple[Floats, Floats]]


def alpha_without(
    cases: GroupedCounts, distance: Distance, by_rank: bool = False
) -> Callable[[GroupedCounts], Floats]:
    """Returns a function that gives alpha without each of some raters, or NaN if it is undefined.

    `cases` has the compared cases as one group, and `by_rank` selects the ordinal metric. The
    function takes a group for each rater, with their label as `own` and the others' as the panel.
    """
    used = sums(cases.panel.label, _weighed(cases).amount, distance.n_labels)
    n_labels = cases.count(cases.size)
    sums_without = _on_midranks(cases, used) if by_rank else _on_distance(cases, used, distance)

    @np.errstate(divide="ignore", invalid="ignore")
    def without(raters: GroupedCounts) -> Floats:
        lost = _lost_labels(raters)
        apart, by_chance = sums_without(raters, lost)
        n = n_labels - raters.count(1.0 + (raters.size == 1))
        weight = used.sum() - lost.sizes()
        alpha = 1 - np.maximum(apart, 0) / weight / (by_chance / weight**2 * n / (n - 1))
        return np.where((n > 0) & (by_chance > 0), alpha, np.nan)

    return without


def _weighed(grouped: GroupedCounts) -> CountMatrix:
    """Returns the panel's labels, each times the summed sample weight of its cell."""
    return replace(
        grouped.panel, amount=grouped.panel.amount * grouped.cases.weight[grouped.panel.row]
    )


def _lost_labels(raters: GroupedCounts) -> CountMatrix:
    """Returns a row for each rater: their labels, and those that would then have no partner."""
    assert raters.own is not None
    stranded = _weighed(raters).where(raters.size[raters.panel.row] == 1)
    return CountMatrix.collect(
        raters.n_groups,
        np.concatenate([raters.group, raters.group[stranded.row]]),
        np.concatenate([raters.own, stranded.label]),
        np.concatenate([raters.cases.weight, stranded.amount]),
    )


def _lost_distance(raters: GroupedCounts, distance: Distance) -> Floats:
    """Returns (raters,): how much the summed distance within cases falls without each rater."""
    assert raters.own is not None
    others, m = raters.panel, raters.size
    among = distance.within(others)
    to_own = others.sum(others.amount * distance.between(raters.own[others.row], others.label))
    return raters.total((among + 2 * to_own) / m - among / np.maximum(m - 1, 1)).value


@np.errstate(divide="ignore", invalid="ignore")  # no label may be in use
def _on_distance(cases: GroupedCounts, used: Floats, distance: Distance) -> _SumsWithout:
    """Takes the sums under a distance that does not depend on which labels are left."""
    within = cases.total(distance.within(cases.panel) / (cases.size - 1)).value
    labels = np.arange(len(used))
    to_all = distance.to_row(CountMatrix(1, np.zeros_like(labels), labels, used))
    whole = (used * to_all).sum()

    def without(raters: GroupedCounts, lost: CountMatrix) -> tuple[Floats, Floats]:
        between = whole - 2 * lost.sum(lost.amount * to_all[lost.label]) + distance.within(lost)
        return within - _lost_distance(raters, distance), between * (between > _ROUNDING * whole)

    return without


def _on_midranks(cases: GroupedCounts, used: Floats) -> _SumsWithout:
    """Takes the sums on mid-ranks, which shift as each rater leaves."""
    q, panel = len(used), cases.panel
    a, b = matches(panel.row, panel.row)
    times = _weighed(cases).amount[a] * panel.amount[b] / (cases.size - 1)[panel.row[a]]
    met = sums(panel.label[a] * q + panel.label[b], times, q * q).reshape(q, q)

    def without(raters: GroupedCounts, lost: CountMatrix) -> tuple[Floats, Floats]:
        assert raters.own is not None
        left = used - sums(lost.row * q + lost.label, lost.amount, lost.n_rows * q).reshape(-1, q)
        left *= left > _ROUNDING * used
        ranks = left.cumsum(axis=1) - left / 2
        within = 2 * (ranks**2 @ met.sum(axis=1) - (ranks @ met * ranks).sum(axis=1))

        # Label k, as ranked without rater r, becomes label r × q + k of one long scale.
        offset = raters.group * q
        others = replace(raters.panel, label=raters.panel.label + offset[raters.panel.row])
        shifted = replace(raters.with_panel(others), own=raters.own + offset)
        distance = Quadratic(ranks.ravel(), span=1)
        rater, label = np.nonzero(left)
        kept = CountMatrix(len(left), rater, rater * q + label, left[rater, label])
        return within - _lost_distance(shifted, distance), distance.within(kept)

    return without
