"""May a downstream job use these labels? The gate is open only if nothing says otherwise."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from agreement_core.config import Config
from agreement_core.errors import UsageError, nearest
from agreement_core.gate.models import Standards, find_model, kappa_sentence
from agreement_core.gate.reviews import Reviews, closes, review_sentence
from agreement_core.gate.tables import Row, Slice, Tables, today
from agreement_core.present.sentences import headline_sentence
from agreement_core.reviews.review import Cause
from agreement_core.store.failures import last_failure
from agreement_core.store.results import ResultsFile, latest_config, published_rows
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted

Names = str | Iterable[str] | None


class Reason(NamedTuple):
    """One reason why the gate is closed."""

    kind: str  # failure, blocker, refused, review, empty or other
    text: str
    question: str | None = None
    review_id: int | None = None


@dataclass(frozen=True)
class Gate:
    """The gate's answer, which is true when it is open."""

    causes: list[Reason]
    facts: list[str]  # what a reader should know either way

    @property
    def reasons(self) -> list[str]:
        """Why it is closed, in words."""
        return [cause.text for cause in self.causes]

    @property
    def is_open(self) -> bool:
        return not self.causes

    def __bool__(self) -> bool:
        return self.is_open

    def __str__(self) -> str:
        answer = "The gate is open." if self.is_open else "The gate is closed:"
        return "\n".join([answer, *(f"  {reason}" for reason in self.reasons), "", *self.facts])


def gate(
    results: ResultsFile, question: Names, slice: Names, max_age: int | None, model: str | None
) -> Gate:
    """Returns the answer for some questions and slices, or with `model` for its verdicts there."""
    config = latest_config(results)
    reviews = Reviews(results, config)
    slices = [_slice(text, config) for text in _each(slice) or ["all=all"]]
    named = _each(question)
    questions = _questions(results, named)
    if model is not None and questions:
        model, judged = find_model(results, config, model, questions)
        questions = questions if named or not judged else judged
    reasons = [*_of_the_run(results), *_closing(reviews.of_lost_questions(), model)]
    if not questions:
        reasons.append(Reason("empty", "Nothing was compared: there are no labels."))
    tables, facts = Tables(results), list[str]()
    for each, place in product(questions, slices):
        cases = _Cases(tables, each, place, reviews.touching(each["question"], place))
        reasons += cases.reasons(config, max_age, model)
        facts += cases.facts(model)
    floors = "; ".join(map(str, config.reviews.floors))
    facts.append(
        f"Floors: {floors}."
        if floors
        else "No floor is set, so agreement that has always been low does not close the gate."
    )
    facts.extend(published_rows(results, "latest_notes", topic="floor", severity="note")["note"])
    return Gate(list(dict.fromkeys(reasons)), facts)  # one review may touch several slices


def closing_reasons(results: ResultsFile) -> list[Reason]:
    """Returns why the gate is closed for all of people's labels, as the report leads with it."""
    return gate(results, None, None, None, None).causes


def _of_the_run(results: ResultsFile) -> Iterator[Reason]:
    """Yields the reasons that hold whichever labels are asked about."""
    if failure := last_failure(results.path.parent):
        run_id, as_of = results.sql("SELECT run_id, as_of FROM latest_run").row(0)
        cause = " ".join(failure.cause.split())
        good = f"The last good run is {run_id}, as of {as_of}."
        yield Reason("failure", f"The run at {failure.at} failed: {cause} {good}")
    for note in published_rows(results, "latest_notes", severity="blocker").to_dicts():
        yield Reason("blocker", f"Blocker: {note['note']}", note["question"])
    refused = published_rows(results, "files", status="refused").sort("path")
    for path, reason in refused["path", "reason"].iter_rows():
        yield Reason("refused", f"The latest run is partial: {path} was refused. {reason}")


def _closing(reviews: list[Row], model: str | None) -> Iterator[Reason]:
    for review in reviews:
        if closes(review, model):
            yield Reason("review", review_sentence(review), review["question"], review["review_id"])


