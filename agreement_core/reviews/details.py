"""Works out what a reader needs beside a review: its days, where the fall is, and cases to read."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from agreement_core.diagnose.compared import ComparedCases
from agreement_core.diagnose.conditions import described, predicate
from agreement_core.diagnose.disputes import Disputes, find_disputes
from agreement_core.diagnose.falls import Fall, find_fall
from agreement_core.diagnose.panel import Panel
from agreement_core.diagnose.privacy import Privacy
from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.model.codes import Role
from agreement_core.reviews.describe import is_share
from agreement_core.reviews.figures import headlines
from agreement_core.reviews.recovery import Line
from agreement_core.reviews.review import WHOLE, Cause, Metric, Review, Subject
from agreement_core.reviews.scan import BASELINE_DAYS
from agreement_core.reviews.units import select
from agreement_core.reviews.window import Window
from agreement_core.store.reviewed import ReviewedDays, count_troubled, labels_on
from agreement_core.support.normalize import displayed

Row = dict[str, Any]

_LATEST_DAYS = 7
_MOST_CASES = 10
_RISES = (Metric.IDENTICAL, Metric.OF_CASES)  # the other metrics fall
_HAVE_FALLS = (
    Cause.AGREEMENT_DROP,
    Cause.RATER,
    Cause.WEAK_START,
    Cause.JUDGE_DROP,
    Cause.ACCURACY_DROP,
)


def count_unchecked(window: Window, review: Review) -> int | None:
    """Counts a closed review's cases that nobody has looked at again, if labels were at fault."""
    if review.cause not in _HAVE_FALLS or review.since is None or review.until is None:
        return None
    # The cases of a class that raters missed were given other classes.
    is_missed = review.cause is Cause.ACCURACY_DROP and review.subject.kind == "class"
    chosen = select(window, [WHOLE if is_missed else review.scanned])
    span = ReviewedDays(window.scope, chosen, review.since, review.until)
    return span.count_unchecked(window.ledger, _model(window, review))


