"""Looks for drops against a standard: people against the reference, and models against both.

It is the search that finds drops in people's agreement, on other signals. Each scan also holds the
people's own rates, so that only a fall beyond theirs counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

from agreement_core.model.codes import Role
from agreement_core.reviews.accuracy import Accuracy
from agreement_core.reviews.calls import Calls, without_slices
from agreement_core.reviews.drops import Drops, Unexplained, of_whole
from agreement_core.reviews.figures import standard_review
from agreement_core.reviews.marks_standards import MarksAccuracy, MarksCalls
from agreement_core.reviews.recovery import Line
from agreement_core.reviews.review import Cause, Metric, Review, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.window import WINDOW_DAYS, Window

_OF_PEOPLE = (Metric.ACCURACY_WHEN_AGREED, Metric.ACCURACY)
_OF_MODELS = (Metric.WITH_PEOPLE, Metric.WITH_REFERENCE, Metric.ANSWERED)
_CONFIRMS = 2  # a z-score
_PATIENCE = 4  # days for references to show whether the model or the people moved


class Standards:
    """The scans of one window that need references or models. Without those it reads nothing."""

    def __init__(self, window: Window, people: Unexplained, false_alarms: float) -> None:
        self.window, self.people, self.false_alarms = window, people, false_alarms
        self.accuracy = (MarksAccuracy if window.has_marks else Accuracy)(window)
        self._signal = cache(self._unexplained)

    def accuracy_drop(self, known: list[Review]) -> Review | None:
        """Returns a review of the strongest drop in accuracy that no `known` review explains."""
        if of_whole(known):
            return None
        return next(self._drops(None, _OF_PEOPLE, lambda _: known), None)

    def judge_drops(self, known: list[Review]) -> list[Review]:
        """Returns a review for each model that has fallen, or has begun to leave cases blank."""
        # People who have drifted from the reference are no standard to hold a model to.
        have_drifted = any(r.cause is Cause.ACCURACY_DROP and r.is_live for r in known)
        metrics = _OF_MODELS[have_drifted:]
        found = (
            self._drops(model, metrics, partial(_about, known, model)) for model in self._calls
        )
        return [review for drops in found if (review := next(drops, None))]

    def line(self, review: Review) -> Line | None:
        model = review.subject if review.subject.kind == "model" else None
        signal = self._signal(model, Metric(review.figures.metric))
        if signal is None or review.scanned not in (scan := signal.without([])).subjects:
            return None
        return Line.of(scan, scan.subjects.index(review.scanned))

    def _drops(
        self,
        model: Subject | None,
        metrics: tuple[Metric, ...],
        known: Callable[[Metric], list[Review]],
    ) -> Iterator[Review]:
        false_alarms = self.false_alarms / len(metrics) / (len(self._calls) if model else 1)
        for metric in metrics:
            if signal := self._signal(model, metric):
                confirm = partial(self._confirmed, model, metric)
                drops = Drops(signal, confirm, self.window.config.reviews.min_drop, false_alarms)
                if review := drops.strongest(known(metric)):
                    yield review

    def _confirmed(
        self, model: Subject | None, metric: Metric, scan: Scan, cut: Cut
    ) -> Review | None:
        """Returns the cut's review, unless references may yet show that the people moved."""
        reference = (
            self._signal(model, Metric.WITH_REFERENCE) if metric is Metric.WITH_PEOPLE else None
        )
        if reference and scan.days_after(scan.start)[cut.column] < _PATIENCE:
            misses = scan.change(reference.without([]).disagreement_for(scan))
            if misses.z_score()[cut] < _CONFIRMS:
                return None
        return standard_review(self.window, scan, cut, metric, model)

    def _unexplained(self, model: Subject | None, metric: Metric) -> Unexplained | None:
        """Returns the scans of the people's or a model's metric, if it has days to compare."""
        if model is None:
            if not (self.window.has(Role.REFERENCE) and self.accuracy.days_of(metric) > 1):
                return None
            return Unexplained(partial(self._of_accuracy, metric))
        if model not in self._calls or (scan := self._calls[model].scan(metric)) is None:
            return None
        if metric is not Metric.ANSWERED:
            others = [each.without([]) for name in _OF_PEOPLE if (each := self._signal(None, name))]
            if metric is Metric.WITH_REFERENCE and len(self.window.days):
                others.append(self.people.without([]))
            scan = replace(scan, people=(*scan.people, *(o.disagreement_for(scan) for o in others)))
        return Unexplained(partial(without_slices, scan))

    def _of_accuracy(self, metric: Metric, without: frozenset[Subject]) -> Scan:
        scan = self.accuracy.scan(metric, without)
        if not len(self.window.days):
            return scan
        return replace(scan, people=(self.people.without(without).disagreement_for(scan),))

    @cached_property
    def _calls(self) -> dict[Subject, Calls]:
        if not self.window.models:
            return {}
        counts = self.window.stored.calls(self.window.until, WINDOW_DAYS)
        return {
            model: (MarksCalls if self.window.has_marks else Calls)(
                self.window, counts.filter(model=term)
            )
            for model, term in self.window.models.items()
        }


def _about(reviews: list[Review], model: Subject, metric: Metric) -> list[Review]:
    """Returns a model's reviews that bear on a metric. Accepting blanks accepts no other fall."""
    return [
        review
        for review in reviews
        if review.subject == model
        and (
            review.is_live
            or (review.figures.metric == Metric.ANSWERED) == (metric is Metric.ANSWERED)
        )
    ]
