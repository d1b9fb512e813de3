"""Many bags of labels, stored sparsely."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, spans, sums


@dataclass(frozen=True)
class CountMatrix:
    """Entry i says that bag `bag[i]` holds `amount[i]` of label `label[i]`.

    The labels on one case are a bag, and so are all the labels of a slice. Entries are sorted by
    bag, and a label appears at most once in a bag.
    """

    n_bags: int
    bag: Ints
    label: Ints
    amount: Floats

    @classmethod
    def collect(cls, n_bags: int, bag: Ints, label: Ints, amount: Floats) -> CountMatrix:
        """CountMatrix from entries in any order, with repeats. Labels come out in order."""
        (bag, label), entry = distinct(bag, label)
        return cls(n_bags, bag, label, sums(entry, amount, len(bag)))

    @classmethod
    def of_one(cls, label: Ints) -> CountMatrix:
        """A bag for each label, holding just that."""
        return cls(len(label), np.arange(len(label)), label, np.ones(len(label)))

    @classmethod
    def of_two(cls, label: Ints, amount: Floats) -> CountMatrix:
        """A bag for each row of `label` and `amount`, both (bags, 2). An amount may be zero."""
        held = np.flatnonzero(amount > 0)
        return cls(len(label), held // 2, label.ravel()[held], amount.ravel()[held])

    def sum(self, values: Floats) -> Floats:
        """(entries,) -> (bags,)"""
        return sums(self.bag, values, self.n_bags)

    def sizes(self) -> Floats:
        return self.sum(self.amount)

    def largest(self) -> Floats:
        """(bags,): the amount of each bag's commonest label."""
        most = np.zeros(self.n_bags)
        np.maximum.at(most, self.bag, self.amount)
        return most

    def where(self, keep: Flags) -> CountMatrix:
        """The same bags, with only some entries."""
        return CountMatrix(self.n_bags, self.bag[keep], self.label[keep], self.amount[keep])

    def take(self, bags: Ints) -> CountMatrix:
        start = self._starts[bags]
        bag, entry = spans(start, self._starts[bags + 1] - start)
        return CountMatrix(len(bags), bag, self.label[entry], self.amount[entry])

    @cached_property
    def _starts(self) -> Ints:
        """(bags + 1,): each bag's first entry, and the end of the last."""
        return np.append(0, np.cumsum(np.bincount(self.bag, minlength=self.n_bags)))

    def followed_by(self, other: CountMatrix) -> CountMatrix:
        return CountMatrix(
            self.n_bags + other.n_bags,
            np.concatenate([self.bag, other.bag + self.n_bags]),
            np.concatenate([self.label, other.label]),
            np.concatenate([self.amount, other.amount]),
        )
