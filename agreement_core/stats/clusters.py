"""Sampling units that span several cells, and the variance that takes them as the unit.

A thread of related cases is such a unit. So is one case on which a model's calls differ, because
those calls share it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, sums

_FEWEST_DEGREES = 0.1  # one cluster says nothing about the next, and its t is infinite


@dataclass(frozen=True)
class Clusters:
    """The clusters of some groups. Entry i gives cluster `owner[i]` a weight in cell `cell[i]`."""

    group: Ints  # (clusters,)
    times: Floats  # (clusters,): how many clusters are exactly alike
    owner: Ints  # (entries,)
    cell: Ints
    weight: Floats

    @classmethod
    def of_rows(cls, group: Ints, cluster: Ints, n: Floats, weight: Floats) -> Clusters:
        """Builds the clusters of rows of `n` like cases, with an entry for each row as its cell.

        Where `cluster` is 0, each case is a cluster of its own.
        """
        rows, is_alone = np.arange(len(group)), cluster == 0
        name = np.where(is_alone, rows, len(rows) + np.unique(cluster, return_inverse=True)[1])
        (groups, _), owner = distinct(group, name)
        times = np.ones(len(groups))
        times[owner[is_alone]] = n[is_alone]
        return cls(groups, times, owner, rows, np.where(is_alone, weight, n * weight))

    def moved(self, entry: Ints, cell: Ints, share: Floats | float = 1.0) -> Clusters:
        """Returns the same clusters with a `share` of each given entry put in a new cell."""
        return Clusters(self.group, self.times, self.owner[entry], cell, self.weight[entry] * share)

    def among(self, cells: Ints, n_cells: int) -> Clusters:
        """Keeps the entries in some of the cells, which are numbered anew in the order given."""
        place = np.full(n_cells, -1)
        place[cells] = np.arange(len(cells))
        kept = np.flatnonzero(place[self.cell] >= 0)
        used, owner = np.unique(self.owner[kept], return_inverse=True)
        cell, weight = place[self.cell[kept]], self.weight[kept]
        return Clusters(self.group[used], self.times[used], owner, cell, weight)

    def covers(self, n_cells: int) -> Flags:
        """Tells which cells belong to clusters. The cases of the others are independent."""
        return np.bincount(self.cell, minlength=n_cells) > 0

    def total(self, per_cell: Floats) -> Floats:
        """Returns (clusters,): the weighted sum of a value of each cell."""
        return sums(self.owner, self.weight * per_cell[self.cell], len(self.group))

    def variance(self, influence: Floats, rest: Floats) -> Floats:
        """Returns each group's variance, from each cluster's influence and the `rest` of it.

        Few or unequal clusters understate it. So each square is divided by 1 − the cluster's share
        (CR2, of Bell and McCaffrey), and the whole is widened from a normal interval to Student's.
        """
        from scipy.special import stdtrit

        n_groups = len(rest)
        share = self._size / sums(self.group, self.times * self._size, n_groups)[self.group]
        squares = self.times * influence * influence / np.maximum(1 - share, 1e-6)
        concentration = sums(self.group, self.times * share * share, n_groups)
        has_any = concentration > 0
        degrees = np.maximum(1 / concentration[has_any] - 1, _FEWEST_DEGREES)
        variance = rest + sums(self.group, squares, n_groups)
        variance[has_any] *= (stdtrit(degrees, 0.975) / NormalDist().inv_cdf(0.975)) ** 2
        return variance

    @cached_property
    def _size(self) -> Floats:
        return sums(self.owner, self.weight, len(self.group))
