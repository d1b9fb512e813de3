"""Krippendorff's alpha without each rater in turn.

Scoring the panel again for each would take raters × cases. Alpha's sums are taken once instead,
and each rater's part is subtracted from them.
"""

from dataclasses import replace

import numpy as np

from agreement_core.stats.arrays import Floats, matches, sums
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance, Quadratic

_ROUNDING = 1e-9  # what is left of a sum from which all its terms were subtracted


@np.errstate(divide="ignore", invalid="ignore")
def alpha_without(
    cases: GroupedCounts, raters: GroupedCounts, distance: Distance, by_rank: bool = False
) -> Floats:
    """Returns (raters,): alpha without each rater's labels, or NaN where it is undefined.

    `cases` has the compared cases as one group. `raters` has a group for each rater, with their
    label as `own` and the others' as the panel. `by_rank` selects the ordinal metric.
    """
    used = sums(cases.panel.label, _weighed(cases).amount, distance.n_labels)
    lost = _lost_labels(raters)
    if by_rank:
        apart, by_chance = _on_midranks(cases, raters, used, lost)
    else:
        apart, by_chance = _on_fixed_distance(cases, raters, used, lost, distance)
    n = cases.count(cases.size) - raters.count(1.0 + (raters.size == 1))
    weight = used.sum() - lost.sizes()
    alpha = 1 - np.maximum(apart, 0) / weight / (by_chance / weight**2 * n / (n - 1))
    return np.where((n > 0) & (by_chance > 0), alpha, np.nan)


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


def _on_fixed_distance(
    cases: GroupedCounts, raters: GroupedCounts, used: Floats, lost: CountMatrix, distance: Distance
) -> tuple[Floats, Floats]:
    """Returns, without each rater, the summed distance within cases and between any two labels."""
    within = cases.total(distance.within(cases.panel) / (cases.size - 1)).value
    labels = np.arange(len(used))
    to_all = distance.to_row(CountMatrix(1, np.zeros_like(labels), labels, used))
    whole = (used * to_all).sum()
    between = whole - 2 * lost.sum(lost.amount * to_all[lost.label]) + distance.within(lost)
    return within - _lost_distance(raters, distance), between * (between > _ROUNDING * whole)


def _on_midranks(
    cases: GroupedCounts, raters: GroupedCounts, used: Floats, lost: CountMatrix
) -> tuple[Floats, Floats]:
    """Returns the sums of `_on_fixed_distance` on mid-ranks, which shift as each rater leaves."""
    assert raters.own is not None
    q, panel = len(used), cases.panel
    left = used - sums(lost.row * q + lost.label, lost.amount, lost.n_rows * q).reshape(-1, q)
    left *= left > _ROUNDING * used
    ranks = left.cumsum(axis=1) - left / 2

    a, b = matches(panel.row, panel.row)
    times = _weighed(cases).amount[a] * panel.amount[b] / (cases.size - 1)[panel.row[a]]
    met = sums(panel.label[a] * q + panel.label[b], times, q * q).reshape(q, q)
    within = 2 * (ranks**2 @ met.sum(axis=1) - (ranks @ met * ranks).sum(axis=1))

    # Label k, as ranked without rater r, becomes label r × q + k of one long scale.
    offset = raters.group * q
    others = replace(raters.panel, label=raters.panel.label + offset[raters.panel.row])
    shifted = replace(raters, own=raters.own + offset, panel=others)
    distance = Quadratic(ranks.ravel(), span=1)
    rater, label = np.nonzero(left)
    between = distance.within(CountMatrix(len(left), rater, rater * q + label, left[rater, label]))
    return within - _lost_distance(shifted, distance), between
