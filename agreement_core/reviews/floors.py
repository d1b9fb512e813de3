"""Holds the published headlines to the floors that the user has set."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import polars as pl

from agreement_core.config.reviews import Floor
from agreement_core.errors import nearest
from agreement_core.model.notes import Note
from agreement_core.reviews.describe import place
from agreement_core.reviews.review import WHOLE, Cause, Figures, Metric, Review, State, Subject
from agreement_core.support.normalize import differing_in_case, fold, fold_slice
from agreement_core.support.text import listed

FEWEST_CASES = 20  # to take a missing value, or a floor that matches nothing, as a finding
_TOLERANCE = 0.05
NO_FLOOR = "No floor applies to it any more."
Row = dict[str, Any]
Key = tuple[str, str, Subject, str]  # a question, rubric version, slice or class, and model or ''
_SCOPE = itemgetter("question", "rubric_version")
_AGAINST = {"humans": Metric.WITH_PEOPLE, "reference": Metric.WITH_REFERENCE}


class FloorReading(NamedTuple):
    """A subject's headline before and after revisions, or a model's kappa with each standard."""

    rows: list[Row]
    floor: float  # the highest that is set for it

    @property
    def breach(self) -> Row | None:
        """The first row whose whole interval is under the floor, or that lacks a value."""
        return next(filter(self._is_under, self.rows), None)

    @property
    def reaches(self) -> bool:
        return all(row["status"] == "ok" and row["value"] >= self.floor for row in self.rows)

    @property
    def is_unsure(self) -> bool:
        is_sure = self.reaches and all(row["ci_low"] >= self.floor for row in self.rows)
        return not (self.breach or is_sure)

    def _is_under(self, row: Row) -> bool:
        if row["status"] == "ok":
            return bool(row["ci_high"] < self.floor)
        # A class that nobody has given yet is undefined too, but that is no fault.
        n_cases = row["n_cases"] if row["class"] is None else row["n_any"]
        return row["status"] == "undefined" and (n_cases or 0) >= FEWEST_CASES


class Floors:
    """The floors of a config, each beside the published rows that it applies to."""

    def __init__(
        self,
        floors: Sequence[Floor],
        summary: pl.DataFrame,
        current: Sequence[Row] = (),
        models: Sequence[Row] = (),
    ) -> None:
        """`summary` has the rubric versions that floors hold for, and `current` their revisions.

        `models` are their rows of `judge_scores`.
        """
        rows = summary.filter((pl.col("slice_name") == "all") | pl.col("class").is_null())
        self._floors, self._rows = floors, rows.to_dicts()
        for _, same in groupby(sorted(self._rows, key=_SCOPE), _SCOPE):
            own = list(same)
            cased = differing_in_case({row["class"] for row in own} - {None})
            for row in own:
                row["keeps_case"] = fold(row["class"] or "") in cased
        as_summary = {"class": None, "keeps_case": False, "weights": "nominal"}
        self._rows += [as_summary | row | {"metric": _AGAINST[row["against"]]} for row in models]
        self._readings: dict[Key, FloorReading] = {}
        for row in self._rows:
            if levels := [floor.at_least for floor in floors if _applies(floor, row)]:
                reading = self._readings.setdefault(_row_key(row), FloorReading([], max(levels)))
                reading.rows.append(row)
        for row in current:
            cased_key = _row_key(row | {"keeps_case": True})
            if found := self._readings.get(cased_key) or self._readings.get(_row_key(row)):
                found.rows.append(found.rows[0] | row | {"is_current": True})

    def breaches(self, earlier: list[Review]) -> Iterator[Review]:
        """Yields a review for each breach that has none yet.

        While the whole has a review that closes the gate, its slices need none of their own.
        """
        told = {
            _key(review): review
            for review in earlier
            if review.cause is Cause.BELOW_FLOOR and not review.has_cleared_floor
        }
        for key, reading in self._readings.items():
            whole_key = (*key[:2], WHOLE, key[3])
            whole = self._readings.get(whole_key)
            is_held = (
                whole and whole.breach and (whole_key not in told or told[whole_key].is_in_force)
            )
            is_part = key[2].kind == "slice" and key[2] != WHOLE and is_held
            if (row := reading.breach) and not is_part and key not in told:
                yield _review(row, reading.floor)

    def cleared(self, review: Review) -> str | None:
        """Returns why a review's floor is no longer breached, if it is not."""
        if (reading := self._readings.get(_key(review))) is None:
            return NO_FLOOR
        if review.state is State.DISMISSED and self._is_worse(reading, review):
            return "It is no longer the level that was accepted."
        # A person has closed a resolved one, so only a sure breach keeps it in force.
        is_over = reading.reaches or (review.state is State.RESOLVED and not reading.breach)
        return "It has reached the floor." if is_over else None

    def is_breached(self, question: str, rubric_version: str, subject: Subject) -> bool:
        reading = self._readings.get((fold(question), fold(rubric_version), subject, ""))
        return bool(reading and reading.breach)

    def latest(self, review: Review) -> tuple[float | None, int | None]:
        """Returns the value that a review's subject has now, and its number of cases."""
        if (reading := self._readings.get(_key(review))) is None:
            return None, None
        row = reading.breach or reading.rows[0]
        return row["value"], row["n_cases"]

    def lowest_likely(self, review: Review) -> float | None:
        """Returns the lower limit of the interval that a review's subject has now."""
        rows = reading.rows if (reading := self._readings.get(_key(review))) else []
        return min((row["ci_low"] for row in rows if row["status"] == "ok"), default=None)

    def _is_worse(self, reading: FloorReading, review: Review) -> bool:
        """Tells whether a dismissed breach has grown: by a far lower value, or a raised floor."""
        accepted = review.figures.recent if review.accepted is None else review.accepted
        if reading.breach is None:
            return False
        if accepted is not None and FloorReading(reading.rows, accepted - _TOLERANCE).breach:
            return True
        return reading.floor > (review.figures.baseline or 0)

    def notes(self, questions: pl.DataFrame, has_evidence: bool) -> Iterator[Note]:
        """Yields the floors that check nothing, which are blockers if the run `has_evidence`."""
        alone = set(questions.filter(pl.col("raters").list.len() == 1)["question"])
        for floor in self._floors:
            rows = [row for row in self._rows if _applies(floor, row)]
            text = f"The floor of {floor} matches nothing compared."
            if any(row["status"] != "empty" and row.get("n_any") != 0 for row in rows):
                continue
            # Cases may be waiting for their second label, unless there is nobody to give one.
            can_wait = any(row["question"] not in alone for row in rows)
            if can_wait or _is_a_known_class(floor, questions) or not has_evidence:
                yield Note("floor", f"{text} {'' if rows else self._hint(floor)}".strip())
            else:
                hint = "Floors are on agreement among people." if rows else self._hint(floor)
                remedy = "Correct it or remove it, in `floors` under [reviews]."
                names = (floor.question, floor.class_, floor.slice, *filter(None, [floor.model]))
                said = " ".join(filter(None, [text, hint, remedy]))
                yield Note.blocker("floor", said, *(name or "" for name in names))
        unsure: dict[str, list[str]] = {}
        for (_, _, subject, model), reading in self._readings.items():
            if reading.is_unsure:
                places = unsure.setdefault(reading.rows[0]["question"], [])
                whose = f"{reading.rows[0]['model']} on " if model else ""
                places.append(whose + place(subject).replace("'", ""))
        for question, places in unsure.items():
            subjects = listed(dict.fromkeys(places), most=10)
            text = f"has too few cases to tell whether the floor is met for {subjects}."
            yield Note("floor", f"Question '{question}' {text}")

    def _hint(self, floor: Floor) -> str:
        questions = {row["question"] for row in self._rows}
        if floor.question is not None and fold(floor.question) not in map(fold, questions):
            return nearest(floor.question, questions)
        models = {row["model"] for row in self._rows if "model" in row}
        if floor.model is not None and fold(floor.model) not in map(fold, models):
            return nearest(floor.model, models) or "No model of that name was compared with anyone."
        if floor.class_ is not None:
            return nearest(floor.class_, {row["class"] for row in self._rows} - {None})
        slices = {f"{row['slice_name']}={row['slice_value']}" for row in self._rows}
        return nearest(floor.slice or "", slices)


