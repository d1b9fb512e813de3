"""May a downstream job use these labels? The gate is open only if nothing says otherwise."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import UsageError, nearest
from agreement_core.present.sentences import estimate, headline_sentence, verdict
from agreement_core.present.weakest import kappa_weights
from agreement_core.reviews.disputed import latest_config
from agreement_core.reviews.floors import Floors, subject_of
from agreement_core.reviews.review import LIVE, Cause, State
from agreement_core.store.failures import last_failure
from agreement_core.store.results import ResultsFile, published_rows
from agreement_core.support.normalize import fold, fold_slice
from agreement_core.support.text import counted

Names = str | Iterable[str] | None
Row = dict[str, Any]


@dataclass(frozen=True)
class Gate:
    """The gate's answer, which is true when it is open."""

    reasons: list[str]  # why it is closed
    facts: list[str]  # what a reader should know either way

    @property
    def is_open(self) -> bool:
        return not self.reasons

    def __bool__(self) -> bool:
        return self.is_open

    def __str__(self) -> str:
        answer = "The gate is open." if self.is_open else "The gate is closed:"
        return "\n".join([answer, *(f"  {reason}" for reason in self.reasons), "", *self.facts])


def gate(
    results: ResultsFile, question: Names, slice: Names, max_age: int | None, model: str | None
) -> Gate:
    config = latest_config(results)
    reviews = _Reviews(results, config)
    slices = [_slice(text, config) for text in _each(slice) or ["all=all"]]
    questions = _questions(results, _each(question))
    if model is not None and questions:
        model, questions = _judged_by(results, model, questions, are_named=bool(_each(question)))
    reasons, facts = [*_of_the_run(results), *map(_line, reviews.of_lost_questions())], list[str]()
    if not questions:
        reasons.append("Nothing was compared: there are no labels.")
    for each, place in product(questions, slices):
        cases = _Cases(results, each, place, reviews.touching(each["question"], place))
        reasons += cases.reasons(max_age, model)
        facts += cases.facts(model)
    floors = "; ".join(map(str, config.reviews.floors))
    facts.append(
        f"Floors: {floors}."
        if floors
        else "No floor is set, so agreement that has always been low does not close the gate."
    )
    facts.extend(published_rows(results, "latest_notes", topic="floor", severity="note")["note"])
    return Gate(list(dict.fromkeys(reasons)), facts)  # one review may touch several slices


def _of_the_run(results: ResultsFile) -> Iterator[str]:
    """Yields the reasons that hold whichever labels are asked about."""
    if failure := last_failure(results.path.parent):
        run_id, as_of = results.sql("SELECT run_id, as_of FROM latest_run").row(0)
        cause = " ".join(failure.cause.split())
        good = f"The last good run is {run_id}, as of {as_of}."
        yield f"The run at {failure.at} failed: {cause} {good}"
    for note in published_rows(results, "latest_notes", severity="blocker")["note"]:
        yield f"Blocker: {note}"
    refused = published_rows(results, "files", status="refused").sort("path")
    for path, reason in refused["path", "reason"].iter_rows():
        yield f"The latest run is partial: {path} was refused. {reason}"


class _Reviews:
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
            if row["cause"] == Cause.BELOW_FLOOR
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
            and review["cause"] != Cause.MIX_SHIFT
        ]

    def touching(self, question: str, slice: tuple[str, str]) -> list[Row]:
        """Returns a question's reviews, under any rubric version, that have cases in a slice.

        Nobody knows where the cases are of a subject that was renamed, so it touches every slice.
        """
        here = {row["review_id"] for row in _in_slice(self._reach, slice)}
        return [
            review
            for review in self._rows
            if fold(review["question"]) == fold(question)
            and (review["review_id"] in here or review["review_id"] not in self._placed)
        ]


