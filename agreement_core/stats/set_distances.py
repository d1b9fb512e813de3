"""Distances between labels that are sets."""

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, matches, spans, sums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance

_FEW_SETS = 128  # in a row; visiting every pair of so few is quickest
_FEW_MEMBERS = 8  # in a set; more have too many subsets


class Jaccard(Distance):
    """1 − shared members / members of either. Two empty sets agree."""

    def __init__(self, sets: CountMatrix) -> None:
        """Label i is the set of members in row i of `sets`."""
        super().__init__(sets.n_rows)
        self.sets = sets
        self.size = np.bincount(sets.row, minlength=sets.n_rows)
        word, bit = np.divmod(sets.label, 64)
        self.bits = np.zeros((word.max(initial=0) + 1, sets.n_rows), dtype=np.uint64)
        np.bitwise_or.at(self.bits, (word, sets.row), np.uint64(1) << bit.astype(np.uint64))

    def between(self, a: Ints, b: Ints) -> Floats:
        shared = np.zeros(len(a), dtype=np.int64)
        for word in self.bits:
            shared += np.bitwise_count(word[a] & word[b])
        return 1 - self.similarity(self.size[a], self.size[b], shared)

    def similarity(self, size_a: Ints, size_b: Ints, shared: Ints) -> Floats:
        """Returns 1 − distance, for sets of these sizes that have `shared` members in common."""
        either = size_a + size_b - shared
        return np.where(either == 0, 1.0, shared / np.maximum(either, 1))

    def to_row(self, matrix: CountMatrix) -> Floats:
        crowded = np.bincount(matrix.row)[matrix.row] > _FEW_SETS
        quick = crowded & (self.size[matrix.label] <= _FEW_MEMBERS)
        if not quick.any():
            return self.pair_by_pair(matrix, matrix)
        small, rest = matrix.where(quick), matrix.where(~quick)
        total = np.empty(len(quick))
        total[quick] = self._by_subsets(small) + self.pair_by_pair(small, rest)
        total[~quick] = self.pair_by_pair(rest, matrix)
        return total

    def _by_subsets(self, matrix: CountMatrix) -> Floats:
        """Computes `to_row` in linear time, for sets with few members.

        Two sets that share s members share C(s, j) subsets of size j. By Newton's forward
        differences any function of s is a weighted sum of those counts. So it is enough to know,
        for each subset, how many sets of each size in the row contain it.
        """
        size, members = self.size[matrix.label], self.sets.take(matrix.label)
        differences = self.similarity(*np.indices([_FEW_MEMBERS + 1] * 3))
        end = np.cumsum(size)

        total = matrix.sizes()[matrix.row]
        # A row for each subset of each entry, starting with the empty one.
        entry, subset, next_member = np.arange(len(size)), matrix.row, end - size
        while len(entry):
            (subsets, sizes), holder = distinct(subset, size[entry])
            held = sums(holder, matrix.amount[entry], len(subsets))
            kind, other = matches(subsets, subsets)
            similar = differences[sizes[kind], sizes[other], 0] * held[other]
            total -= sums(entry, sums(kind, similar, len(subsets))[holder], len(total))

            parent, member = spans(next_member, end[entry] - next_member)
            entry, next_member = entry[parent], member + 1
            _, subset = distinct(subset[parent], members.label[member])
            differences = np.diff(differences)
        return total


class Masi(Jaccard):
    """1 − Jaccard × monotonicity (Passonneau 2006).

    Monotonicity is 1 for equal sets, 2/3 where one holds the other, and 1/3 where they only meet.
    """

    def similarity(self, size_a: Ints, size_b: Ints, shared: Ints) -> Floats:
        thirds: Ints = 1 + (shared == size_a).astype(np.int64) + (shared == size_b)
        return super().similarity(size_a, size_b, shared) * thirds / 3
