"""Sets of sampled cases, a bit for each, so that thousands of them intersect in a millisecond."""

import numpy as np
from numpy.typing import NDArray

from agreement_core.stats.arrays import Flags, Ints

Bits = NDArray[np.uint64]


def packed(flags: Flags) -> Bits:
    """Packs flags of shape (..., cases) into sets of shape (..., words)."""
    padded = np.zeros((*flags.shape[:-1], 64 * _words(flags.shape[-1])), dtype=np.bool_)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def from_members(sets: Ints, cases: Ints, n_sets: int, n_cases: int) -> Bits:
    """Builds sets of shape (sets, words), where set `sets[i]` holds case `cases[i]`."""
    bits = np.zeros((n_sets, _words(n_cases)), dtype=np.uint64)
    word, bit = np.divmod(cases, 64)
    np.bitwise_or.at(bits, (sets, word), np.uint64(1) << bit.astype(np.uint64))
    return bits


def size(bits: Bits) -> Ints:
    """Counts the cases in each set."""
    sizes: Ints = np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)
    return sizes


def _words(n_cases: int) -> int:
    return -(-n_cases // 64)