class Details:
    """One review of a change, beside the daily `line` that it follows."""

    def __init__(self, window: Window, review: Review, line: Line, last: Window | None) -> None:
        """`last` is the window of the rubric version before."""
        assert review.since is not None
        self.window, self.review, self.line, self.last = window, review, line, last
        days = line.days.filter(line.rate.n[0] > 0)
        if review.subject.kind == "class":  # its line has only the cases that anyone gave it to
            days = line.days
        self.before = days.filter(days < review.since).tail(BASELINE_DAYS).to_list()
        self.after = days.filter(days >= review.since).to_list()
        chosen = select(window, [review.scanned])
        if review.cause is Cause.ACCURACY_DROP:
            chosen = replace(chosen, labels=[], references=chosen.labels)
        self.span = ReviewedDays(window.scope, chosen, review.since, review.until or window.until)

    def days(self) -> list[Row]:
        """Returns the `day`, `value` and `n_cases` of each day, from those of the baseline on."""
        days = [*self.before, *self.after]
        if self.review.figures.metric in set(Metric) or not days:
            return [{"day": day, **self._on([day])} for day in days]
        rows = headlines(self.window, self.review.subject, days, pl.col("day"))
        return [
            {"day": r["period_start"], "value": r["value"], "n_cases": r["n_cases"]} for r in rows
        ]

    def latest(self) -> tuple[float | None, int | None]:
        """Returns the metric on the last days, and their number of cases."""
        if not (days := self.after[-_LATEST_DAYS:]):
            return None, None
        if self.review.figures.metric in set(Metric):
            row = self._on(days)
        else:
            (row,) = headlines(self.window, self.review.subject, days, pl.lit(days[0]))
        return row["value"], row["n_cases"]

    def fall(self, privacy: Privacy) -> Fall | None:
        """Returns the situation within the review's subject that holds the fall, if one does."""
        review = self.review
        if review.cause not in _HAVE_FALLS or review.flag:
            return None
        if review.cause is not Cause.WEAK_START:
            earlier = self.before and self._units(
                replace(self.span, first=self.before[0], last=self.before[-1])
            )
        elif review.subject != WHOLE:
            earlier = self.span.disputes(self._widest is not None, outside=True)
        elif self.last and len(days := self.last.days.tail(BASELINE_DAYS)):
            earlier = self._units(
                ReviewedDays(self.last.scope, self.span.chosen, days[0], days[-1])
            )
        else:
            return None
        if not earlier:
            return None
        recent = self._cases(self._units(self.span))
        return find_fall(recent, self._cases(earlier), self.window.scale.shown, privacy)

    def placed(self, fall: Fall) -> tuple[str, str]:
        """Returns a sentence on where the fall is, and the SQL for those cases."""
        if self.review.figures.metric == Metric.ANSWERED:
            trouble = "it gives no answer"
        elif self.review.cause is Cause.JUDGE_DROP:
            trouble = "it misses the case's label"
        elif self.review.cause is Cause.ACCURACY_DROP:
            trouble = "raters miss the reference"
        else:
            trouble = "raters differ" if self._widest is None else "raters differ widely"
        is_new = self.review.cause is Cause.WEAK_START and self.review.subject != WHOLE
        when = "elsewhere" if is_new else "before"
        sentence = (
            f"The fall is in cases where {described(fall.conditions)}: {trouble} on "
            f"{fall.rate:.0%} of those, against {fall.usual_rate:.0%} {when}."
        )
        return sentence, predicate(fall.conditions)

    def cases(self, fall: Fall | None) -> list[Row]:
        """Returns cases that show the trouble, from the days that opened the review."""
        if self.review.cause is Cause.COVERAGE_DROP:
            return []
        span = replace(self.span, last=min(self.span.last, self.review.through or dt.date.max))
        troubled = self._cases(self._units(span))
        if not (units := troubled.count(fall.conditions if fall else [], _MOST_CASES)[2]):
            return []
        rows = labels_on(self.window.ledger, units, _model(self.window, self.review), span)
        spelling, found = self.window.dictionary.spelling, list[Row]()
        for own in rows.sort("case_id", "unit").partition_by("unit"):
            said = sorted(
                (
                    role,
                    "reference" if role == Role.REFERENCE else spelling(rater),
                    displayed(spelling(label)) if label else "(blank)",
                )
                for role, rater, label in own["role", "rater", "label"].iter_rows()
            )
            found.append(
                {
                    "rank": len(found) + 1,
                    "case_id": own["case_id"][0],
                    "case_version": spelling(own["case_version"][0]),
                    "labelled_on": own["day"][0],
                    "labels": "; ".join(f"{who}: {label}" for _, who, label in said),
                }
            )
        return found

    def _on(self, days: list[dt.date]) -> Row:
        """Returns the `value` of a metric that is no headline over some days, and `n_cases`."""
        at = np.flatnonzero(self.line.days.is_in(days).to_numpy())
        metric = self.review.figures.metric
        rate, chance = self.line.rate.days(at).total(), self.line.chance.days(at).total()
        with np.errstate(divide="ignore", invalid="ignore"):
            loss = (rate.rate if is_share(metric) else rate.rate / chance.rate).item()
        value = loss if metric in _RISES else 1 - loss
        n_cases = rate.n * rate.rate if metric == Metric.OF_CASES else rate.n
        return {"value": value if np.isfinite(value) else None, "n_cases": round(n_cases.item())}

    def _units(self, span: ReviewedDays) -> str:
        """Returns SQL for the cases of a span that can show the review's trouble."""
        review, metric = self.review, self.review.figures.metric
        if (model := _model(self.window, review)) is not None:
            return span.errors(model, are_blanks=metric == Metric.ANSWERED)
        if review.cause is Cause.ACCURACY_DROP or review.is_on_gold:
            return span.misses(are_agreed=metric == Metric.ACCURACY_WHEN_AGREED)
        if review.partners:
            pair = review.subject, Subject("rater", review.partners[0])
            return span.shared([self.window.raters.get(rater, EVERYTHING) for rater in pair])
        return span.disputes(self._widest is not None)

    def _cases(self, units: str) -> ComparedCases:
        window = self.window
        disputes = Disputes(*count_troubled(window.ledger, units, self._widest), self._widest)
        return ComparedCases(window.ledger, window.scope, window.cutoff, disputes, units)

    @cached_property
    def _widest(self) -> pl.DataFrame | None:
        """The patterns that count as disputes, where labels differ nearly everywhere."""
        cases = self.window.daily.cases.filter(slice=EVERYTHING)
        if cases.is_empty():
            return None
        no_raters = self.window.named(self.window.daily.by_rater.clear())
        counts = replace(self.window.counts(cases["pattern"]), cases=cases, by_rater=no_raters)
        return find_disputes(Panel(counts)).widest


def _model(window: Window, review: Review) -> int | None:
    """Returns the term of the model that a review is about, if it is about one."""
    return window.models.get(review.subject, EVERYTHING) if review.subject.kind == "model" else None
