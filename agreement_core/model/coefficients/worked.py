"""What a coefficient needs to show its arithmetic: a count table to read, and steps to write."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance, Nominal

_MOST_TERMS = 20  # a longer sum is shown as its total


class Step(NamedTuple):
    """One line of arithmetic: name = formula = filled_in = result. The result is as published."""

    name: str
    formula: str
    filled_in: str | None  # None where the results do not hold the figures
    result: str


@dataclass(frozen=True)
class PairTable:
    """A sparse count table: cell i counts `n[i]` pairs of the labels `a[i]` and `b[i]`.

    In the table of one class, label 0 is that class and label 1 is the rest.
    """

    labels: list[str]
    n_classes: int  # as the run counted them, unused ones included
    distance: Distance
    a: Ints
    b: Ints
    panel_size: Ints  # the number of raters on the cell's cases, or 0 in the table of one pair
    n: Floats
    counts_for: Floats  # `n` after sample weights and the coefficient's `pair_divisor`

    @cached_property
    def used(self) -> Ints:
        """The labels that appear in any cell."""
        return np.union1d(self.a, self.b)

    @property
    def total(self) -> float:
        return float(self.counts_for.sum())

    @property
    def is_nominal(self) -> bool:
        return isinstance(self.distance, Nominal)

    def margin(self, side: Ints) -> CountMatrix:
        """Returns each label's row total if `side` is `a`, or its column total if it is `b`."""
        q = len(self.labels)
        totals = sums(side, self.counts_for, q)
        return CountMatrix(1, np.zeros(q, dtype=np.int64), np.arange(q), totals)

    def credit(self, a: Ints, b: Ints) -> Floats:
        """Returns the agreement weight of each pair of labels."""
        return 1 - self.distance.between(a, b)


def figure(value: float | None) -> str:
    """Returns a number to six significant digits."""
    if value is None:
        return "undefined"
    return f"{value:.0f}" if abs(value) >= 1e6 else f"{value:z.6g}"


def written_sum(*factors: Iterable[float]) -> str:
    """Returns a sum of products as text: `[1, 2], [3, 4]` gives `(1 × 3 + 2 × 4)`."""
    terms = list(zip(*factors, strict=True))
    if len(terms) > _MOST_TERMS:
        return figure(np.prod(terms, axis=1).sum())
    return "(" + " + ".join(" × ".join(map(figure, term)) for term in terms) + ")"
