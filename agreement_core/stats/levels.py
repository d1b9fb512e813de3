"""Finds the level that a daily rate has held, and what a change in the mix of cases does to it.

The words are those of `drift`. A cut is a baseline, from the day `first` to the day before `start`,
and the recent days from `start` on.
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, sums
from agreement_core.stats.drift import FEWEST_BASELINE_CASES, Rates, z_score

HELD_DAYS = 5  # for which a level must last to become the baseline
_SHORTEST_LEVEL = 3  # days
_STEP = 4.0  # a z-score; every day of every subject is tried
_MOST_STEPS = 6
_DIFFERENT = 2.5  # a z-score


def find_steps(daily: Rates, overdispersion: Floats) -> Floats:
    """Returns (subjects, days): 1 where a higher rate begins, -1 where a lower one does, else 0.

    This is binary segmentation: each round splits every subject's days where the two sides differ
    most, within the stretches that the earlier rounds left.
    """
    steps, day = np.zeros_like(daily.n), np.arange(daily.n.shape[1])
    rows = np.arange(len(steps))
    for _ in range(_MOST_STEPS if len(day) >= 2 * _SHORTEST_LEVEL else 0):
        is_step, own = steps[rows] != 0, daily.rows(rows)
        first = last_marked(is_step)
        end = len(day) - last_marked(np.roll(is_step, -1, axis=1)[:, ::-1])[:, ::-1]
        before, after = own.between(first, day), own.between(day, end)
        z = z_score(after, before, before.rate, overdispersion[rows])
        z[(day - first < _SHORTEST_LEVEL) | (end - day < _SHORTEST_LEVEL)] = 0
        best = np.abs(z).argmax(axis=1)
        strongest = z[np.arange(len(rows)), best]
        is_split = np.abs(strongest) > _STEP
        rows = rows[is_split]
        steps[rows, best[is_split]] = np.sign(strongest[is_split])
        if not len(rows):
            break
    return steps


def last_marked(marks: Flags) -> Ints:
    """Returns (subjects, days): the latest marked day up to each day, or 0 if there is none."""
    return np.maximum.accumulate(np.where(marks, np.arange(marks.shape[1]), 0), axis=1)


def held_since(breaks: Flags, start: Ints) -> Ints:
    """Returns (subjects, cuts): the last break whose level had lasted by each `start`, or 0."""
    return last_marked(breaks)[:, np.maximum(start - HELD_DAYS, 0)]


class Mix(NamedTuple):
    """How each family's subjects divided the cases at each cut. Arrays are (subjects, cuts)."""

    family: Ints
    baseline: Rates
    levels: (
        Floats  # a subject's own rate if it surely differed from its family's, else a shared one
    )
    before: Floats  # its share of its family's cases
    after: Floats

    @classmethod
    def of(
        cls, baseline: Rates, recent: Rates, family: Ints, overdispersion: Floats, is_known: Flags
    ) -> "Mix":
        """`is_known` marks the subjects whose baseline is long enough to have a level."""
        everyone = baseline.of_family(family)
        others = everyone - baseline
        z = z_score(baseline, others, others.rate, overdispersion)
        differs = (np.abs(z) > _DIFFERENT) & (baseline.n >= FEWEST_BASELINE_CASES) & is_known
        shared = baseline.where(~differs).of_family(family).rate
        shared = np.where(np.isnan(shared), everyone.rate, shared)
        levels = np.nan_to_num(np.where(differs, baseline.rate, shared))
        before, after = baseline.m / everyone.m, recent.m / recent.of_family(family).m
        return cls(family, baseline, levels, before, after)

    def effects(self) -> Floats:
        """Returns (families, cuts): the rise in the overall rate that new shares alone would give.

        This is indirect standardization, one family at a time.
        """
        parts = np.nan_to_num((self.after - self.before) * self.levels)
        return np.array([parts[self.family == each].sum(axis=0) for each in np.unique(self.family)])

    def usual_effect(self, daily: Rates, members: Flags, first: Ints, start: Ints) -> Floats:
        """Returns (cuts,): one family's largest effect on any baseline stretch of equal length.

        It is infinite where the baseline is too short to show what is usual for that length.
        """
        cases, levels = daily.m[members], self.levels[members]
        weight = np.append(0, cases.sum(axis=0).cumsum())
        expected = np.pad((levels.T @ cases).cumsum(axis=1), [(0, 0), (1, 0)])
        end = np.arange(len(weight))[None]
        begin = end - (cases.shape[1] - start)[:, None]
        is_inside = (begin >= first[:, None]) & (end <= start[:, None])
        begin = np.maximum(begin, 0)
        rates = (expected - np.take_along_axis(expected, begin, 1)) / (weight[end] - weight[begin])
        highest = np.where(is_inside, np.nan_to_num(rates), 0).max(axis=1)
        usual = np.fmax(highest - (self.before[members] * levels).sum(axis=0), 0)
        return np.where(2 * (cases.shape[1] - start) > start - first, np.inf, usual)


def usual_swing(daily: Rates, family: Ints) -> Floats:
    """Returns (subjects,): the standard deviation of a daily share, beyond that of sampling.

    It is on the scale of `stabilized`, where one figure suits rare and common subjects alike, and
    is the subject's own or its family's if that is higher. Unlike `overdispersion`, it counts slow
    swings in full, such as each week's batch having its own topics.
    """
    n = np.nan_to_num(daily.m / np.fmax(daily.total().dispersion, 1e-3))
    values = stabilized((np.nan_to_num(daily.rate) * n + 3 / 8) / (n + 3 / 4))
    mean = (values * n).sum(axis=1, keepdims=True) / n.sum(axis=1, keepdims=True)
    squares = (n * (values - mean) ** 2).sum(axis=1)
    excess = np.nan_to_num(squares - ((n > 0).sum(axis=1) - 1) / 4)
    size, n_families = n.sum(axis=1), family.max() + 1
    shared = (sums(family, excess, n_families) / sums(family, size, n_families))[family]
    return np.asarray(np.sqrt(np.fmax(np.fmax(excess / size, shared), 0)))


def stabilized(share: Floats) -> Floats:
    """Returns the arcsine root of a share, whose variance does not depend on the share."""
    return np.arcsin(np.sqrt(np.clip(share, 0, 1)))
