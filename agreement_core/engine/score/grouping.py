"""Turns frames of counts into the arrays that `stats` reads.

Cells are ordered by their content alone, so that floating-point sums come out the same on every
run.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agreement_core.model.counts import Counts
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.clusters import Clusters
from agreement_core.stats.counts import Cases, CountMatrix, GroupedCounts
from agreement_core.stats.one_vs_rest import Targets, classes_used, one_vs_rest

WHOLE_POPULATION = (pl.col("slice_name") == "all") & (pl.col("slice_value") == "all")


@dataclass(frozen=True)
class KeyedCounts:
    """Grouped counts with the columns that name each group: row i of `keys` is group i."""

    keys: pl.DataFrame
    grouped: GroupedCounts
    n_calls: Floats | None = None  # (cells,), where `own` is a model's label


class _Patterns(NamedTuple):
    rank: Ints  # by the pattern's number, its place in an order that depends on its content alone
    matrix: CountMatrix  # one for each rank


class Grouper:
    """Builds `KeyedCounts` from the frames in one question's `Counts`."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.scale = counts.scale

    def patterns(
        self, rows: pl.DataFrame, keys: pl.DataFrame, own: str | None = None
    ) -> KeyedCounts:
        """Groups rows of `pattern, weight, n` by `keys`.

        `own` names the column with the label of a rater who is compared with the pattern.
        """
        owns = [] if own is None else [self.scale.encode(rows[own])]
        columns = group_of(rows, keys), self.ranks(rows["pattern"]), *owns
        (group, rank, *owns), cases, clusters = _cells(rows, *columns)
        labels = owns[0] if owns else None
        grouped = GroupedCounts(
            len(keys), group, cases, self.pattern_labels, labels, clusters, rank
        )
        return KeyedCounts(keys, grouped)

    def pairs(self, rows: pl.DataFrame, keys: pl.DataFrame) -> KeyedCounts:
        """Groups rows of `label_a, label_b, weight, n` by `keys`."""
        a, b = self.scale.encode(rows["label_a"]), self.scale.encode(rows["label_b"])
        (group, a, b), cases, clusters = _cells(rows, group_of(rows, keys), a, b)
        alone = CountMatrix.of_one(np.arange(len(self.scale.labels)))
        return KeyedCounts(keys, GroupedCounts(len(keys), group, cases, alone, a, clusters, b))

    def by_class(self, keyed: KeyedCounts, targets: Targets | None = None) -> KeyedCounts:
        """Returns a yes-or-no group for each target, or by default each class that a group used."""
        members = self.scale.members
        targets = targets or classes_used(keyed.grouped, members)
        names = self.scale.classes.gather(targets.klass).alias("class")
        keys = keyed.keys[targets.group].hstack([names])
        return KeyedCounts(keys, one_vs_rest(keyed.grouped, members, targets))

    def labels_by_rater(self, rows: pl.DataFrame) -> CountMatrix:
        """Sums rows of `rater, label, weight, n` into a row of weighted labels for each rater."""
        raters = keys_of(rows, "rater")
        label = self.scale.encode(rows["label"])
        (rater, label), cases, _ = _cells(rows, group_of(rows, raters), label)
        return CountMatrix(len(raters), rater, label, cases.weight)

    def panels(self, rows: pl.DataFrame) -> CountMatrix:
        """Returns the labels in each row's pattern."""
        return self.pattern_labels.take(self.ranks(rows["pattern"]))

    def panel_sizes(self, rows: pl.DataFrame) -> Floats:
        """Returns the number of labels in each row's pattern."""
        return self.pattern_labels.sizes()[self.ranks(rows["pattern"])]

    def ranks(self, patterns: pl.Series) -> Ints:
        """Returns each pattern's row in `pattern_labels`."""
        return np.asarray(self._patterns.rank[patterns.to_numpy()])

    @property
    def pattern_labels(self) -> CountMatrix:
        """The labels of every pattern."""
        return self._patterns.matrix

    @cached_property
    def _patterns(self) -> _Patterns:
        frame = self.counts.patterns
        (numbers,), pattern = distinct(frame["pattern"].to_numpy())
        label, k = self.scale.encode(frame["label"]), frame["k"].to_numpy().astype(np.int64)
        fingerprint = np.zeros(len(numbers), dtype=np.uint64)
        np.add.at(fingerprint, pattern, _scrambled(label << 32 | k))
        rank = np.empty(len(numbers), dtype=np.int64)
        rank[np.argsort(fingerprint)] = np.arange(len(numbers))
        matrix = CountMatrix.collect(len(numbers), rank[pattern], label, k.astype(np.float64))
        by_number = np.zeros(numbers.max(initial=0) + 1, dtype=np.int64)
        by_number[numbers] = rank
        return _Patterns(by_number, matrix)


def keys_of(rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """Returns the distinct values of some columns, sorted."""
    return rows[columns].unique().sort(columns)


def group_of(rows: pl.DataFrame, keys: pl.DataFrame) -> Ints:
    """Returns the index in `keys` of each row's key, which must be there."""
    if len(keys) == 1:
        return np.zeros(len(rows), dtype=np.int64)
    numbered = keys.with_row_index("group").lazy()
    joined = rows.lazy().join(numbered, on=keys.columns, how="left", maintain_order="left")
    return joined.select("group").collect().to_series().to_numpy().astype(np.int64)


def _cells(rows: pl.DataFrame, *columns: Ints) -> tuple[tuple[Ints, ...], Cases, Clusters | None]:
    """Merges rows that agree on `columns`, the first of which is their group, into cells.

    Rows are added in order of weight, so that the sums do not depend on the order of the input.
    """
    cells, cell = distinct(*columns)
    n = rows["n"].to_numpy().astype(np.float64)
    weight = rows["weight"].to_numpy()
    cases, clusters = Cases.each_weighing(n, weight), None
    if "cluster" in rows and (cluster := rows["cluster"].to_numpy()).any():
        group, order = columns[0], np.lexsort((n, weight, cluster, cell))
        at = order[sums(group, cluster != 0, 0)[group[order]] > 0]
        of_rows = Clusters.of_rows(group[at], cluster[at], n[at], weight[at])
        clusters = replace(of_rows, cell=cell[at])
    if (weight != 1).any():
        order = np.lexsort((n, weight))
        cases, cell = cases.take(order), cell[order]
    return cells, cases.merge(cell, len(cells[0])), clusters


def _scrambled(numbers: Ints) -> NDArray[np.uint64]:
    """Hashes integers with SplitMix64's finaliser. Polars' own hash changes between versions."""
    x = numbers.astype(np.uint64)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)
