"""Intraclass correlations and their F intervals (Shrout and Fleiss 1979).

Each function takes a tally of one group, and gives the ICC of one rater and of the raters' mean.
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.intervals import TAIL, Numbers
from agreement_core.stats.tally import GroupedCounts

# A sum of squares below this share of the total is what rounding leaves of zero.
_NOISE = 1e-13


class _Anova(NamedTuple):
    n: float  # cases; with sample weights, as many as they are worth
    k: float  # raters on a case; with gaps, the usual k₀
    n_labels: float
    between: float  # sums of squares
    within: float
    span: float  # of the scale


@np.errstate(divide="ignore", invalid="ignore")
def one_way(tally: GroupedCounts, values: Floats) -> tuple[Numbers, Numbers]:
    """ICC(1): each case may have raters of its own."""
    anova = _anova(tally, values)
    df = anova.n_labels - anova.n
    return _correlations(anova, anova.within / df, df)


@np.errstate(divide="ignore", invalid="ignore")
def two_way(
    tally: GroupedCounts, by_rater: CountMatrix, values: Floats, absolute: bool
) -> tuple[Numbers, Numbers]:
    """ICC(2) if a rater's steady offset counts as disagreement, else ICC(3).

    Every rater labelled every case; `by_rater` has each one's labels, by sample weight.
    """
    anova = _anova(tally, values)
    n, k = anova.n, anova.k
    means = by_rater.sum(by_rater.amount * _shifted(values, by_rater)) / by_rater.sizes()
    offsets = n * np.square(means - means.sum() / k).sum()
    df = (n - 1) * (k - 1)
    error = _cleaned(anova.within - offsets, anova.between + anova.within) / df
    if not absolute:
        return _correlations(anova, error, df)

    raters = offsets / (k - 1)
    rater_variance = (raters - error) / n
    icc = _correlations(anova, error, df, rater_variance)[0].value[0]
    # Satterthwaite's degrees of freedom for this mix of two mean squares.
    a, b = k * icc * raters, (n * (1 + (k - 1) * icc) - k * icc) * error
    mixed_df = (a + b) ** 2 / (a * a / (k - 1) + b * b / df)
    return _correlations(anova, error, mixed_df if mixed_df > 0 else df, rater_variance)


def _anova(tally: GroupedCounts, values: Floats) -> _Anova:
    panel, r, whole = tally.panel, tally.size, tally.per_group
    cases = tally.cases.weight * (whole.weight[0] / whole.squared_weight[0])
    n, n_labels = cases.sum(), (cases * r).sum()
    x = _shifted(values, panel)
    mean = panel.sum(panel.amount * x) / r
    between = (cases * r * np.square(mean - (cases * r * mean).sum() / n_labels)).sum()
    within = (cases * panel.sum(panel.amount * np.square(x - mean[panel.bag]))).sum()
    k = (n_labels - (cases * r * r).sum() / n_labels) / (n - 1)
    total, span = between + within, float(np.ptp(values)) if len(values) > 1 else 1.0
    return _Anova(n, k, n_labels, _cleaned(between, total), _cleaned(within, total), span)


def _correlations(
    anova: _Anova, error: float, error_df: float, rater_variance: float = 0.0
) -> tuple[Numbers, Numbers]:
    """Each limit is the ICC's own formula, with the cases' mean square divided by an F quantile."""
    from scipy.special import fdtri

    f = np.array([1, *fdtri(anova.n - 1, error_df, [1 - TAIL, TAIL])])
    signal = (anova.between / (anova.n - 1) / f - error) / anova.k

    def reliability(raters: float) -> Numbers:
        noise = (error + rater_variance) / raters
        total = signal + noise
        value, low, high = np.where(total > _NOISE * noise, signal / total, np.nan)[:, None]
        # Two scores differ, squared, by twice their variance: agreement under quadratic weights.
        observed, expected = 1 - 2 * np.array([noise, total[0]]) / anova.span**2
        return Numbers.around(value, np.fmax(low, -1), np.fmin(high, 1), observed, expected)

    return reliability(1), reliability(anova.k)


def _shifted(values: Floats, bags: CountMatrix) -> Floats:
    """Measured from a value in use, so that constant scores have no variance at all."""
    return values[bags.label] - values[bags.label[:1]]


def _cleaned(squares: float, total: float) -> float:
    return squares * (squares > _NOISE * total)
