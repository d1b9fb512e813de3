"""Gathers the detail on model judges: by period, slice and class, and the cases they miss."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from agreement_core.present.judges import Judge
from agreement_core.present.report.cases import text_and_attributes
from agreement_core.present.report.charts import LineChart, Ruler, line_chart, points_of
from agreement_core.present.report.count_tables import HeatMap, heat_maps
from agreement_core.present.report.room import Listing
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import QuestionSummary, Row, Scope, scope_of
from agreement_core.schemas.judges import MODEL_ERRORS

_WHOLE = "slice_name = 'all'"
_MOST_ERRORS = 4
_MOST_COUNT_TABLES = 8  # of the models and standards of a project


class Error(NamedTuple):
    """A row of `model_errors`, with the columns that the config adds set apart."""

    row: Row
    text: str | None
    attributes: dict[str, str]


class JudgeTables:
    """The rows about all models that need a query of their own. Each is read once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @cached_property
    def errors(self) -> defaultdict[tuple[Scope, str], list[Error]]:
        """A few of each model's errors. Hashes pick them, so that they are not all of one kind."""
        picked = """(question, model, case_id) IN (
            SELECT (question, model, unnest(ids)) FROM (
                SELECT question, model, min_by(case_id, hash(case_id), $most) AS ids
                FROM model_errors GROUP BY ALL))"""
        rows = self.snapshot.todays("model_errors", picked, most=_MOST_ERRORS).sort("case_id")
        found = defaultdict[tuple[Scope, str], list[Error]](list)
        for row in rows.iter_rows(named=True):
            error = Error(row, *text_and_attributes(row, MODEL_ERRORS.columns))
            found[scope_of(row), row["model"]].append(error)
        return found

    @cached_property
    def heat_maps(self) -> dict[tuple[str, str], dict[Scope, HeatMap]]:
        """The count tables of each model and standard."""
        questions = self.snapshot.summary.questions
        models = sorted({judge.name for question in questions for judge in question.judges})
        of_models = "comparison IN ('model', 'reference') AND list_contains($models, rater_a)"
        rows = self.snapshot.of_the_run("confusion", f"{_WHOLE} AND {of_models}", models=models)
        tables = sorted(rows.partition_by("rater_a", "rater_b", as_dict=True).items())
        return {
            (model, against): heat_maps(cells, questions)
            for (model, against), cells in tables[:_MOST_COUNT_TABLES]
        }


class JudgeReport:
    """One model's card in a question's section."""

    def __init__(
        self, tables: JudgeTables, question: QuestionSummary, judge: Judge, most_rows: int
    ) -> None:
        self.tables, self.question, self.judge, self.most_rows = tables, question, judge, most_rows
        self.ruler = Ruler(score["value"] or 0 for score in judge.scores)
        # The standard with the most cases is the one that the card shows in depth.
        self.main = judge.main

    def _rows(self, table: str, where: str = "true") -> list[Row]:
        rows = self.tables.snapshot.rows(table, self.question.scope, where)
        return [row for row in rows if row["model"] == self.judge.name]

    def _periods(self, against: str) -> list[Row]:
        rows = (row for row in self._rows("judge_trend", _WHOLE) if row["against"] == against)
        return sorted((row for row in rows if row["n_cases"]), key=lambda row: row["period_start"])

    def recent(self, against: str) -> Row | None:
        periods = self._periods(against)
        return periods[-1] if len(periods) > 1 else None

    @cached_property
    def trend(self) -> LineChart | None:
        if self.main is None:
            return None
        points = points_of(self._periods(self.main["against"]))
        return line_chart(points, beside=points_of(self.question.trend))

    @cached_property
    def slices(self) -> Listing:
        """Each slice's scores by standard: those with a concern first, and then the largest."""
        places: dict[tuple[str, str], dict[str, Row]] = {}
        for score in self.judge.scores:
            if score["slice_name"] != "all":
                place = score["slice_name"], score["slice_value"]
                places.setdefault(place, {})[score["against"]] = score
        rows = [
            {
                "place": place,
                "scores": scores,
                "main": scores.get(self.main["against"]) if self.main else None,
                "is_weak": place in self.judge.weak_places,
                "n_cases": max(score["n_cases"] for score in scores.values()),
            }
            for place, scores in sorted(places.items())
        ]
        rows.sort(key=lambda row: (not row["is_weak"], -row["n_cases"]))
        return Listing.of(rows, self.most_rows)

    def classes(self, against: str) -> Listing:
        return Listing.of(self.judge.classes(against), self.most_rows)

    @property
    def heat_map(self) -> HeatMap | None:
        key = self.judge.name, self.main["against"] if self.main else ""
        return self.tables.heat_maps.get(key, {}).get(self.question.scope)

    @property
    def situations(self) -> list[Row]:
        return sorted(self._rows("model_situations"), key=lambda row: row["rank"])

    @property
    def errors(self) -> list[Error]:
        return self.tables.errors[self.question.scope, self.judge.name]
