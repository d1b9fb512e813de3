"""May a downstream job use these labels? Decided from the published results alone."""

import datetime as dt
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import UsageError, nearest
from agreement_core.present.sentences import headline_sentence
from agreement_core.reviews.disputed import latest_config
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold, fold_slice
from agreement_core.support.text import counted

Names = str | Iterable[str] | None
Row = dict[str, Any]


@dataclass(frozen=True)
class Gate:
    """True when it is open."""

    reasons: list[str]  # why it is shut
    facts: list[str]  # what a reader should know either way

    @property
    def is_open(self) -> bool:
        return not self.reasons

    def __bool__(self) -> bool:
        return self.is_open

    def __str__(self) -> str:
        verdict = "The gate is open." if self.is_open else "The gate is shut:"
        return "\n".join([verdict, *(f"  {reason}" for reason in self.reasons), "", *self.facts])


def gate(results: ResultsFile, question: Names, slice: Names, max_age: int | None) -> Gate:
    config = latest_config(results)
    slices = [_slice(text, config) for text in _each(slice) or ["all=all"]]
    reasons = [
        f"The latest run is partial: {path} was refused. {reason}"
        for path, reason in results.sql(
            "SELECT path, reason FROM files WHERE status = 'refused' ORDER BY path"
        ).iter_rows()
    ]
    blockers = results.sql("SELECT note FROM latest_notes WHERE severity = 'blocker'")["note"]
    reasons += [f"Blocker: {note}" for note in blockers]
    facts: list[str] = []
    questions = _questions(results, _each(question))
    if not questions:
        reasons.append("Nothing was compared: there are no labels.")
    for each, place in product(questions, slices):
        cases = _Cases(results, config, each, place)
        reasons += cases.reasons(max_age)
        facts += cases.facts()
    floors = "; ".join(map(str, config.reviews.floors))
    facts.append(
        f"Floors: {floors}."
        if floors
        else "No floor is set, so agreement that has always been low does not shut the gate."
    )
    facts.extend(results.sql("SELECT note FROM latest_notes WHERE topic = 'floor'")["note"])
    return Gate(list(dict.fromkeys(reasons)), facts)  # one review may touch several slices


class _Cases:
    """One question's cases in one slice."""

    def __init__(
        self, results: ResultsFile, config: Config, question: Row, slice: tuple[str, str]
    ) -> None:
        self.results, self.config, self.question, self.slice = results, config, question, slice
        place = "" if slice[0] == "all" else ", {} = {}".format(*slice)
        self.title = f"Question '{question['question']}'{place}"
        self.summary = self._of_scope("summary")
        self.headline = next(iter(self._in_slice(self.summary)), None)
        self.newest_case = max(
            (row["last_day"] for row in self._in_slice(self._of_scope("trend"))), default=None
        )
        # A slice has the age of its newest case, which errs on the side of shutting.
        self.newest = question["newest_label_on"] if slice[0] == "all" else self.newest_case
        self.reviews = self._reviews()

    def reasons(self, max_age: int | None) -> Iterator[str]:
        if self.headline is None:
            values = self.summary.filter(slice_name=self.slice[0])["slice_value"]
            hint = nearest(self.slice[1], values)
            yield f"{self.title}: nothing was compared, as it has no cases. {hint}".strip()
        elif self.headline["status"] == "empty":
            yield f"{self.title}: nothing was compared."
        if max_age is not None and (self.newest is None or _age(self.newest) > max_age):
            yield f"{self.title}: no label is newer than {counted(max_age, 'day')}."
        for review in self.reviews:
            if review["cause"] != Cause.MIX_SHIFT:
                yield _line(review)

    def facts(self) -> Iterator[str]:
        if self.headline:
            yield f"{self.title}: {headline_sentence(self.headline)}"
        if self.newest:
            yield f"The newest label is {_how_old(self.newest)}."
            # Or one adjudicated sheet would make a feed that has stopped look fresh.
            if self.newest_case and self.newest_case < self.newest:
                yield f"The newest first-pass case is {_how_old(self.newest_case)}."
        for review in self.reviews:
            if review["cause"] == Cause.MIX_SHIFT:
                yield f"{_line(review)} This leaves the gate open."

    def _reviews(self) -> list[Row]:
        """Under any rubric version, since the labels of an older one may still be in use."""
        live = self.results.sql("FROM reviews ORDER BY review_id").filter(
            pl.col("state").is_in(LIVE)
        )
        reach = {row["review_id"] for row in self._in_slice(self.results.sql("FROM review_slices"))}
        return [
            review
            for review in live.iter_rows(named=True)
            if fold(review["question"]) == fold(self.question["question"])
            and (self.slice[0] == "all" or review["review_id"] in reach or self._is_lost(review))
        ]

    def _is_lost(self, review: Row) -> bool:
        """Where the cases of a slice that has left the config are is unknown, so it is anywhere."""
        return fold(review["slice_name"]) not in ["all", *map(fold, self.config.slices)]

    def _of_scope(self, table: str) -> pl.DataFrame:
        return self.results.sql(
            f"""FROM {table}
            WHERE question = $question AND rubric_version = $rubric AND class IS NULL""",
            question=self.question["question"],
            rubric=self.question["rubric_version"],
        )

    def _in_slice(self, rows: pl.DataFrame) -> list[Row]:
        key = fold(self.slice[0]), fold_slice(self.slice[1])
        return [
            row
            for row in rows.iter_rows(named=True)
            if (fold(row["slice_name"]), fold_slice(row["slice_value"])) == key
        ]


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
    """From today, not from the run: a job that has stopped running must shut the gate too."""
    return max((dt.datetime.now(dt.UTC).date() - day).days, 0)


def _how_old(day: dt.date) -> str:
    return f"{counted(_age(day), 'day')} old ({day})"


def _line(review: Row) -> str:
    return f"Review {review['review_id']} is {review['state']}: {review['description']}"
