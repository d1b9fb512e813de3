"""May a downstream job use these labels? The gate is open only if nothing says otherwise."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import UsageError, nearest
from agreement_core.model.judgement import verdict
from agreement_core.present.sentences import estimate, headline_sentence
from agreement_core.present.weakest import kappa_weights
from agreement_core.reviews.disputed import latest_config
from agreement_core.reviews.floors import Floors, subject_of
from agreement_core.reviews.review import LEAVE_THE_GATE_OPEN, LIVE, Cause, State
from agreement_core.store.failures import last_failure
from agreement_core.store.results import ResultsFile, published_rows
from agreement_core.support.normalize import fold, fold_slice
from agreement_core.support.text import counted

Names = str | Iterable[str] | None
Row = dict[str, Any]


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
    config = latest_config(results)
    reviews = _Reviews(results, config)
    slices = [_slice(text, config) for text in _each(slice) or ["all=all"]]
    questions = _questions(results, _each(question))
    if model is not None and questions:
        model, questions = _judged_by(results, model, questions, are_named=bool(_each(question)))
    reasons = [*_of_the_run(results), *_closing(reviews.of_lost_questions(), model)]
    if not questions:
        reasons.append(Reason("empty", "Nothing was compared: there are no labels."))
    tables, facts = _Tables(results), list[str]()
    for each, place in product(questions, slices):
        cases = _Cases(tables, each, place, reviews.touching(each["question"], place))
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


def _closes(review: Row, model: str | None) -> bool:
    """Returns whether a review in force closes the gate, for a model or for people's labels."""
    is_of_a_model = review["rater"] is not None and review["cause"] != Cause.RATER
    if is_of_a_model and model is not None:
        return fold(review["rater"]) == fold(model)
    if review["closes_gate"] is None:  # an earlier release published it
        return review["cause"] not in LEAVE_THE_GATE_OPEN
    return bool(review["closes_gate"])


def _closing(reviews: list[Row], model: str | None) -> Iterator[Reason]:
    for review in reviews:
        if _closes(review, model):
            yield Reason("review", _line(review), review["question"], review["review_id"])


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

    def touching(self, question: str, slice: tuple[str, str]) -> list[Row]:
        """Returns a question's reviews, under any rubric version, that have cases in a slice.

        Nobody knows where the cases are of a subject that was renamed, so it touches every slice.
        """
        own = [review for review in self._rows if fold(review["question"]) == fold(question)]
        here = {row["review_id"] for row in _in_slice(self._reach, slice)} if own else set()
        return [r for r in own if r["review_id"] in here or r["review_id"] not in self._placed]


class _Tables:
    """Reads each table once, on first use, for all questions."""

    _QUERIES: ClassVar = {
        "summary": "FROM summary WHERE class IS NULL",
        # Only people's first-pass labels are in the trend. A mistyped year is not fresh.
        "newest": """SELECT question, rubric_version, slice_name, slice_value, max(last_day) AS day
            FROM trend WHERE class IS NULL AND last_day <= DATE '{tomorrow}' GROUP BY ALL""",
        "judges": "FROM latest_judges WHERE status = 'ok'",
        "kappas": """FROM latest_metrics WHERE metric IN ('cohen_kappa', 'f1') AND class IS NULL
            AND comparison IN ('model', 'reference') AND n_cases > 0""",
    }

    def __init__(self, results: ResultsFile) -> None:
        self._results = results
        self._read: dict[str, pl.DataFrame] = {}

    def of(self, name: str, question: Row) -> pl.DataFrame:
        if name not in self._read:
            query = self._QUERIES[name].format(tomorrow=_today() + dt.timedelta(days=1))
            self._read[name] = self._results.sql(query)
        rows = self._read[name]
        is_rubric = rows["rubric_version"] == question["rubric_version"]
        return rows.filter((rows["question"] == question["question"]) & is_rubric)

    def unchecked_rubric(self, question: str, model: str) -> str | None:
        """Returns the rubric version of a model's newest calls, if nobody has checked it there."""
        if "labels" not in self._results.tables:  # an earlier release published them
            return None
        unchecked = self._results.sql(
            """SELECT rubric_version FROM latest_judges
            WHERE question = $question AND model = $model
            EXCEPT SELECT rubric_version FROM latest_judge_scores
            WHERE question = $question AND model = $model AND n_cases > 0""",
            question=question,
            model=model,
        )["rubric_version"]
        if unchecked.is_empty():
            return None
        newest = self._results.sql(
            """SELECT rubric_version FROM labels
            WHERE question = $question AND rater = $model AND role = 'model'
            GROUP BY rubric_version
            QUALIFY rank() OVER (ORDER BY max(labelled_on) DESC) = 1""",
            question=question,
            model=model,
        )["rubric_version"]
        return max(newest, default=None) if set(newest) <= set(unchecked) else None

    @cached_property
    def with_cases(self) -> set[str]:
        """The questions that have cases. `forget` can erase them all, while the numbers stand."""

        def questions(table: str) -> set[str]:
            return set(self._results.sql(f"SELECT DISTINCT question FROM {table}")["question"])

        disputed = questions("disagreements")  # far quicker to read, and nearly always enough
        return disputed if disputed >= questions("latest_questions") else questions("case_labels")


