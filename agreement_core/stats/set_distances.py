"""Distances between labels that are sets."""

import numpy as np

from agreement_core.stats.arrays import Floats, Ints
from agreement_core.stats.bags import Bags
from agreement_core.stats.distances import Distance


class Jaccard(Distance):
    """1 − shared members / members of either. Two empty sets agree."""

    def __init__(self, sets: Bags) -> None:
        """Label i is the set of members in bag i."""
        super().__init__(sets.n_bags)
        self.size = np.bincount(sets.bag, minlength=sets.n_bags)
        word, bit = np.divmod(sets.label, 64)
        self.bits = np.zeros((word.max(initial=0) + 1, sets.n_bags), dtype=np.uint64)
        np.bitwise_or.at(self.bits, (word, sets.bag), np.uint64(1) << bit.astype(np.uint64))

    def between(self, a: Ints, b: Ints) -> Floats:
        shared = np.zeros(len(a), dtype=np.int64)
        for word in self.bits:
            shared += np.bitwise_count(word[a] & word[b])
        return 1 - self.similarity(self.size[a], self.size[b], shared)

    def similarity(self, size_a: Ints, size_b: Ints, shared: Ints) -> Floats:
        either = size_a + size_b - shared
        return np.where(either == 0, 1.0, shared / np.maximum(either, 1))


class Masi(Jaccard):
    """1 − Jaccard × monotonicity (Passonneau 2006).

    Monotonicity is 1 for equal sets, 2/3 where one holds the other, and 1/3 where they only meet.
    """

    def similarity(self, size_a: Ints, size_b: Ints, shared: Ints) -> Floats:
        thirds: Ints = 1 + (shared == size_a).astype(np.int64) + (shared == size_b)
        return super().similarity(size_a, size_b, shared) * thirds / 3
