"""The scales `spans` and `boxes`: an answer is a list of marks, each a region and a class.

Such a scale's `labels` are the classes of the marks, and it parses a class as a nominal scale
parses a cell. Whole answers are parsed in bulk, by `ingest/mapping/marks.py`.
"""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import polars as pl

from agreement_core import limits
from agreement_core.model.coefficients import Rows
from agreement_core.model.marks import BOXES, SPANS
from agreement_core.model.scales.base import EXACT_MATCH, Measure, Scale, Weighting, register
from agreement_core.stats.arrays import Ints
from agreement_core.stats.counts import CountMatrix


class MarksScale(Scale):
    """A scale that is scored from `Counts.sums`. Its patterns only tell how many gave an answer."""

    has_marks = True
    has_classes = False  # its marks have, but no answer is one
    max_labels = limits.MAX_CLASSES
    pooled: ClassVar[tuple[Measure, ...]]  # the headline first

    def encode(self, labels: pl.Series) -> Ints:
        return np.zeros(len(labels), dtype=np.int64)

    def headline(self, n_raters: int) -> Measure:
        return self.pooled[0]

    def measures(self, rows: Rows) -> list[Measure]:
        if rows in Rows.POOLED | Rows.POOLED_BY_CLASS:
            return list(self.pooled)
        if rows in Rows.STANDARD | Rows.STANDARD_BY_CLASS:
            return [Measure(name, self.rater_weights) for name in ("f1", "precision", "recall")]
        return []

    def strata(self) -> tuple[list[str], CountMatrix]:
        nothing = np.zeros(0, dtype=np.int64)
        return [], CountMatrix(1, nothing, nothing, np.zeros(0))


def _described(**descriptions: str) -> Mapping[str, Weighting]:
    return {name: EXACT_MATCH._replace(description=text) for name, text in descriptions.items()}


@register
class Spans(MarksScale):
    name = SPANS
    pooled = (
        Measure("f1", "exact"),
        Measure("f1", "overlap"),
        Measure("krippendorff_alpha", "characters"),
    )
    weightings = _described(
        exact="two spans agree if they have the same start, end and class",
        overlap="two spans agree if they have the same class and share a character",
        characters="each character but whitespace is a case, labelled with the classes on it",
    )
    rater_weights = raw_weights = "exact"


@register
class Boxes(MarksScale):
    name = BOXES
    pooled = (Measure("f1", "iou"), Measure("mean_iou", "iou"))
    weightings = _described(
        iou="two boxes agree if they have the same class, and their IoU is at least `iou`"
    )
    rater_weights = raw_weights = "iou"

    def check_iou(self) -> None:
        pass
