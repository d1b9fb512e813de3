"""Queries on one question's counts by day, and on its cases, for the reviews that watch it."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agreement_core import limits
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING
from agreement_core.model.codes import Basis, Comparison, LabelState, Role
from agreement_core.store.compared import LOT
from agreement_core.store.ledger import Ledger
from agreement_core.support.sql import literal

_IN_SCOPE = "question = $question AND rubric_version = $rubric"
_FIRST_PASS = f"{_IN_SCOPE} AND comparison = {Comparison.INDEPENDENT.value}"
GIVEN = f"role = {Role.INDEPENDENT} AND first > {CONFLICT}"
_LABEL_GIVEN = f"role = {Role.INDEPENDENT} AND state = {LabelState.LABEL}"


@dataclass
class Selection:
    """Cases chosen by term numbers: those in any of the slices, or with any rater or label."""

    is_everything: bool = False
    slices: list[tuple[str, int]] = field(default_factory=list)  # a column of `units`, and a value
    raters: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    references: list[int] = field(default_factory=list)
    marks: list[str] = field(default_factory=list)  # classes, as `written_class` spells them


class DailyQueries:
    """Reads the first-pass counts and cases of one question and rubric version."""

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
            f"""SELECT {columns}, {is_in(marked)} AS is_marked FROM units
            WHERE {_IN_SCOPE} AND day BETWEEN $first AND $last AND pattern IS NOT NULL
                AND {is_in(chosen)}""",
            first=days[0],
            last=days[-1],
        )

    def labels_of(self, units: pl.DataFrame) -> pl.DataFrame:
        return self.ledger.frame(
            f"""SELECT unit, rater, first AS label FROM ratings SEMI JOIN wanted USING (unit)
            WHERE case_no BETWEEN $low AND $high AND {GIVEN}""",
            wanted=units.select("unit"),
            low=units["case_no"].min(),
            high=units["case_no"].max(),
        )

    def slices_of(self, chosen: Selection) -> pl.Series:
        """Returns the slices that any of the chosen cases is in."""
        columns = ", ".join([str(EVERYTHING), *self.slice_columns])
        return self._query(
            f"""SELECT DISTINCT unnest([{columns}]) AS slice FROM units
            WHERE {_IN_SCOPE} AND {is_in(chosen)}"""
        )["slice"]

    def slices_of_raters(self, raters: list[int]) -> pl.DataFrame:
        """Returns each `rater` with each `slice` that they have a case in."""
        columns = ", ".join([str(EVERYTHING), *self.slice_columns])
        return self._query(
            f"""SELECT DISTINCT rater, unnest([{columns}]) AS slice
            FROM units JOIN ratings USING (unit)
            WHERE {_IN_SCOPE} AND {GIVEN} AND rater IN {raters}"""
        )

    def waits(self, since: dt.date, chosen: Selection) -> pl.DataFrame:
        """Returns the `days` that each compared case took to be labelled, or to be delivered."""
        return self._query(
            f"""WITH compared AS (
                SELECT case_no, question, rubric_version, case_version FROM units
                WHERE {_IN_SCOPE} AND day >= $first AND n_labels > 1 AND {is_in(chosen)}
            )
            SELECT greatest(max(day) - min(day), max(as_of) - min(as_of)) AS days
            FROM labels JOIN compared USING (case_no, question, rubric_version, case_version)
            LEFT JOIN published.runs ON run_id = first_run
            WHERE {_LABEL_GIVEN}
            GROUP BY case_no, case_version""",
            first=since,
        )

    def calls(self, until: dt.date, most: int) -> pl.DataFrame:
        """Returns the counts of each model's calls on each of its `most` last days."""
        return self._query(
            f"""WITH days AS (
                SELECT model, day FROM daily_judged
                WHERE {_IN_SCOPE} AND slice = {EVERYTHING} AND day <= $until GROUP BY model, day
                QUALIFY row_number() OVER (PARTITION BY model ORDER BY day DESC) <= {most}
            )
            SELECT model, day, slice, calls, pattern, reference, weight, sum(n)::BIGINT AS n
            FROM daily_judged SEMI JOIN days USING (model, day) WHERE {_IN_SCOPE} GROUP BY ALL""",
            until=until,
        )

    def first_day_of_slice(self, slice: int) -> dt.date:
        query = f"SELECT min(day) AS day FROM daily_cases WHERE {_FIRST_PASS} AND slice = {slice}"
        day: dt.date = self._query(query).item()
        return day

    def first_day_of_rater(self, rater: int) -> dt.date:
        day: dt.date = self._query(
            f"""SELECT min(day) AS day FROM label_spans
            WHERE {_IN_SCOPE} AND state = {LabelState.LABEL} AND rater = {rater}"""
        ).item()
        return day

    def pairs(
        self, days: Sequence[dt.date], share: float, raters: list[int], with_labels: bool = False
    ) -> pl.DataFrame:
        """Counts each two raters' shared cases `n`, and those on which they `differ`, by day.

        It reads a `share` of the cases, and all those of some `raters`. The count tables cannot
        serve, since among many raters they hold no pairs by day.
        """
        labels = ", a.first AS label_a, b.first AS label_b" * with_labels
        return self._query(
            f"""WITH shared AS MATERIALIZED (
                SELECT unit, case_no, day FROM units
                WHERE {_IN_SCOPE} AND day BETWEEN $first AND $last AND pattern IS NOT NULL
                    AND n_labels BETWEEN 2 AND {limits.MAX_PAIRED_RATERS}
                    AND ({LOT} < $share OR {is_in(Selection(raters=raters if share < 1 else []))})
            ), given AS MATERIALIZED (
                SELECT unit, shared.day, rater, first FROM ratings JOIN shared USING (unit, case_no)
                WHERE {GIVEN}
            )
            SELECT a.day, a.rater AS rater_a, b.rater AS rater_b {labels},
                count(*) AS n, count(*) FILTER (a.first <> b.first) AS differ
            FROM given AS a JOIN given AS b ON a.unit = b.unit AND a.rater < b.rater
            GROUP BY ALL ORDER BY ALL""",
            first=days[0],
            last=days[-1],
            share=share,
        )

    def beside_references(self, since: dt.date, most: int) -> pl.DataFrame:
        """Returns people's first labels with their case's `reference`, on about `most` cases.

        A control case is labelled again and again, so each of its labels has its own `day`.
        """
        slices = "".join(f", {name}" for name in self.slice_columns)
        return self._query(
            f"""WITH referenced AS NOT MATERIALIZED (
                FROM units WHERE {_IN_SCOPE} AND basis = {Basis.REFERENCE.value}
                    AND (day >= $first OR is_control)
            ), drawn AS (
                FROM referenced WHERE {LOT} * (SELECT count(*) FROM referenced) < {most}
            )
            SELECT unit, if(is_control, ratings.day, drawn.day) AS day, rater, first AS label,
                label AS reference, weight, is_control,
                is_control OR n_labels = 1 AS is_alone {slices}
            FROM drawn JOIN ratings USING (unit, case_no)
            WHERE {GIVEN} AND NOT is_reference AND if(is_control, ratings.day, drawn.day) >= $first
            ORDER BY 1, 2, 3""",
            first=since,
        )

    def _query(self, sql: str, **inputs: Any) -> pl.DataFrame:
        return self.ledger.frame(sql, question=self.scope[0], rubric=self.scope[1], **inputs)


def is_in(chosen: Selection) -> str:
    """Returns the SQL condition that a row of `units` is among the chosen cases."""
    conditions = [str(chosen.is_everything), *(f"{name} = {term}" for name, term in chosen.slices)]
    if chosen.references:
        conditions.append(f"basis = {Basis.REFERENCE.value} AND label IN {chosen.references}")
    for text in map(literal, chosen.marks):
        has_it = f"term >= {FIRST_ANSWER} AND contains(lower(spelling), {text})"
        given = f"{GIVEN} AND first IN (SELECT term FROM dictionary WHERE {has_it})"
        conditions.append(f"unit IN (SELECT unit FROM ratings WHERE {given})")
    for column, terms in {"rater": chosen.raters, "first": chosen.labels}.items():
        if terms:
            rated = f"SELECT unit FROM ratings WHERE {GIVEN} AND {column} IN {terms}"
            conditions.append(f"unit IN ({rated})")
    return f"({' OR '.join(conditions)})"
