"""Holds the published headlines to the floors that the user has set."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from agreement_core.config.reviews import Floor
from agreement_core.errors import nearest
from agreement_core.reviews.describe import place
from agreement_core.reviews.review import WHOLE, Cause, Figures, Review, Subject
from agreement_core.support.normalize import fold, fold_slice
from agreement_core.support.text import listed


class FloorReading(NamedTuple):
    """A row of `summary`, beside the highest floor that is set for it."""

    row: dict[str, Any]
    floor: float

    @property
    def is_under(self) -> bool:
        return bool(self.row["status"] == "ok" and self.row["ci_high"] < self.floor)

    @property
    def reaches(self) -> bool:
        return bool(self.row["status"] == "ok" and self.row["value"] >= self.floor)

    @property
    def is_unsure(self) -> bool:
        return not self.is_under and not (self.reaches and self.row["ci_low"] >= self.floor)


class Floors:
    def __init__(self, floors: Sequence[Floor], summary: pl.DataFrame) -> None:
        """`summary` has the rows of each question's newest rubric version."""
        rows = summary.filter((pl.col("slice_name") == "all") | pl.col("class").is_null())
        self._floors, self._rows = floors, rows.to_dicts()
        self._readings = {
            (fold(row["question"]), row["rubric_version"], _subject(row)): FloorReading(
                row, max(levels)
            )
            for row in self._rows
            if (levels := [floor.at_least for floor in floors if _applies(floor, row)])
        }

    def breaches(self, earlier: list[Review]) -> Iterator[Review]:
        """Those that are news. When the whole is under its floor, its slices are not."""
        told = {
            _key(review)
            for review in earlier
            if review.cause is Cause.BELOW_FLOOR and not review.has_cleared_floor
        }
        for key, reading in self._readings.items():
            question, rubric, subject = key
            whole = self._readings.get((question, rubric, WHOLE))
            is_part = subject.kind == "slice" and subject != WHOLE and whole and whole.is_under
            if reading.is_under and not is_part and key not in told:
                yield _review(reading, subject)

    def cleared(self, review: Review) -> str | None:
        """Why a review's floor is no longer breached, if it is not."""
        if (reading := self._readings.get(_key(review))) is None:
            return "No floor applies to it any more."
        return "It has reached the floor." if reading.reaches else None

    def notes(self) -> Iterator[str]:
        for floor in self._floors:
            if not any(_applies(floor, row) for row in self._rows):
                yield f"The floor of {floor} matches nothing compared. {self._hint(floor)}".strip()
        unsure: dict[str, list[str]] = {}
        for (_, _, subject), reading in self._readings.items():
            if reading.is_unsure:
                names = unsure.setdefault(reading.row["question"], [])
                names.append(place(subject).replace("'", ""))
        for question, names in unsure.items():
            yield (
                f"Question '{question}' has too few cases to tell whether the floor is met "
                f"for {listed(names, most=10)}."
            )

    def _hint(self, floor: Floor) -> str:
        questions = {row["question"] for row in self._rows}
        if floor.question is not None and fold(floor.question) not in map(fold, questions):
            return nearest(floor.question, questions)
        if floor.class_ is not None:
            return nearest(floor.class_, {row["class"] for row in self._rows} - {None})
        slices = {f"{row['slice_name']}={row['slice_value']}" for row in self._rows}
        return nearest(floor.slice or "", slices)


def _applies(floor: Floor, row: dict[str, Any]) -> bool:
    name, has_value, value = ("all" if floor.slice is None else floor.slice).partition("=")
    wanted = {
        "question": row["question"] if floor.question is None else floor.question,
        "class": floor.class_,
        "slice_name": name,
    }
    is_its_slice = not has_value or fold_slice(value) == fold_slice(row["slice_value"])
    return is_its_slice and all(
        (text and fold(text)) == (row[key] and fold(row[key])) for key, text in wanted.items()
    )


def _subject(row: dict[str, Any]) -> Subject:
    if row["class"] is not None:
        return Subject("class", row["class"])
    return Subject("slice", row["slice_value"], row["slice_name"])


def _key(review: Review) -> tuple[str, str, Subject]:
    return review.question_key, review.rubric_version, review.subject


def _review(reading: FloorReading, subject: Subject) -> Review:
    row = reading.row
    return Review(
        question=row["question"],
        rubric_version=row["rubric_version"],
        subject=subject,
        cause=Cause.BELOW_FLOOR,
        figures=Figures(
            metric=row["metric"],
            weights=row["weights"],
            baseline=reading.floor,
            recent=row["value"],
            at_best=row["ci_high"],
            n_cases=row["n_cases"],
        ),
    )
