"""The ordinal scale: grades in order, each one step from the next whatever it is called."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from agreement_core import limits
from agreement_core.model.scales.base import Measure, Weighting, register
from agreement_core.model.scales.ordered import QUADRATIC, Ordered
from agreement_core.stats.arrays import Floats
from agreement_core.stats.coefficients import Formula, ordinal_alpha


@register
class Ordinal(Ordered):
    name = "ordinal"
    max_labels = limits.MAX_CLASSES
    weightings: ClassVar[Mapping[str, Weighting]] = {
        **Ordered.weightings,
        "ordinal": Weighting(
            "1 − (difference of mid-ranks / labels)²", QUADRATIC.distance, by_rank=True
        ),
    }
    remedy_for_word = "list the grades in order in `classes`"

    @cached_property
    def values(self) -> Floats:
        if not self.settings.classes:  # then only numbers can give the order
            self.numbers(remedy="list its `classes` in order")
        return np.arange(len(self.labels), dtype=np.float64)

    @property
    def alpha_weights(self) -> list[str]:
        return ["ordinal"]

    def headline(self, n_raters: int) -> Measure:
        return Measure("cohen_kappa", "quadratic") if n_raters == 2 else super().headline(n_raters)

    def formula(self, measure: Measure) -> Formula:
        by_rank = self.weightings[measure.weights].by_rank
        return ordinal_alpha if by_rank else super().formula(measure)
