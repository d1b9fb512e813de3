"""The `Coefficient` base class and the registry of its subclasses."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import Flag, auto
from typing import Any, ClassVar, TypeVar

from agreement_core.model.coefficients.worked import PairTable, Step
from agreement_core.stats.arrays import Ints
from agreement_core.stats.coefficients import Ratings, Statistic

Number = Mapping[str, Any]  # a row of the table `metrics`


class Rows(Flag):
    """The kinds of row in `metrics`, by whose labels they compare."""

    POOLED = auto()  # all raters together
    PAIRS = auto()  # two raters
    STANDARD = auto()  # one rater against the reference, or a model against people
    POOLED_BY_CLASS = auto()  # the same three, for each class against the rest
    PAIRS_BY_CLASS = auto()
    STANDARD_BY_CLASS = auto()
    WHOLE_PANEL = auto()  # all raters on all cases, where it is known who gave each label

    BY_CLASS = POOLED_BY_CLASS | PAIRS_BY_CLASS | STANDARD_BY_CLASS


class Coefficient(ABC):
    """One published statistic."""

    name: ClassVar[str]  # its value in the column `metric`
    title: ClassVar[str]
    weighted_title: ClassVar[str | None] = None  # its other title, if near misses get credit
    published: ClassVar[Rows] = Rows(0)  # with none, only a scale that lists it publishes it
    takes_weights: ClassVar[bool] = True  # whether it is published under each of a scale's weights
    needs_numbers: ClassVar[bool] = False  # whether it reads scores instead of a count table

    @staticmethod
    @abstractmethod
    def formula(ratings: Ratings) -> Statistic:
        """Returns the coefficient of each group of cases, under the distance in `ratings`."""

    @abstractmethod
    def steps(self, number: Number, table: PairTable | None) -> Iterator[Step]:
        """Yields the arithmetic behind a published number. Some scales have no count `table`."""

    def title_with(self, weights: str) -> str:
        """Returns the title, followed by the name of the weights unless they are nominal."""
        if weights == "nominal":
            return self.title
        return f"{self.weighted_title or self.title} ({weights})"

    def pair_divisor(self, r: Ints) -> tuple[Ints, str]:
        """Returns what the formula divides the pairs of a case with `r` raters by, and why."""
        why = "divided by r(r − 1) on a case with r raters, so that each case counts once"
        return r * (r - 1), why


def each_label_once(r: Ints) -> tuple[Ints, str]:
    """The `pair_divisor` of a coefficient in which labels, not cases, count equally."""
    return r - 1, "divided by r − 1 on a case with r raters, so that each label counts once"


COEFFICIENTS: dict[str, Coefficient] = {}
_Registered = TypeVar("_Registered", bound=type[Coefficient])


def register(coefficient: _Registered) -> _Registered:
    """Adds the decorated class to COEFFICIENTS. Raises TypeError if it lacks a formula or steps."""
    COEFFICIENTS[coefficient.name] = coefficient()
    return coefficient
