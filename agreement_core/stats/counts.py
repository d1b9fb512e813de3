"""The two containers that every statistic reads: `CountMatrix` and `GroupedCounts`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, by_parts, distinct, spans, sums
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
        return self._sizes

    @cached_property
    def _sizes(self) -> Floats:
        sizes = self.sum(self.amount)
        sizes.setflags(write=False)
        return sizes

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
        start = self.starts[rows]
        row, entry = spans(start, self.starts[rows + 1] - start)
        return CountMatrix(len(rows), row, self.label[entry], self.amount[entry])

    @cached_property
    def starts(self) -> Ints:
        """(rows + 1,): the index of each row's first entry, and then the number of entries."""
        return np.append(0, np.cumsum(np.bincount(self.row, minlength=self.n_rows)))

    def followed_by(self, *others: CountMatrix) -> CountMatrix:
        """Returns this matrix with the rows of `others` below it."""
        matrices = self, *others
        starts = np.cumsum([0, *(each.n_rows for each in matrices)])
        return CountMatrix(
            int(starts[-1]),
            np.concatenate([each.row + at for each, at in zip(matrices, starts, strict=False)]),
            np.concatenate([each.label for each in matrices]),
            np.concatenate([each.amount for each in matrices]),
        )


class Cases(NamedTuple):
    """The number of cases in each cell, and the sums of their sample weights and squares.

    Without sample weights the three are one array, which is stored and worked on once.
    """

    n: Floats
    weight: Floats
    squared_weight: Floats

    @classmethod
    def each_weighing(cls, n: Floats, weight: Floats | float) -> Cases:
        """Builds cells of `n[i]` cases that all have the sample weight `weight[i]`."""
        return cls(n, n, n) if np.all(weight == 1) else cls(n, n * weight, n * weight * weight)

    def take(self, cells: Ints | Flags) -> Cases:
        return self._each(lambda column: column[cells])

    def merge(self, into: Ints, n_cells: int) -> Cases:
        """Adds up cells: cell i goes into the new cell `into[i]`."""
        return self._each(lambda column: sums(into, column, n_cells))

    def without(self, part: Cases) -> Cases:
        """Subtracts `part`, cell by cell."""
        return self._each(lambda ours, theirs: np.maximum(ours - theirs, 0), part)

    def followed_by(self, *others: Cases) -> Cases:
        return self._each(lambda *columns: np.concatenate(columns), *others)

    def _each(self, work: Callable[..., Floats], *others: Cases) -> Cases:
        """Applies `work` to each column, with the same column of each of `others`."""
        if all(each.n is each.weight is each.squared_weight for each in (self, *others)):
            n = work(self.n, *(each.n for each in others))
            return Cases(n, n, n)
        return Cases(*map(work, self, *others))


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

    Many cells may share a row of `patterns`. `panel` repeats those rows only when it is read, which
    for millions of cells is best done `in_parts`.
    """

    n_groups: int
    group: Ints  # (cells,)
    cases: Cases
    patterns: CountMatrix
    own: Ints | None = None  # (cells,)
    clusters: Clusters | None = None  # without them, every case is independent
    pattern: Ints | None = None  # (cells,): each one's row of `patterns`; without it, its own index

    @cached_property
    def panel(self) -> CountMatrix:
        return self.patterns if self.pattern is None else self.patterns.take(self.pattern)

    def with_panel(self, panel: CountMatrix) -> GroupedCounts:
        """Returns the same cells with other labels."""
        return replace(self, patterns=panel, pattern=None)

    def without_own(self) -> GroupedCounts:
        """Takes the `own` label out of a panel that includes it."""
        assert self.own is not None
        panel = self.panel
        others = replace(panel, amount=panel.amount - (panel.label == self.own[panel.row]))
        return self.with_panel(others.where(others.amount > 0))

    @cached_property
    def size(self) -> Floats:
        """(cells,): the number of raters on the panel."""
        sizes = self.patterns.sizes()
        return sizes if self.pattern is None else sizes[self.pattern]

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
        group = self.group  # an estimate that held `self` would make a cycle once it is cached
        value = sums(group, self.cases.weight * per_case, self.n_groups)
        return Estimate(value, lambda slope: slope[group] * per_case)

    @cached_property
    def n_labels(self) -> Estimate:
        """The number of the panel's labels in each group, using sample weights."""
        return self.total(self.size)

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
        return self if keep.all() else self._take(np.flatnonzero(keep))

    def _take(self, cells: Ints) -> GroupedCounts:
        return replace(
            self,
            group=self.group[cells],
            cases=self.cases.take(cells),
            own=None if self.own is None else self.own[cells],
            clusters=self.clusters and self.clusters.among(cells, len(self.group)),
            pattern=cells if self.pattern is None else self.pattern[cells],
        )

    def _from_group(self, low: int, n_groups: int) -> GroupedCounts:
        """Numbers the groups from 0, where all cells are in `n_groups` that start at `low`."""
        clusters = self.clusters and replace(self.clusters, group=self.clusters.group - low)
        return replace(self, n_groups=n_groups, group=self.group - low, clusters=clusters)

    def in_parts(self, work: Callable[[GroupedCounts], Sequence[Floats]]) -> Floats:
        """Returns (results, groups): the results of `work`, given a few whole groups at a time."""

        def of_part(groups: range, cells: Ints) -> Sequence[Floats]:
            if len(groups) == self.n_groups:
                return work(self)
            return work(self._take(cells)._from_group(groups.start, len(groups)))

        return by_parts(of_part, self.group, self.n_groups)

    def only(self, group: int) -> GroupedCounts:
        """Returns the cells of one group, as group 0."""
        if self.n_groups == 1:
            return self
        return self.where(self.group == group)._from_group(group, 1)

    def followed_by(self, *others: GroupedCounts) -> GroupedCounts:
        """Returns the cells of all, in the same groups. The cases of `others` are independent."""
        owns = [each.own for each in (self, *others) if each.own is not None]
        return GroupedCounts(
            self.n_groups,
            np.concatenate([each.group for each in (self, *others)]),
            self.cases.followed_by(*(each.cases for each in others)),
            self.panel.followed_by(*(each.panel for each in others)),
            np.concatenate(owns) if owns else None,
            self.clusters,
        )
