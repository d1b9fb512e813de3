"""Decides which reviews to open for one question, and follows those that are open.

Causes are looked for in a fixed order, and each search leaves out what the earlier ones found. So
when the people fall, the figures of the gold and of a model fall with them and open nothing more.
"""

import datetime as dt
from collections.abc import Callable, Collection

import numpy as np

from agreement_core.reviews import detect, figures, mix, starts
from agreement_core.reviews.corners import corner_drops
from agreement_core.reviews.drops import Drops, Unexplained, closed_days, of_whole
from agreement_core.reviews.flagged import RecentWork, sameness, shared_cases
from agreement_core.reviews.gold import Gold
from agreement_core.reviews.recovery import Line, last_bad_day
from agreement_core.reviews.review import WHOLE, Cause, Metric, Review, State
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.signals import read_signals
from agreement_core.reviews.standards import Standards
from agreement_core.reviews.units import usual_wait
from agreement_core.reviews.window import Window

FALSE_ALARMS_A_NIGHT = 0.005

_MOST_AT_ONCE = 5  # of one kind in one night; any others wait for the next
_OF_PEOPLE = (Cause.AGREEMENT_DROP, Cause.RATER, Cause.WEAK_START)


class Watch:
    """Looks for changes in one question's window. `last` is that of the rubric version before."""

    def __init__(self, window: Window, n_questions: int, last: Window | None = None) -> None:
        self.window, self.last = window, last
        self.min_drop = window.config.reviews.min_drop
        self.false_alarms = FALSE_ALARMS_A_NIGHT / n_questions
        self.people = Unexplained(lambda without: Scan(window.days, *read_signals(window, without)))
        self.standards = Standards(window, self.people, self.false_alarms)
        self.gold = Gold(window)

    @np.errstate(divide="ignore", invalid="ignore")  # a rate of no cases is NaN, and fails tests
    def findings(self, earlier: list[Review], suspects: Collection[str] = ()) -> list[Review]:
        """Returns the reviews to open, given the earlier ones. `suspects` have a flag already."""
        found: list[Review] = []

        def known(*causes: Cause) -> list[Review]:
            # Two raters who share answers lower nobody's agreement, so their work stays in.
            return [r for r in (*earlier, *found) if r.cause in causes and not r.partners]

        if len(self.window.days):
            flagged = self._flagged(earlier, suspects)
            found += [review for review, has_fallen in flagged if not has_fallen]
            found += _search(self._weak_start, known(*_OF_PEOPLE))
        if len(self.window.days) > 1:
            fallen = _search(self._drop, known(*_OF_PEOPLE))
            found += [r for r in fallen if not _fell_with_whole(r, [*known(*_OF_PEOPLE), *fallen])]
            named = {review.subject for review in found}
            found += [review for review, _ in flagged if review.subject not in named]
        found += self.gold.careless_raters(known(Cause.RATER))
        found += _search(self.standards.accuracy_drop, known(Cause.ACCURACY_DROP, *_OF_PEOPLE))
        found += self.standards.judge_drops(known(Cause.JUDGE_DROP, Cause.ACCURACY_DROP))
        if len(self.window.days) > 1:
            found += self._mix_shift(known(Cause.MIX_SHIFT, Cause.ACCURACY_DROP, *_OF_PEOPLE))
            found += _search(self._coverage_drop, known(Cause.COVERAGE_DROP))
        # A first run, or a late delivery, may hold trouble that is over.
        return [review for review in found if self.last_bad_day(review) is None]

    @np.errstate(divide="ignore", invalid="ignore")
    def last_bad_day(self, review: Review) -> dt.date | None:
        """Returns the last day of a review's trouble, or None if its subject has not recovered."""
        line = self.line(review)
        return line and last_bad_day(line, review, self.min_drop)

    @np.errstate(divide="ignore", invalid="ignore")
    def line(self, review: Review) -> Line | None:
        """Returns the daily rate that a review follows, or None if its subject has no cases."""
        if review.cause in (Cause.ACCURACY_DROP, Cause.JUDGE_DROP):
            return self.standards.line(review)
        if review.is_on_gold:
            return self.gold.line(review.subject)
        if not len(self.window.days):
            return None
        if review.partners:
            return sameness(shared_cases(self.window, review.subject, review.partners[0]))
        scan = self.people.without([])
        if review.subject not in scan.subjects:
            return None
        row = scan.subjects.index(review.subject)
        if review.cause is Cause.COVERAGE_DROP:
            return Line.of_share(scan.days, scan.signals.lone.rows([row]))
        if review.figures.metric == Metric.OF_CASES:
            return Line.of_share(scan.days, mix.shares(scan).rows([row]))
        return Line.of(scan, row)

    def _flagged(
        self, earlier: list[Review], suspects: Collection[str]
    ) -> list[tuple[Review, bool]]:
        """Returns a review for each newly flagged rater, and whether they once did better."""
        if len(self.window.raters) < 2:
            return []
        scan = self.people.without([])
        work = RecentWork(self.window, scan, earlier)
        flagged = [
            each
            for each in work.flagged(suspects, self.false_alarms)
            if each.rater in scan.subjects
        ]
        if not flagged:
            return []
        rest = self.people.without([each.rater for each in flagged if not each.partners])
        return [
            figures.flag_review(work, rest, each, each.rater.name in suspects) for each in flagged
        ]

    def _weak_start(self, known: list[Review]) -> Review | None:
        """Returns a review of a new slice value, or else of a new rubric version, if weak."""
        scan, window = self.people.by(known), self.window
        states = {r.subject: r.state for r in known if r.cause is Cause.WEAK_START}
        settled = {subject for subject, state in states.items() if state is State.DISMISSED}
        for start in starts.weak_slices(scan, states.keys() - settled):
            subject = scan.subjects[start.row]
            is_new = window.stored.first_day_of_slice(window.slices[subject]) > window.days[0]
            if subject not in settled and (is_new or subject in states):
                return figures.weak_slice_review(window, scan, start)
        if self.last is None or WHOLE in settled or of_whole(known) or not len(self.last.days):
            return None
        if not starts.has_begun_lately(scan):
            return None
        last = Scan(self.last.days, *read_signals(self.last, ()))
        found = starts.weak_rubric(scan, last, self.min_drop)
        days = last.days.gather(starts.last_level(last)).to_list()
        return found and figures.weak_rubric_review(window, scan, found, self.last, days)

    def _drop(self, known: list[Review]) -> Review | None:
        drops = Drops(self.people, self._confirmed_drop, self.min_drop, self.false_alarms)
        if not (review := drops.strongest(known)):
            return self._corner_drop(known)
        # A hard slice that has grown also pulls down the others that share its cases.
        scan = self.people.by(known)
        grown = mix.grown_slices(scan, self.min_drop, self.false_alarms)
        return (
            drops.strongest(known, [scan.subjects[cut.row] for cut in grown]) if grown else review
        )

    def _corner_drop(self, known: list[Review]) -> Review | None:
        if of_whole(known) or self.window.has_marks:  # marks have no patterns to divide
            return None
        scan = self.people.by(known)
        without = [r.subject for r in known if r.is_live or closed_days(r, scan.days).any()]
        cuts = corner_drops(self.window, scan, without, self.false_alarms)
        return next(filter(None, (self._confirmed_drop(scan, cut) for cut in cuts)), None)

    def _confirmed_drop(self, scan: Scan, cut: Cut) -> Review | None:
        """Returns the cut's review, if the figure that it would report fell by `min_drop`."""
        if cut.row == 0 and len(self.window.raters) == 2 and not self.window.has_marks:
            one = detect.one_of_two(scan, cut, self.window.named(self.window.daily.by_rater))
            if one != cut and (review := self._confirmed_drop(scan, one)):
                return review
        cause = Cause.RATER if scan.subjects[cut.row].kind == "rater" else Cause.AGREEMENT_DROP
        review = figures.agreement_review(self.window, scan, cut, cause)
        shown = review.figures
        baseline = shown.baseline if shown.at_this_mix is None else shown.at_this_mix
        # Raters who all gave one label have no coefficient, but agree perfectly.
        fall = (1 if baseline is None else baseline) - (1 if shown.recent is None else shown.recent)
        return review if fall >= self.min_drop else None

    def _mix_shift(self, known: list[Review]) -> list[Review]:
        """Returns the review of the strongest change of mix. A question has one at a time."""
        # Raters who have drifted together also change how often each label is given.
        in_the_way = (Cause.MIX_SHIFT, Cause.ACCURACY_DROP)
        if of_whole(known) or any(r.is_live and r.cause in in_the_way for r in known):
            return []
        scan = self.people.by([r for r in known if r.cause is not Cause.ACCURACY_DROP])
        settings = self.min_drop, self.false_alarms
        for cut in mix.grown_slices(scan, *settings):
            return [figures.growth_review(self.window, scan, cut)]
        for cut in mix.less_variety(scan, *settings):
            review = figures.agreement_review(self.window, scan, cut, Cause.MIX_SHIFT)
            shown = review.figures
            if shown.baseline is None:
                continue
            if shown.recent is None or shown.at_best is None:  # no variety is left at all
                return [review]
            is_sure = shown.at_best < shown.baseline - self.min_drop / 2
            if is_sure and shown.recent <= shown.baseline - self.min_drop:
                return [review]
        return []

    def _coverage_drop(self, known: list[Review]) -> Review | None:
        if of_whole(known):
            return None
        scan = self.people.by(known)
        for cut in detect.coverage_drops(scan, self.false_alarms):
            wait = usual_wait(self.window, scan.subjects[cut.row])
            if scan.days_after(scan.start)[cut.column] >= wait + detect.FEWEST_DRY_DAYS:
                return figures.coverage_review(self.window, scan, cut)
        return None


def _search(find: Callable[[list[Review]], Review | None], known: list[Review]) -> list[Review]:
    """Calls `find` until it finds nothing, each time counting its earlier finds as known."""
    found: list[Review] = []
    while len(found) < _MOST_AT_ONCE and (review := find([*known, *found])):
        found.append(review)
    return found


def _fell_with_whole(review: Review, others: list[Review]) -> bool:
    """Returns whether a class's drop began while the whole question was already under review."""
    return review.subject.kind == "class" and any(
        review.since and whole.through and review.since <= whole.through
        for whole in of_whole(others)
    )
