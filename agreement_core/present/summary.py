"""The summary of a run: the one choice of what matters in its results.

The terminal, Prefect's artifact and the report each lay out a `RunSummary` in their own way.
"""

from typing import Any, Protocol

import polars as pl

from agreement_core.present.weakest import against, scarce_classes, weak_classes, weak_slices, whole
from agreement_core.reviews.review import LIVE

Row = dict[str, Any]
_SCOPE = ("question", "rubric_version")


class ReadRows(Protocol):
    """Returns the rows of a result table whose columns have the given values."""

    def __call__(self, name: str, /, **equal: object) -> pl.DataFrame: ...


class RunSummary:
    """Tables that keep no history describe the latest run, so for any other they are left out."""

    def __init__(self, read: ReadRows, run_id: int, is_latest: bool) -> None:
        def todays(name: str, **equal: object) -> pl.DataFrame:
            rows = read(name, **equal)
            return rows if is_latest else rows.clear()

        notes, overall = read("notes", run_id=run_id), {"run_id": run_id, "slice_name": "all"}
        tables = {
            "summary": read("summary_history", run_id=run_id),
            "metrics": read("metrics", **overall),
            "coverage": read("coverage", comparison="independent", **overall),
            "judges": read("judges", run_id=run_id),
            "notes": notes.filter(severity="note"),
            "situations": todays("situations"),
            "raters": todays("raters"),
        }
        self.run: Row = read("runs", run_id=run_id).row(0, named=True)
        self.blockers: list[Row] = notes.filter(severity="blocker").to_dicts()
        self.notes: list[str] = (
            tables["notes"].filter(pl.col("question").is_null())["note"].to_list()
        )
        refused = todays("files", status="refused").sort("path")
        self.refused = [f"{path}: {why}" for path, why in refused["path", "reason"].iter_rows()]
        live = read("reviews").filter(pl.col("state").is_in(LIVE))
        self.reviews: list[Row] = live.sort("review_id").to_dicts()
        self.numbers = tables["summary"].sort(
            *_SCOPE, pl.col("slice_name") != "all", "slice_name", "slice_value", maintain_order=True
        )
        questions = read("questions", run_id=run_id).sort(
            "question", "is_newest_rubric", "newest_label_on", "rubric_version",
            descending=[False, True, True, False], nulls_last=True,
        )  # fmt: skip
        self.questions = [QuestionSummary(row, tables) for row in questions.to_dicts()]


class QuestionSummary:
    """What matters about one question and rubric version. `about` is its row of `questions`."""

    def __init__(self, about: Row, tables: dict[str, pl.DataFrame]) -> None:
        self.about, self.scope = about, {key: about[key] for key in _SCOPE}
        own = {name: rows.filter(**self.scope) for name, rows in tables.items()}
        self.numbers, self.metrics = own["summary"], own["metrics"]
        self.headline = whole(self.numbers)
        self.weak_classes = weak_classes(self.numbers, self.metrics)
        self.scarce_classes = scarce_classes(self.numbers)
        self.weak_slices = weak_slices(self.numbers)
        self.situations = own["situations"].sort("rank")
        self.flagged = own["raters"].drop_nulls("flag").sort(-pl.col("n_labels"), "rater")
        self.judges = own["judges"].sort("model")
        self.against_people = against(self.metrics, "model", self.headline)
        self.against_reference = against(self.metrics, "reference", self.headline)
        self.coverage: Row = own["coverage"].row(0, named=True)
        self.notes: list[str] = own["notes"]["note"].to_list()

    @property
    def title(self) -> str:
        name, rubric = self.scope.values()
        return f"{name}, rubric {rubric}" if rubric else name

    @property
    def after_revisions(self) -> Row | None:
        """The headline coefficient of the comparison `current`, if any label was revised."""
        alike = {key: self.headline[key] for key in ("metric", "weights")}
        rows = self.metrics.filter(pl.col("class").is_null(), comparison="current", **alike)
        return next(
            rows.sort("n_cases", descending=True, maintain_order=True).iter_rows(named=True), None
        )
