"""The reviews that the ledger keeps, and each change of their state."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from agreement_core.reviews.describe import describe, unchecked
from agreement_core.reviews.review import Review, State, Subject, closes_gate, no_such_review
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import (
    add_rows,
    replace_rows,
    review_records,
    save_review_records,
)
from agreement_core.support.normalize import fold


class Queue:
    """All reviews, in memory. `save` stores the changes, and belongs in a transaction."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self._stored = review_records(ledger)
        self.reviews = [Review.model_validate_json(record) for record in self._stored]
        self._events: list[dict[str, Any]] = []

    def about(self, question: str, rubric_version: str) -> list[Review]:
        return [review for review in self.reviews if review.is_about(question, rubric_version)]

    def find(self, review_id: int) -> Review:
        if not 1 <= review_id <= len(self.reviews):
            raise no_such_review(review_id)
        return self.reviews[review_id - 1]

    def open(self, review: Review, run_id: int, as_of: dt.date) -> None:
        self.reviews.append(review)
        review.review_id, review.opened_run, review.opened_on = len(self.reviews), run_id, as_of
        self.move(review, State.OPEN, as_of, f"run {run_id}")

    def move(
        self, review: Review, state: State, day: dt.date, who: str, note: str | None = None
    ) -> None:
        """Changes a review's state. `day` is that of the run that does so, or of the latest."""
        review.state, review.takes_votes = state, True
        review.closed_on = None if review.is_live else day
        self._events.append(
            {
                "review_id": review.review_id,
                "changed_at": dt.datetime.now(dt.UTC).replace(tzinfo=None),
                "changed_by": who,
                "state": state.value,
                "note": note,
            }
        )

    def rename(self, names: Mapping[str, str]) -> None:
        """Replaces forgotten names in the reviews that are about them."""
        by_key = {fold(old): new for old, new in names.items()}

        def renamed(subject: Subject) -> Subject:
            return replace(subject, name=by_key.get(fold(subject.name), subject.name))

        for review in self.reviews:
            review.question = by_key.get(review.question_key, review.question)
            review.rubric_version = names.get(review.rubric_version, review.rubric_version)
            review.subject, review.within = renamed(review.subject), renamed(review.within)
            review.partners = [by_key.get(fold(name), name) for name in review.partners]

    def save(self) -> None:
        records = [review.model_dump_json() for review in self.reviews]
        if records == self._stored:
            return
        save_review_records(self.ledger, records)
        if self._events:
            add_rows(self.ledger, "review_events", self._events)
        flagged = [review for review in self.reviews if review.flag and review.is_live]
        rows = [_row(each) | {"closes_gate": closes_gate(each, flagged)} for each in self.reviews]
        replace_rows(self.ledger, "reviews", rows)
        self._stored, self._events = records, []


def _row(review: Review) -> dict[str, Any]:
    named = {"review_id", "question", "rubric_version", "opened_on", "opened_run", "closed_on"}
    followed = {"latest", "n_latest", "situation", "predicate", "n_unchecked"}
    figures = {"metric", "weights", "baseline", "recent", "n_baseline", "n_cases"}
    return {
        **review.model_dump(include={*named, *followed, "flag"}),
        **review.columns,
        **review.figures.model_dump(include=figures),
        "partner": next(iter(review.partners), None),
        "cause": review.cause.value,
        "state": review.state.value,
        "first_day": review.since,
        "last_day": review.until,
        "description": " ".join(
            filter(None, [describe(review), review.situation, unchecked(review)])
        ),
    }
