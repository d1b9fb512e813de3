"""Sampling units that span several cells, and the variance that takes them as the unit.

A thread of related cases is such a unit. So is one case on which a model's calls differ, because
those calls share it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, first_of_group, sums
from agreement_core.stats.estimate import TAIL, Z

_FEWEST_DEGREES = 0.1  # one cluster says nothing about the next, and its t is infinite


@dataclass(frozen=True)
class Clusters:
    """The clusters of some groups. Entry i gives cluster `owner[i]` a weight in cell `cell[i]`."""

    group: Ints  # (clusters,)
    times: Floats  # (clusters,): how many clusters are exactly alike
    has_several: Flags  # (clusters,): whether it is more than one case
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
        has_several = sums(owner, n * ~is_alone, len(groups)) > 1
        return cls(groups, times, has_several, owner, rows, np.where(is_alone, weight, n * weight))

    def moved(self, entry: Ints, cell: Ints, share: Floats | float = 1.0) -> Clusters:
        """Returns the same clusters with a `share` of each given entry put in a new cell."""
        return replace(self, owner=self.owner[entry], cell=cell, weight=self.weight[entry] * share)

    def among(self, cells: Ints, n_cells: int) -> Clusters:
        """Keeps the entries in some of the cells, which are numbered anew in the order given."""
        place = np.full(n_cells, -1)
        place[cells] = np.arange(len(cells))
        kept = np.flatnonzero(place[self.cell] >= 0)
        used, owner = np.unique(self.owner[kept], return_inverse=True)
        kept_ones = self.group[used], self.times[used], self.has_several[used]
        return Clusters(*kept_ones, owner, place[self.cell[kept]], self.weight[kept])

    def shapes(self) -> tuple[Ints, Ints]:
        """Numbers the clusters that are alike, in order of group, and returns one of each too.

        Entries must be sorted by owner and cell.
        """
        _, shape = distinct(self.group, self.has_several.astype(np.int64))
        _, kind = distinct(self.cell, np.unique(self.weight, return_inverse=True)[1])
        place = np.arange(len(kind)) - first_of_group(self.owner)
        for at in range(int(place.max(initial=-1)) + 1):
            kinds = np.zeros(len(shape), dtype=np.int64)
            kinds[self.owner[place == at]] = 1 + kind[place == at]
            _, shape = distinct(shape, kinds)
        return shape, np.unique(shape, return_index=True)[1]

    def covers(self, n_cells: int) -> Flags:
        """Tells which cells belong to clusters. The cases of the others are independent."""
        return np.bincount(self.cell, minlength=n_cells) > 0

    def total(self, per_cell: Floats) -> Floats:
        """Returns (clusters,): the weighted sum of a value of each cell."""
        return sums(self.owner, self.weight * per_cell[self.cell], len(self.group))

    def variance(self, influence: Floats, rest: Floats) -> Floats:
        """Returns each group's variance, from each cluster's influence and the `rest` of it.

        Few or unequal clusters understate it. So each square is divided by 1 − the cluster's share
        (CR2, of Bell and McCaffrey), and the whole is widened from a normal interval to Student's,
        and by the Edgeworth term for the skew that a few influential clusters give it.
        """
        from scipy.special import stdtrit

        n_groups = len(rest)
        share = self._size / sums(self.group, self.times * self._size, n_groups)[self.group]
        squares = self.times * influence * influence / np.maximum(1 - share, 1e-6)
        concentration = sums(self.group, self.times * share * share, n_groups)
        cubes = sums(
            self.group, self.times * self.has_several * influence * influence * influence, n_groups
        )
        has_any = concentration > 0
        degrees = np.maximum(1 / concentration[has_any] - 1, _FEWEST_DEGREES)
        variance = rest + sums(self.group, squares, n_groups)
        skew = np.abs(cubes[has_any]) / np.maximum(variance[has_any] ** 1.5, np.finfo(float).tiny)
        reach = stdtrit(degrees, 1 - TAIL) + skew * (2 * Z * Z + 1) / 6
        variance[has_any] *= (reach / Z) ** 2
        return variance

    @cached_property
    def _size(self) -> Floats:
        return sums(self.owner, self.weight, len(self.group))
