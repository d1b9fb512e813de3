"""Numbers for patterns, the bags of labels that cases were given.

Continuous scores have about as many patterns as cases. So they stay in arrays, and no Python code
ever runs over all of them.
"""

import threading

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agreement_core.engine.groups import Groups
from agreement_core.stats.arrays import Ints, spans


class PatternNumbers:
    """Gives each distinct bag of label terms a number, from 1 up, which is never taken back."""

    def __init__(self, stored: pl.Series | None = None) -> None:
        """`stored` has the sorted labels of each known pattern as a list, in order of number."""
        self._labels = np.zeros(0, np.int32)  # of one pattern after another
        self._ends = np.zeros(1, np.int64)  # of each pattern's labels
        self._hashes = np.zeros(0, np.uint64)  # sorted
        self._numbers = np.zeros(0, np.int32)  # of each hash
        self._turn = threading.Lock()
        if stored is not None and len(stored):
            labels, sizes = stored.explode().to_numpy(), stored.list.len().to_numpy()
            bags = Groups(np.repeat(np.arange(len(sizes)), sizes), len(sizes))
            self._append(labels, sizes, _hashes(labels, bags))
        self._n_saved = len(self._numbers)

    def number(self, labels: pl.Series, bags: Groups) -> pl.Series:
        """Returns the pattern of each bag of `labels`, or null for an empty bag."""
        terms, sizes = labels.to_numpy(), bags.count()
        hashes = _hashes(terms, bags)
        alike = Groups.by([pl.Series(hashes)])
        examples = alike.members().to_numpy()
        with self._turn:
            is_new = np.zeros(bags.size, bool)
            is_new[examples] = (self._find(hashes[examples]) == 0) & (sizes[examples] > 0)
            if is_new.any():
                rows = is_new[bags.index]
                in_order = np.sort(bags.index[rows] << 32 | terms[rows]).astype(np.int32)
                self._append(in_order, sizes[is_new], hashes[is_new])
            numbers = pl.Series("pattern", self._find(hashes[examples]))
        return numbers.set(numbers == 0, None)[alike.index]

    def votes(self, patterns: pl.Series) -> tuple[Ints, NDArray[np.int32]]:
        """Returns how many labels each pattern has, and all those labels, sorted within each."""
        numbers = patterns.to_numpy()
        start = self._ends[numbers - 1]
        size = self._ends[numbers] - start
        return size, self._labels[spans(start, size)[1]]

    def take_unsaved(self) -> pl.DataFrame | None:
        """Returns each `pattern` that is new since the last call, with its `labels`."""
        if self._n_saved == len(self._numbers):
            return None
        new = pl.int_range(self._n_saved + 1, len(self._numbers) + 1, dtype=pl.Int32, eager=True)
        self._n_saved += len(new)
        size, labels = self.votes(new)
        rows = pl.DataFrame({"pattern": new.to_numpy().repeat(size), "labels": labels})
        return rows.set_sorted("pattern").group_by("pattern", maintain_order=True).agg("labels")

    def _find(self, hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
        """Returns the number of the pattern with each hash, or 0."""
        if not len(self._hashes):
            return np.zeros(len(hashes), np.int32)
        at = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        return np.where(self._hashes[at] == hashes, self._numbers[at], 0)

    def _append(self, labels: NDArray[np.int32], sizes: Ints, hashes: NDArray[np.uint64]) -> None:
        order = np.argsort(hashes)
        at = np.searchsorted(self._hashes, hashes[order])
        self._labels = np.concatenate([self._labels, labels])
        self._ends = np.concatenate([self._ends, self._ends[-1] + np.cumsum(sizes, dtype=np.int64)])
        self._numbers = np.insert(self._numbers, at, len(self._numbers) + 1 + order)
        self._hashes = np.insert(self._hashes, at, hashes[order])


def _hashes(labels: NDArray[np.int32], bags: Groups) -> NDArray[np.uint64]:
    """Returns a hash of each bag: the sum of a random number for each label, in any order."""
    of_terms = np.random.PCG64(0).random_raw(int(labels.max(initial=0)) + 1)
    return bags.sum(pl.Series(of_terms[labels])).to_numpy()
