"""The scans of spans or boxes against a standard: people's accuracy, and a model's calls."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.model.marks import WORST_GRADE, Share, View, grade_of
from agreement_core.reviews.accuracy import CASE, Accuracy, case_index
from agreement_core.reviews.calls import Calls
from agreement_core.reviews.marks import rates_by
from agreement_core.reviews.review import Subject
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.signals import Signals, as_arrays
from agreement_core.reviews.window import CLOSEST, Window
from agreement_core.stats.arrays import Floats, Ints, sums


def marks_missed(window: Window, labels: pl.DataFrame) -> tuple[Floats, Floats]:
    """Returns the marks in each `label` and its `reference`, and those that are not agreed."""
    both = pl.concat([labels["label"], labels["reference"]])
    return _compare(window, np.tile(np.arange(labels.height), 2), both)


def _compare(window: Window, case: Ints, answers: pl.Series) -> tuple[Floats, Floats]:
    """Returns the marks on each case, and those of them that are not agreed."""
    comparer, n = window.comparer, int(case.max(initial=-1)) + 1
    found = np.zeros((2, n))
    for rows in comparer.in_batches(pl.DataFrame({"unit": case, "label": answers})):
        at = rows["unit"].unique(maintain_order=True).to_numpy()
        found += [sums(at, each, n) for each in comparer.panels(rows).per_case]
    return found[0], found[0] - found[1]


class MarksAccuracy(Accuracy):
    """A miss is a mark, the rater's or the reference's, that the other does not agree with."""

    def scan(self, metric: str, without: Collection[Subject]) -> Scan:
        everything = self._labels_for(metric, ()).unique(CASE)
        days = everything["day"].unique().sort()
        slices = self.window.slices_in(self._by_slice(everything))
        cases = self._labels_for(metric, without).group_by(CASE, maintain_order=True)
        others = pl.exclude("marks", "missed").first()
        rows = self._by_slice(cases.agg(others, pl.sum("marks", "missed")))
        counts = as_arrays(rows, "slice", slices, days, np.arange(rows.height))
        misses = counts.rates(rows["missed"].to_numpy(), rows["marks"].to_numpy())
        return Scan(days, slices.subjects, Signals.of_misses(misses, misses.constant(1)))

    def _described(self, labels: pl.DataFrame) -> pl.DataFrame:
        case = case_index(labels)
        marks, missed = _compare(self.window, case, labels["label"])
        is_agreed = (np.bincount(case) > 1) & (WORST_GRADE * missed <= self._closest * marks)
        marks, missed = marks_missed(self.window, labels)
        return labels.with_columns(is_agreed=is_agreed[case], marks=marks, missed=missed)

    @cached_property
    def _closest(self) -> float:
        """The worst grade at which raters count as agreeing. It is 0 unless they seldom do."""
        cases = self.window.daily.cases.filter(slice=EVERYTHING)
        patterns = self.window.counts(cases["pattern"]).patterns.filter(pl.col("k") > 1)
        if (rows := cases.join(patterns, "pattern")).is_empty():
            return 0
        grades, n = list(map(grade_of, rows["label"])), rows["n"].to_numpy()
        return float(np.quantile(grades, CLOSEST, weights=n, method="inverted_cdf"))


class MarksCalls(Calls):
    """A model's F1 with each standard. Its blanks are counted as on any scale."""

    @cached_property
    def _with_people(self) -> Scan | None:
        return self._from_sums(View.PEOPLE)

    @cached_property
    def _with_reference(self) -> Scan | None:
        return self._from_sums(View.REFERENCE)

    def _from_sums(self, view: View) -> Scan | None:
        if self.counts.is_empty():
            return None
        rows = self.window.stored.counts("sums", self.counts["day"].unique().sort().to_list())
        rows = rows.filter(share=Share.ALL, rater=self.counts["model"][0])
        own, slices = rows.filter(view=view), self.window.slices_in(self.counts)
        if len(days := own["day"].unique().sort()) < 2:
            return None
        misses = rates_by(own, "slice", slices, days)
        peers = rows.filter(view=View.PANEL) if view is View.PEOPLE else rows.clear()
        people = rates_by(peers, "slice", slices, days, of_peers=True)
        return Scan(days, slices.subjects, Signals.of_misses(misses, misses.constant(1)), (people,))
