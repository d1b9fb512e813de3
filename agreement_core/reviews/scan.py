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
from agreement_core.stats.levels import HELD_DAYS, Mix, find_steps, held_since

MOST_RECENT_DAYS = 42
BASELINE_DAYS = 28
# Cuts overlap, and so do one night's and the next's. A night's are worth about this many tests.
_LOOKS = 2
_HARDER_HIT = 2  # times the people's fall: the most that a weaker judge may lose to the same cause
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
    # In a scan of a model, or of accuracy: the people's own rates on the same subjects and days.
    people: tuple[Rates, ...] = ()
    is_apart: Flags | None = None  # (subjects, 1): those whose cases are in no other's rates

    @cached_property
    def family(self) -> Ints:
        """(subjects,): a number shared by all raters, by all classes, or by one slice's values."""
        numbers: dict[tuple[str, str], int] = {}
        return np.array([numbers.setdefault(s.family, len(numbers)) for s in self.subjects])

    @cached_property
    def steps(self) -> Floats:
        """(subjects, days): 1 where disagreement stepped up to a new level, and -1 where down."""
        daily = self.signals.disagreement
        return find_steps(daily, overdispersion(daily, self.family))

    @cached_property
    def improvements(self) -> Flags:
        """(subjects, days): where the subject, or the whole question, became surely better."""
        return np.asarray((self.steps < 0) | (self.steps[:1] < 0))

    @cached_property
    def start(self) -> Ints:
        """(cuts,): the index of the first recent day. The older ones come twice; see `first`."""
        start = np.arange(len(self.days) - 1, 0, -1)[:MOST_RECENT_DAYS]
        return np.concatenate([start, start[start > BASELINE_DAYS]])

    @cached_property
    def first(self) -> Ints:
        """(subjects, cuts): the index of the baseline's first day.

        A short baseline keeps up with a team that improves slowly, and a long one shows a slow
        decline. Neither reaches back past an improvement that lasted.
        """
        is_long = np.arange(len(self.start)) >= min(len(self.days) - 1, MOST_RECENT_DAYS)
        first = np.where(is_long, 0, self.start - BASELINE_DAYS)
        return np.maximum(first, held_since(self.improvements, self.start))

    def change(self, daily: Rates, breaks: Flags | None = None) -> Change:
        """Sums daily rates on each side of every cut."""
        end = np.full_like(self.start, len(self.days))
        baseline, recent = daily.between(self.first, self.start), daily.between(self.start, end)
        return Change(baseline, recent, overdispersion(daily, self.family, breaks))

    @cached_property
    def disagreement(self) -> Change:
        return self.change(self.signals.disagreement, self.improvements)

    @cached_property
    def excess(self) -> Floats:
        """The rise in disagreement that is not `explained`."""
        return self.disagreement.rise - self.explained

    @cached_property
    def explained(self) -> Floats:
        """The rise in disagreement that the mix of cases, or a fall among the people, gives."""
        explained = np.zeros_like(self.disagreement.rise)
        explained[0] = self._mix_effect()
        if self.people:  # an easier mix hides their fall too, so it cannot count against the model
            explained = np.maximum(explained, 0)
        for people in map(self.change, self.people):
            in_points = np.where(people.z_score() > 1, people.rise, np.nan)
            # What makes cases harder costs most to whoever already missed most.
            factor = np.nan_to_num(self.disagreement.baseline.rate / people.baseline.rate, nan=1)
            explained = np.fmax(explained, in_points * np.clip(factor, 1, _HARDER_HIT))
        return explained

    def disagreement_for(self, other: "Scan") -> Rates:
        """Returns this scan's daily disagreement, laid out on another's subjects and days."""
        row_of = {subject: row for row, subject in enumerate(self.subjects)}
        day_of = {day: at for at, day in enumerate(self.days)}
        rows = np.array([row_of.get(subject, -1) for subject in other.subjects])
        days = np.array([day_of.get(day, -1) for day in other.days])
        return (
            self.signals.disagreement.rows(rows)
            .days(days)
            .where((rows[:, None] >= 0) & (days >= 0))
        )

    @cached_property
    def mix(self) -> Mix:
        """How the subjects divided the cases, in the whole question's baselines and since."""
        _, recent, spread = self.disagreement
        baseline = self.signals.disagreement.between(self.first[0], self.start)
        if self.is_apart is not None:
            baseline, recent = baseline.where(~self.is_apart), recent.where(~self.is_apart)
        return Mix.of(
            baseline, recent, self.family, spread, self.has_held | self.are("rater")[:, None]
        )

    @cached_property
    def has_held(self) -> Flags:
        """Whether the baseline has enough days to be a level. This week's batch has too few."""
        days = self.baseline_days(self.signals.disagreement)
        return np.asarray(days >= np.minimum(HELD_DAYS, days[0] / 2))

    def baseline_days(self, daily: Rates) -> Ints:
        """Returns (subjects, cuts): the days of each baseline on which the subject has cases."""
        days = np.pad((daily.n > 0).cumsum(axis=1), [(0, 0), (1, 0)])
        return np.asarray(days[:, self.start] - np.take_along_axis(days, self.first, axis=1))

    def _mix_effect(self) -> Floats:
        """Returns (cuts,): how far the whole's disagreement moves with the slices' shares alone.

        Raters' shares count only as far as they have varied before, as with a weekend crew: more
        work for weak raters does make the labels worse.
        """
        effects = self.mix.effects()
        of_slices = effects[np.unique(self.family[self.are("slice")])]
        worse = of_slices.max(axis=0)
        if (are_raters := self.are("rater")).any():
            daily, own = self.signals.disagreement, effects[self.family[are_raters][0]]
            usual = self.mix.usual_effect(daily, are_raters, self.first[0], self.start)
            worse = np.maximum(worse, np.minimum(own, usual))
        return np.asarray(worse + of_slices.min(axis=0))

    def are(self, kind: str) -> Flags:
        """Returns (subjects,): which are slices, or classes, or raters."""
        return np.array([subject.kind == kind for subject in self.subjects])

    @cached_property
    def is_named(self) -> Flags:
        """(subjects,): False for a pool of subjects that are too thin to test."""
        return np.array([not subject.is_pool for subject in self.subjects])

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
        return self.are("class")[:, None]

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
        threshold = thresholds(self.family, is_watched & self.is_named, false_alarms / _LOOKS)
        return np.where(self.is_named[:, None], threshold, np.inf)

    def strongest(self, z: Floats, threshold: Floats, fits: Flags) -> Iterator[Cut]:
        """Yields the subjects furthest over their threshold, at their best cut, if that `fits`."""
        rows, columns = np.arange(len(z)), z.argmax(axis=1)
        lead = z[rows, columns] ** 2 - threshold[:, 0] ** 2
        passes = (z[rows, columns] > threshold[:, 0]) & fits[rows, columns]
        for row in sorted(rows[passes], key=lambda row: -round(lead[row], 6))[:_MOST_CANDIDATES]:
            yield Cut(int(row), int(columns[row]))

    def stretches(self, daily: Rates, cut: Cut) -> tuple[list[dt.date], list[dt.date]]:
        """Returns the days before and after the cut on which the subject has cases."""
        first, start = int(self.first[cut]), int(self.start[cut.column])
        has_cases = daily.n[cut.row] > 0
        return (
            self.days[first:start].filter(has_cases[first:start]).to_list(),
            self.days[start:].filter(has_cases[start:]).to_list(),
        )

    def days_after(self, start: Ints) -> Ints:
        return days_after(self.days, start)


def days_after(days: pl.Series, start: Ints) -> Ints:
    """Returns the calendar days from the labelled day before each `start` to the last."""
    numbers = days.to_physical().to_numpy()
    before = np.concatenate([numbers[:1] - 1, numbers])
    return np.asarray(numbers[-1] - before[start], dtype=np.int64)
