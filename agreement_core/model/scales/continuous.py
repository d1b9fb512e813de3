"""Continuous scores: how an interval or ratio question is scored once it has many values."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from agreement_core.model.coefficients import COEFFICIENTS, Rows
from agreement_core.model.scales.base import Measure, Settings
from agreement_core.model.scales.per_case import PerCaseScale
from agreement_core.stats.arrays import Ints
from agreement_core.stats.counts import CountMatrix

# Undeclared numbers with more values than 0 to 100 has are measurements, not classes.
MOST_DISCRETE_VALUES = 101
_QUARTERS = ["lowest", "second", "third", "highest"]


def is_continuous(settings: Settings, seen: Sequence[str]) -> bool:
    return not settings.classes and len(seen) > MOST_DISCRETE_VALUES


class Continuous(PerCaseScale):
    """A mixin for a numeric scale, which supplies `values` and `case_sums`.

    The ICCs are computed from the per-case sums. Alpha and quadratic kappa use the shared formulas,
    which need no table of classes.
    """

    raw_weights = "quadratic"

    def encode(self, labels: pl.Series) -> Ints:
        from pyarrow.compute import index_in  # slow to import

        # Looking up numbers is far quicker than looking up a million texts.
        numbers = labels.cast(pl.Float64, strict=False).to_arrow()
        return np.asarray(index_in(numbers, pa.array(self.values)), dtype=np.int64)

    def measures(self, rows: Rows) -> list[Measure]:
        if rows is Rows.POOLED:
            return [Measure("krippendorff_alpha", weights) for weights in self.alpha_weights]
        if rows in Rows.PAIRS | Rows.STANDARD:
            return [Measure("cohen_kappa", "quadratic")]
        on_numbers = (each for each in COEFFICIENTS.values() if each.needs_numbers)
        return [Measure(each.name) for each in on_numbers if rows in each.published]

    def strata(self) -> tuple[list[str], CountMatrix]:
        names, n = (
            [f"the {quarter} quarter of the scores" for quarter in _QUARTERS],
            len(self.labels),
        )
        return names, CountMatrix.of_one(np.arange(n) * len(names) // n)

    def notes(self) -> Iterator[tuple[str, str]]:
        yield (
            "continuous",
            f"With {len(self.labels):,} different values, the labels are taken as continuous "
            "scores: they get alpha, the ICCs and quadratic kappa, but no classes or count tables.",
        )
