"""Tests for a change in a daily rate, such as the share of cases on which raters disagree.

A subject is what a rate is kept for: a slice, a class or a rater. A family is the subjects that
divide the same labels among them, such as all raters. A stretch is a run of days.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, rel_entr

from agreement_core.stats.arrays import Flags, Floats, Ints, by_parts, matches, sums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance

FEWEST_BASELINE_CASES = 20
_ROUNDING = 1e-9
_LARGEST_STEP = 25  # times a typical squared z, so that one wild day cannot deafen the test


@dataclass(frozen=True)
class Rates:
    """The sums behind a rate Σx / Σm and its variance, for each subject and stretch of days.

    Each case adds its `x` and `m`, both times its sample weight. Sums add over days and subjects.
    Every array is (subjects, stretches).
    """

    moments: Floats  # stacked: n, x, m, xx, xm, mm

    @classmethod
    def add_up(
        cls, cell: Ints, shape: tuple[int, int], n: Floats, x: Floats, m: Floats | float
    ) -> Rates:
        """Sums rows of `n` cases into the flat indices `cell`. A negative `n` removes cases."""
        nx, nm = n * x, n * m
        terms = (n, nx, nm, nx * x, nx * m, nm * m)
        moments = np.array([sums(cell, term, shape[0] * shape[1]) for term in terms])
        return cls(np.where(moments > _ROUNDING, moments, 0).reshape(len(terms), *shape))

    @classmethod
    def of_counts(cls, hits: Floats, cases: Floats) -> Rates:
        """Builds the rate of `hits` among unweighted yes-or-no `cases`."""
        return cls(np.array([cases, hits, cases, hits, hits, cases]))

    @classmethod
    def stack(cls, *parts: Rates) -> Rates:
        """Returns the subjects of all the parts, in order."""
        return cls(np.concatenate([part.moments for part in parts], axis=1))

    def __add__(self, other: Rates) -> Rates:
        return Rates(self.moments + other.moments)

    def __sub__(self, other: Rates) -> Rates:
        left = self.moments - other.moments
        return Rates(np.where(left > _ROUNDING, left, 0))

    def rows(self, subjects: Ints | list[int]) -> Rates:
        """Returns the given subjects only."""
        return Rates(self.moments[:, subjects])

    def where(self, keep: Flags, otherwise: Rates | None = None) -> Rates:
        """Keeps the sums that `keep` marks. The rest come from `otherwise`, or become empty."""
        return Rates(np.where(keep, self.moments, 0 if otherwise is None else otherwise.moments))

    def days(self, days: Ints | list[int]) -> Rates:
        """Returns the given days only."""
        return Rates(self.moments[:, :, days])

    def between(self, first: Ints, end: Ints) -> Rates:
        """Sums days into stretches, each from day `first[i]` to the day before `end[i]`.

        Either may instead be (subjects, stretches), to give each subject its own.
        """
        each = np.arange(self.moments.shape[1])[:, None]
        return Rates(self._running[:, each, end]) - Rates(self._running[:, each, first])

    def total(self) -> Rates:
        """Sums all days into one stretch."""
        return Rates(self.moments.sum(axis=-1, keepdims=True))

    def of_family(self, family: Ints) -> Rates:
        """Replaces each subject's sums by those of its whole family."""
        totals = [self.moments[:, family == each].sum(axis=1) for each in range(family.max() + 1)]
        return Rates(np.stack(totals, axis=1)[:, family])

    def of_others(self, family: Ints) -> Rates:
        """Replaces each subject's sums by those of the rest of its family."""
        return self.of_family(family) - self

    def share_of(self, everyone: Rates) -> Rates:
        """Returns the rate at which the cases of `everyone` are these cases."""
        _, _, m, _, _, mm = self.moments
        return Rates(np.array([self.n, m, m, mm, mm, mm])).out_of(everyone)

    def out_of(self, everyone: Rates) -> Rates:
        """Returns the rate of the same `x` among all the cases of `everyone`.

        In both, each case's `m` must be its sample weight.
        """
        is_denominator = np.array([True, False, True, False, False, True])[:, None, None]
        return Rates(np.where(is_denominator, everyone.moments, self.moments))

    def complement(self) -> Rates:
        """Returns the rate of `m − x`, which is 1 minus this one."""
        n, x, m, xx, xm, mm = self.moments
        return Rates(np.array([n, m - x, m, mm - 2 * xm + xx, mm - xm, mm]))

    def with_mean(self, mean: Floats, variance: Floats) -> Rates:
        """Returns the sums that these cases would have with this mean and variance."""
        n, _, m, _, _, mm = self.moments
        mean, variance = mean.reshape(n.shape), variance.reshape(n.shape)
        return Rates(np.array([n, m * mean, m, mm * (variance + mean**2), mm * mean, mm]))

    def constant(self, rate: float) -> Rates:
        """Returns the sums that these cases would have if each had this rate."""
        return self.with_mean(np.full_like(self.n, rate), np.zeros_like(self.n))

    def emptied(self) -> Rates:
        """Returns the same subjects and days with no cases."""
        return Rates(np.zeros_like(self.moments))

    @property
    def n(self) -> Floats:
        return np.asarray(self.moments[0])

    @property
    def x(self) -> Floats:
        return np.asarray(self.moments[1])

    @property
    def m(self) -> Floats:
        return np.asarray(self.moments[2])

    @cached_property
    def rate(self) -> Floats:
        return self.x / self.m

    @cached_property
    def dispersion(self) -> Floats:
        """The variance, as a multiple of what yes-or-no cases at this rate would have."""
        _, _, m, xx, xm, mm = self.moments
        variance = xx - 2 * self.rate * xm + self.rate**2 * mm
        binomial = m * self.rate * (1 - self.rate)
        return np.where(binomial > _ROUNDING, np.maximum(variance, _ROUNDING) / binomial, np.nan)

    @cached_property
    def _running(self) -> Floats:
        return np.pad(self.moments.cumsum(axis=-1), [(0, 0), (0, 0), (1, 0)])


