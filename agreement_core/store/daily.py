"""Queries on one question's counts by day, and on its cases, for the reviews that watch it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING
from agreement_core.model.codes import Comparison, LabelState, Role
from agreement_core.store.ledger import Ledger

_IN_SCOPE = "question = $question AND rubric_version = $rubric"
_FIRST_PASS = f"{_IN_SCOPE} AND comparison = {Comparison.INDEPENDENT.value}"
_GIVEN = f"role = {Role.INDEPENDENT} AND first > {CONFLICT}"


@dataclass
class Selection:
    """Cases chosen by term numbers: those in any of the slices, or with any rater or label."""

    is_everything: bool = False
    slices: list[tuple[str, int]] = field(default_factory=list)  # a column of `units`, and a value
    raters: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)


class DailyCounts:
    """The first-pass counts and cases of one question and rubric version."""

    def __init__(self, ledger: Ledger, scope: Scope, slice_columns: list[str]) -> None:
        self.ledger, self.scope, self.slice_columns = ledger, scope, slice_columns

    def last_days(self, until: dt.date, most: int) -> pl.Series:
        """Returns the last days on which cases were labelled, in order."""
        return self._query(
            f"""SELECT DISTINCT day FROM daily_cases
            WHERE {_FIRST_PASS} AND slice = {EVERYTHING} AND day <= $until
            ORDER BY day DESC LIMIT {most}""",
            until=until,
        )["day"].reverse()

    def counts(self, table: str, days: Sequence[dt.date], slice: int | None = None) -> pl.DataFrame:
        """Returns a count table's rows from the first of `days` to the last, for a slice or all."""
        return self._query(
            f"""SELECT * EXCLUDE (question, rubric_version) FROM daily_{table}
            WHERE {_FIRST_PASS} AND day BETWEEN $first AND $last
            {"" if slice is None else f"AND slice = {slice}"}""",
            first=days[0] if days else dt.date.max,
            last=days[-1] if days else dt.date.min,
        )

    def slices(self) -> pl.Series:
        return self._query(f"SELECT slice FROM total_coverage WHERE {_FIRST_PASS}")["slice"]

    def usage(self) -> pl.DataFrame:
        """Returns each `role`, `rater` and `label` that occur together."""
        return self._query(f"SELECT role, rater, label FROM total_usage WHERE {_IN_SCOPE}")

    def units(self, days: Sequence[dt.date], chosen: Selection, marked: Selection) -> pl.DataFrame:
        """Returns the `chosen` units with labels in a span of days. Some are `is_marked` too."""
        columns = ", ".join(["unit, case_no, day, weight, pattern", *self.slice_columns])
        return self._query(
            f"""SELECT {columns}, {_is_in(marked)} AS is_marked FROM units
            WHERE {_IN_SCOPE} AND day BETWEEN $first AND $last AND pattern IS NOT NULL
                AND {_is_in(chosen)}""",
            first=days[0],
            last=days[-1],
        )

    def labels_of(self, units: pl.DataFrame) -> pl.DataFrame:
        return self.ledger.frame(
            f"""SELECT unit, rater, first AS label FROM ratings SEMI JOIN wanted USING (unit)
            WHERE case_no BETWEEN $low AND $high AND {_GIVEN}""",
            wanted=units.select("unit"),
            low=units["case_no"].min(),
            high=units["case_no"].max(),
        )

    def slices_of(self, chosen: Selection) -> pl.Series:
        """Returns the slices that any of the chosen cases is in."""
        columns = ", ".join([str(EVERYTHING), *self.slice_columns])
        return self._query(
            f"""SELECT DISTINCT unnest([{columns}]) AS slice FROM units
            WHERE {_IN_SCOPE} AND {_is_in(chosen)}"""
        )["slice"]

    def waits(self, since: dt.date, chosen: Selection) -> pl.DataFrame:
        """Returns the `days` that each compared case took to be labelled, or to be delivered."""
        return self._query(
            f"""WITH compared AS (
                SELECT case_no, question, rubric_version, case_version FROM units
                WHERE {_IN_SCOPE} AND day >= $first AND n_labels > 1 AND {_is_in(chosen)}
            )
            SELECT greatest(max(day) - min(day), max(as_of) - min(as_of)) AS days
            FROM labels JOIN compared USING (case_no, question, rubric_version, case_version)
            LEFT JOIN published.runs ON run_id = first_run
            WHERE role = {Role.INDEPENDENT} AND state = {LabelState.LABEL}
            GROUP BY case_no, case_version""",
            first=since,
        )

    def _query(self, sql: str, **inputs: Any) -> pl.DataFrame:
        return self.ledger.frame(sql, question=self.scope[0], rubric=self.scope[1], **inputs)


def _is_in(chosen: Selection) -> str:
    conditions = [str(chosen.is_everything), *(f"{name} = {term}" for name, term in chosen.slices)]
    for column, terms in {"rater": chosen.raters, "first": chosen.labels}.items():
        if terms:
            rated = f"SELECT unit FROM ratings WHERE {_GIVEN} AND {column} IN {terms}"
            conditions.append(f"unit IN ({rated})")
    return f"({' OR '.join(conditions)})"
