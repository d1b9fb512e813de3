"""Queries on one question's compared cases and their attributes, for the search for situations."""

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.store.attributes import attribute_columns, known_attributes, value_of
from agreement_core.store.ledger import Ledger
from agreement_core.support.sql import in_scope

# Fibonacci hashing: an even spread over 0 to 1, the same in every version of DuckDB.
LOT = "(case_no::BIGINT * 2654435761 & 4294967295) / 4294967296"
_ABOUT_UNIT = """f.case_no = u.case_no
    AND coalesce(f.case_version, u.case_version) = u.case_version"""


class ComparedUnits:
    def __init__(
        self,
        ledger: Ledger,
        scope: Scope,
        cutoff: dt.date,
        widest: pl.DataFrame | None,
        units: str | None,
    ) -> None:
        """`widest` lists the patterns that count as disputed; without it, any difference does.

        `units` is SQL for other units than the compared ones, with their own `disputed`.
        """
        self.ledger, self.columns = ledger, attribute_columns(ledger)
        self._inputs: dict[str, Any] = {"cutoff": cutoff}
        disputed = "disagrees"
        if widest is not None:
            disputed, self._inputs["widest"] = "pattern IN (FROM widest)", widest
        compared = f"""SELECT *, {disputed} AS disputed FROM units
            WHERE {in_scope(scope)} AND n_labels >= 2
                AND NOT is_control"""
        self._compared = f"compared AS NOT MATERIALIZED ({units or compared})"

    def _with(self, uses: str) -> str:
        """Returns the clause for `compared`, and for `known` with the columns that `uses` names."""
        used = sorted(set(re.findall(r"a_[0-9]+", uses)).intersection(self.columns.values()))
        return f"WITH {self._compared}, known AS NOT MATERIALIZED ({known_attributes(used)})"

    def draw(self, names: list[str], of_disputed: float, of_agreed: float) -> pl.DataFrame:
        """Returns those shares of the cases, in the order of the `digest` of their ids.

        Each has `disputed`, `pattern`, `label`, and each attribute's column and `mixed_COLUMN`.
        """
        columns = [self.columns[name] for name in names]
        values = "".join(f"min({c}) AS {c}, min({c}) <> max({c}) AS mixed_{c}, " for c in columns)
        rows = self.ledger.frame(
            f"""{self._with(values)}, u AS MATERIALIZED (
                SELECT unit, case_no, case_version, disputed, pattern, label FROM compared
                WHERE {LOT} < if(disputed, $of_disputed, $of_agreed)
            )
            SELECT {values} unit, disputed, pattern, label, md5(case_id) AS digest
            FROM u JOIN case_ids USING (case_no) JOIN known AS f ON {_ABOUT_UNIT}
            GROUP BY ALL ORDER BY digest, unit""",
            of_disputed=of_disputed,
            of_agreed=of_agreed,
            **self._inputs,
        )
        return rows.with_columns(self.ledger.dictionary.decode(rows["label"]))

    def count(self, tests: Sequence[tuple[str, bool]], examples: int) -> tuple[int, int, list[int]]:
        """Counts the cases that pass the tests and their disputes, and lists the newest of those.

        A test is SQL on an attribute's column, and whether all a case's rows must meet it, or one.
        """
        joins = (
            f"{'ANTI' if in_all else 'SEMI'} JOIN (FROM known WHERE {'NOT ' * in_all}{test}) AS f "
            f"ON {_ABOUT_UNIT}"
            for test, in_all in tests
        )
        ((n_cases, n_disputed, newest),) = self.ledger.rows(
            f"""{self._with(" ".join(test for test, _ in tests))}
            SELECT count(*), count(*) FILTER (disputed), max(unit, {examples}) FILTER (disputed)
            FROM compared AS u {" ".join(joins)}""",
            **self._inputs,
        )
        return n_cases, n_disputed, newest or []

    def usual_length(self, name: str) -> float | None:
        column = value_of(self.columns[name])
        first = f"FROM case_attributes WHERE {column} IS NOT NULL LIMIT 2000"
        length: float | None = self.ledger.value(f"SELECT avg(length({column})) FROM ({first})")
        return length

    def long_bytes(self) -> int:
        """Returns the size of the compared cases' attributes, counting only long ones."""
        rows = "case_attributes WHERE n_bytes IS NOT NULL"
        if not self.ledger.value(f"SELECT EXISTS (FROM {rows})"):
            return 0
        total: int | None = self.ledger.value(
            f"""WITH {self._compared} SELECT sum(n) FROM compared
            JOIN (SELECT case_no, max(n_bytes) AS n FROM {rows} GROUP BY ALL) USING (case_no)""",
            **{name: each for name, each in self._inputs.items() if name != "cutoff"},
        )
        return total or 0

    def point_to(self, examples: pl.DataFrame) -> pl.DataFrame:
        """Replaces each example's `unit` by a key into `disagreements` that holds no case id."""
        rows = self.ledger.frame(
            """SELECT rank, day AS labelled_on, case_version, sha256(case_id) AS case_digest
            FROM examples JOIN units USING (unit) JOIN case_ids USING (case_no) ORDER BY ALL""",
            examples=examples,
        )
        return rows.with_columns(self.ledger.dictionary.decode(rows["case_version"]))
