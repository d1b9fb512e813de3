"""Reads a review and its disputed cases from the published results.

In the rows of `disagreements` that are returned, `labels` is a list of `key` and `value`.
"""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from agreement_core.config import Config
from agreement_core.model.marks import written_class
from agreement_core.model.scales import SCALES
from agreement_core.reviews.review import Cause, no_such_review
from agreement_core.schemas.cases import DISAGREEMENTS, UNIT
from agreement_core.store.results import ResultsFile, latest_config
from agreement_core.support.normalize import fold
from agreement_core.support.sql import all_equal, identifier

_SCOPE = ("question", "rubric_version")
_RATER, _LABEL = pl.element().struct.field("key"), pl.element().struct.field("value")


class AddedColumns(NamedTuple):
    """The columns that the config adds to `disagreements`."""

    slices: dict[str, str]  # by the folded name of the slice
    shown: list[str]


@dataclass(frozen=True)
class ReviewedCases:
    """One review, with the disputed cases of its subject on the days that it covers."""

    results: ResultsFile
    review: dict[str, Any]  # its row of `reviews`

    @classmethod
    def of(cls, results: ResultsFile, review_id: int) -> Self:
        for review in results.sql("FROM reviews").iter_rows(named=True):
            if review["review_id"] == review_id:
                return cls(results, review)
        raise no_such_review(review_id)

    @cached_property
    def config(self) -> Config:
        return latest_config(self.results)

    @cached_property
    def columns(self) -> AddedColumns:
        return added_columns(self.results, self.config)

    @cached_property
    def question(self) -> dict[str, Any]:
        """The row of `questions`. If all its files were excluded, it has no scale or classes."""
        for row in self.results.sql("FROM latest_questions").iter_rows(named=True):
            if all(fold(row[name]) == fold(self.review[name]) for name in _SCOPE):
                return row
        gone: dict[str, Any] = {"scale": None, "classes": [], "raters": []}
        return gone | {name: self.review[name] for name in _SCOPE}

    @cached_property
    def disputed(self) -> pl.DataFrame:
        """Rows of `disagreements` without what `show` lists, the newest first."""
        columns = map(identifier, [*UNIT, "basis", *self.columns.slices.values()])
        rows = self.results.sql(
            f"""SELECT {", ".join(columns)}, map_entries(labels) AS labels FROM disagreements
            WHERE labelled_on BETWEEN $first AND $last AND {all_equal(_SCOPE)}
            ORDER BY labelled_on DESC, case_id, case_version""",
            first=self.review["first_day"] or dt.date.min,
            last=self.review["last_day"] or dt.date.max,
            **{name: self.question[name] for name in _SCOPE},
        )
        return rows.filter(self._is_of_subject())

    @property
    def has_sets(self) -> bool:
        scale = SCALES.get(self.question["scale"])
        return scale is not None and scale.has_sets

    @property
    def has_marks(self) -> bool:
        scale = SCALES.get(self.question["scale"])
        return scale is not None and scale.has_marks

    @property
    def has_disputes(self) -> bool:
        """Whether the review is about cases on which people differ, and there are some."""
        return is_about_disputes(self.review) and not self.disputed.is_empty()

    def examples(self) -> pl.DataFrame:
        """Returns the cases of `review_cases`, with their `labels` in one line."""
        query = "FROM review_cases WHERE review_id = $id ORDER BY rank"
        rows = self.results.sql(query, id=self.review["review_id"])
        return rows.with_columns(**{name: pl.lit(self.question[name]) for name in _SCOPE})

    def confusions(self) -> pl.DataFrame:
        """Returns each pair of labels, `one` and `other`, with the `n` cases that got both.

        In the review of a rater, `one` is that rater's label.
        """
        labels = self.disputed.select("labels").with_row_index().explode("labels").unnest("labels")
        pairs = labels.join(labels, on="index").rename({"value": "one", "value_right": "other"})
        if self._rater is not None:
            pairs = pairs.filter(pl.col("one") != pl.col("other"), key=self._rater)
        else:
            pairs = pairs.filter(pl.col("one") < pl.col("other"))
        counted = pairs.group_by("one", "other").agg(n=pl.col("index").n_unique())
        return counted.sort("n", "one", "other", descending=[True, False, False])

    @property
    def _rater(self) -> str | None:
        return spelled_today(self.review["rater"], self.question["raters"])

    def _is_of_subject(self) -> pl.Expr:
        """Returns the filter for the cases of the reviewed rater, class or slice."""
        review, labels = self.review, pl.col("labels").list
        if self._rater is not None:
            return labels.eval(_RATER.eq(self._rater)).list.any()
        if (name := spelled_today(review["class"], self.question["classes"])) is not None:
            if self.has_marks:
                has_it = _LABEL.str.to_lowercase().str.contains(written_class(name), literal=True)
                return labels.eval(has_it).list.any()
            in_set = ("|" + _LABEL + "|").str.contains(f"|{name}|", literal=True)
            return labels.eval(in_set if self.has_sets else _LABEL.eq(name)).list.n_unique() > 1
        if review["slice_name"] == "all":
            return pl.lit(True)
        if (column := self.columns.slices.get(fold(review["slice_name"]))) is None:
            return pl.lit(False)  # the config no longer has the slice
        return pl.col(column).str.to_lowercase() == pl.lit(review["slice_value"].lower())


def is_about_disputes(review: dict[str, Any]) -> bool:
    """Returns whether a row of `reviews` is about the cases on which people differ."""
    is_of_a_model = review["rater"] is not None and review["cause"] != Cause.RATER
    others = (Cause.COVERAGE_DROP, Cause.ACCURACY_DROP)
    return not (is_of_a_model or review["partner"] or review["cause"] in others)


def added_columns(results: ResultsFile, config: Config) -> AddedColumns:
    added = results.sql("FROM disagreements LIMIT 0").columns[len(DISAGREEMENTS.columns) :]
    slices = dict(zip(map(fold, config.slices), added, strict=False))
    return AddedColumns(slices, added[len(config.slices) :])


def disputes_of(results: ResultsFile, units: pl.DataFrame) -> pl.DataFrame:
    """Returns each unit's row of `disagreements`, which is all nulls if nobody differs on it."""
    results.db.register("wanted_units", units[UNIT].to_arrow())
    try:
        rows = results.sql(
            f"""SELECT * REPLACE (map_entries(labels) AS labels)
            FROM disagreements SEMI JOIN wanted_units USING ({", ".join(UNIT)})"""
        )
    finally:
        results.db.unregister("wanted_units")
    return units[UNIT].join(rows, UNIT, "left", maintain_order="left")


def first_pass(has_sets: bool | pl.Expr) -> pl.Expr:
    """Returns an expression for all raters' labels in one line. Sets are written as JSON lists."""
    members = '["' + _LABEL.str.replace_all("|", '", "', literal=True) + '"]'
    as_set = pl.when(_LABEL == "").then(pl.lit("[]")).otherwise(members)
    sets, plain = (pl.col("labels").list.eval(_RATER + ": " + each) for each in (as_set, _LABEL))
    return pl.when(has_sets).then(sets).otherwise(plain).list.join("; ").alias("first_pass")


def spelled_today(name: str | None, names: Sequence[str]) -> str | None:
    """Returns a name as `names` spell it, since the config may have changed after a review."""
    if name is None or name in names:
        return name
    return next((each for each in names if fold(each) == fold(name)), name)
