"""Finds the one subject that a drop is down to, in any scan.

The strongest cause is found first. Its cases are then taken out and the search is repeated, so that
one cause does not open a review for everything that it touches.
"""

import datetime as dt
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from agreement_core.reviews import detect
from agreement_core.reviews.review import WHOLE, Review, State, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.stats.arrays import Flags

_MOST_LEFT = 1 / 3  # of a fall in the whole, once its one cause is taken out
_ACCEPTED_DAYS = 7  # the last of a dismissed review, with which its new baseline starts


class Unexplained:
    """Scans of one signal with the causes that already have a review taken out."""

    def __init__(self, read: Callable[[frozenset[Subject]], Scan]) -> None:
        """`read` returns the scan without the cases of some subjects."""
        self._read = read
        self._scans: dict[frozenset[Subject], Scan] = {}

    def by(
        self, reviews: list[Review], *suspects: Subject, apart: Collection[Subject] = ()
    ) -> Scan:
        """Returns a scan without the subjects of `reviews`, and without the `suspects`.

        Subjects that are set `apart` are still watched, but their cases stay out of the others'
        rates. So is the subject of a closed review, while the days that it covered are in the
        window, and it is not watched on those.
        """
        live = {review.scanned for review in reviews if review.is_live} | set(suspects)
        base = self.without(live)
        closed = [(r.scanned, days) for r in reviews if (days := closed_days(r, base.days)).any()]
        if not (closed or apart):
            return base
        apart = {*apart, *(subject for subject, _ in closed)} - {WHOLE}
        is_apart = np.array([[subject in apart] for subject in base.subjects])
        is_hidden = np.zeros((len(base.subjects), len(base.days)), dtype=np.bool_)
        for subject, days in closed:
            if subject == WHOLE:
                is_hidden |= days
            elif subject in base.subjects:
                is_hidden[base.subjects.index(subject)] |= days
        signals = self.without(live | apart).signals.where(~is_apart, base.signals)
        return replace(base, signals=signals.where(~is_hidden), is_apart=is_apart)

    def without(self, subjects: Collection[Subject]) -> Scan:
        key = frozenset(subjects) - {WHOLE}
        if key not in self._scans:
            self._scans[key] = self._read(key)
        return self._scans[key]


def closed_days(review: Review, days: pl.Series) -> Flags:
    """Marks the days that a closed review hides from its subject's baseline."""
    if review.until is None or review.through is None:
        return np.zeros(len(days), dtype=np.bool_)
    if review.state is State.DISMISSED:  # the new level is accepted, so the old one goes
        accepted = review.until - dt.timedelta(days=_ACCEPTED_DAYS)
        return (days < max(review.through, accepted)).to_numpy()
    return days.is_between(review.since, review.until).to_numpy()


def of_whole(reviews: list[Review]) -> list[Review]:
    """Returns the live reviews that are about all cases."""
    return [review for review in reviews if review.scanned == WHOLE and review.is_live]


@dataclass(frozen=True)
class Drops:
    """The search for drops in one signal: people's agreement, their accuracy, or a model's."""

    unexplained: Unexplained
    confirm: Callable[[Scan, Cut], Review | None]  # builds a cut's review, unless it is no drop
    min_drop: float
    false_alarms: float

    def strongest(self, known: list[Review], apart: Collection[Subject] = ()) -> Review | None:
        """Returns a review of the strongest drop that no `known` review explains."""
        scan, settings = self.unexplained.by(known, apart=apart), (self.min_drop, self.false_alarms)
        general = None if of_whole(known) else detect.general_drop(scan, *settings)
        everywhere = general and self.confirm(scan, general)

        def left_without(cut: Cut) -> float:
            if not (general and everywhere):
                return 0
            rest = self.unexplained.by(known, scan.subjects[cut.row], apart=apart)
            return detect.left_unexplained(scan, general, rest)

        for cut in detect.local_drops(scan, *settings, has_fallen=bool(of_whole(known))):
            # Any cause hits some classes harder than others, so standing out is not enough.
            is_cause = not scan.is_class[cut.row, 0] or left_without(cut) < _MOST_LEFT
            if is_cause and (review := self.confirm(scan, cut)):
                return review
        if not (general and everywhere):
            return None
        suspect = min(detect.suspects(scan, general), key=left_without, default=None)
        if suspect is None or left_without(suspect) >= _MOST_LEFT:
            return everywhere
        return self.confirm(scan, suspect) or everywhere