class _Cases:
    """One question's cases in one slice."""

    def __init__(
        self, results: ResultsFile, question: Row, slice: tuple[str, str], reviews: list[Row]
    ) -> None:
        self.results, self.question, self.slice, self.reviews = results, question, slice, reviews
        place = "" if slice[0] == "all" else ", {} = {}".format(*slice)
        self.title = f"Question '{question['question']}'{place}"
        self.summary = self._of_scope("summary")
        self.headline = next(iter(_in_slice(self.summary, slice)), None)
        # Only people's first-pass labels are in the trend. A mistyped year is not fresh.
        days = (row["last_day"] for row in _in_slice(self._of_scope("trend"), slice))
        self.newest = max((day for day in days if _age(day) >= -1), default=None)

    def reasons(self, max_age: int | None, model: str | None) -> Iterator[str]:
        if self.headline is None:
            values = self.summary.filter(slice_name=self.slice[0])["slice_value"]
            hint = nearest(self.slice[1], values)
            yield f"{self.title}: nothing was compared, as it has no cases. {hint}".strip()
        elif model is not None:
            yield from (f"{self.title}: {model} {fault}." for fault in self._faults_of(model))
        elif self.headline["status"] == "empty" and not self._checks_of_one_person():
            yield f"{self.title}: nothing was compared."
        if not self._has_cases():
            yield f"{self.title}: no case is left."
        if max_age is not None and (self.newest is None or _age(self.newest) > max_age):
            yield f"{self.title}: no person's label is newer than {counted(max_age, 'day')}."
        yield from (_line(r) for r in self.reviews if r["cause"] != Cause.MIX_SHIFT)

    def facts(self, model: str | None) -> Iterator[str]:
        if self.headline:
            yield f"{self.title}: {headline_sentence(self.headline)}"
        shown = self._kappas(model) if model else self._checks_of_one_person()
        yield from (f"{row['rater_a']} has a {_kappa(row)}." for row in shown)
        if self.newest:
            age = counted(max(_age(self.newest), 0), "day")
            yield f"The newest first-pass case is {age} old ({self.newest})."
        for review in self.reviews:
            if review["cause"] == Cause.MIX_SHIFT:
                yield f"{_line(review)} This leaves the gate open."

    def _has_cases(self) -> bool:
        """Returns False once `forget` has erased them all, while their numbers still stand."""
        query = "FROM case_labels WHERE question = $name LIMIT 1"
        return self.results.sql(query, name=self.question["question"]).height > 0

    def _checks_of_one_person(self) -> list[Row]:
        """Returns how the only person agrees with the models and the reference, if there is one."""
        people = self.question["raters"]
        rows = self._kappas() if len(people) == 1 else []
        return [row for row in rows if row["comparison"] == "model" or row["rater_a"] in people]

    def _faults_of(self, model: str) -> Iterator[str]:
        if not (kappas := self._kappas(model)):
            yield "was compared with no person and no reference"
        for row in kappas:
            if row["status"] != "ok" or row["ci_low"] <= 0:
                yield f"is not surely better than chance: {_kappa(row)}"
        for row in self._of_scope("latest_judges").filter(model=model, status="ok").to_dicts():
            # A failed test alone may only mean too few cases.
            if row["ci_high"] < (0 if row["verdict"] == "fail" else -row["margin"]):
                gap = estimate(row | {"value": row["difference"]})
                yield f"is clearly below the people, by {gap}; its test: {verdict(row)}"

    def _kappas(self, rater: str | None = None) -> list[Row]:
        """Returns the kappas with people or the reference: one rater's, or everyone's."""
        if self.headline is None:
            return []
        rows = self._of_scope("latest_metrics", metric="cohen_kappa").filter(
            pl.col("comparison").is_in(["model", "reference"]),
            pl.col("n_cases") > 0,
            weights=kappa_weights(self.headline),
        )
        return [row for row in _in_slice(rows, self.slice) if rater in (None, row["rater_a"])]

    def _of_scope(self, table: str, **equal: object) -> pl.DataFrame:
        scope = {key: self.question[key] for key in ("question", "rubric_version")}
        rows = published_rows(self.results, table, **scope, **equal)
        return rows.filter(pl.col("class").is_null()) if "class" in rows else rows


def _in_slice(rows: pl.DataFrame, slice: tuple[str, str]) -> list[Row]:
    key = fold(slice[0]), fold_slice(slice[1])
    return [
        row
        for row in rows.iter_rows(named=True)
        if (fold(row["slice_name"]), fold_slice(row["slice_value"])) == key
    ]


def _judged_by(
    results: ResultsFile, model: str, questions: list[Row], are_named: bool
) -> tuple[str, list[Row]]:
    """Returns the model's published name, and the questions that it is asked about."""
    judged = results.sql("""
        SELECT DISTINCT rater_a, question FROM latest_metrics JOIN latest_questions
            USING (question, rubric_version)
        WHERE comparison IN ('model', 'reference') AND NOT list_contains(raters, rater_a)
    """).rows()
    declared = latest_config(results).roles.model
    names = {fold(name): name for name in (*declared, *(name for name, _ in judged))}
    if fold(model) not in names:
        hint = nearest(model, names.values()) or "Name it under [roles], and run again."
        raise UsageError(f"There is no model '{model}'. {hint}")
    own = [row for row in questions if (names[fold(model)], row["question"]) in judged]
    return names[fold(model)], questions if are_named or not own else own


def _each(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _questions(results: ResultsFile, wanted: list[str]) -> list[Row]:
    rows = results.sql("FROM latest_questions WHERE is_newest_rubric ORDER BY question")
    for name in wanted:
        if rows.height and fold(name) not in map(fold, rows["question"]):
            raise UsageError(f"There is no question '{name}'. {nearest(name, rows['question'])}")
    keys = set(map(fold, wanted))
    return [row for row in rows.to_dicts() if not keys or fold(row["question"]) in keys]


def _slice(text: str, config: Config) -> tuple[str, str]:
    name, has_value, value = text.partition("=")
    if not has_value:
        raise UsageError(f"The slice '{text}' has no value. Write it as NAME=VALUE.")
    names = {fold(each): each for each in ("all", *config.slices)}
    if fold(name) not in names:
        hint = nearest(name, config.slices) or "Add it to `slices` in the config, and run again."
        raise UsageError(f"There is no slice '{name}'. {hint}")
    return names[fold(name)], value.strip()


def _age(day: dt.date) -> int:
    """Counts from today, not from the run: a job that has stopped must close the gate too."""
    return (dt.datetime.now(dt.UTC).date() - day).days


def _kappa(row: Row) -> str:
    whom = "people" if row["comparison"] == "model" else "the reference"
    return f"kappa of {estimate(row)} with {whom}, on {counted(row['n_cases'], 'case')}"


def _line(review: Row) -> str:
    aside = review.get("aside", "")
    if review["state"] not in LIVE:
        aside = f"The floor is still not met; `agreement reviews dismiss` accepts that. {aside}"
    line = f"Review {review['review_id']} is {review['state']}: {review['description']}"
    return f"{line} {aside}".strip()
