"""The share of a class that a standard would give, estimated from a model's labels on all cases.

This is post-stratification by the model's label (Begg and Greenes 1983). It holds whether the
checked cases were drawn at random or by that label.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, sums
from agreement_core.stats.clusters import Clusters
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.intervals import beta_limits
from agreement_core.stats.judged import JudgedCases, Strata

# A label that nobody checked is taken at its word up to this share, and widens the interval by it.
MOST_UNCHECKED = 0.01
_PSEUDO_CASES = 0.5  # in the class and outside it, as in Jeffreys' interval


class Rate(NamedTuple):
    """One class's share in each group. It is NaN where too much was never checked."""

    raw: Floats
    value: Floats
    low: Floats
    high: Floats


def corrected_rates(cases: JudgedCases, members: CountMatrix, n_classes: int) -> Iterator[Rate]:
    """Yields the rate of each class. `members` has a row of classes for each label."""
    has_sets = bool((members.sizes() != 1).any())
    by_label = Strata.by_label(cases, np.arange(members.n_rows))
    clusters = _clusters(cases)
    for klass in range(n_classes):
        holds = members.sum(members.label == klass) > 0
        # Sets are too many to have each been checked, so only the class itself stratifies them.
        strata = Strata.by_label(cases, holds.astype(np.int64)) if has_sets else by_label
        says = strata.verdict > 0 if has_sets else holds[strata.verdict]
        yield _rate(strata, says, holds, clusters)


def _clusters(cases: JudgedCases) -> Clusters | None:
    """Returns clusters whose cells are the rows, if any cases have one."""
    if not cases.cluster.any():
        return None
    rows = np.flatnonzero(cases.is_answered)
    group, cluster, n = cases.group[rows], cases.cluster[rows], cases.n[rows]
    return Clusters.of_rows(group, cluster, n, np.ones(len(rows))).moved(np.arange(len(rows)), rows)


@np.errstate(divide="ignore", invalid="ignore")
def _rate(strata: Strata, says: Flags, holds: Flags, clusters: Clusters | None) -> Rate:
    """`says` marks the strata in which the model gave the class, and `holds` the labels with it."""
    cases, group, stratum = strata.cases, strata.group, strata.of_entry
    row, panel = cases.calls.row, cases.panel

    def per_group(values: Floats) -> Floats:
        return sums(group, values, cases.n_groups)

    def per_stratum(values: Floats) -> Floats:
        return sums(stratum, values, len(group))

    n_cases = per_group(strata.n_all)
    share, is_known = strata.n_all / n_cases[group], strata.n_checked > 0
    given = (panel.sum(panel.amount * holds[panel.label]) / np.maximum(panel.sizes(), 1))[row]
    weight = cases.shares * (cases.weight * cases.is_checked)[row]
    checked, hits = per_stratum(cases.n[row] * weight), per_stratum(cases.n[row] * weight * given)
    value = per_group(share * np.where(is_known, hits / checked, says))

    # Pseudo-cases go where a checked case stands for the most, as an unseen error costs most there.
    leverage = np.where(is_known, share * share / strata.n_checked, 0)
    pseudo = np.nan_to_num(_PSEUDO_CASES * leverage / per_group(leverage)[group])
    usual = np.where(is_known, checked / strata.n_checked, 1)
    total = np.where(is_known, checked + 2 * pseudo * usual, 1)
    likely = np.where(is_known, (hits + pseudo * usual) / total, says)
    centre, reach = per_group(share * likely), share / total

    between = (likely - centre[group]) / n_cases[group]
    of_entry = weight * reach[stratum] * (given - likely[stratum]) + cases.shares * between[stratum]
    influence = cases.calls.sum(of_entry)
    variance = per_group(pseudo * (usual * reach) ** 2 * (likely**2 + (1 - likely) ** 2))
    if clusters:
        variance = clusters.variance(clusters.total(influence), variance)
    else:
        variance += sums(cases.group, cases.n * influence * influence, cases.n_groups)

    low, high = beta_limits(centre, variance)
    unchecked = share * ~is_known
    value[(per_group(unchecked) > MOST_UNCHECKED) | (n_cases == 0)] = np.nan
    low = np.maximum(np.fmin(low, value) - per_group(unchecked * says), 0) + value * 0
    high = np.minimum(np.fmax(high, value) + per_group(unchecked * ~says), 1) + value * 0
    raw = per_group(strata.n_all * says) / n_cases
    return Rate(raw, np.minimum(value, 1), np.minimum(low, 1), high)