def z_score(
    recent: Rates, baseline: Rates, usual: Floats, overdispersion: Floats | float = 1
) -> Floats:
    """Returns how far the recent rate is above `usual`, or 0 where either side has no cases.

    This is the signed root of the likelihood-ratio test of two proportions, with a continuity
    correction that keeps its tails near those of Fisher's exact test. Dividing by the dispersion
    makes it fit graded distances, larger panels and sample weights (Wedderburn's quasi-likelihood).
    `usual` is the baseline's rate, or a level made from it, and is as uncertain as that.
    """
    pooled = np.nan_to_num((recent + baseline).dispersion, nan=1)
    n_recent = recent.m / (np.fmax(pooled, recent.dispersion) * overdispersion)
    n_usual = baseline.m / (np.fmax(pooled, baseline.dispersion) * overdispersion)
    usual = np.clip(usual, 0, 1)
    gap = np.clip(recent.rate, 0, 1) - usual
    rate = usual + np.sign(gap) * np.maximum(np.abs(gap) - 0.5 / n_recent, 0)
    common = (n_recent * rate + n_usual * usual) / (n_recent + n_usual)

    def divergence(p: Floats) -> Floats:
        return np.asarray(rel_entr(p, common) + rel_entr(1 - p, 1 - common))

    deviance = 2 * (n_recent * divergence(rate) + n_usual * divergence(usual))
    z: Floats = np.sign(gap) * np.sqrt(deviance)
    return np.nan_to_num(z, posinf=0, neginf=0)


def overdispersion(daily: Rates, family: Ints, breaks: Flags | None = None) -> Floats:
    """Returns (subjects, 1): how many times more the daily rates vary than sampling explains.

    It is estimated from the differences between consecutive days, which a slow decline hardly
    affects. The largest difference is left out, since it may be a real drop, and so are the
    `breaks`: the days on which a new level is known to begin. The result is a lower confidence
    limit, the subject's or its family's if that is higher, and is at least 1.
    """
    overall = daily.total()
    variance = overall.dispersion * overall.rate * (1 - overall.rate) / daily.m
    steps = np.diff(daily.rate) ** 2 / (variance[:, 1:] + variance[:, :-1])
    if breaks is not None:
        steps[breaks[:, 1:]] = np.nan
    count = np.maximum(np.isfinite(steps).sum(axis=1) - 1, 0)
    steps = np.nan_to_num(steps)
    typical = np.median(steps, axis=1, keepdims=True) if steps.size else steps
    steps = np.minimum(steps, _LARGEST_STEP * np.maximum(typical, 1))
    total = steps.sum(axis=1) - steps.max(axis=1, initial=0)

    def at_least(total: Floats | Ints, count: Floats | Ints) -> Floats:
        return np.asarray(total / count / (1 + 2 * np.sqrt(3 / count)))

    shared = at_least(np.bincount(family, total), np.bincount(family, count))[family]
    return np.asarray(np.fmax(1, np.fmax(at_least(total, count), shared))[:, None])


def thresholds(family: Ints, is_tested: Flags, false_alarms: float) -> Floats:
    """Returns (subjects, 1): the z-scores that hold all subjects together to so many false alarms.

    A family's share grows as the root of its size, so thousands of slices leave the rest some.
    """
    root = np.sqrt(np.maximum(np.bincount(family, is_tested), 1))
    return np.asarray(-ndtri(false_alarms / root.sum() / root)[family, None])


