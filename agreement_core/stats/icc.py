"""Intraclass correlations and their F intervals (Shrout and Fleiss 1979).

They need only each case's number of scores, their mean and their sum of squares.
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats
from agreement_core.stats.coefficients import CaseSums
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.estimate import TAIL
from agreement_core.stats.intervals import Numbers

# A sum of squares below this share of the total is what rounding leaves of zero.
_NOISE = 1e-13


class Anova(NamedTuple):
    """The one-way analysis of variance of scores by case."""

    n: float  # cases; with sample weights, as many as they are worth
    k: float  # raters on a case; with gaps, the usual k₀
    n_labels: float
    between: float  # sums of squares
    within: float
    span: float  # of the scale


@np.errstate(divide="ignore", invalid="ignore")
def score_sums(scores: CountMatrix, values: Floats) -> CaseSums:
    """Returns the `mean` of each row's scores, and the sum of their `squares` about that mean.

    Means are measured from the first score, so that constant scores have no variance at all.
    """
    x = values[scores.label] - values[scores.label[:1]]
    mean = scores.sum(scores.amount * x) / scores.sizes()
    return {"mean": mean, "squares": scores.sum(scores.amount * np.square(x - mean[scores.row]))}


@np.errstate(divide="ignore", invalid="ignore")
def anova(grouped: GroupedCounts, sums: CaseSums, span: float) -> Anova:
    """Returns the analysis of variance of a single group, given the `score_sums` of its cases."""
    r, whole, mean = grouped.size, grouped.per_group, sums["mean"]
    cases = grouped.cases.weight * (whole.weight[0] / whole.squared_weight[0])
    n, n_labels = cases.sum(), (cases * r).sum()
    between = (cases * r * np.square(mean - (cases * r * mean).sum() / n_labels)).sum()
    within = (cases * sums["squares"]).sum()
    k = (n_labels - (cases * r * r).sum() / n_labels) / (n - 1)
    total = between + within
    return Anova(n, k, n_labels, _cleaned(between, total), _cleaned(within, total), span)


@np.errstate(divide="ignore", invalid="ignore")
def one_way(anova: Anova) -> tuple[Numbers, Numbers]:
    """Returns ICC(1,1) and ICC(1,k), for which each case may have different raters."""
    df = anova.n_labels - anova.n
    return _correlations(anova, anova.within / df, df)


@np.errstate(divide="ignore", invalid="ignore")
def two_way(anova: Anova, means: Floats, absolute: bool) -> tuple[Numbers, Numbers]:
    """Returns ICC(2,1) and ICC(2,k) if `absolute`, or else ICC(3,1) and ICC(3,k).

    Only ICC(2) counts a rater's steady offset as error. Every rater must have labelled every case,
    and `means` holds each one's mean score.
    """
    n, k = anova.n, anova.k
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


def _correlations(
    anova: Anova, error: float, error_df: float, rater_variance: float = 0.0
) -> tuple[Numbers, Numbers]:
    """Returns the ICC of one rater and of the raters' mean, given the error's mean square.

    Each confidence limit is the ICC's own formula, with the cases' mean square divided by an F
    quantile.
    """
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


def _cleaned(squares: float, total: float) -> float:
    """Returns a sum of squares, or 0 if it is only rounding error beside `total`."""
    return squares * (squares > _NOISE * total)
