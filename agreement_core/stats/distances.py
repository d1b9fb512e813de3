"""How far apart two labels are, from 0 (agreement) to 1. An agreement weight is 1 − distance."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, running_sums, spans, sums
from agreement_core.stats.counts import CountMatrix

_PAIRS_AT_ONCE = 1 << 16
_LONG_ROW = 64  # labels


class Distance(ABC):
    """A distance between labels, which are the codes 0 to `n_labels` − 1."""

    def __init__(self, n_labels: int) -> None:
        self.n_labels = n_labels

    @abstractmethod
    def between(self, a: Ints, b: Ints) -> Floats:
        """Returns the distance between `a[i]` and `b[i]`, for each i."""

    def to_row(self, matrix: CountMatrix) -> Floats:
        """Returns, for each entry, the summed distance from its label to all the labels in its row.

        This visits every pair. Subclasses override it where they can do so in linear time.
        """
        return self.pair_by_pair(matrix, matrix)

    def pair_by_pair(self, origins: CountMatrix, matrix: CountMatrix) -> Floats:
        """Returns, for each entry of `origins`, its summed distance to the same row of `matrix`."""
        start, length = matrix.starts[origins.row], np.diff(matrix.starts)[origins.row]
        cuts = np.flatnonzero(np.diff(np.cumsum(length) // _PAIRS_AT_ONCE)) + 1
        total = np.empty(len(start))
        for low, high in pairwise([0, *cuts, len(start)]):
            entry, other = spans(start[low:high], length[low:high])
            apart = self.between(origins.label[low:high][entry], matrix.label[other])
            total[low:high] = sums(entry, apart * matrix.amount[other], high - low)
        return total

    def within(self, matrix: CountMatrix) -> Floats:
        """Returns, for each row, the summed distance over its ordered pairs of labels."""
        return matrix.sum(matrix.amount * self.to_row(matrix))

    @cached_property
    def mean(self) -> float:
        """The mean distance between two labels drawn evenly from the scale."""
        q = self.n_labels
        scale = CountMatrix(1, np.zeros(q, dtype=np.int64), np.arange(q), np.ones(q))
        return float(self.within(scale)[0]) / max(q * q, 1)


class Nominal(Distance):
    """0 between equal labels, and 1 between any others."""

    def between(self, a: Ints, b: Ints) -> Floats:
        return np.not_equal(a, b).astype(np.float64)

    def to_row(self, matrix: CountMatrix) -> Floats:
        return matrix.sizes()[matrix.row] - matrix.amount


class _OnALine(Distance):
    """A distance that depends on the difference between two labels' positions."""

    def __init__(self, values: Floats, span: float | None = None) -> None:
        """`values` has each label's position. A difference of `span` is a distance of 1."""
        super().__init__(len(values))
        self.values = values
        self.span = span or float(np.ptp(values)) or 1.0

    def gap(self, a: Ints, b: Ints) -> Floats:
        return (self.values[a] - self.values[b]) / self.span

    def positions(self, matrix: CountMatrix) -> Floats:
        """Returns positions relative to each row's first label, so equal labels give exactly 0."""
        values = self.values[matrix.label]
        return (values - values[matrix.starts[matrix.row]]) / self.span


class Linear(_OnALine):
    """The absolute difference, as a share of the span."""

    def between(self, a: Ints, b: Ints) -> Floats:
        return np.abs(self.gap(a, b))

    def to_row(self, matrix: CountMatrix) -> Floats:
        x = self.positions(matrix)
        order = np.lexsort((x, matrix.row))
        x, amount = x[order], matrix.amount[order]

        def below_less_above(values: Floats) -> Floats:
            return 2 * running_sums(matrix.row, values) - matrix.sum(values)[matrix.row]

        total = np.empty(len(x))
        total[order] = x * below_less_above(amount) - below_less_above(amount * x)
        return np.maximum(total, 0)


class Quadratic(_OnALine):
    """The squared difference, as a share of the squared span."""

    def between(self, a: Ints, b: Ints) -> Floats:
        return np.square(self.gap(a, b))

    def to_row(self, matrix: CountMatrix) -> Floats:
        squares = self._squares(matrix)
        return (
            matrix.sizes()[matrix.row] * squares + matrix.sum(matrix.amount * squares)[matrix.row]
        )

    def within(self, matrix: CountMatrix) -> Floats:
        return 2 * matrix.sizes() * matrix.sum(matrix.amount * self._squares(matrix))

    def _squares(self, matrix: CountMatrix) -> Floats:
        """Returns, for each entry, its squared distance from the mean of its row."""
        x, row = self.positions(matrix), matrix.row
        return np.square(x - matrix.sum(matrix.amount * x)[row] / matrix.sizes()[row])


def by_midrank(used: CountMatrix) -> Quadratic:
    """Returns the quadratic distance between mid-ranks, which is Krippendorff's ordinal metric.

    Each row of `used` counts one group's labels, in order. The result's codes are its entries.
    """
    below = running_sums(used.row, used.amount) - used.amount / 2
    return Quadratic(below / used.sizes()[used.row], span=1)


class Ratio(Distance):
    """Krippendorff's ratio metric, ((a − b) / (a + b))², on values that are not negative."""

    def __init__(self, values: Floats) -> None:
        super().__init__(len(values))
        self.values = values

    def between(self, a: Ints, b: Ints) -> Floats:
        x, y = self.values[a], self.values[b]
        return np.square((x - y) / np.where(x == y, 1, x + y))

    def to_row(self, matrix: CountMatrix) -> Floats:
        """Takes each long row as a table of its own, which spares listing its pairs."""
        is_long = np.diff(matrix.starts) > _LONG_ROW
        in_short, total = ~is_long[matrix.row], np.empty(len(matrix.row))
        total[in_short] = super().to_row(matrix.where(in_short))
        for row in np.flatnonzero(is_long):
            own = slice(*matrix.starts[row : row + 2])
            labels, amount = matrix.label[own], matrix.amount[own]
            blocks = np.array_split(labels[:, None], 1 + len(labels) ** 2 // _PAIRS_AT_ONCE)
            total[own] = np.concatenate(
                [(self.between(block, labels) * amount).sum(axis=1) for block in blocks]
            )
        return total


class Tabulated(Distance):
    """The distance given by a user's own table of agreement weights."""

    def __init__(self, agreement_weights: Floats) -> None:
        """`agreement_weights` is (labels, labels) and symmetric."""
        super().__init__(len(agreement_weights))
        self.table = 1 - agreement_weights

    def between(self, a: Ints, b: Ints) -> Floats:
        return self.table[a, b]
