"""The summary of a run: the rows of its results that the terminal, Prefect and the report show.

Each table is read once for all questions, and a question's part of it is a list of plain rows.
"""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import polars as pl

from agreement_core.model.scales import SCALES, implies_order
from agreement_core.present import sentences, weakest
from agreement_core.present.judges import judges_of
from agreement_core.stats.sample_size import more_cases_needed

Row = dict[str, Any]
Scope = tuple[str, str]  # a question and a rubric version
GateReason = tuple[str, str, str | None, int | None]  # its kind, text, question and review
SCOPE = ("question", "rubric_version")

_IS_WHOLE = pl.col("slice_name") == "all"
_IS_CLASS = pl.col("class").is_not_null()
_FEWEST_RECENT_CASES = 30


class ReadRows(Protocol):
    """Returns the rows of a result table whose columns have the given values."""

    def __call__(self, name: str, /, **equal: object) -> pl.DataFrame: ...


class Standing(NamedTuple):
    """What only published results can say, so that `check` and an earlier run have none."""

    gate_reasons: Sequence[GateReason]
    n_cases_by_basis: Mapping[str, Mapping[str, int]]  # by question, for the cases with no label


def scope_of(row: Row) -> Scope:
    return row["question"], row["rubric_version"]


def by_scope(rows: pl.DataFrame) -> defaultdict[Scope, list[Row]]:
    """Returns the rows of each question and rubric version, in their order."""
    groups = defaultdict[Scope, list[Row]](list)
    for row in rows.iter_rows(named=True):
        groups[scope_of(row)].append(row)
    return groups


class RunSummary:
    """One run's rows. Tables that keep no history are left out unless it is the latest run."""

    def __init__(
        self, read: ReadRows, run_id: int, is_latest: bool, standing: Standing | None = None
    ) -> None:
        def todays(name: str, **equal: object) -> pl.DataFrame:
            rows = read(name, **equal)
            return rows if is_latest else rows.clear()

        self.run: Row = read("runs", run_id=run_id).row(0, named=True)
        self.config: Row = json.loads(self.run["config"])  # without the keys at their default
        self.is_latest, self.standing = is_latest, standing
        self.gate_reasons = standing.gate_reasons if standing else ()
        notes = read("notes", run_id=run_id)
        self.blockers = notes.filter(severity="blocker").to_dicts()
        self.refused = todays("files", status="refused").sort("path")["path", "reason"].rows()
        self.reviews = todays("reviews").sort("review_id").to_dicts()
        self.numbers = read("summary_history", run_id=run_id).sort(
            *SCOPE, ~_IS_WHOLE, "slice_name", "slice_value", maintain_order=True
        )

        overall = {"run_id": run_id, "slice_name": "all"}
        metrics = read("metrics", **overall)
        is_of_all_raters = pl.col("rater_a").is_null() | (pl.col("comparison") == "current")
        frames = {
            "headline": self.numbers.filter(_IS_WHOLE, ~_IS_CLASS),
            "classes": self.numbers.filter(_IS_WHOLE, _IS_CLASS),
            "slices": self.numbers.filter(~_IS_WHOLE, ~_IS_CLASS),
            "metrics": metrics.filter(~_IS_CLASS, is_of_all_raters),
            "coverage": read("coverage", comparison="independent", **overall),
            "judges": read("judges", run_id=run_id).sort("model"),
            "notes": notes.filter(severity="note"),
            "situations": todays("situations").sort("rank"),
            "raters": todays("raters").sort(pl.col("flag").is_null(), -pl.col("n_labels"), "rater"),
            "trend": todays("trend", slice_name="all").filter(~_IS_CLASS).sort("period_start"),
        }
        if frames["headline"].filter(metric="f1").height:
            frames["marks"] = read("marks", comparison="independent", **overall)
        if frames["judges"].height:
            frames["judge_scores"] = read("judge_scores", run_id=run_id)
            frames["judge_classes"] = read("judge_classes", **overall)
            frames["corrected_rates"] = read("corrected_rates_history", **overall)
        tables = {name: by_scope(rows) for name, rows in frames.items()}
        standards = metrics.filter(~_IS_CLASS, pl.col("comparison").is_in(["model", "reference"]))
        standards_of = standards.partition_by(*SCOPE, as_dict=True)
        self.notes: list[str] = (
            frames["notes"].filter(pl.col("question").is_null())["note"].to_list()
        )
        questions = read("questions", run_id=run_id).sort(
            "question", "is_newest_rubric", "newest_label_on", "rubric_version",
            descending=[False, True, True, False], nulls_last=True,
        )  # fmt: skip
        self.questions = [
            QuestionSummary(
                about,
                {name: groups[scope_of(about)] for name, groups in tables.items()},
                standards_of.get(scope_of(about)),
                self.config,
                is_alone=questions.height == 1,
            )
            for about in questions.to_dicts()
        ]

    def n_without_a_label(self, question: "QuestionSummary") -> dict[str, int]:
        """Returns how many of a question's cases are unresolved and withheld, if any are."""
        if self.standing is None or not question.about["is_newest_rubric"]:
            return {}
        counts = dict(sorted(self.standing.n_cases_by_basis.get(question.scope[0], {}).items()))
        if question.is_continuous:  # an earlier release called every such case unresolved
            counts.pop("unresolved", None)
        return counts


