"""Queries on the cases that one review is about.

A review's cases are given as SQL for rows of `units`, with a column `disputed` that marks those
which show its trouble. The search for situations reads the same form.
"""

import datetime as dt
from dataclasses import dataclass

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.model.codes import Basis, Role
from agreement_core.store.daily import GIVEN, Selection, is_in
from agreement_core.store.ledger import Ledger


@dataclass(frozen=True)
class ReviewedDays:
    """Some cases of one question and rubric version, on the days from `first` to `last`."""

    scope: Scope
    chosen: Selection
    first: dt.date
    last: dt.date

    def disputes(self, are_widest: bool, outside: bool = False) -> str:
        """Marks the compared cases on which raters differ, or whose pattern is in `widest`."""
        disputed = "pattern IN (FROM widest)" if are_widest else "disagrees"
        return f"""SELECT *, {disputed} AS disputed FROM ({self._units(outside)})
            WHERE {self._days} AND n_labels >= 2 AND NOT is_control"""

    def misses(self, are_agreed: bool) -> str:
        """Marks the cases on which raters miss the reference, though they agree or are alone."""
        kind = "n_labels > 1 AND NOT disagrees" if are_agreed else "n_labels = 1"
        return f"""SELECT u.*, disputed FROM ({self._units()}) AS u JOIN (
                SELECT unit, list(first) AS given FROM ratings
                WHERE {GIVEN} AND NOT is_reference AND {self._days} GROUP BY ALL
            ) USING (unit), (SELECT list_distinct(given) <> [label] AS disputed)
            WHERE basis = {Basis.REFERENCE.value} AND (is_control OR {kind})"""

    def errors(self, model: int, are_blanks: bool) -> str:
        """Marks the cases that a model left blank, or on which it missed the case's label."""
        wrong = "calls IS NULL" if are_blanks else "NOT coalesce(agrees, calls.label = u.label)"
        return f"""SELECT u.* REPLACE (hash(pattern, label, said) AS pattern), disputed
            FROM ({self._units()}) AS u JOIN (
                SELECT unit, max(calls) AS said, bool_or({wrong}) AS disputed
                FROM (FROM calls WHERE model = {model} AND {self._days}) AS calls
                JOIN units AS u USING (unit) GROUP BY ALL
            ) USING (unit) WHERE disputed IS NOT NULL"""

    def shared(self, raters: list[int]) -> str:
        """Marks the cases to which two raters gave the same label."""
        return f"""SELECT u.*, disputed FROM ({self._units()}) AS u JOIN (
                SELECT unit, min(first) = max(first) AS disputed FROM ratings
                WHERE {GIVEN} AND rater IN {raters} GROUP BY ALL HAVING count(*) = 2
            ) USING (unit) WHERE {self._days}"""

    def count_unchecked(self, ledger: Ledger, model: int | None) -> int:
        """Counts the cases with no reference, revision or label from after the span.

        For a model, they are the cases whose latest calls are still those of the span.
        """
        if model is None:
            unchecked = f"""WITH own AS MATERIALIZED (
                    SELECT unit FROM ({self._units()}) WHERE newest AND {self._days}
                        AND pattern IS NOT NULL AND current_n_labels IS NULL
                        AND basis <> {Basis.REFERENCE.value}
                )
                FROM own EXCEPT SELECT unit FROM ratings SEMI JOIN own USING (unit)
                WHERE role = {Role.TIEBREAK} OR role = {Role.INDEPENDENT} AND day > '{self.last}'"""
        else:
            unchecked = f"""SELECT DISTINCT unit FROM calls SEMI JOIN ({self._units()}) USING (unit)
                WHERE model = {model} AND next_day IS NULL AND {self._days}"""
        return int(ledger.value(f"SELECT count(*) FROM ({unchecked})"))

    def _units(self, outside: bool = False) -> str:
        return f"""FROM units WHERE question = {self.scope[0]} AND rubric_version = {self.scope[1]}
            AND {"NOT" * outside} {is_in(self.chosen)}"""

    @property
    def _days(self) -> str:
        return f"day BETWEEN '{self.first}' AND '{self.last}'"


def count_troubled(ledger: Ledger, units: str, widest: pl.DataFrame | None) -> tuple[int, int]:
    """Counts some units, and those of them that are marked."""
    inputs = {} if widest is None else {"widest": widest}
    return ledger.rows(f"SELECT count(*), count(*) FILTER (disputed) FROM ({units})", **inputs)[0]


def labels_on(
    ledger: Ledger, units: list[int], model: int | None, span: ReviewedDays
) -> pl.DataFrame:
    """Returns each unit's `case_id`, `case_version` and `day`, with each `rater` and `label` on it.

    Those are people's first labels, the reference, and one model's calls in the span.
    """
    return ledger.frame(
        f"""WITH wanted AS (FROM units WHERE unit IN {units}), given AS (
            SELECT unit, role, rater, if(role = {Role.REFERENCE}, last, first) AS label FROM ratings
            WHERE unit IN {units} AND (({GIVEN}) OR role = {Role.REFERENCE})
            UNION ALL
            SELECT unit, {Role.MODEL}, model, label FROM calls
            WHERE unit IN {units} AND model = $model AND day BETWEEN $first AND $last
        )
        SELECT DISTINCT unit, case_id, case_version, day, role, rater, given.label
        FROM wanted JOIN case_ids USING (case_no) JOIN given USING (unit)""",
        model=model,
        first=span.first,
        last=span.last,
    )
