"""One night's look at one question: open the strongest cause, take its cases out, look again."""

import datetime as dt
from collections.abc import Callable
from itertools import islice

import numpy as np

from agreement_core.reviews import drops, shifts
from agreement_core.reviews.figures import headlines
from agreement_core.reviews.recovery import last_bad_day
from agreement_core.reviews.review import WHOLE, Cause, Figures, Review, State, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.signals import read_signals
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Flags

FALSE_ALARMS_A_NIGHT = 0.005

_DROPS = (Cause.AGREEMENT_DROP, Cause.RATER)
_MOST_AT_ONCE = 5  # of one kind in one night; any others wait for the next
_MOST_CANDIDATES = 5  # whose coefficients are worked out before a search gives up
_MOST_LEFT = 1 / 3  # of a fall in the whole, once its one cause is taken out
_ACCEPTED_DAYS = 7  # of a dismissed review, with which its new baseline starts


class Watch:
    def __init__(self, window: Window, n_questions: int) -> None:
        self.window, self.min_drop = window, window.config.reviews.min_drop
        self.false_alarms = FALSE_ALARMS_A_NIGHT / n_questions
        self._scans: dict[frozenset[Subject], Scan] = {}

    @np.errstate(divide="ignore", invalid="ignore")  # a rate of no cases is NaN, and fails tests
    def last_bad_day(self, review: Review) -> dt.date | None:
        return last_bad_day(self._without(set()), review, self.min_drop)

    @np.errstate(divide="ignore", invalid="ignore")
    def findings(self, earlier: list[Review]) -> list[Review]:
        """The reviews to open, given the question's earlier ones."""
        if len(self.window.days) < 2:
            return []

        def known(*causes: Cause) -> list[Review]:
            return [review for review in earlier if review.cause in causes]

        fallen = _as_few(self._search(self._drop, known(*_DROPS)), known(*_DROPS))
        found = [
            *fallen,
            *self._search(self._mix_shift, [*known(Cause.MIX_SHIFT, *_DROPS), *fallen]),
            *self._search(self._coverage_drop, known(Cause.COVERAGE_DROP)),
        ]
        # A first run, or a late delivery, may hold trouble that is over.
        return [review for review in found if self.last_bad_day(review) is None]

    def _search(
        self, find: Callable[[list[Review]], Review | None], known: list[Review]
    ) -> list[Review]:
        found: list[Review] = []
        while len(found) < _MOST_AT_ONCE and (review := find([*known, *found])):
            found.append(review)
        return found

    def _drop(self, known: list[Review]) -> Review | None:
        scan, settings = self._unexplained(known), (self.min_drop, self.false_alarms)
        general = None if _covers_whole(known) else drops.general_drop(scan, *settings)
        everywhere = general and self._confirmed_drop(scan, general)

        def left_without(cut: Cut) -> float:
            if not (general and everywhere):
                return 0
            rest = self._unexplained(known, scan.subjects[cut.row])
            return drops.left_unexplained(scan, general, rest)

        for cut in islice(drops.local_drops(scan, *settings), _MOST_CANDIDATES):
            # Any cause hits some classes harder than others, so standing out is not enough.
            is_cause = not scan.is_class[cut.row, 0] or left_without(cut) < _MOST_LEFT
            if is_cause and (review := self._confirmed_drop(scan, cut)):
                return review
        if not (general and everywhere):
            return None
        cut = min(drops.suspects(scan, general), key=left_without, default=general)
        if left_without(cut) >= _MOST_LEFT:
            cut = general
        if cut == general and len(self.window.raters) == 2:
            cut = drops.one_of_two(scan, general, self.window.named(self.window.daily.by_rater))
        return (cut != general and self._confirmed_drop(scan, cut)) or everywhere

    def _confirmed_drop(self, scan: Scan, cut: Cut) -> Review | None:
        is_rater = scan.subjects[cut.row].kind == "rater"
        review = self._measured(scan, cut, Cause.RATER if is_rater else Cause.AGREEMENT_DROP)
        baseline, recent = review.figures.baseline, review.figures.recent
        # Raters who all gave one label had no coefficient, but agreed perfectly.
        fall = (1 if baseline is None else baseline) - (1 if recent is None else recent)
        return review if fall >= self.min_drop else None

    def _mix_shift(self, known: list[Review]) -> Review | None:
        if _covers_whole(known):
            return None
        scan = self._unexplained(known)
        for cut in islice(
            shifts.mix_shifts(scan, self.min_drop, self.false_alarms), _MOST_CANDIDATES
        ):
            review = self._measured(scan, cut, Cause.MIX_SHIFT)
            at_best = review.figures.at_best
            baseline, recent = review.figures.baseline, review.figures.recent
            if baseline is None:
                continue
            if recent is None or at_best is None:  # the class has vanished
                return review
            if recent <= baseline - self.min_drop and at_best < baseline - self.min_drop / 2:
                return review
        return None

    def _coverage_drop(self, known: list[Review]) -> Review | None:
        if _covers_whole(known):
            return None
        scan = self._unexplained(known)
        for cut in islice(shifts.coverage_drops(scan, self.false_alarms), _MOST_CANDIDATES):
            subject = scan.subjects[cut.row]
            dry_days = scan.days_after(scan.bounds[1])[cut.column]
            if dry_days < self.window.usual_wait(subject) + shifts.FEWEST_DRY_DAYS:
                continue
            before, after, _ = scan.change(scan.signals.lone)
            figures = Figures(
                metric="share_compared",
                baseline=1 - before.rate[cut],
                recent=1 - after.rate[cut],
                n_baseline=round(before.n[cut]),
                n_cases=round(after.n[cut]),
            )
            losses = before.rate[cut], after.rate[cut]
            days = scan.stretches(scan.signals.lone, cut)[1]
            return self._review(subject, Cause.COVERAGE_DROP, figures, days, *losses)
        return None

    def _measured(self, scan: Scan, cut: Cut, cause: Cause) -> Review:
        """The review that a cut would open."""
        subject, change = scan.subjects[cut.row], scan.disagreement
        # A newcomer has no past, and is held to everyone's.
        past = cut if change.baseline.n[cut] else Cut(0, cut.column)
        usual_loss = change.baseline.rate[past] / scan.usual_chance[past]
        loss = change.recent.rate[cut] / scan.chance.recent.rate[cut]
        usual_loss, loss = float(np.nan_to_num(usual_loss)), float(np.nan_to_num(loss, nan=1))
        before = scan.stretches(scan.signals.disputes, past)[0]
        after = scan.stretches(scan.signals.disputes, cut)[1]
        if subject.kind == "rater":
            figures = Figures(
                metric="agreement_with_others",
                baseline=1 - usual_loss,
                recent=1 - loss,
                n_baseline=round(change.baseline.n[past]),
                n_cases=round(change.recent.n[cut]),
            )
        else:
            (old,) = headlines(self.window, scan.subjects[past.row], before)
            (new,) = headlines(self.window, subject, after)
            figures = Figures(
                metric=old["metric"],
                weights=old["weights"],
                baseline=old["value"],
                recent=new["value"],
                at_best=new["ci_high"],
                n_baseline=old["n_cases"],
                n_cases=new["n_cases"],
            )
        return self._review(subject, cause, figures, after, usual_loss, loss)

    def _review(
        self,
        subject: Subject,
        cause: Cause,
        figures: Figures,
        days: list[dt.date],
        usual_loss: float,
        loss: float,
    ) -> Review:
        return Review(
            question=self.window.question,
            rubric_version=self.window.rubric_version,
            subject=subject,
            cause=cause,
            figures=figures,
            since=days[0],
            through=days[-1],
            usual_loss=usual_loss,
            loss=loss,
        )

    def _unexplained(self, known: list[Review], *also: Subject) -> Scan:
        """What no review accounts for.

        The subject of a closed review is watched again, but not on the days that the review
        covered, and its cases stay out of the others' rates while those days are in the window.
        """
        live = {review.subject for review in known if review.is_live} | set(also)
        closed = [(r.subject, days) for r in known if (days := self._closed_days(r)).any()]
        scan = self._without(live | {subject for subject, _ in closed})
        if not closed:
            return scan
        is_own = np.zeros((len(scan.subjects), 1), dtype=np.bool_)
        is_hidden = np.zeros((len(scan.subjects), len(scan.days)), dtype=np.bool_)
        for subject, days in closed:
            if subject == WHOLE:
                is_hidden |= days
            elif subject in scan.subjects:
                row = scan.subjects.index(subject)
                is_own[row], is_hidden[row] = True, is_hidden[row] | days
        signals = scan.signals.where(~is_own, self._without(live).signals).where(~is_hidden)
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


def _covers_whole(reviews: list[Review]) -> bool:
    return any(review.subject == WHOLE and review.is_live for review in reviews)


def _as_few(found: list[Review], known: list[Review]) -> list[Review]:
    """Without the classes that began to fall along with everything."""
    general = [r.through for r in (*known, *found) if r.subject == WHOLE and r.is_live]
    return [
        review
        for review in found
        if review.subject.kind != "class"
        or not any(day and review.since and review.since <= day for day in general)
    ]
