"""The interval scale: numbers, compared by their difference."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from agreement_core.model.scales.base import Scale, Settings, Weighting, register
from agreement_core.model.scales.continuous import Continuous, is_continuous
from agreement_core.model.scales.ordered import QUADRATIC, Ordered
from agreement_core.stats.arrays import Floats
from agreement_core.stats.coefficients import CaseSums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.icc import score_sums


@register
class Interval(Ordered):
    name = "interval"
    is_numeric = True
    weightings: ClassVar[Mapping[str, Weighting]] = {**Ordered.weightings, "interval": QUADRATIC}
    remedy_for_word = "list it in `missing` or `abstain` if it is no answer"

    @classmethod
    def create(cls, question: str, settings: Settings, seen: Sequence[str] = ()) -> Scale:
        scale = ContinuousInterval if is_continuous(settings, seen) else cls
        return scale(question, settings, seen)

    def check_classes(self) -> None:
        super().check_classes()
        for label in self.settings.classes:
            self.check_number(label, _float_or_nan(label))

    def check_number(self, label: str, number: float) -> None:
        """Raises ValueError if the declared class `label`, read as `number`, is not allowed."""
        if not math.isfinite(number):
            raise ValueError(
                f"class '{label}' is not a number, which scale = \"{self.name}\" needs. "
                'For words in order, use scale = "ordinal".'
            )

    @cached_property
    def values(self) -> Floats:
        return self.numbers(remedy="list it under `missing`")

    @property
    def alpha_weights(self) -> list[str]:
        return ["interval"]

    def case_sums(self, panel: CountMatrix) -> CaseSums:
        return score_sums(panel, self.values)


class ContinuousInterval(Interval, Continuous):
    """An interval question with too many different numbers to treat each as a class."""


def _float_or_nan(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return math.nan
