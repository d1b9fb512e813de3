"""Arithmetic on estimates that tracks each case's influence on the result.

A formula written once over `Estimate`s gives both its value and, by the chain rule, its variance.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from agreement_core.stats.arrays import Floats

TAIL = 0.025  # on each side of a 95% interval
Z = NormalDist().inv_cdf(1 - TAIL)


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value for each group of a `GroupedCounts`, with its influence function.

    `influence(slope)` is, for each cell, the derivative of `slope * value` in the weight of that
    cell: (groups,) -> (cells,). It costs nothing until it is called.
    """

    value: Floats
    influence: Callable[[Floats], Floats]

    __array_ufunc__ = None  # so that `array - estimate` comes to `__rsub__`

    def __add__(self, constant: Floats | float) -> Estimate:
        return Estimate(self.value + constant, self.influence)

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.value - other.value, lambda slope: self.influence(slope) - other.influence(slope)
        )

    def __rsub__(self, constant: Floats | float) -> Estimate:
        return Estimate(constant - self.value, lambda slope: self.influence(-slope))

    def __mul__(self, constant: Floats | float) -> Estimate:
        return Estimate(self.value * constant, lambda slope: self.influence(slope * constant))

    def __truediv__(self, other: Estimate) -> Estimate:
        ratio = self.value / other.value

        def influence(slope: Floats) -> Floats:
            slope = slope / other.value
            return self.influence(slope) - other.influence(slope * ratio)

        return Estimate(ratio, influence)
