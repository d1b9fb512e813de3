"""Tests of whether two sets of cases differ in their mix of labels or other traits."""

from statistics import NormalDist

import numpy as np

from agreement_core.stats.arrays import Floats, Ints

FALSE_ALARM_RATE = 0.001
# In a large queue any gap is significant; one smaller than this is not worth a warning.
SMALLEST_ODDS_RATIO = 1.5


def clearest_gap(having: Floats, totals: Floats) -> int | None:
    """Returns the index of the trait whose share differs most surely between two sets, if any does.

    `having` is (2, traits), the cases of each set with each trait, and `totals` is (2,). Each trait
    gets a likelihood-ratio test, with Bonferroni's correction for their number.
    """
    if not having.size or not totals.all():
        return None
    g, (low_odds, high_odds) = likelihood_ratio(having, totals[:, None])
    g[high_odds < SMALLEST_ODDS_RATIO * low_odds] = 0
    critical = NormalDist().inv_cdf(FALSE_ALARM_RATE / len(g) / 2) ** 2
    return int(g.argmax()) if g.max() > critical else None


def likelihood_ratio(having: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """Returns each trait's G statistic, and the lesser and the greater term of its odds ratio.

    `having` is (2, traits): of the `totals` of two sets, the cases with each trait.
    """
    from scipy.special import rel_entr

    table = np.stack([having, np.maximum(totals - having, 0)])
    expected = table.sum(axis=1, keepdims=True) * totals / totals.sum(axis=0)
    odds = np.sort([table[0, 0] * table[1, 1], table[0, 1] * table[1, 0]], axis=0)
    return 2 * rel_entr(table, expected).sum(axis=(0, 1)), odds


def homogeneity_p_value(table: Ints) -> float:
    """Returns the p-value of Pearson's chi-squared test that two columns of counts share a mix."""
    from scipy.special import chdtrc

    table = table[table.any(axis=1)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    p = chdtrc(len(table) - 1, np.sum((table - expected) ** 2 / expected))
    return float(np.nan_to_num(p, nan=1))
