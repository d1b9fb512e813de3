"""The agreement coefficients, each written once for every distance.

Formulas work in disagreements, which keep their precision when agreement is nearly perfect:
1 − D_observed / D_expected is the familiar (p_o − p_e) / (1 − p_e).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement_core.stats.arrays import Floats
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance, Nominal, by_midrank
from agreement_core.stats.estimate import Estimate
from agreement_core.stats.margins import Margin, chance_disagreement, commonest_share

CaseSums = Mapping[str, Floats]  # named numbers, each with an entry for every row of labels
SumCases = Callable[[CountMatrix], CaseSums]


@dataclass(frozen=True)
class Statistic:
    """A coefficient's value for each group: at most 1, and not finite where it is undefined."""

    estimate: Estimate
    floor: Floats | float = 0.0  # how low it could be, given how often each label is used
    observed: Floats | float = np.nan  # the observed agreement
    expected: Floats | float = np.nan


@dataclass(frozen=True)
class Ratings:
    """The input of a formula: counts and a distance, with the terms that formulas share cached."""

    grouped: GroupedCounts
    distance: Distance
    sum_cases: SumCases | None = None

    @cached_property
    def case_sums(self) -> CaseSums:
        """(cells,) each: the numbers that the scale reduces one case to."""
        return self.sum_cases(self.grouped.panel) if self.sum_cases else {}

    @cached_property
    def within_case(self) -> Floats:
        """(cells,): the mean distance between two of a case's labels."""
        r = self.grouped.size
        return self.distance.within(self.grouped.panel) / (r * (r - 1))

    @cached_property
    def disagreement(self) -> Estimate:
        """The mean distance between two of the panel's labels, with every case counting equally."""
        return self.grouped.mean(self.within_case)

    @cached_property
    def own_disagreement(self) -> Estimate:
        """The mean distance from the `own` rater to the panel, with every pair counting equally."""
        grouped, panel = self.grouped, self.grouped.panel
        assert grouped.own is not None
        apart = panel.sum(panel.amount * self.distance.between(grouped.own[panel.row], panel.label))
        return grouped.total(apart) / grouped.n_labels

    @cached_property
    def shares(self) -> Margin:
        """How often each label is used, with every case counting equally."""
        return Margin.by_case(self.grouped)


Formula = Callable[[Ratings], Statistic]


def percent_agreement(ratings: Ratings) -> Statistic:
    """Returns the mean agreement among the panel, not corrected for chance."""
    return _uncorrected(ratings.disagreement)


def accuracy(ratings: Ratings) -> Statistic:
    """Returns the mean agreement of the `own` rater with the panel, not corrected for chance."""
    return _uncorrected(ratings.own_disagreement)


def cohen_kappa(ratings: Ratings) -> Statistic:
    """Cohen (1960; weighted, 1968), on the `own` rater's tables with each of the panel, summed."""
    own, panel = Margin.of_own(ratings.grouped), Margin.by_label(ratings.grouped)
    chance = chance_disagreement(own, panel, ratings.distance)
    return _corrected(ratings.own_disagreement, chance, commonest_share(own, panel))


def fleiss_kappa(ratings: Ratings) -> Statistic:
    """Fleiss (1971), extended to weights and unequal panels as in Gwet (2014)."""
    shares = ratings.shares
    chance = chance_disagreement(shares, shares, ratings.distance)
    return _corrected(ratings.disagreement, chance, commonest_share(shares))


def brennan_prediger(ratings: Ratings) -> Statistic:
    """Brennan and Prediger (1981): chance picks evenly among the classes."""
    chance = ratings.disagreement * 0 + ratings.distance.mean
    return _corrected(ratings.disagreement, chance)


def gwet_ac(ratings: Ratings) -> Statistic:
    """Gwet's AC1 (2008), and with weights his AC2 (2014)."""
    q = ratings.distance.n_labels
    if q < 2:
        return brennan_prediger(ratings)  # with one class, any two labels agree
    summed_weights = q * q * (1 - ratings.distance.mean)
    diversity = chance_disagreement(ratings.shares, ratings.shares, Nominal(q))
    return _corrected(ratings.disagreement, 1 - diversity * (summed_weights / (q * (q - 1))))


def krippendorff_alpha(ratings: Ratings) -> Statistic:
    """Krippendorff (2011): every label counts equally, and chance draws without replacement."""
    grouped, labels = ratings.grouped, Margin.by_label(ratings.grouped)
    n = grouped.count(grouped.size)
    observed = grouped.total(ratings.within_case * grouped.size) / labels.total
    chance = chance_disagreement(labels, labels, ratings.distance) * (n / (n - 1))
    return _corrected(observed, chance, commonest_share(labels))


def ordinal_alpha(ratings: Ratings) -> Statistic:
    """Krippendorff's ordinal metric is the interval metric on each group's own mid-ranks."""
    grouped = ratings.grouped
    ranked = grouped.with_panel(replace(grouped.panel, label=grouped.slots.of_panel))
    return krippendorff_alpha(Ratings(ranked, by_midrank(Margin.by_label(grouped).matrix)))


def conger_kappa(by_rater: CountMatrix, ratings: Ratings) -> Statistic:
    """Conger (1980): Cohen's chance term, averaged over the pairs of raters. Takes a single group.

    `by_rater` has a row of labels for each rater. Counts do not say which raters met on a case, so
    the sampling error of the chance term is taken to be that of Fleiss' kappa.
    """
    r, distance, shares = by_rater.n_rows, ratings.distance, ratings.shares
    each = replace(by_rater, amount=by_rater.amount / by_rater.sizes()[by_rater.row])
    pooled = CountMatrix.collect(1, np.zeros_like(each.row), each.label, each.amount)
    across_raters = distance.within(pooled) - distance.within(each).sum()
    fleiss = chance_disagreement(shares, shares, distance)
    chance = replace(fleiss, value=across_raters / (r * (r - 1)))
    return _corrected(ratings.disagreement, chance, commonest_share(shares))


def _uncorrected(disagreement: Estimate) -> Statistic:
    return Statistic(1 - disagreement, observed=1 - disagreement.value)


def _corrected(
    observed: Estimate, expected: Estimate, commonest: Floats | None = None
) -> Statistic:
    """Returns 1 − observed / expected disagreement, with the lowest value that it could take.

    `commonest`, the share of the commonest label, raises that lower limit.
    """
    value = 1 - observed / expected
    floor = 1 - 1 / expected.value
    if commonest is not None:
        # Raters who nearly always give one label have few cases on which to disagree.
        rest = np.minimum(1 - commonest, 0.5)
        tighter = np.maximum(floor, -rest / (1 - rest))
        floor = np.where(tighter < value.value, tighter, floor)  # a user's weights may go lower
    return Statistic(value, floor, 1 - observed.value, 1 - expected.value)
