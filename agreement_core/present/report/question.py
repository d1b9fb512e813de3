"""Gathers what the report's templates show about one question and rubric version."""

import shlex
from functools import cached_property
from typing import NamedTuple

import polars as pl

from agreement_core.model.scales import SCALES
from agreement_core.present.explain import Explanation, Wanted, explain
from agreement_core.present.explain.lookup import Row
from agreement_core.present.report import examples
from agreement_core.present.report.plots import ClassUsage, HeatMap, Ruler, heat_map
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.report.trend import Trend, trend
from agreement_core.present.summary import QuestionSummary

# Rows of the long tables, shared among the questions, keep the page small whatever the input.
_ROWS_IN_ALL = 1_200
_MOST_ROWS, _FEWEST_ROWS = 200, 10
_MOST_WEAK = 10
_IS_WHOLE = pl.col("slice_name") == "all"
_IS_CLASS = pl.col("class").is_not_null()


class Listing(NamedTuple):
    """The first rows of a table, and how many it has in all."""

    rows: list[Row]
    total: int

    @classmethod
    def of(cls, rows: pl.DataFrame, most: int) -> "Listing":
        return cls(rows.head(most).to_dicts(), rows.height)


class QuestionReport:
    """One question's section. Each property is a part that a template reads.

    What matters is chosen by `summary`; this adds the detail that only a page has room for.
    """

    def __init__(self, snapshot: Snapshot, summary: QuestionSummary, number: int) -> None:
        self.snapshot, self.summary, self.anchor = snapshot, summary, f"q{number}"
        self.about, self.scope, self.title = summary.about, summary.scope, summary.title
        self.headline, self.coverage = summary.headline, summary.coverage
        self.after_revisions = summary.after_revisions
        self._tables: dict[str, pl.DataFrame] = {}
        self.scale = SCALES[self.about["scale"]]
        self.has_order = self.scale.is_ordered
        self.most_rows = min(
            max(_ROWS_IN_ALL // len(snapshot.summary.questions), _FEWEST_ROWS), _MOST_ROWS
        )

    def table(self, name: str) -> pl.DataFrame:
        """Returns this question's rows of a result table."""
        if name not in self._tables:
            self._tables[name] = self.snapshot.table(name).filter(**self.scope)
        return self._tables[name]

    @cached_property
    def ruler(self) -> Ruler:
        listings = [self.classes, self.weak_slices, *self.slices.values()]
        listings += [self.against_reference, self.against_people]
        rows = [self.headline, *(row for listing in listings for row in listing.rows)]
        return Ruler(row["value"] for row in rows if row["status"] == "ok")

    @cached_property
    def constant_rater(self) -> Row | None:
        """The commonest label and its share, the raw agreement of a rater who always gave it."""
        if self.scale.has_sets:
            pooled = self.table("confusion").filter(pl.col("rater_a").is_null())
            totals = pooled.group_by(label="label_a").agg(pl.sum("n"))
            shares = totals.select("label", share=pl.col("n") / pl.sum("n"))
        else:
            rows = self.summary.metrics.filter(comparison="independent", metric="prevalence")
            shares = rows.select(label="class", share="value").drop_nulls()
        return _first(shares.sort("share", "label", descending=[True, False]))

    @cached_property
    def weak_classes(self) -> list[Row]:
        return self.summary.weak_classes.head(_MOST_WEAK).to_dicts()

    @cached_property
    def classes(self) -> Listing:
        """The classes to list: weak ones first, then the commonest.

        On an ordered scale they keep their own order, if all of them fit.
        """
        weak = {row["class"]: place for place, row in enumerate(self.weak_classes)}
        rows = self.summary.numbers.filter(_IS_WHOLE, _IS_CLASS).with_columns(
            place=pl.col("class").replace_strict(weak, default=None, return_dtype=pl.Int64)
        )
        rows = rows.sort("place", -pl.col("n_any"), "class", nulls_last=True)
        marked = rows.with_columns(is_weak=pl.col("place").is_not_null())
        listing = Listing.of(marked, max(self.most_rows // 4, _FEWEST_ROWS))
        if self.has_order and len(listing.rows) == listing.total:
            grade = {name: at for at, name in enumerate(self.about["classes"])}
            listing.rows.sort(key=lambda row: grade[row["class"]])
        return listing

    @cached_property
    def weak_slices(self) -> Listing:
        return Listing.of(self.summary.weak_slices.with_columns(is_weak=True), _MOST_WEAK)

    @cached_property
    def slices(self) -> dict[str, Listing]:
        """The values of each slice, largest first. Sorting by agreement would put noise on top."""
        weak = self.summary.weak_slices.select("slice_name", "slice_value", is_weak=True)
        rows = (
            self.summary.numbers.filter(~_IS_WHOLE, ~_IS_CLASS)
            .join(weak, on=["slice_name", "slice_value"], how="left")
            .sort("slice_name", -pl.col("n_cases"), "slice_value")
        )
        groups = rows.partition_by("slice_name")
        most = max(min(self.most_rows, 3 * self.most_rows // max(len(groups), 1)), _FEWEST_ROWS)
        return {group["slice_name"][0]: Listing.of(group, most) for group in groups}

    @cached_property
    def heat_map(self) -> HeatMap | None:
        return heat_map(self.table("confusion"), self.about["classes"])

    @cached_property
    def confused(self) -> list[Row]:
        return self.table("confused_pairs").sort("rank").head(5).to_dicts()

    @cached_property
    def trend(self) -> Trend:
        return trend(self.snapshot, self.scope)

    @cached_property
    def search(self) -> Row | None:
        """The row of `situation_searches`, which says how the search for situations ended."""
        return _first(self.table("situation_searches"))

    @cached_property
    def situations(self) -> list[Row]:
        rows = self.summary.situations.to_dicts()
        return [row | {"examples": examples.examples(self.snapshot, row)} for row in rows]

    @cached_property
    def raters(self) -> Listing:
        rows = self.table("raters").sort(pl.col("flag").is_null(), -pl.col("n_labels"), "rater")
        shown = Listing.of(rows, max(self.most_rows // 4, _FEWEST_ROWS))
        usage = self.class_usage
        return shown._replace(rows=[row | usage.of(row["rater"]) for row in shown.rows])

    @cached_property
    def class_usage(self) -> ClassUsage:
        return ClassUsage(self.table("rater_classes"))

    @cached_property
    def judges(self) -> list[Row]:
        rows = self.summary.judges.with_columns(value="difference")
        return rows.head(self.most_rows).to_dicts()

    @cached_property
    def against_reference(self) -> Listing:
        rows = self.summary.against_reference
        return Listing.of(rows.sort(-pl.col("n_cases"), "rater_a"), _FEWEST_ROWS)

    @cached_property
    def against_people(self) -> Listing:
        """The kappas of the models for which there is no agreement among people to compare with."""
        alone = [row["model"] for row in self.judges if row["status"] != "ok"]
        rows = self.summary.against_people
        return Listing.of(rows.filter(pl.col("rater_a").is_in(alone)), _FEWEST_ROWS)

    @cached_property
    def queue(self) -> examples.Backlog | None:
        """The unresolved cases. Only the latest run has them."""
        return examples.unresolved(self.snapshot, self.scope) if self.snapshot.is_latest else None

    @cached_property
    def statement(self) -> Explanation:
        """The explanation of the headline, as `agreement explain` gives it."""
        name, rubric = self.scope.values()
        return explain(self.snapshot.results, Wanted(self.snapshot.run_id, name, rubric))

    @property
    def formula(self) -> list[tuple[str, list[str]]]:
        """Each step of the headline's arithmetic: its name, and the expressions equal to it."""
        return [(name, list(filter(None, forms))) for name, *forms in self.statement.steps]

    @property
    def explain_command(self) -> str:
        name, rubric = self.scope.values()
        words = ["agreement", "explain", "--run", str(self.snapshot.run_id), "--question", name]
        return shlex.join(words + ["--rubric", rubric] * bool(rubric))


def _first(rows: pl.DataFrame) -> Row | None:
    return next(rows.iter_rows(named=True), None)
