"""The two containers that every statistic reads: `CountMatrix` and `GroupedCounts`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, sorting, spans, sums
from agreement_core.stats.clusters import Clusters
from agreement_core.stats.estimate import Estimate


@dataclass(frozen=True)
class CountMatrix:
    """A sparse matrix of label counts: entry i says that `row[i]` has `amount[i]` of `label[i]`.

    A row is any multiset of labels, such as those on one case or all those in a slice. Entries are
    sorted by row, and a label appears at most once in a row.
    """

    n_rows: int
    row: Ints
    label: Ints
    amount: Floats

    @classmethod
    def collect(cls, n_rows: int, row: Ints, label: Ints, amount: Floats) -> CountMatrix:
        """Builds a matrix from entries in any order, adding up repeats and sorting the labels."""
        (row, label), entry = distinct(row, label)
        return cls(n_rows, row, label, sums(entry, amount, len(row)))

    @classmethod
    def of_one(cls, label: Ints) -> CountMatrix:
        """Builds a matrix whose row i holds `label[i]` once."""
        return cls(len(label), np.arange(len(label)), label, np.ones(len(label)))

    @classmethod
    def of_two(cls, label: Ints, amount: Floats) -> CountMatrix:
        """Builds a matrix from `label` and `amount`, both (rows, 2). An amount may be zero."""
        held = np.flatnonzero(amount > 0)
        return cls(len(label), held // 2, label.ravel()[held], amount.ravel()[held])

    def sum(self, values: Floats) -> Floats:
        """Adds up one value for each entry into one for each row."""
        return sums(self.row, values, self.n_rows)

    def sizes(self) -> Floats:
        """Returns the total amount in each row."""
        return self.sum(self.amount)

    def largest(self) -> Floats:
        """Returns the amount of each row's commonest label."""
        most = np.zeros(self.n_rows)
        np.maximum.at(most, self.row, self.amount)
        return most

    def where(self, keep: Flags) -> CountMatrix:
        """Returns the same rows with only the entries that `keep` marks."""
        return CountMatrix(self.n_rows, self.row[keep], self.label[keep], self.amount[keep])

    def take(self, rows: Ints) -> CountMatrix:
        """Returns the given rows, in that order. A row may be taken more than once."""
        start = self._starts[rows]
        row, entry = spans(start, self._starts[rows + 1] - start)
        return CountMatrix(len(rows), row, self.label[entry], self.amount[entry])

    @cached_property
    def _starts(self) -> Ints:
        """(rows + 1,): the index of each row's first entry, and then the number of entries."""
        return np.append(0, np.cumsum(np.bincount(self.row, minlength=self.n_rows)))

    def followed_by(self, other: CountMatrix) -> CountMatrix:
        """Returns this matrix with the rows of `other` below it."""
        return CountMatrix(
            self.n_rows + other.n_rows,
            np.concatenate([self.row, other.row + self.n_rows]),
            np.concatenate([self.label, other.label]),
            np.concatenate([self.amount, other.amount]),
        )


class Cases(NamedTuple):
    """The number of cases in each cell, and the sums of their sample weights and squares."""

    n: Floats
    weight: Floats
    squared_weight: Floats

    @classmethod
    def each_weighing(cls, n: Floats, weight: Floats) -> Cases:
        """Builds cells of `n[i]` cases that all have the sample weight `weight[i]`."""
        return cls(n, n * weight, n * weight * weight)

    def take(self, cells: Ints | Flags) -> Cases:
        return Cases(*(column[cells] for column in self))

    def merge(self, into: Ints, n_cells: int) -> Cases:
        """Adds up cells: cell i goes into the new cell `into[i]`."""
        return Cases(*(sums(into, column, n_cells) for column in self))

    def without(self, part: Cases) -> Cases:
        """Subtracts `part`, cell by cell."""
        return Cases(*(np.maximum(a - b, 0) for a, b in zip(self, part, strict=True)))

    def followed_by(self, other: Cases) -> Cases:
        return Cases(*map(np.concatenate, zip(self, other, strict=True)))


class Slots(NamedTuple):
    """The distinct (group, label) pairs in use, sorted. Each such pair is a slot.

    `of_panel` and `of_own` give the slot of each label in a `GroupedCounts`.
    """

    group: Ints
    label: Ints
    of_panel: Ints  # (panel entries,)
    of_own: Ints  # (cells,), or empty


