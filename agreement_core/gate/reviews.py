"""Finds the reviews that bear on a question and a slice, and says which close the gate."""

from agreement_core.config import Config
from agreement_core.gate.tables import Row, Slice
from agreement_core.reviews.floors import Floors, subject_of
from agreement_core.reviews.review import LEAVE_THE_GATE_OPEN, LIVE, Cause, State
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold


class Reviews:
    """The reviews in force: the live ones, and resolved ones whose floor is still breached."""

    def __init__(self, results: ResultsFile, config: Config) -> None:
        self._reach = results.sql("FROM review_slices")
        self._placed = set(self._reach["review_id"])
        floors = (
            Floors(config.reviews.floors, results.sql("FROM summary"))
            if config.reviews.floors
            else None
        )
        rows = results.sql("FROM reviews ORDER BY review_id").to_dicts()
        # Before its first run, an upgraded store has no `review_slices` for resolved floors.
        last = {
            (row["question"], row["rubric_version"], subject_of(row)): row
            for row in rows
            if row["cause"] == Cause.BELOW_FLOOR and row["rater"] is None
        }
        held = self._placed | {
            row["review_id"]
            for key, row in last.items()
            if row["state"] == State.RESOLVED and floors and floors.is_breached(*key)
        }
        self._rows = [row for row in rows if row["state"] in LIVE or row["review_id"] in held]
        self._questions = set(map(fold, results.sql("FROM latest_questions")["question"]))

    def of_lost_questions(self) -> list[Row]:
        """Returns those whose question is gone. Its labels may be here under a new name."""
        return [
            review | {"aside": f"Its question '{review['question']}' no longer exists."}
            for review in self._rows
            if fold(review["question"]) not in self._questions
        ]

    def touching(self, question: str, slice: Slice) -> list[Row]:
        """Returns a question's reviews, under any rubric version, that have cases in a slice.

        Nobody knows where the cases are of a subject that was renamed, so it touches every slice.
        """
        own = [review for review in self._rows if fold(review["question"]) == fold(question)]
        here = {row["review_id"] for row in slice.rows_of(self._reach)} if own else set()
        return [r for r in own if r["review_id"] in here or r["review_id"] not in self._placed]


def closes(review: Row, model: str | None) -> bool:
    """Returns whether a review in force closes the gate, for a model or for people's labels."""
    is_of_a_model = review["rater"] is not None and review["cause"] != Cause.RATER
    if is_of_a_model and model is not None:
        return fold(review["rater"]) == fold(model)
    if review["closes_gate"] is None:  # an earlier release published it
        return review["cause"] not in LEAVE_THE_GATE_OPEN
    return bool(review["closes_gate"])


def review_sentence(review: Row) -> str:
    aside = review.get("aside", "")
    if review["state"] not in LIVE:
        aside = f"The floor is still not met; `agreement reviews dismiss` accepts that. {aside}"
    line = f"Review {review['review_id']} is {review['state']}: {review['description']}"
    return f"{line} {aside}".strip()
