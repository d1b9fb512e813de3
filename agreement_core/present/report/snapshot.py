"""Reads the result tables of one run for the report."""

import json
from functools import cached_property, partial
from typing import Any

import polars as pl

from agreement_core.present.explain.lookup import find_run
from agreement_core.present.summary import RunSummary
from agreement_core.store.results import ResultsFile, published_rows

_WHOLE = "slice_name = 'all' AND slice_value = 'all'"
_OF_THE_RUN = {
    "confusion": f"""{_WHOLE} AND comparison = 'independent'
        AND (rater_a IS NULL OR (question, rubric_version) IN (
            SELECT question, rubric_version FROM questions WHERE run_id = $run AND len(raters) = 2
        ))""",
}
_OF_TODAY = {"trend": f"{_WHOLE} AND class IS NULL"}


class Snapshot:
    """One run's rows of the result tables, each table read once for all questions.

    Tables that keep no history describe the latest run, so for any other they are empty.
    """

    def __init__(self, results: ResultsFile, run_id: int | None) -> None:
        self.results = results
        self.latest_run_id: int = results.sql("SELECT run_id FROM latest_run").item()
        self.run = find_run(results, run_id)
        self.run_id: int = self.run["run_id"]
        self.is_latest = self.run_id == self.latest_run_id
        self.summary = RunSummary(partial(published_rows, results), self.run_id, self.is_latest)
        self._tables: dict[str, pl.DataFrame] = {}

    @cached_property
    def config(self) -> dict[str, Any]:
        """The run's config, without the keys that had their default."""
        return dict(json.loads(self.run["config"]))

    def table(self, name: str) -> pl.DataFrame:
        """Returns the rows of a table that the report needs for this run."""
        if name not in self._tables:
            self._tables[name] = self._read(name)
        return self._tables[name]

    def _read(self, name: str) -> pl.DataFrame:
        if name in _OF_THE_RUN:
            query = f"FROM {name} WHERE run_id = $run AND {_OF_THE_RUN[name]}"
            return self.results.sql(query, run=self.run_id)
        return self.results.sql(
            f"FROM {name} WHERE {self.is_latest} AND {_OF_TODAY.get(name, 'true')}"
        )
