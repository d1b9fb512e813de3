"""The ratio scale: numbers from zero up, whose differences count for less as they grow."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from agreement_core.model.answers import Answer, invalid
from agreement_core.model.scales.base import Scale, Settings, Weighting, register
from agreement_core.model.scales.continuous import Continuous, is_continuous
from agreement_core.model.scales.interval import Interval
from agreement_core.stats import distances
from agreement_core.stats.arrays import Floats
from agreement_core.support.cells import quoted
from agreement_core.support.normalize import FOLDED_NUMBER

# The ratio metric has no shortcut: it visits every pair of values.
MOST_RATIO_VALUES = 2_000
_NOT_NEGATIVE = re.compile(f"(?!-)(?:{FOLDED_NUMBER.pattern})")


@register
class Ratio(Interval):
    name = "ratio"
    weightings: ClassVar[Mapping[str, Weighting]] = {
        **Interval.weightings,
        "ratio": Weighting("1 − (difference / sum)²", lambda scale: distances.Ratio(scale.values)),
    }

    @classmethod
    def create(cls, question: str, settings: Settings, seen: Sequence[str] = ()) -> Scale:
        scale = ContinuousRatio if is_continuous(settings, seen) else cls
        return scale(question, settings, seen)

    def check_number(self, label: str, number: float) -> None:
        super().check_number(label, number)
        if number < 0:
            raise ValueError(f"class '{label}' is negative. Use scale = \"interval\".")

    @property
    def ready_labels(self) -> re.Pattern[str] | None:
        return None if self.settings.classes else _NOT_NEGATIVE

    def parse_number(self, text: str, number: str) -> Answer:
        if number.startswith("-"):
            return invalid(f'label {quoted(text)} is below zero; that needs scale = "interval"')
        return super().parse_number(text, number)

    def numbers(self, remedy: str) -> Floats:
        numbers = super().numbers(remedy)
        if (numbers < 0).any():
            raise self.unfit("some labels are negative", 'use scale = "interval"')
        return numbers

    @property
    def alpha_weights(self) -> list[str]:
        return ["ratio", "interval"] if len(self.labels) <= MOST_RATIO_VALUES else ["interval"]

    def notes(self) -> Iterator[tuple[str, str]]:
        yield from super().notes()
        if "ratio" not in self.alpha_weights:
            yield (
                "continuous",
                f"Alpha is on the interval metric: the ratio metric stops at {MOST_RATIO_VALUES:,} "
                "different values. Round the scores to get it.",
            )


class ContinuousRatio(Ratio, Continuous):
    """A ratio question with too many different numbers to treat each as a class."""
