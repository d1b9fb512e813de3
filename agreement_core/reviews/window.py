"""The latest days of one question and rubric version, as the ledger has counted them."""

import datetime as dt
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import name_terms, respell_sets
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING
from agreement_core.engine.patterns import pattern_members
from agreement_core.engine.score import Counts
from agreement_core.model.codes import Comparison, Role
from agreement_core.reviews.review import Subject
from agreement_core.store.ledger import Ledger

# Days on which cases were labelled, counted back from the newest, however long ago that was.
WINDOW_DAYS = 84

IN_SCOPE = "question = $question AND rubric_version = $rubric"
_FIRST_PASS = f"{IN_SCOPE} AND comparison = {Comparison.INDEPENDENT.value}"


class Daily(NamedTuple):
    cases: pl.DataFrame  # day, slice, pattern, weight, n
    by_rater: pl.DataFrame  # day, rater, label, pattern, weight, n


class Window:
    def __init__(
        self, ledger: Ledger, config: Config, scope: Scope, scale: str, until: dt.date
    ) -> None:
        self.ledger, self.config, self.scope = ledger, config, scope
        self.question, self.rubric_version = map(ledger.dictionary.spelling, scope)
        self._scale, self._until = scale, until

    @cached_property
    def days(self) -> pl.Series:
        return self.query(
            f"""SELECT DISTINCT day FROM daily_cases
            WHERE {_FIRST_PASS} AND slice = {EVERYTHING} AND day <= $until
            ORDER BY day DESC LIMIT {WINDOW_DAYS}""",
            until=self._until,
        )["day"].reverse()

    @cached_property
    def daily(self) -> Daily:
        return Daily(
            self.counted("cases", "day, slice, pattern, weight, n"),
            self.counted("by_rater", "day, rater, label, pattern, weight, n"),
        )

    @cached_property
    def slices(self) -> dict[Subject, int]:
        """Each slice's term number, in order, which puts the whole first."""
        terms = self.query(f"SELECT slice FROM total_coverage WHERE {_FIRST_PASS}")["slice"]
        rows = self.ledger.dictionary.slices(terms).sort("slice").iter_rows()
        return {Subject("slice", value, name): term for term, name, value in rows}

    @cached_property
    def raters(self) -> dict[Subject, int]:
        terms = self._usage.filter(role=Role.INDEPENDENT)["rater"].unique().sort()
        return {Subject("rater", self.ledger.dictionary.spelling(term)): term for term in terms}

    @cached_property
    def labels(self) -> pl.DataFrame:
        """`term` and `label`, in order of the first."""
        terms = self._usage.remove(label=CONFLICT)["label"].unique().sort()
        return self.named(pl.DataFrame({"term": terms, "label": terms}))

    def counted(self, table: str, columns: str, condition: str = "true") -> pl.DataFrame:
        return self.query(
            f"""SELECT {columns} FROM daily_{table}
            WHERE {_FIRST_PASS} AND day BETWEEN $first AND $last AND {condition}""",
            first=self.days[0],
            last=self.days[-1],
        )

    def counts(self, patterns: pl.Series) -> Counts:
        """What scoring needs to read `patterns`. It holds no cases."""
        members = pattern_members(patterns, self.ledger.dictionary)
        return replace(self._no_counts, patterns=self.named(members))

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        return name_terms(rows, self.ledger.dictionary, self._respelled)

    def query(self, sql: str, **inputs: Any) -> pl.DataFrame:
        """For SQL that has IN_SCOPE in it."""
        return self.ledger.frame(sql, question=self.scope[0], rubric=self.scope[1], **inputs)

    @cached_property
    def _usage(self) -> pl.DataFrame:
        return self.query(f"SELECT role, rater, label FROM total_usage WHERE {IN_SCOPE}")

    @cached_property
    def _respelled(self) -> dict[str, str]:
        return respell_sets(self._usage["label"], self.ledger.dictionary)

    @cached_property
    def _no_counts(self) -> Counts:
        frames = ["patterns", "cases", "pairs", "by_rater", "judged", "judged_by_rater", "slices"]
        return Counts(
            self.question,
            self.rubric_version,
            self.config.question(self.question).model_copy(update={"scale": self._scale}),
            self.labels["label"].unique().to_list(),
            sorted(rater.name for rater in self.raters),
            **dict.fromkeys(frames, pl.DataFrame()),
        )
