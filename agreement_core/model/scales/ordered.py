"""What the ordinal, interval and ratio scales share: labels on a line, and partial credit."""

import re
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from agreement_core.errors import ConfigError
from agreement_core.model.answers import Answer, invalid
from agreement_core.model.scales.base import Scale, Weighting, as_numbers
from agreement_core.stats.arrays import Floats
from agreement_core.stats.distances import Linear, Quadratic, Tabulated
from agreement_core.support.cells import as_number, quoted
from agreement_core.support.normalize import FOLDED_NUMBER

QUADRATIC = Weighting("1 − (difference / the scale's range)²", lambda s: Quadratic(s.values))


class Ordered(Scale):
    """A scale whose labels have `values`. Without declared classes, each must be a number."""

    is_ordered = True
    weightings: ClassVar[Mapping[str, Weighting]] = {
        **Scale.weightings,
        "linear": Weighting("1 − |difference| / the scale's range", lambda s: Linear(s.values)),
        "quadratic": QUADRATIC,
        "custom": Weighting(
            "the question's own `weights`",
            lambda s: Tabulated(np.array(s.settings.weights, dtype=np.float64)),
        ),
    }
    rater_weights = "quadratic"
    remedy_for_word: ClassVar[str]  # ends the reason for rejecting a cell that is not a number

    def check_weights(self) -> None:
        classes, weights = self.settings.classes, self.settings.weights
        if not (size := len(classes)):
            raise ValueError("`weights` needs `classes` to name its rows and columns. Add them.")
        if {len(weights), *map(len, weights)} != {size}:
            raise ValueError(f"`weights` needs {size} rows of {size} numbers, one for each class.")
        for i, j in np.ndindex(size, size):
            credit = weights[i][j]
            found = f"`weights` gives {credit:g} to '{classes[i]}' against '{classes[j]}'"
            if not 0 <= credit <= 1:
                raise ValueError(f"{found}. Use 0 for no credit, up to 1 for full agreement.")
            if i == j and credit != 1:
                raise ValueError(f"{found}. Weights are credit, not cost: put 1 on the diagonal.")
            if credit != weights[j][i]:
                raise ValueError(f"{found}, but {weights[j][i]:g} the other way. Make them equal.")

    @property
    def takes_numbers(self) -> bool:
        return self.is_numeric or not self.settings.classes

    def identity(self, label: str) -> str:
        """Numbers compare by value. The declared grades of an ordinal scale are codes."""
        if FOLDED_NUMBER.fullmatch(label):
            return label
        key = super().identity(label)
        return (as_number(key) or key) if self.takes_numbers else key

    @property
    def ready_labels(self) -> re.Pattern[str] | None:
        return None if self.settings.classes else FOLDED_NUMBER

    def parse_one(self, text: str) -> Answer:
        if self.settings.classes:
            return super().parse_one(text)
        if (number := as_number(text)) is None:
            return invalid(
                f"label {quoted(text)} is not a number, and '{self.question}' is {self.name}; "
                f"{self.remedy_for_word}"
            )
        return self.parse_number(text, number)

    def parse_number(self, text: str, number: str) -> Answer:
        """Returns the answer in the cell `text`, which is `number` in plain digits."""
        return Answer("label", number)

    @property
    def weights(self) -> list[str]:
        return ["nominal", "linear", "quadratic", *(["custom"] if self.settings.weights else [])]

    def numbers(self, remedy: str) -> Floats:
        """Returns each label as a number, or raises ConfigError with `remedy` if one is a word."""
        numbers = as_numbers(self.labels)
        if numbers.has_nulls():
            word = self.labels.filter(numbers.is_null())[0]
            raise self.unfit(f"'{word}' is not a number", remedy)
        return numbers.to_numpy()

    def unfit(self, cause: str, remedy: str) -> ConfigError:
        """Returns the error for stored labels that do not fit the scale."""
        return ConfigError(
            f"Question '{self.question}' is {self.name}, but {cause}. "
            f"In [questions.{self.question}], {remedy}."
        )
