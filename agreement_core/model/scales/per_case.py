"""The base class for answers that hardly ever repeat, such as continuous scores.

Most scales are scored from patterns: millions of cases share a few hundred combinations of labels,
and every table has a row for each class. Where nearly every answer is new, such tables would be as
large as the data. A scale of this kind has no classes. It reduces each case to a few numbers that
add up over cases, and lists the coefficients that it can compute.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.model.coefficients import Rows
from agreement_core.model.scales.base import Measure, Scale
from agreement_core.stats.coefficients import CaseSums
from agreement_core.stats.counts import CountMatrix


class PerCaseScale(Scale, ABC):
    """A scale without class rows, count tables or raw agreement.

    A coefficient's formula finds the result of `case_sums` in `Ratings.case_sums`. Totalling those
    with `GroupedCounts.total` gives it slices, sample weights, the trend and an interval.
    """

    has_classes = False

    @abstractmethod
    def case_sums(self, panel: CountMatrix) -> CaseSums: ...

    @abstractmethod
    def measures(self, rows: Rows) -> list[Measure]: ...

    @cached_property
    def classes(self) -> pl.Series:
        return pl.Series([], dtype=pl.String)

    @cached_property
    def members(self) -> CountMatrix:
        nothing = np.zeros(0, dtype=np.int64)
        return CountMatrix(len(self.labels), nothing, nothing, np.zeros(0))
