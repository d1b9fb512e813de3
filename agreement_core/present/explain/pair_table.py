"""The published count table of one number, turned into the table that its formula reads."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.config import Question
from agreement_core.engine.score.scale import Scale
from agreement_core.present.explain.members import as_set
from agreement_core.present.explain.wanted import KEY, Row, related
from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.distances import Distance, by_midrank
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import MEMBER_SEPARATOR, displayed


@dataclass(frozen=True)
class PairTable:
    """Cell i counts `n[i]` pairs of the labels `a[i]` and `b[i]`. All arrays are (cells,)."""

    labels: list[str]
    distance: Distance
    a: Ints
    b: Ints
    panel_size: Ints  # raters on those cases, or 0 in a pair's table
    n: Floats
    counts_for: Floats  # what those pairs add up to in the formula

    @cached_property
    def used(self) -> Ints:
        return np.union1d(self.a, self.b)

    def margin(self, side: Ints) -> CountMatrix:
        """The totals of the rows (`a`) or of the columns (`b`), for every label of the scale."""
        q = len(self.labels)
        return CountMatrix(
            1, np.zeros(q, dtype=np.int64), np.arange(q), sums(side, self.counts_for, q)
        )

    def credit(self, a: Ints, b: Ints) -> Floats:
        return 1 - self.distance.between(a, b)


def divisor(metric: str, r: Ints) -> tuple[Ints, str]:
    """What the pairs of a case with r raters are divided by, and why."""
    if metric == "specific_agreement" or not r.any():
        return np.ones_like(r), ""
    if metric in ("krippendorff_alpha", "prevalence"):
        return r - 1, "divided by r − 1 on a case with r raters, so that each label counts once"
    return r * (r - 1), "divided by r(r − 1) on a case with r raters, so that each case counts once"


def read_table(
    results: ResultsFile, number: Row, question: Row, settings: Question
) -> PairTable | None:
    """None where nothing was compared, for continuous scores, and for ICCs, which read none."""
    cells = _cells(results, number)
    if cells.is_empty() or number["metric"].startswith("icc"):
        return None
    a, b = cells["label_a"], cells["label_b"]
    if settings.scale == "multilabel":
        sets = {shown: as_set(shown, question["classes"]) for shown in {*a, *b}}
        a, b = (side.replace_strict(sets) for side in (a, b))
    if (name := number["class"]) is not None:
        labels = [name, f"not {name}"]
        a, b = (
            side.str.split(MEMBER_SEPARATOR)
            .list.contains(name)
            .replace_strict([True, False], labels)
            for side in (a, b)
        )
        settings = Question(classes=tuple(labels))
    else:
        labels = [] if settings.scale == "multilabel" else question["classes"]
    scale = Scale(question["question"], settings, list({*labels, *a, *b}))

    r, weights = cells["panel_size"].fill_null(0).to_numpy(), number["weights"]
    table = PairTable(
        [displayed(label) for label in scale.labels],
        scale.distance(weights),
        scale.encode(a),
        scale.encode(b),
        r,
        cells["n"].cast(pl.Float64).to_numpy(),
        cells["weighted_n"].to_numpy() / divisor(number["metric"], r)[0],
    )
    return (
        replace(table, distance=by_midrank(table.margin(table.a)))
        if weights == "ordinal"
        else table
    )


def _cells(results: ResultsFile, number: Row) -> pl.DataFrame:
    columns = (*KEY, "rater_a", "rater_b")
    workings = related(results, "workings", number, *columns)
    if len(workings):
        return workings
    cells = related(results, "confusion", number, *columns)
    # Without workings every case has the same r raters, and so r(r − 1) pairs.
    pairs_on_a_case = int(cells["n"].sum()) // max(number["n_cases"], 1)
    r = 0 if number["rater_a"] is not None else math.isqrt(pairs_on_a_case) + 1
    return cells.with_columns(
        panel_size=pl.lit(r, pl.Int64), weighted_n=pl.col("n").cast(pl.Float64)
    )