@dataclass(frozen=True)
class GroupedCounts:
    """Counted cases in many groups, such as slices. Statistics give one value for each group.

    A cell is the cases of one group that got the same labels. `panel` has a row for each cell, with
    the labels that its raters gave. Where one rater is compared with the panel, `own` is that
    rater's label. A pair of raters is then one rater and a panel of one.
    """

    n_groups: int
    group: Ints  # (cells,)
    cases: Cases
    panel: CountMatrix
    own: Ints | None = None  # (cells,)
    clusters: Clusters | None = None  # without them, every case is independent

    @cached_property
    def size(self) -> Floats:
        """(cells,): the number of raters on the panel."""
        return self.panel.sizes()

    @cached_property
    def per_group(self) -> Cases:
        """The cases of each group, added up over its cells."""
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
        """Sums a value of each cell over the cases of each group, ignoring sample weights."""
        return sums(self.group, self.cases.n * per_case, self.n_groups)

    def total(self, per_case: Floats) -> Estimate:
        """Sums a value of each cell over the cases of each group, using sample weights."""
        value = sums(self.group, self.cases.weight * per_case, self.n_groups)
        return Estimate(value, lambda slope: slope[self.group] * per_case)

    def mean(self, per_case: Floats) -> Estimate:
        """Averages a value of each cell over the cases of each group, using sample weights."""
        return self.total(per_case) / self.total(np.ones_like(per_case))

    def variance(self, estimate: Estimate) -> Floats:
        """Returns each group's sampling variance of an estimate, by the delta method.

        The estimate must be a ratio, which doubling every sample weight would leave as it is.
        """
        influence = estimate.influence(np.ones(self.n_groups))
        rest = self.unclustered_variance(influence)
        if self.clusters is None:
            return rest
        return self.clusters.variance(self.clusters.total(influence), rest)

    def unclustered_variance(self, influence: Floats) -> Floats:
        """Returns the part of each group's variance that comes from cases outside the clusters."""
        squares = self.cases.squared_weight * influence * influence
        if self.clusters:
            squares[self.clusters.covers(len(squares))] = 0
        return sums(self.group, squares, self.n_groups)

    def where(self, keep: Flags) -> GroupedCounts:
        """Returns the same groups with only the cells that `keep` marks."""
        return self if keep.all() else self._of_cells(np.flatnonzero(keep))

    def _of_cells(self, cells: Ints) -> GroupedCounts:
        own = None if self.own is None else self.own[cells]
        cases, panel = self.cases.take(cells), self.panel.take(cells)
        clusters = self.clusters and self.clusters.among(cells, len(self.group))
        return GroupedCounts(self.n_groups, self.group[cells], cases, panel, own, clusters)

    def _from_group(self, low: int, n_groups: int) -> GroupedCounts:
        """Numbers the groups from 0, where all cells are in `n_groups` that start at `low`."""
        clusters = self.clusters and replace(self.clusters, group=self.clusters.group - low)
        return replace(self, n_groups=n_groups, group=self.group - low, clusters=clusters)

    def parts(self, n_cells: int) -> Iterator[GroupedCounts]:
        """Splits the groups, in order, into parts of about `n_cells` cells. No group is split."""
        order = sorting(self.group, self.n_groups)
        starts = np.append(0, np.cumsum(np.bincount(self.group, minlength=self.n_groups)))
        cuts = np.flatnonzero(np.diff(starts[:-1] // n_cells)) + 1
        for low, high in pairwise([0, *cuts.tolist(), self.n_groups]):
            yield self._of_cells(order[starts[low] : starts[high]])._from_group(low, high - low)

    def only(self, group: int) -> GroupedCounts:
        """Returns the cells of one group, as group 0."""
        if self.n_groups == 1:
            return self
        return self.where(self.group == group)._from_group(group, 1)

    def followed_by(self, other: GroupedCounts) -> GroupedCounts:
        """Returns the cells of both, in the same groups. The cases of `other` are independent."""
        owns = [own for own in (self.own, other.own) if own is not None]
        return GroupedCounts(
            self.n_groups,
            np.concatenate([self.group, other.group]),
            self.cases.followed_by(other.cases),
            self.panel.followed_by(other.panel),
            np.concatenate(owns) if owns else None,
            self.clusters,
        )