class Change(NamedTuple):
    """One rate before and after each candidate change point. Arrays are (subjects, cuts)."""

    baseline: Rates
    recent: Rates
    overdispersion: Floats

    @property
    def rise(self) -> Floats:
        return self.recent.rate - self.baseline.rate

    def z_score(self, allowed_rise: Floats | float = 0) -> Floats:
        """Returns how surely the rate rose by more than is allowed, or 0 on a thin baseline."""
        usual = self.baseline.rate + allowed_rise
        z = z_score(self.recent, self.baseline, usual, self.overdispersion)
        return np.where(self.baseline.n >= FEWEST_BASELINE_CASES, z, 0)


@dataclass(frozen=True)
class DailyCounts:
    """Row i is `n[i]` cases with the label pattern `pattern[i]` and the sample weight `weight[i]`.

    `cell[i]` is their subject and day, as a flat index into `shape`, which is (subjects, days).
    """

    shape: tuple[int, int]
    cell: Ints
    pattern: Ints
    weight: Floats
    n: Floats

    def cases(self) -> Floats:
        """Returns (subjects, days): the number of cases."""
        return sums(self.cell, self.n, self.shape[0] * self.shape[1]).reshape(self.shape)

    def rates(self, x: Floats, m: Floats | float = 1) -> Rates:
        """Returns the daily rates to which each case of row i adds `x[i]` out of `m[i]`."""
        return Rates.add_up(self.cell, self.shape, self.n, self.weight * x, self.weight * m)


def daily_chance(
    rows: DailyCounts, cases: Rates, panels: CountMatrix, distance: Distance, to_itself: Floats
) -> Rates:
    """Returns the mean distance between labels on different cases of each subject and day.

    That is an unbiased estimate of chance disagreement. `cases` is any rate over `rows`. `panels`
    has the labels of each pattern, and `to_itself` their mean distance, drawn with replacement.
    """
    n, _, total, _, _, squares = cases.moments.reshape(len(cases.moments), -1)
    shares, weights = as_shares(panels), rows.n * rows.weight

    def distances(cells: range, at: Ints) -> list[Floats]:
        """Sums each label's distance to all labels of its cell, and the square of that."""
        given = shares.take(rows.pattern[at])
        cell, votes = rows.cell[at][given.row], weights[at][given.row] * given.amount
        used = CountMatrix.collect(len(cells), cell - cells.start, given.label, votes)
        used = used.where((used.amount > _ROUNDING) & (n[used.row + cells.start] > 1))
        apart = distance.to_row(used)
        return [used.sum(used.amount * apart), used.sum(used.amount * apart**2)]

    all_pairs, squared = by_parts(distances, rows.cell, len(n))
    same_case = sums(rows.cell, rows.n * rows.weight**2 * to_itself[rows.pattern], len(n))
    chance = np.maximum(all_pairs - same_case, 0) / (total**2 - squares)
    # The two terms in the variance of a U-statistic (Hoeffding, 1948).
    spread = squared / total**3 - (all_pairs / total**2) ** 2
    variance = 4 * spread + 2 * chance**2 / n
    return cases.with_mean(chance, variance).where(cases.n > 1)


def as_shares(panels: CountMatrix) -> CountMatrix:
    """Returns the same rows, each scaled to add up to 1."""
    return replace(panels, amount=panels.amount / panels.sizes()[panels.row])


def distance_across(ours: CountMatrix, theirs: CountMatrix, distance: Distance) -> Floats:
    """Returns, for each row, the summed distance from each of our labels to each of theirs."""
    row, label, amount = (
        np.concatenate(pair)
        for pair in [
            (ours.row, theirs.row),
            (ours.label, theirs.label),
            (ours.amount, theirs.amount),
        ]
    )
    both = distance.within(CountMatrix.collect(ours.n_rows, row, label, amount))
    return np.maximum(both - distance.within(ours) - distance.within(theirs), 0) / 2


def daily_chance_across(
    rows: DailyCounts, misses: Rates, ours: CountMatrix, theirs: CountMatrix, distance: Distance
) -> Rates:
    """Returns the mean distance from our labels to theirs on other cases of the subject and day.

    `ours` and `theirs` have each pattern's labels as shares, and `misses` is the rate of the
    distance between the two over `rows`.
    """
    n, _, total, _, _, squares = misses.moments.reshape(len(misses.moments), -1)

    def used(shares: CountMatrix) -> CountMatrix:
        row, entry = matches(rows.pattern, shares.row)
        votes = (rows.n * rows.weight)[row] * shares.amount[entry]
        return CountMatrix.collect(len(n), rows.cell[row], shares.label[entry], votes)

    all_pairs = distance_across(used(ours), used(theirs), distance)
    same_case = misses.moments[4].ravel()
    chance = np.maximum(all_pairs - same_case, 0) / (total**2 - squares)
    return misses.with_mean(chance, np.zeros_like(chance)).where(misses.n > 1)
