"""What is left of a window once the causes that have a review are taken out."""

import datetime as dt

import numpy as np

from agreement_core.reviews.review import WHOLE, Review, State, Subject
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.signals import read_signals
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Flags

_ACCEPTED_DAYS = 7  # the last of a dismissed review, with which its new baseline starts


class Unexplained:
    def __init__(self, window: Window) -> None:
        self.window = window
        self._scans: dict[frozenset[Subject], Scan] = {}

    def by(self, reviews: list[Review], *suspects: Subject) -> Scan:
        """The subject of a closed review is watched again, but not on the days that it covered.

        Its cases stay out of the others' rates for as long as those days are in the window.
        """
        live = {review.subject for review in reviews if review.is_live} | set(suspects)
        closed = [(r.subject, days) for r in reviews if (days := self._closed_days(r)).any()]
        scan = self._without(live | {subject for subject, _ in closed})
        if not closed:
            return scan
        is_closed = np.zeros((len(scan.subjects), 1), dtype=np.bool_)
        is_hidden = np.zeros((len(scan.subjects), len(scan.days)), dtype=np.bool_)
        for subject, days in closed:
            if subject == WHOLE:
                is_hidden |= days
            elif subject in scan.subjects:
                row = scan.subjects.index(subject)
                is_closed[row], is_hidden[row] = True, is_hidden[row] | days
        signals = scan.signals.where(~is_closed, self._without(live).signals).where(~is_hidden)
        return Scan(scan.days, scan.subjects, signals)

    def _closed_days(self, review: Review) -> Flags:
        days = self.window.days
        if review.until is None or review.through is None:
            return np.zeros(len(days), dtype=np.bool_)
        if review.state is State.DISMISSED:  # the new level is accepted, so the old one goes
            accepted = review.until - dt.timedelta(days=_ACCEPTED_DAYS)
            return (days < max(review.through, accepted)).to_numpy()
        return days.is_between(review.since, review.until).to_numpy()

    def _without(self, subjects: set[Subject]) -> Scan:
        key = frozenset(subjects - {WHOLE})
        if key not in self._scans:
            self._scans[key] = Scan(self.window.days, *read_signals(self.window, key))
        return self._scans[key]
