"""Tries each recent day as a change point, for every subject at once.

A cut splits the window's days into a baseline and the recent days after it. A subject is a slice, a
class or a rater, and subject 0 is the whole question.
"""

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
    """One subject and one cut, as an index into a scan's (subjects, cuts) arrays."""

    row: int
    column: int


@dataclass(frozen=True)
class Scan:
    """Each of the `signals` before and after every cut. The properties take the signals' names."""

    days: pl.Series
    subjects: list[Subject]
    signals: Signals

    @cached_property
    def family(self) -> Ints:
        """(subjects,): a number shared by all raters, by all classes, or by one slice's values."""
        numbers: dict[tuple[str, str], int] = {}
        return np.array([numbers.setdefault(s.family, len(numbers)) for s in self.subjects])

    @cached_property
    def bounds(self) -> tuple[Ints, Ints]:
        """(cuts,) each: the index of the baseline's first day, and of the first recent day.

        A short baseline keeps up with a team that has improved. A long one shows a slow decline.
        """
        start = np.arange(len(self.days) - 1, 0, -1)[:MOST_RECENT_DAYS]
        long = start[start > BASELINE_DAYS]
        first = np.concatenate([np.maximum(start - BASELINE_DAYS, 0), np.zeros_like(long)])
        return first, np.concatenate([start, long])

    def change(self, daily: Rates) -> Change:
        """Sums daily rates on each side of every cut."""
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
        """Whether a change in the mix of labels, more than in disputes, explains a lower value.

        It does if `variety` fell by a greater factor than `disputes` rose. A class that is being
        confused also gets rarer, so for a class the factor must be far greater.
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
        """The baseline's chance disagreement, or the whole question's for a new subject.

        A rise in disagreement, divided by this, is the fall in the coefficient.
        """
        own = self.chance.baseline.rate
        return np.where(np.isnan(own), own[0], own)

    def threshold(self, false_alarms: float) -> Floats:
        """Returns (subjects, 1): the z-scores to pass, for so many false alarms a night in all."""
        is_watched = np.asarray((self.signals.lone.n + self.signals.disagreement.n).any(axis=1))
        return thresholds(self.family, is_watched, false_alarms / _LOOKS)

    def strongest(self, z: Floats, threshold: Floats, fits: Flags) -> Iterator[Cut]:
        """Yields the subjects furthest over their threshold, at their best cut, if that `fits`."""
        rows, columns = np.arange(len(z)), z.argmax(axis=1)
        lead = z[rows, columns] ** 2 - threshold[:, 0] ** 2
        passes = (z[rows, columns] > threshold[:, 0]) & fits[rows, columns]
        for row in sorted(rows[passes], key=lambda row: -round(lead[row], 6))[:_MOST_CANDIDATES]:
            yield Cut(int(row), int(columns[row]))

    def stretches(self, daily: Rates, cut: Cut) -> tuple[list[dt.date], list[dt.date]]:
        """Returns the days before and after the cut on which the subject has cases."""
        first, start = (int(bound[cut.column]) for bound in self.bounds)
        has_cases = daily.n[cut.row] > 0
        return (
            self.days[first:start].filter(has_cases[first:start]).to_list(),
            self.days[start:].filter(has_cases[start:]).to_list(),
        )

    def days_after(self, start: Ints) -> Ints:
        """Returns the calendar days from the labelled day before each `start` to the last."""
        numbers = self.days.to_physical().to_numpy()
        before = np.concatenate([numbers[:1] - 1, numbers])
        return np.asarray(numbers[-1] - before[start], dtype=np.int64)
