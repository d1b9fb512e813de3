"""Every way to cut a window into a baseline and the recent days after it, for every subject."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.reviews.review import Subject
from agreement_core.reviews.signals import Signals
from agreement_core.stats.arrays import Flags, Floats, Ints
from agreement_core.stats.drift import Change, Rates, overdispersion, thresholds

MOST_RECENT_DAYS = 42
BASELINE_DAYS = 28
# Cuts overlap, and so do one night's and the next's. A night's are worth about this many tests.
_LOOKS = 2
_MOST_CANDIDATES = 5  # that are looked at closely before a search gives up


class Cut(NamedTuple):
    """One subject's days, cut one way."""

    row: int
    column: int


@dataclass(frozen=True)
class Scan:
    days: pl.Series
    subjects: list[Subject]
    signals: Signals

    @cached_property
    def family(self) -> Ints:
        numbers: dict[tuple[str, str], int] = {}
        return np.array([numbers.setdefault(s.family, len(numbers)) for s in self.subjects])

    @cached_property
    def bounds(self) -> tuple[Ints, Ints]:
        """(cuts,) each: the first day of the baseline, and the first of the recent days.

        A short baseline follows a team that has improved. A long one shows a slow slide.
        """
        start = np.arange(len(self.days) - 1, 0, -1)[:MOST_RECENT_DAYS]
        long = start[start > BASELINE_DAYS]
        first = np.concatenate([np.maximum(start - BASELINE_DAYS, 0), np.zeros_like(long)])
        return first, np.concatenate([start, long])

    def change(self, daily: Rates) -> Change:
        first, start = self.bounds
        end = np.full_like(start, len(self.days))
        baseline, recent = daily.between(first, start), daily.between(start, end)
        return Change(baseline, recent, overdispersion(daily, self.family))

    @cached_property
    def disagreement(self) -> Change:
        return self.change(self.signals.disagreement)

    @cached_property
    def disputes(self) -> Change:
        return self.change(self.signals.disputes)

    @cached_property
    def variety(self) -> Change:
        return self.change(self.signals.variety)

    @cached_property
    def lone(self) -> Change:
        return self.change(self.signals.lone)

    @cached_property
    def is_down_to_mix(self) -> Flags:
        """Whether variety has fallen by a greater factor than disputes have risen.

        A class that is being confused also gets rarer, so there the factor must be far greater.
        """
        more_disputes = np.fmax(self.disputes.recent.rate / self.disputes.baseline.rate, 1)
        less_variety = self.variety.baseline.rate / self.variety.recent.rate
        return np.asarray(less_variety >= more_disputes ** np.where(self.is_class, 4, 1))

    @cached_property
    def is_class(self) -> Flags:
        return np.array([[subject.kind == "class"] for subject in self.subjects])

    @cached_property
    def chance(self) -> Change:
        return self.change(self.signals.chance)

    @cached_property
    def usual_chance(self) -> Floats:
        """Turns a rise in disagreement into a fall in the coefficient."""
        own = self.chance.baseline.rate
        return np.where(np.isnan(own), own[0], own)

    def threshold(self, false_alarms: float) -> Floats:
        """(subjects, 1): the z that holds all subjects together to so many false alarms a night.

        A family's part grows as the root of its size, so thousands of slices leave the rest some.
        """
        is_watched = np.asarray((self.signals.lone.n + self.signals.disagreement.n).any(axis=1))
        return thresholds(self.family, is_watched, false_alarms / _LOOKS)

    def strongest(self, z: Floats, threshold: Floats, fits: Flags) -> Iterator[Cut]:
        """The strongest few subjects, each at its likeliest cut, that pass the bar and fit."""
        rows, columns = np.arange(len(z)), z.argmax(axis=1)
        lead = z[rows, columns] ** 2 - threshold[:, 0] ** 2
        passes = (z[rows, columns] > threshold[:, 0]) & fits[rows, columns]
        for row in sorted(rows[passes], key=lambda row: -round(lead[row], 6))[:_MOST_CANDIDATES]:
            yield Cut(int(row), int(columns[row]))

    def stretches(self, daily: Rates, cut: Cut) -> tuple[list[dt.date], list[dt.date]]:
        """The days before and after the cut on which the subject has cases."""
        first, start = (int(bound[cut.column]) for bound in self.bounds)
        has_cases = daily.n[cut.row] > 0
        return (
            self.days[first:start].filter(has_cases[first:start]).to_list(),
            self.days[start:].filter(has_cases[start:]).to_list(),
        )

    def days_after(self, start: Ints) -> Ints:
        """Calendar days that the window's end covers, from the day before each `start` on."""
        numbers = self.days.to_physical().to_numpy()
        before = np.concatenate([numbers[:1] - 1, numbers])
        return np.asarray(numbers[-1] - before[start], dtype=np.int64)
