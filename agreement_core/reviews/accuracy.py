"""Turns people's labels on the cases that have a reference into daily rates of misses.

There are two rates. One is over the cases on which raters agree, so references that were given to
settle disputes never enter it. The other is over gold cases and those with a single label.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING, TERM
from agreement_core.reviews.review import Metric, Subject
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.signals import Signals, as_arrays, watched_classes
from agreement_core.reviews.units import select
from agreement_core.reviews.window import WINDOW_DAYS, Window
from agreement_core.stats.arrays import Ints
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.drift import (
    DailyCounts,
    Rates,
    as_shares,
    daily_chance_across,
    distance_across,
)

_MOST_CASES = 60_000
CASE = ["unit", "day"]


def case_index(labels: pl.DataFrame) -> Ints:
    """Numbers each label's case and day from 0. A case's labels lie together."""
    return labels.select(pl.struct(CASE).rle_id()).to_series().to_numpy().astype(np.int64)


class Accuracy:
    """One window's referenced labels, from which each scan of accuracy is made."""

    def __init__(self, window: Window) -> None:
        self.window, self.scale, self.distance = window, window.scale, window.distance

    def days_of(self, metric: str) -> int:
        """Returns the number of days on which a metric has cases."""
        return self._labels_for(metric, ())["day"].n_unique()

    def scan(self, metric: str, without: Collection[Subject]) -> Scan:
        """Returns a scan of the slices and of the reference's classes.

        Its subjects and days do not depend on `without`, the subjects whose cases are left out.
        """
        everything = self._labels_for(metric, ()).unique(CASE)
        days = everything["day"].unique().sort()
        slices = self.window.slices_in(self._by_slice(everything))
        cases, given = self._cases(self._labels_for(metric, without))
        by_slice = self._by_slice(cases.with_row_index("case"))
        case = by_slice["case"].to_numpy().astype(np.int64)
        rows, miss = as_arrays(by_slice, "slice", slices, days, case), cases["miss"].to_numpy()
        misses = rows.rates(miss[case])

        whole = as_arrays(by_slice[: cases.height], "slice", slices, days, case[: cases.height])
        reference = self.window.codes(cases["reference"])
        chance = daily_chance_across(
            whole, misses, given, CountMatrix.of_one(reference), self.distance
        )
        if classes := watched_classes(self.scale):
            chosen = self.scale.members.take(reference)
            case, shape = chosen.row, (len(classes), len(days))
            cell = chosen.label * len(days) + whole.cell[case]
            rows = DailyCounts(shape, cell, case, whole.weight[case], whole.n[case])
            misses = Rates.stack(misses, rows.rates(miss[case]))
        return Scan(days, [*slices.subjects, *classes], Signals.of_misses(misses, chance))

    @cached_property
    def _labels(self) -> pl.DataFrame:
        """The labels of the window's days. `is_agreed` marks the cases that raters agree on."""
        labels = self.window.stored.beside_references(self.window.since, _MOST_CASES)
        labels = labels.filter(pl.col("day") <= self.window.until)
        labels = labels.filter(pl.col("day").rank("dense", descending=True) <= WINDOW_DAYS)
        return self._described(labels)

    def _described(self, labels: pl.DataFrame) -> pl.DataFrame:
        case, panels = self._panels(labels)
        return labels.with_columns(
            is_agreed=(self.window.spread(panels) <= self.window.closest)[case]
        )

    def _labels_for(self, metric: str, without: Collection[Subject]) -> pl.DataFrame:
        labels = self._labels.filter("is_alone" if metric == Metric.ACCURACY else "is_agreed")
        if not without:
            return labels
        chosen = select(self.window, without)
        is_in_case = pl.any_horizontal(
            pl.col("reference").is_in(chosen.labels),
            *(pl.col(column) == term for column, term in chosen.slices),
        )
        # Without one of its raters, a case is no longer one that they agreed on.
        is_theirs = pl.col("rater").is_in(chosen.raters)
        if metric != Metric.ACCURACY:
            is_theirs = is_theirs.any().over(CASE)
        return labels.remove(is_in_case | is_theirs)

    def _cases(self, labels: pl.DataFrame) -> tuple[pl.DataFrame, CountMatrix]:
        """Returns a row for each case and day, and the shares of the labels that it was given."""
        cases, (_, panels) = labels.unique(CASE, maintain_order=True), self._panels(labels)
        given = as_shares(panels)
        reference = CountMatrix.of_one(self.window.codes(cases["reference"]))
        return cases.with_columns(miss=distance_across(given, reference, self.distance)), given

    def _panels(self, labels: pl.DataFrame) -> tuple[Ints, CountMatrix]:
        """Returns the index of each label's case and day, and a row of labels for each of those."""
        case = case_index(labels)
        codes, n_cases = self.window.codes(labels["label"]), int(case.max(initial=-1)) + 1
        return case, CountMatrix.collect(n_cases, case, codes, np.ones(len(case)))

    def _by_slice(self, cases: pl.DataFrame) -> pl.DataFrame:
        """Repeats the cases for each `slice` that they are in, beginning with the whole."""
        slices = [pl.lit(EVERYTHING, TERM), *map(pl.col, self.window.stored.slice_columns)]
        return pl.concat(cases.with_columns(slice=each, n=1) for each in slices)
