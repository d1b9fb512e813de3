"""Reads the result tables that the gate needs, each once for all questions and slices."""

import datetime as dt
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold, fold_slice

Row = dict[str, Any]

_QUERIES = {
    "summary": "FROM summary WHERE class IS NULL",
    # Only people's first-pass labels are in the trend. A mistyped year is not fresh.
    "newest": """SELECT question, rubric_version, slice_name, slice_value, max(last_day) AS day
        FROM trend WHERE class IS NULL AND last_day <= DATE '{tomorrow}' GROUP BY ALL""",
    "coverage": "FROM latest_coverage WHERE comparison = 'independent'",
    "judges": "FROM latest_judges",
    "judge_scores": "FROM latest_judge_scores",
    # `judge_scores` has the models' kappas too, but no person's, and none from an earlier release.
    "kappas": """FROM latest_metrics WHERE metric IN ('cohen_kappa', 'f1') AND class IS NULL
        AND comparison IN ('model', 'reference') AND n_cases > 0""",
    "references_on_disputes": "FROM latest_notes WHERE topic = 'reference'",
    # The largest share of a model's cases that have one label which no checked case has.
    "unchecked_labels": """SELECT question, rubric_version, model, slice_name, slice_value,
            max(raw) FILTER (checked.n_cases IS NULL) AS share
        FROM corrected_rates LEFT JOIN latest_judge_classes AS checked
            USING (question, rubric_version, model, against, slice_name, slice_value, class)
        GROUP BY question, rubric_version, model, slice_name, slice_value, against""",
}


class Slice(NamedTuple):
    """The cases that a job asks about, as the user spelled them."""

    name: str
    value: str

    @property
    def is_whole(self) -> bool:
        return self.name == "all"

    def rows_of(self, table: pl.DataFrame) -> list[Row]:
        key = fold(self.name), fold_slice(self.value)
        return [
            row
            for row in table.iter_rows(named=True)
            if (fold(row["slice_name"]), fold_slice(row["slice_value"])) == key
        ]


class Tables:
    """The tables of one results file, each read when it is first used."""

    def __init__(self, results: ResultsFile) -> None:
        self.results = results
        self._read: dict[str, pl.DataFrame] = {}

    def of(self, name: str, question: Row) -> pl.DataFrame:
        """Returns a table's rows for the question and rubric version in a row of `questions`."""
        if name not in self._read:
            query = _QUERIES[name].format(tomorrow=today() + dt.timedelta(days=1))
            self._read[name] = self.results.sql(query)
        rows = self._read[name]
        is_rubric = rows["rubric_version"] == question["rubric_version"]
        return rows.filter((rows["question"] == question["question"]) & is_rubric)

    @cached_property
    def with_cases(self) -> set[str]:
        """The questions that have cases. `forget` can erase them all, while the numbers stand."""

        def questions(table: str) -> set[str]:
            return set(self.results.sql(f"SELECT DISTINCT question FROM {table}")["question"])

        disputed = questions("disagreements")  # far quicker to read, and nearly always enough
        return disputed if disputed >= questions("latest_questions") else questions("case_labels")


def today() -> dt.date:
    return dt.datetime.now(dt.UTC).date()
