"""Many bags of labels, stored sparsely."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, sorting, spans, sums
from agreement_core.stats.estimate import Estimate


@dataclass(frozen=True)
class CountMatrix:
    """Entry i says that bag `bag[i]` holds `amount[i]` of label `label[i]`.

    The labels on one case are a bag, and so are all the labels of a slice. Entries are sorted by
    bag, and a label appears at most once in a bag.
    """

    n_rows: int
    row: Ints
    label: Ints
    amount: Floats

    @classmethod
    def collect(cls, n_rows: int, row: Ints, label: Ints, amount: Floats) -> CountMatrix:
        """CountMatrix from entries in any order, with repeats. Labels come out in order."""
        (row, label), entry = distinct(row, label)
        return cls(n_rows, row, label, sums(entry, amount, len(row)))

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
        return sums(self.row, values, self.n_rows)

    def sizes(self) -> Floats:
        return self.sum(self.amount)

    def largest(self) -> Floats:
        """(bags,): the amount of each bag's commonest label."""
        most = np.zeros(self.n_rows)
        np.maximum.at(most, self.row, self.amount)
        return most

    def where(self, keep: Flags) -> CountMatrix:
        """The same bags, with only some entries."""
        return CountMatrix(self.n_rows, self.row[keep], self.label[keep], self.amount[keep])

    def take(self, matrix: Ints) -> CountMatrix:
        start = self._starts[matrix]
        row, entry = spans(start, self._starts[matrix + 1] - start)
        return CountMatrix(len(matrix), row, self.label[entry], self.amount[entry])

    @cached_property
    def _starts(self) -> Ints:
        """(bags + 1,): each bag's first entry, and the end of the last."""
        return np.append(0, np.cumsum(np.bincount(self.row, minlength=self.n_rows)))

    def followed_by(self, other: CountMatrix) -> CountMatrix:
        return CountMatrix(
            self.n_rows + other.n_rows,
            np.concatenate([self.row, other.row + self.n_rows]),
            np.concatenate([self.label, other.label]),
            np.concatenate([self.amount, other.amount]),
        )


class Cases(NamedTuple):
    """How many cases each cell holds. These three sums are all that sample weights require."""

    n: Floats
    weight: Floats
    squared_weight: Floats

    @classmethod
    def each_weighing(cls, n: Floats, weight: Floats) -> Cases:
        return cls(n, n * weight, n * weight * weight)

    def take(self, cells: Ints | Flags) -> Cases:
        return Cases(*(column[cells] for column in self))

    def merge(self, into: Ints, n_cells: int) -> Cases:
        return Cases(*(sums(into, column, n_cells) for column in self))

    def without(self, part: Cases) -> Cases:
        return Cases(*(np.maximum(a - b, 0) for a, b in zip(self, part, strict=True)))

    def followed_by(self, other: Cases) -> Cases:
        return Cases(*map(np.concatenate, zip(self, other, strict=True)))


class Slots(NamedTuple):
    """The labels used in each group, sorted by both, and the slot that each use falls in."""

    group: Ints
    label: Ints
    of_panel: Ints  # (panel entries,)
    of_own: Ints  # (cells,), or empty


@dataclass(frozen=True)
class GroupedCounts:
    """The cases of many groups. A cell is the cases of one group that were labelled alike.

    `panel` has a bag for each cell: the labels that its raters gave. Where one rater is set against
    the panel, `own` is that rater's label; a pair of raters is one rater and a panel of one.
    """

    n_groups: int
    group: Ints  # (cells,)
    cases: Cases
    panel: CountMatrix
    own: Ints | None = None  # (cells,)

    @cached_property
    def size(self) -> Floats:
        """(cells,): how many raters are on the panel."""
        return self.panel.sizes()

    @cached_property
    def per_group(self) -> Cases:
        return self.cases.merge(self.group, self.n_groups)

    @cached_property
    def slots(self) -> Slots:
        group, label = self.group[self.panel.row], self.panel.label
        entries = len(label)
        if self.own is not None:
            group, label = np.concatenate([group, self.group]), np.concatenate([label, self.own])
        (group, label), slot = distinct(group, label)
        return Slots(group, label, slot[:entries], slot[entries:])

    def count(self, per_case: Floats | Flags) -> Floats:
        """(cells,) -> (groups,): the sum over cases, ignoring their sample weights."""
        return sums(self.group, self.cases.n * per_case, self.n_groups)

    def total(self, per_case: Floats) -> Estimate:
        """(cells,) -> (groups,): the sum over cases, by sample weight."""
        value = sums(self.group, self.cases.weight * per_case, self.n_groups)
        return Estimate(value, lambda slope: slope[self.group] * per_case)

    def mean(self, per_case: Floats) -> Estimate:
        return self.total(per_case) / self.total(np.ones_like(per_case))

    def variance(self, estimate: Estimate) -> Floats:
        """(groups,): by the delta method, for a ratio that doubling every weight leaves alone."""
        influence = estimate.influence(np.ones(self.n_groups))
        return sums(self.group, self.cases.squared_weight * influence * influence, self.n_groups)

    def where(self, keep: Flags) -> GroupedCounts:
        return self if keep.all() else self._of_cells(np.flatnonzero(keep))

    def _of_cells(self, cells: Ints) -> GroupedCounts:
        own = None if self.own is None else self.own[cells]
        panel = self.panel.take(cells)
        return GroupedCounts(self.n_groups, self.group[cells], self.cases.take(cells), panel, own)

    def parts(self, n_cells: int) -> Iterator[GroupedCounts]:
        """Tallies of consecutive groups, each with about that many cells or with one group."""
        order = sorting(self.group, self.n_groups)
        starts = np.append(0, np.cumsum(np.bincount(self.group, minlength=self.n_groups)))
        cuts = np.flatnonzero(np.diff(starts[:-1] // n_cells)) + 1
        for low, high in pairwise([0, *cuts.tolist(), self.n_groups]):
            part = self._of_cells(order[starts[low] : starts[high]])
            yield replace(part, n_groups=high - low, group=part.group - low)

    def only(self, group: int) -> GroupedCounts:
        """A tally of that one group."""
        if self.n_groups == 1:
            return self
        kept = self.where(self.group == group)
        return replace(kept, n_groups=1, group=np.zeros_like(kept.group))

    def followed_by(self, other: GroupedCounts) -> GroupedCounts:
        owns = [own for own in (self.own, other.own) if own is not None]
        return GroupedCounts(
            self.n_groups,
            np.concatenate([self.group, other.group]),
            self.cases.followed_by(other.cases),
            self.panel.followed_by(other.panel),
            np.concatenate(owns) if owns else None,
        )