def _is_a_known_class(floor: Floor, questions: pl.DataFrame) -> bool:
    """Tells whether a floor's class is declared, or was given on cases that are not compared."""
    return floor.class_ is not None and any(
        fold(floor.question or name) == fold(name) and fold(floor.class_) in map(fold, classes)
        for name, classes in questions["question", "classes"].iter_rows()
    )


def _applies(floor: Floor, row: Row) -> bool:
    name, has_value, value = ("all" if floor.slice is None else floor.slice).partition("=")
    wanted = {
        "question": row["question"] if floor.question is None else floor.question,
        "class": floor.class_,
        "slice_name": name,
        "model": floor.model,
    }
    is_its_slice = not has_value or fold_slice(value) == fold_slice(row["slice_value"])
    if row["keeps_case"] and fold(floor.class_ or "", True) != fold(row["class"], True):
        return False
    return is_its_slice and all(
        (text and fold(text)) == (row.get(key) and fold(row[key])) for key, text in wanted.items()
    )


def subject_of(row: Row) -> Subject:
    """Returns the slice or class that a row of `summary`, or of `reviews`, is about."""
    if row["class"] is not None:
        return Subject("class", row["class"], keeps_case=row.get("keeps_case", False))
    return Subject("slice", row["slice_value"], row["slice_name"])


def _row_key(row: Row) -> Key:
    return (
        fold(row["question"]),
        fold(row["rubric_version"]),
        subject_of(row),
        fold(row.get("model", "")),
    )


def _key(review: Review) -> Key:
    model = fold(review.subject.name) if review.subject.kind == "model" else ""
    return review.question_key, fold(review.rubric_version), review.scanned, model


def _review(row: Row, floor: float) -> Review:
    return Review(
        question=row["question"],
        rubric_version=row["rubric_version"],
        subject=Subject("model", row["model"]) if "model" in row else subject_of(row),
        within=subject_of(row) if "model" in row else WHOLE,
        cause=Cause.BELOW_FLOOR,
        figures=Figures(
            metric=row["metric"],
            weights=row["weights"],
            baseline=floor,
            recent=row["value"],
            at_best=row["ci_high"],
            n_cases=row["n_cases"],
            is_current=row.get("is_current", False),
        ),
    )
