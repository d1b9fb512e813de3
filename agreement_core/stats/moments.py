"""Ratios of sums over cases, with intervals that take the case as their unit.

Each case reduces to a few figures, such as its marks and its agreed marks. Their sums give a ratio,
and the sums of their products give its variance by the delta method. Neither needs the cases again.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from agreement_core.stats.arrays import Flags, Floats
from agreement_core.stats.estimate import TAIL
from agreement_core.stats.intervals import Numbers

# A linear combination of figures: each figure's number with its coefficient in each group.
Form = Mapping[int, Floats | float]


@dataclass(frozen=True)
class Moments:
    """The sums of some groups of cases, by the number of the figure. An absent sum is zero."""

    n_groups: int
    plain: Mapping[int, Floats]  # without sample weights
    weighted: Mapping[int, Floats]
    products: Mapping[tuple[int, int], Floats]  # times the squared weight; the lower number first
    is_weighted: Flags  # whether any case has a sample weight other than 1
    clusters: Mapping[int, Floats] | None = None  # how many have each figure, if they are the units

    def count(self, figure: int) -> Floats:
        """Returns a figure's sum without sample weights."""
        return self.plain.get(figure, np.zeros(self.n_groups))

    def units(self, flag: int) -> Floats:
        """Returns how many independent units, cases or clusters, have a figure that is 0 or 1."""
        return (self.clusters or self.plain).get(flag, np.zeros(self.n_groups))

    def total(self, form: Form | int) -> Floats:
        """Returns the weighted sum of a figure, or of a combination of them."""
        none = np.zeros(self.n_groups)
        terms = {form: 1.0} if isinstance(form, int) else form
        parts = (factor * self.weighted.get(figure, none) for figure, factor in terms.items())
        return sum(parts, none)

    def product(self, one: Form, other: Form) -> Floats:
        """Returns the sum over cases of one combination times another, both weighted."""
        none = np.zeros(self.n_groups)
        parts = (
            f * g * self.products.get((min(a, b), max(a, b)), none)
            for a, f in one.items()
            for b, g in other.items()
        )
        return sum(parts, none)


def combined(one: Form, factor: Floats | float, other: Form) -> Form:
    """Returns `one + factor × other`."""
    return {key: one.get(key, 0) + factor * other.get(key, 0) for key in sorted({*one, *other})}


@np.errstate(divide="ignore", invalid="ignore")  # 0/0 is how a number is undefined
def ratio(
    sums: Moments, part: Form, whole: Form, n: Floats, pseudo: Floats, floor: float = 0
) -> Numbers:
    """Returns Σ part / Σ whole, which lies between `floor` and 1, with its 95% interval.

    `n` cases add to the whole. The interval also counts half a case at 1 and half a case at 0,
    or at a higher floor, each `pseudo` times the usual size, so that a perfect sample is not
    certain. Its limits are the Beta quantiles of a proportion with the same variance, whose
    effective size shrinks as Student's t grows (Korn and Graubard's interval).
    """
    from scipy.special import betaincinv, ndtri, stdtrit  # slow to import

    x, m = sums.total(part), sums.total(whole)
    added = pseudo * m / n
    least = max(floor, 0)
    likely = (x + added * (least + 1) / 2) / (m + added)
    residual = combined(part, -likely, whole)
    spread = np.maximum(sums.product(residual, residual), 0)
    spread += added**2 * ((likely - least) ** 2 + (1 - likely) ** 2) / 2
    width = 1 - floor
    share = (likely - floor) / width
    worth = share * (1 - share) * (width * (m + added)) ** 2 / spread
    worth *= (ndtri(TAIL) / stdtrit(n, TAIL)) ** 2
    low, high = betaincinv(share * worth, (1 - share) * worth, [[TAIL], [1 - TAIL]])
    return Numbers.around(x / m, floor + width * low, np.minimum(floor + width * high, 1))


@np.errstate(divide="ignore", invalid="ignore")
def difference(
    sums: Moments, first: tuple[int, int], second: tuple[int, int], n: Floats
) -> Numbers:
    """Returns one ratio less another on the same cases. Each is two figures: part and whole."""
    from scipy.special import stdtrit

    values, influences, least = [], [], np.zeros(sums.n_groups)
    for part, whole in (first, second):
        m = sums.total(whole)
        values.append(sums.total(part) / m)
        influences.append({part: 1 / m, whole: -values[-1] / m})
        least += 0.5 / np.maximum(n, sums.count(whole) / 2) ** 2  # half a disputed pair of marks
    gap, influence = values[0] - values[1], combined(influences[0], -1, influences[1])
    reach = -stdtrit(n, TAIL) * np.sqrt(np.maximum(sums.product(influence, influence), 0) + least)
    return Numbers.around(gap, np.maximum(gap - reach, -1), np.minimum(gap + reach, 1))
