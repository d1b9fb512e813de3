"""Reads the result tables of one run for the report."""

import json
from functools import cached_property
from typing import Any

import polars as pl

from agreement_core.present.explain.lookup import find_run
from agreement_core.store.results import ResultsFile

_WHOLE = "slice_name = 'all' AND slice_value = 'all'"
_OF_THE_RUN = {
    "summary_history": "true",
    "notes": "true",
    "judges": "true",
    "coverage": f"{_WHOLE} AND comparison = 'independent'",
    "metrics": f"{_WHOLE} AND (rater_a IS NULL OR comparison <> 'independent')",
    "confusion": f"""{_WHOLE} AND comparison = 'independent'
        AND (rater_a IS NULL OR (question, rubric_version) IN (
            SELECT question, rubric_version FROM questions WHERE run_id = $run AND len(raters) = 2
        ))""",
}
_OF_TODAY = {"trend": f"{_WHOLE} AND class IS NULL", "files": "status = 'refused'"}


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
        self._tables: dict[str, pl.DataFrame] = {}

    @cached_property
    def config(self) -> dict[str, Any]:
        """The run's config, without the keys that had their default."""
        return dict(json.loads(self.run["config"]))

    @cached_property
    def questions(self) -> pl.DataFrame:
        return self.results.sql(
            """FROM questions WHERE run_id = $run
            ORDER BY question, is_newest_rubric DESC, newest_label_on DESC, rubric_version""",
            run=self.run_id,
        )

    @cached_property
    def notes(self) -> list[str]:
        """The notes that concern the whole run and no one question."""
        return self.table("notes").filter(pl.col("question").is_null())["note"].to_list()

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
