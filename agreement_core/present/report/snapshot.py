"""Reads the result tables of one run for the report, each once for all questions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import polars as pl

from agreement_core.present.explain.lookup import find_run
from agreement_core.present.summary import (
    SCOPE,
    GateReason,
    Row,
    RunSummary,
    Scope,
    Standing,
    by_scope,
)
from agreement_core.schemas.results import TABLES
from agreement_core.store.results import ResultsFile, published_rows


class Snapshot:
    """One run's summary, and the further rows that only the report has room for.

    Tables that keep no history describe the latest run, so for any other they are empty.
    """

    def __init__(
        self,
        results: ResultsFile,
        run_id: int | None,
        ask_gate: Callable[[ResultsFile], Sequence[GateReason]],
    ) -> None:
        self.results = results
        self.latest_run_id: int = results.sql("SELECT run_id FROM latest_run").item()
        self.run_id: int = (
            find_run(results, run_id)["run_id"] if run_id is not None else self.latest_run_id
        )
        self.is_latest = self.run_id == self.latest_run_id
        standing = Standing(ask_gate(results), self._without_a_label()) if self.is_latest else None
        read = partial(published_rows, results)
        self.summary = RunSummary(read, self.run_id, self.is_latest, standing)
        self._groups: dict[tuple[str, str], defaultdict[Scope, list[Row]]] = {}

    def of_the_run(self, table: str, where: str = "true", **parameters: object) -> pl.DataFrame:
        """Returns this run's rows of a table that keeps history."""
        return self.results.sql(
            f"FROM {table} WHERE run_id = {self.run_id} AND {where}", **parameters
        )

    def todays(self, table: str, where: str = "true", **parameters: object) -> pl.DataFrame:
        """Returns rows of a table that keeps no history."""
        return self.results.sql(f"FROM {table} WHERE {self.is_latest} AND {where}", **parameters)

    def rows(self, table: str, scope: Scope, where: str = "true") -> list[Row]:
        """Returns a question's rows of either kind of table. All questions share one query."""
        if (table, where) not in self._groups:
            read = self.of_the_run if TABLES[table].keeps_history else self.todays
            self._groups[table, where] = by_scope(read(table, where))
        return self._groups[table, where][scope]

    def recent(self, table: str, scope: Scope) -> list[Row]:
        """Returns a question's rows of a table of periods, for its recent period."""
        if (table, "recent") not in self._groups:
            periods = pl.DataFrame(
                [(*q.scope, q.recent["period_start"]) for q in self.summary.questions if q.recent],
                dict.fromkeys(SCOPE, pl.String) | {"period_start": pl.Date},
                orient="row",
            )
            starts = periods["period_start"].unique().to_list()
            rows = self.todays(table, "list_contains($days::DATE[], period_start)", days=starts)
            self._groups[table, "recent"] = by_scope(rows.join(periods, periods.columns, "semi"))
        return self._groups[table, "recent"][scope]

    @cached_property
    def earlier_headlines(self) -> defaultdict[Scope, list[Row]]:
        """Each question's headline on each day, as the runs up to this one published it."""
        query = """SELECT DISTINCT ON (question, rubric_version, as_of) * FROM summary_history
            WHERE slice_name = 'all' AND class IS NULL AND run_id <= $run AND as_of <= $as_of
            ORDER BY as_of, run_id DESC"""
        return by_scope(self.results.sql(query, run=self.run_id, as_of=self.summary.run["as_of"]))

    def _without_a_label(self) -> dict[str, dict[str, int]]:
        counts = defaultdict[str, dict[str, int]](dict)
        query = """SELECT question, basis, count(*) FROM case_labels
            WHERE basis IN ('unresolved', 'withheld') GROUP BY ALL"""
        for question, basis, n in self.results.sql(query).iter_rows():
            counts[question][basis] = n
        return counts
