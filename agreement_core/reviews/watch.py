"""Decides which reviews to open for one question.

The strongest cause is found first. Its cases are then taken out and the search is repeated, so that
one cause does not open a review for everything that it touches.
"""

import datetime as dt
from collections.abc import Callable

import numpy as np

from agreement_core.reviews import detect
from agreement_core.reviews.detect import last_bad_day
from agreement_core.reviews.figures import agreement_review, coverage_review
from agreement_core.reviews.review import WHOLE, Cause, Review, State, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.signals import read_signals
from agreement_core.reviews.units import usual_wait
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Flags

FALSE_ALARMS_A_NIGHT = 0.005

_DROPS = (Cause.AGREEMENT_DROP, Cause.RATER)
_MOST_AT_ONCE = 5  # of one kind in one night; any others wait for the next
_MOST_LEFT = 1 / 3  # of a fall in the whole, once its one cause is taken out


class Watch:
    """Looks for changes in one question's window, which must have at least two days."""

    def __init__(self, window: Window, n_questions: int) -> None:
        self.window, self.unexplained = window, Unexplained(window)
        self.min_drop = window.config.reviews.min_drop
        self.false_alarms = FALSE_ALARMS_A_NIGHT / n_questions

    @np.errstate(divide="ignore", invalid="ignore")  # a rate of no cases is NaN, and fails tests
    def findings(self, earlier: list[Review]) -> list[Review]:
        """Returns the reviews to open, given the question's earlier ones."""

        def known(*causes: Cause) -> list[Review]:
            return [review for review in earlier if review.cause in causes]

        fallen = _search(self._drop, known(*_DROPS))
        fallen = [r for r in fallen if not _fell_with_whole(r, [*known(*_DROPS), *fallen])]
        found = [
            *fallen,
            *_search(self._mix_shift, [*known(Cause.MIX_SHIFT, *_DROPS), *fallen]),
            *_search(self._coverage_drop, known(Cause.COVERAGE_DROP)),
        ]
        # A first run, or a late delivery, may hold trouble that is over.
        return [review for review in found if self.last_bad_day(review) is None]

    @np.errstate(divide="ignore", invalid="ignore")
    def last_bad_day(self, review: Review) -> dt.date | None:
        """Returns the last day of a review's trouble, or None if its subject has not recovered."""
        return last_bad_day(self.unexplained.by([]), review, self.min_drop)

    def _drop(self, known: list[Review]) -> Review | None:
        """Returns a review of the strongest drop in agreement that no `known` review explains."""
        scan, settings = self.unexplained.by(known), (self.min_drop, self.false_alarms)
        general = None if _of_whole(known) else detect.general_drop(scan, *settings)
        everywhere = general and self._confirmed_drop(scan, general)

        def left_without(cut: Cut) -> float:
            if not (general and everywhere):
                return 0
            rest = self.unexplained.by(known, scan.subjects[cut.row])
            return detect.left_unexplained(scan, general, rest)

        for cut in detect.local_drops(scan, *settings):
            # Any cause hits some classes harder than others, so standing out is not enough.
            is_cause = not scan.is_class[cut.row, 0] or left_without(cut) < _MOST_LEFT
            if is_cause and (review := self._confirmed_drop(scan, cut)):
                return review
        if not (general and everywhere):
            return None
        cut = min(detect.suspects(scan, general), key=left_without, default=general)
        if left_without(cut) >= _MOST_LEFT:
            cut = general
        if cut == general and len(self.window.raters) == 2:
            cut = detect.one_of_two(scan, general, self.window.named(self.window.daily.by_rater))
        return (cut != general and self._confirmed_drop(scan, cut)) or everywhere

    def _confirmed_drop(self, scan: Scan, cut: Cut) -> Review | None:
        """Returns the cut's review, if the figure that it would report fell by `min_drop`."""
        cause = Cause.RATER if scan.subjects[cut.row].kind == "rater" else Cause.AGREEMENT_DROP
        review = agreement_review(self.window, scan, cut, cause)
        baseline, recent = review.figures.baseline, review.figures.recent
        # Raters who all gave one label have no coefficient, but agree perfectly.
        fall = (1 if baseline is None else baseline) - (1 if recent is None else recent)
        return review if fall >= self.min_drop else None

    def _mix_shift(self, known: list[Review]) -> Review | None:
        if _of_whole(known):
            return None
        scan = self.unexplained.by(known)
        for cut in detect.mix_shifts(scan, self.min_drop, self.false_alarms):
            review = agreement_review(self.window, scan, cut, Cause.MIX_SHIFT)
            figures = review.figures
            if figures.baseline is None:
                continue
            if figures.recent is None or figures.at_best is None:  # no variety is left at all
                return review
            is_sure = figures.at_best < figures.baseline - self.min_drop / 2
            if is_sure and figures.recent <= figures.baseline - self.min_drop:
                return review
        return None

    def _coverage_drop(self, known: list[Review]) -> Review | None:
        if _of_whole(known):
            return None
        scan = self.unexplained.by(known)
        for cut in detect.coverage_drops(scan, self.false_alarms):
            wait = usual_wait(self.window, scan.subjects[cut.row])
            if scan.days_after(scan.bounds[1])[cut.column] >= wait + detect.FEWEST_DRY_DAYS:
                return coverage_review(self.window, scan, cut)
        return None


def _search(find: Callable[[list[Review]], Review | None], known: list[Review]) -> list[Review]:
    """Calls `find` until it finds nothing, each time counting its earlier finds as known."""
    found: list[Review] = []
    while len(found) < _MOST_AT_ONCE and (review := find([*known, *found])):
        found.append(review)
    return found


def _of_whole(reviews: list[Review]) -> list[Review]:
    """Returns the live reviews whose subject is the whole question."""
    return [review for review in reviews if review.subject == WHOLE and review.is_live]


def _fell_with_whole(review: Review, others: list[Review]) -> bool:
    """Returns whether a class's drop began while the whole question was already under review."""
    return review.subject.kind == "class" and any(
        review.since and whole.through and review.since <= whole.through
        for whole in _of_whole(others)
    )


_ACCEPTED_DAYS = 7  # the last of a dismissed review, with which its new baseline starts


class Unexplained:
    """Scans of a window with the causes that already have a review taken out."""

    def __init__(self, window: Window) -> None:
        self.window = window
        self._scans: dict[frozenset[Subject], Scan] = {}

    def by(self, reviews: list[Review], *suspects: Subject) -> Scan:
        """Returns a scan without the subjects of `reviews`, and without the `suspects`.

        The subject of a closed review is watched again, but not on the days that the review
        covered. Its cases stay out of the others' rates for as long as those days are in the
        window.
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
        """Marks the window's days that a closed review hides from its subject's baseline."""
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
