"""Reads a review and its disputed cases from the published results."""

import datetime as dt
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from agreement_core.config import Config
from agreement_core.config.loading import stored_config
from agreement_core.errors import UsageError
from agreement_core.model.marks import written_class
from agreement_core.model.scales import SCALES
from agreement_core.reviews.review import Cause
from agreement_core.schemas.cases import DISAGREEMENTS
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold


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
    def question(self) -> dict[str, Any]:
        """The row of `questions`. If all its files were excluded, it has no scale or classes."""
        rows = self.results.sql("FROM latest_questions").filter(self._is_in_scope)
        return rows.row(0, named=True) if rows.height else {"scale": None, "classes": []}

    @cached_property
    def disputed(self) -> pl.DataFrame:
        """Rows of `disagreements`, the newest first. `labels` is a list of `key` and `value`."""
        rows = self.results.sql(
            """SELECT * REPLACE (map_entries(labels) AS labels) FROM disagreements
            WHERE labelled_on BETWEEN $first AND $last
            ORDER BY labelled_on DESC, case_id, case_version""",
            first=self.review["first_day"] or dt.date.min,
            last=self.review["last_day"] or dt.date.max,
        ).filter(self._is_in_scope)
        return rows.filter(self._is_of_subject())

    @property
    def slice_columns(self) -> list[str]:
        return self._added_columns[0]

    @property
    def shown_columns(self) -> list[str]:
        return self._added_columns[1]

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
        others = (Cause.COVERAGE_DROP, Cause.ACCURACY_DROP, Cause.JUDGE_DROP)
        is_about = self.review["cause"] not in others and self.review["partner"] is None
        return is_about and not self.disputed.is_empty()

    def examples(self) -> pl.DataFrame:
        """Returns the rows of `review_cases`, with the shown attributes of the disputed ones."""
        query = "FROM review_cases WHERE review_id = $id ORDER BY rank"
        rows, key = (
            self.results.sql(query, id=self.review["review_id"]),
            ["case_id", "case_version"],
        )
        shown = self.disputed.select(*key, *self.shown_columns)
        return rows.select(*key, "labels").join(shown, key, "left", maintain_order="left")

    def confusions(self) -> pl.DataFrame:
        """Returns each pair of labels, `one` and `other`, with the `n` cases that got both.

        In the review of a rater, `one` is that rater's label.
        """
        labels = self.disputed.select("labels").with_row_index().explode("labels").unnest("labels")
        pairs = labels.join(labels, on="index").rename({"value": "one", "value_right": "other"})
        if (rater := self.review["rater"]) is not None:
            pairs = pairs.filter(_is(pl.col("key"), rater), pl.col("one") != pl.col("other"))
        else:
            pairs = pairs.filter(pl.col("one") < pl.col("other"))
        counted = pairs.group_by("one", "other").agg(n=pl.col("index").n_unique())
        return counted.sort("n", "one", "other", descending=[True, False, False])

    @cached_property
    def _added_columns(self) -> tuple[list[str], list[str]]:
        return added_columns(self.results, self.config)

    @property
    def _is_in_scope(self) -> pl.Expr:
        is_rubric = _is(pl.col("rubric_version"), self.review["rubric_version"])
        return _is(pl.col("question"), self.review["question"]) & is_rubric

    def _is_of_subject(self) -> pl.Expr:
        """Returns the filter for the cases of the reviewed rater, class or slice."""
        review, entry = self.review, pl.element().struct
        if review["rater"] is not None:
            return pl.col("labels").list.eval(_is(entry.field("key"), review["rater"])).list.any()
        if review["class"] is not None:
            label = entry.field("value")
            if self.has_marks:
                has_it = label.str.to_lowercase().str.contains(
                    written_class(review["class"]), literal=True
                )
                return pl.col("labels").list.eval(has_it).list.any()
            gave = _is(label, review["class"])
            if self.has_sets:
                gave = label.str.split("|").list.eval(_is(pl.element(), review["class"])).list.any()
            return pl.col("labels").list.eval(gave).list.n_unique() > 1
        if review["slice_name"] == "all":
            return pl.lit(True)
        columns = dict(zip(map(fold, self.config.slices), self.slice_columns, strict=True))
        if (column := columns.get(fold(review["slice_name"]))) is None:
            return pl.lit(False)  # the config no longer has the slice
        return _is(pl.col(column), review["slice_value"])


def added_columns(results: ResultsFile, config: Config) -> tuple[list[str], list[str]]:
    """Returns the columns of `disagreements` that come from `slices`, and those from `show`."""
    added = results.sql("FROM disagreements LIMIT 0").columns[len(DISAGREEMENTS.columns) :]
    return added[: len(config.slices)], added[len(config.slices) :]


def latest_config(results: ResultsFile) -> Config:
    return stored_config(*results.sql("SELECT run_id, config FROM latest_run").row(0))


def no_such_review(review_id: int) -> UsageError:
    return UsageError(f"There is no review {review_id}. See `agreement reviews list --all`.")


def _is(names: pl.Expr, name: str) -> pl.Expr:
    """Compares names in any letter case, since the config may have respelled them."""
    return names.str.to_lowercase() == name.lower()