class _Cases:
    """One question's cases in one slice. `reviews` are those in force on them."""

    def __init__(self, tables: Tables, question: Row, slice: Slice, reviews: list[Row]) -> None:
        self.tables, self.question, self.slice, self.reviews = tables, question, slice, reviews
        place = "" if slice.is_whole else f", {slice.name} = {slice.value}"
        self.title = f"Question '{question['question']}'{place}"
        self.summary = tables.of("summary", question)
        self.headline = next(iter(slice.rows_of(self.summary)), None)
        self.standards = Standards(tables, question, slice, self.headline)
        days = (row["day"] for row in slice.rows_of(tables.of("newest", question)))
        self.newest = max(days, default=None)

    def reasons(self, config: Config, max_age: int | None, model: str | None) -> Iterator[Reason]:
        def reason(kind: str, text: str) -> Reason:
            return Reason(kind, f"{self.title}: {text}".strip(), self.question["question"])

        if self.headline is None:
            values = self.summary.filter(slice_name=self.slice.name)["slice_value"]
            hint = nearest(self.slice.value, values)
            yield reason("empty", f"nothing was compared, as it has no cases. {hint}")
        elif model is not None:
            for fault in self.standards.faults(model, config.reviews.floors):
                yield reason("other", f"{model} {fault}.")
        elif self.headline["status"] == "empty" and not self.standards.of_the_only_person():
            yield reason("empty", "nothing was compared.")
        if self.question["question"] not in self.tables.with_cases:
            yield reason("empty", "no case is left.")
        if max_age is not None and (self.newest is None or _age(self.newest) > max_age):
            yield reason("other", f"no person's label is newer than {counted(max_age, 'day')}.")
        yield from _closing(self.reviews, model)

    def facts(self, model: str | None) -> Iterator[str]:
        shown = self.standards.kappas(model) if model else self.standards.of_the_only_person()
        if self.headline and self.headline["status"] == "empty" and shown:
            yield f"{self.title}: no case has two people's labels."
        elif self.headline:
            yield f"{self.title}: {headline_sentence(self.headline)}"
            yield from self._unchecked_cases()
        yield from (f"{row['rater_a']} has a {kappa_sentence(row)}." for row in shown)
        if model and self.slice.is_whole:
            yield from (f"{model} is {each}." for each in self.standards.weak_slices(model))
        if self.newest:
            age = counted(max(_age(self.newest), 0), "day")
            yield f"The newest first-pass case is {age} old ({self.newest})."
        for review in self.reviews:
            if not closes(review, model):
                but = " It is closed with --model." * (review["cause"] == Cause.JUDGE_DROP)
                yield f"{review_sentence(review)} This leaves the gate open.{but}"

    def _unchecked_cases(self) -> Iterator[str]:
        """Says so if the headline rests on under half of the cases."""
        for row in self.slice.rows_of(self.tables.of("coverage", self.question)):
            if 0 < 2 * row["n_compared"] < row["n_cases"]:
                rest = counted(row["n_cases"] - row["n_compared"], "case")
                yield f"Another {rest} could not be compared."


def _each(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _questions(results: ResultsFile, wanted: list[str]) -> list[Row]:
    rows = results.sql("FROM latest_questions WHERE is_newest_rubric ORDER BY question")
    for name in wanted:
        if rows.height and fold(name) not in map(fold, rows["question"]):
            raise UsageError(f"There is no question '{name}'. {nearest(name, rows['question'])}")
    keys = set(map(fold, wanted))
    return [row for row in rows.to_dicts() if not keys or fold(row["question"]) in keys]


def _slice(text: str, config: Config) -> Slice:
    name, has_value, value = text.partition("=")
    if not has_value:
        raise UsageError(f"The slice '{text}' has no value. Write it as NAME=VALUE.")
    names = {fold(each): each for each in ("all", *config.slices)}
    if fold(name) not in names:
        hint = nearest(name, config.slices) or "Add it to `slices` in the config, and run again."
        raise UsageError(f"There is no slice '{name}'. {hint}")
    return Slice(names[fold(name)], value.strip())


def _age(day: dt.date) -> int:
    """Counts from today, not from the run: a job that has stopped must close the gate too."""
    return (today() - day).days