class _Cases:
    """One question's cases in one slice."""

    def __init__(
        self, tables: _Tables, question: Row, slice: tuple[str, str], reviews: list[Row]
    ) -> None:
        self.tables, self.question, self.slice, self.reviews = tables, question, slice, reviews
        place = "" if slice[0] == "all" else ", {} = {}".format(*slice)
        self.title = f"Question '{question['question']}'{place}"
        self.summary = tables.of("summary", question)
        self.headline = next(iter(_in_slice(self.summary, slice)), None)
        days = (row["day"] for row in _in_slice(tables.of("newest", question), slice))
        self.newest = max(days, default=None)

    def reasons(self, max_age: int | None, model: str | None) -> Iterator[Reason]:
        for kind, text in self._faults(max_age, model):
            yield Reason(kind, f"{self.title}: {text}".strip(), self.question["question"])
        yield from _closing(self.reviews, model)

    def _faults(self, max_age: int | None, model: str | None) -> Iterator[tuple[str, str]]:
        if self.headline is None:
            values = self.summary.filter(slice_name=self.slice[0])["slice_value"]
            hint = nearest(self.slice[1], values)
            yield "empty", f"nothing was compared, as it has no cases. {hint}"
        elif model is not None:
            yield from (("other", f"{model} {fault}.") for fault in self._faults_of(model))
        elif self.headline["status"] == "empty" and not self._checks_of_one_person():
            yield "empty", "nothing was compared."
        if self.question["question"] not in self.tables.with_cases:
            yield "empty", "no case is left."
        if max_age is not None and (self.newest is None or _age(self.newest) > max_age):
            yield "other", f"no person's label is newer than {counted(max_age, 'day')}."

    def facts(self, model: str | None) -> Iterator[str]:
        if self.headline:
            yield f"{self.title}: {headline_sentence(self.headline)}"
        shown = self._kappas(model) if model else self._checks_of_one_person()
        yield from (f"{row['rater_a']} has a {_kappa(row)}." for row in shown)
        if self.newest:
            age = counted(max(_age(self.newest), 0), "day")
            yield f"The newest first-pass case is {age} old ({self.newest})."
        for review in self.reviews:
            if not _closes(review, model):
                but = " It is closed with --model." * (review["cause"] == Cause.JUDGE_DROP)
                yield f"{_line(review)} This leaves the gate open.{but}"

    def _checks_of_one_person(self) -> list[Row]:
        """Returns how the only person agrees with the models and the reference, if there is one."""
        people = self.question["raters"]
        rows = self._kappas() if len(people) == 1 else []
        return [row for row in rows if row["comparison"] == "model" or row["rater_a"] in people]

    def _faults_of(self, model: str) -> Iterator[str]:
        if not (kappas := self._kappas(model)):
            yield "was compared with no person and no reference"
        elif (rubric := self.tables.unchecked_rubric(self.question["question"], model)) is not None:
            yield f"was last called under rubric version '{rubric}', where nobody has checked it"
        for row in kappas:
            if row["status"] != "ok" or row["ci_low"] <= 0:
                yield f"is not surely better than chance: {_kappa(row)}"
        for row in self.tables.of("judges", self.question).filter(model=model).to_dicts():
            # A failed test alone may only mean too few cases.
            if row["ci_high"] < (0 if row["verdict"] == "fail" else -row["margin"]):
                gap = estimate(row | {"value": row["difference"]})
                yield f"is too far below the people, by {gap}; its test: {verdict(row)}"

    def _kappas(self, rater: str | None = None) -> list[Row]:
        """Returns the kappas with people or the reference: one rater's, or everyone's."""
        if self.headline is None:
            return []
        is_f1 = self.headline["metric"] == "f1"  # which spans and boxes have in place of kappa
        weights = self.headline["weights"] if is_f1 else kappa_weights(self.headline)
        rows = self.tables.of("kappas", self.question).filter(weights=weights)
        return [row for row in _in_slice(rows, self.slice) if rater in (None, row["rater_a"])]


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
    return (_today() - day).days


def _today() -> dt.date:
    return dt.datetime.now(dt.UTC).date()


def _kappa(row: Row) -> str:
    whom = "people" if row["comparison"] == "model" else "the reference"
    name = "pooled F1" if row["metric"] == "f1" else "kappa"
    return f"{name} of {estimate(row)} with {whom}, on {counted(row['n_cases'], 'case')}"


def _line(review: Row) -> str:
    aside = review.get("aside", "")
    if review["state"] not in LIVE:
        aside = f"The floor is still not met; `agreement reviews dismiss` accepts that. {aside}"
    line = f"Review {review['review_id']} is {review['state']}: {review['description']}"
    return f"{line} {aside}".strip()
