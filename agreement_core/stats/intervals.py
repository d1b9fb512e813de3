"""Evaluates formulas, and gives each value a 95% confidence interval."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats
from agreement_core.stats.coefficients import Formula, Ratings, Statistic, SumCases
from agreement_core.stats.counts import GroupedCounts
from agreement_core.stats.distances import Distance
from agreement_core.stats.estimate import TAIL, Z
from agreement_core.stats.prior import DISPUTED_CASES, with_prior

_WIDEST_GAP = 2.0  # between two coefficients
_LEAST_WORTH = 0.01  # in cases; a sample worth less rules nothing out


class Numbers(NamedTuple):
    """A coefficient's published figures for each group, with NaN where one does not exist."""

    value: Floats
    low: Floats
    high: Floats
    observed: Floats
    expected: Floats

    @classmethod
    def around(
        cls,
        value: Floats,
        low: Floats,
        high: Floats,
        observed: Floats | float = np.nan,
        expected: Floats | float = np.nan,
    ) -> "Numbers":
        """Widens each interval to include its value, and drops it where the value is undefined."""
        columns = np.array(np.broadcast_arrays(value, observed, expected))
        value, observed, expected = np.where(np.isfinite(columns), columns, np.nan)
        blank = value * 0
        low, high = np.fmin(low, value) + blank, np.fmax(high, value) + blank
        return cls(value, low, high, observed, expected)


def evaluate(
    grouped: GroupedCounts,
    requests: Sequence[tuple[Formula, Distance]],
    disputed: float = DISPUTED_CASES,
    sum_cases: SumCases | None = None,
) -> list[Numbers]:
    """Returns each requested formula under its distance, for every group.

    `disputed` is the number of disputed pseudo-cases that intervals add. `sum_cases` supplies
    `Ratings.case_sums` to the formulas that read them.
    """
    work = partial(_evaluate, requests=requests, disputed=disputed, sum_cases=sum_cases)
    columns = grouped.in_parts(work).reshape(len(requests), len(Numbers._fields), grouped.n_groups)
    return [Numbers(*each) for each in columns]


@np.errstate(divide="ignore", invalid="ignore")  # 0/0 is how a number is undefined
def _evaluate(
    grouped: GroupedCounts,
    requests: Sequence[tuple[Formula, Distance]],
    disputed: float,
    sum_cases: SumCases | None,
) -> list[Floats]:
    """Returns the columns of each request's `Numbers`, one request after another."""
    smoothed = with_prior(grouped, disputed)
    views = {
        d: (Ratings(grouped, d, sum_cases), Ratings(smoothed, d, sum_cases)) for _, d in requests
    }
    results: list[Floats] = []
    for formula, distance in requests:
        seen, likely = map(formula, views[distance])
        low, high = _beta_interval(likely, smoothed.variance(likely.estimate))
        results += Numbers.around(seen.estimate.value, low, high, seen.observed, seen.expected)
    return results


@np.errstate(divide="ignore", invalid="ignore")
def compare(
    grouped: GroupedCounts, first: Formula, second: Formula, distance: Distance
) -> tuple[Floats, Floats, Numbers]:
    """Returns two coefficients of the same cases, and their difference with a normal interval."""
    seen, likely = Ratings(grouped, distance), Ratings(with_prior(grouped), distance)
    a, b = first(seen).estimate.value, second(seen).estimate.value
    gap = first(likely).estimate - second(likely).estimate
    return a, b, _normal_interval(a - b, gap.value, likely.grouped.variance(gap))


@np.errstate(divide="ignore", invalid="ignore")
def paired_difference(
    first: GroupedCounts, second: GroupedCounts, formula: Formula, distance: Distance
) -> tuple[Floats, Floats, Numbers]:
    """Returns a coefficient of each of two counts, and the second less the first.

    Both must count the same cases as the same clusters. Each has its own pseudo-counts, so that
    raters who never differ on a few cases do not look certain to be equal.
    """
    a, b = (formula(Ratings(each, distance)).estimate.value for each in (first, second))
    if first.clusters is None:  # there are no cases
        return a, b, Numbers.around(b - a, a, b)
    centres, influences, rest = [], [], np.zeros(first.n_groups)
    for smoothed in map(with_prior, (first, second)):
        assert smoothed.clusters is not None
        likely = formula(Ratings(smoothed, distance)).estimate
        influence = likely.influence(np.ones(first.n_groups))
        centres.append(likely.value)
        influences.append(smoothed.clusters.total(influence))
        rest += smoothed.unclustered_variance(influence)
    variance = first.clusters.variance(influences[1] - influences[0], rest)
    return a, b, _normal_interval(b - a, centres[1] - centres[0], variance)


def upper_limit_among(numbers: Numbers, n_tried: Floats) -> Floats:
    """Returns upper limits that hold for `n_tried` groups at once, by Bonferroni's correction."""
    from scipy.special import ndtri

    z: Floats = ndtri(1 - TAIL / n_tried)
    return numbers.value + (numbers.high - numbers.value) * z / Z


def _normal_interval(gap: Floats, centre: Floats, variance: Floats) -> Numbers:
    reach = Z * np.sqrt(variance)
    low, high = np.clip([centre - reach, centre + reach], -_WIDEST_GAP, _WIDEST_GAP)
    return Numbers.around(gap, low, high)


def _beta_interval(statistic: Statistic, variance: Floats) -> tuple[Floats, Floats]:
    """Returns confidence limits, treating the statistic as a proportion between its floor and 1."""
    floor, width = statistic.floor, 1 - statistic.floor
    low, high = beta_limits((statistic.estimate.value - floor) / width, variance / width / width)
    return floor + width * low, np.minimum(floor + width * high, 1)


def beta_limits(share: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Returns the confidence limits of a proportion.

    Its variance gives its effective sample size, and the Beta distribution of that size gives the
    limits. For a plain proportion this is the exact Bayesian interval.
    """
    from scipy.special import betaincinv  # slow to import, and many commands never get here

    worth = share * (1 - share) / variance
    shapes = np.stack([share * worth, (1 - share) * worth], axis=-1).view(np.complex128)[:, 0]
    # Small slices repeat the same few counts, and an inverse takes far longer than a sort.
    shapes, at = np.unique(shapes, return_inverse=True)
    limits = betaincinv(shapes.real, shapes.imag, [[TAIL], [1 - TAIL]])[:, at]
    low, high = np.where((worth > 0) & (worth < _LEAST_WORTH), [[0], [1]], limits)
    return low, high