class QuestionSummary:
    """What matters about one question and rubric version. `about` is its row of `questions`."""

    def __init__(
        self,
        about: Row,
        own: dict[str, list[Row]],
        standards: pl.DataFrame | None,
        config: Row,
        is_alone: bool,
    ) -> None:
        self.about, self.scope, self.period = about, scope_of(about), config.get("trend", "week")
        self.or_gold = sentences.or_gold(config)
        self.scale = SCALES[about["scale"]]
        self.headline, self.coverage = own["headline"][0], own["coverage"][0]
        self.classes, self.slices, self.trend = own["classes"], own["slices"], own["trend"]
        self.situations, self.raters = own["situations"], own["raters"]
        self.notes: list[str] = [row["note"] for row in own["notes"]]
        # How spans or boxes paired up: all of them, and then each class from the commonest.
        self.marks = sorted(
            (row for row in own.get("marks", ()) if row["n_marks"]),
            key=lambda row: (row["class"] is not None, -row["n_marks"], row["class"]),
        )
        self._metrics = own["metrics"]
        self.options = [] if is_alone else ["--question", about["question"]]  # of a command

        self.weak_classes = weakest.weak_classes(self.classes, self.headline, self.class_level)
        self.weak_slices = weakest.weak_slices(self.slices, self.headline)
        self.against_people, self.against_reference = (
            [] if standards is None else weakest.against(standards, kind, self.headline).to_dicts()
            for kind in ("model", "reference")
        )
        kappas = [*self.against_people, *self.against_reference]
        self.judges = judges_of(own, kappas) if own["judges"] else []

    @property
    def checks(self) -> list[tuple[str, Row]]:
        """Who was compared with a standard, and their kappa, where no two people can be."""
        if self.headline["status"] != "empty":
            return []
        models = [(judge.name, score) for judge in self.judges for score in judge.overall]
        return models or [(row["rater_a"], row) for row in self.against_reference]

    @property
    def lead(self) -> Row:
        """The figure that stands for the question: the headline, or else the first check."""
        return self.checks[0][1] if self.checks else self.headline

    @property
    def title(self) -> str:
        name, rubric = self.scope
        return f"{name}, rubric {rubric}" if rubric else name

    @property
    def is_continuous(self) -> bool:
        """Whether the labels are scores that hardly ever match, so that a difference is usual."""
        return self.scale.is_numeric and self.headline["n_cases"] > 0 and not self.classes

    @property
    def class_level(self) -> float | None:
        """The overall value to compare classes with.

        A class gets no credit for near misses, so on an ordered scale this is nominal alpha.
        """
        exact = self._metric("independent", "krippendorff_alpha", "nominal")
        row = exact if exact and implies_order(self.headline["weights"]) else self.headline
        level: float | None = row["value"]
        return level

    @property
    def after_revisions(self) -> Row | None:
        """The headline coefficient of the comparison `current`, if any label was revised."""
        return self._metric("current", self.headline["metric"], self.headline["weights"])

    @property
    def recent(self) -> Row | None:
        """The trend's latest period, or the one before while the latest has hardly begun."""
        periods = [row for row in self.trend if row["n_cases"]]
        if len(periods) < 2:
            return None
        before, latest = periods[-2:]
        return before if latest["n_cases"] < _FEWEST_RECENT_CASES <= before["n_cases"] else latest

    @property
    def recent_period(self) -> str:
        return sentences.period(self.period, self.recent["period_start"]) if self.recent else ""

    @property
    def newest_day(self) -> dt.date | None:
        """The day of people's newest case. Only without a trend does any label count."""
        day: dt.date | None = (
            self.trend[-1]["last_day"] if self.trend else self.about["newest_label_on"]
        )
        return day

    @property
    def more_cases_needed(self) -> int | None:
        """How many more compared cases would narrow the headline's interval to ±0.05."""
        return more_cases_needed(*(self.headline[key] for key in ("ci_low", "ci_high", "n_cases")))

    def _metric(self, *wanted: str) -> Row | None:
        rows = (r for r in self._metrics if (r["comparison"], r["metric"], r["weights"]) == wanted)
        return max(rows, key=lambda row: row["n_cases"], default=None)
