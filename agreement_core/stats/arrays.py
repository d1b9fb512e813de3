"""Grouped array operations.

Sums run in row order and never through BLAS, so a group's result is the same to the last bit
whatever other groups share its arrays.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agreement_core.support.threads import two_at_a_time

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_ROWS_AT_ONCE = 30_000  # which keeps the arrays in the cache


def sums(group: Ints, values: Floats | Ints | Flags, n_groups: int) -> Floats:
    """Returns the sum of `values` in each group."""
    return np.bincount(group, values, n_groups).astype(np.float64, copy=False)


def distinct(*columns: Ints) -> tuple[tuple[Ints, ...], Ints]:
    """Returns the sorted distinct rows of non-negative columns, and each row's index in them."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.asarray(np.ravel_multi_index(columns, shape))
    found, place = ranked(keys, math.prod(shape))
    digits = []
    for size in shape[:0:-1]:  # as `np.unravel_index` does, but several times faster
        rest = found // size
        digits.append(found - rest * size)
        found = rest
    return (found, *digits[::-1]), place


def ranked(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """Returns the sorted distinct keys, all in `range(bound)`, and each key's index in them."""
    if bound <= 4 * len(keys) + 1024:  # few enough to tick them off, which beats sorting
        seen, place = np.zeros(bound, dtype=np.bool_), np.empty(bound, dtype=np.int64)
        seen[keys] = True
        found = np.flatnonzero(seen)
        place[found] = np.arange(len(found))
        return found, place[keys]
    order, place = sorting(keys, bound), np.empty(len(keys), dtype=np.int64)
    in_order = keys[order]
    is_first = np.ones(len(keys), dtype=np.bool_)
    is_first[1:] = in_order[1:] != in_order[:-1]
    place[order] = np.cumsum(is_first) - 1
    return in_order[is_first], place


def sorting(keys: Ints, bound: int) -> Ints:
    """Returns a stable argsort of keys that lie in `range(bound)`."""
    bits = len(keys).bit_length()
    if bound.bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # NumPy sorts values several times faster than indices, so each key carries its index.
    order = keys << bits | np.arange(len(keys))
    order.sort()
    return order & (1 << bits) - 1


def locate(wanted: Ints | Floats, keys: Ints | Floats) -> Ints:
    """Returns the index of each wanted value among the sorted `keys`."""
    if len(keys) < 1 << 16:
        return np.searchsorted(keys, wanted)
    order, place = np.argsort(wanted), np.empty(len(wanted), dtype=np.int64)
    place[order] = np.searchsorted(keys, wanted[order])  # in order, searches stay in the cache
    return place


def matches(wanted: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Returns every (i, j) with `wanted[i] == keys[j]`, as an inner join does. `keys` is sorted."""
    length = np.bincount(keys, minlength=int(wanted.max(initial=0)) + 1)
    return spans((np.cumsum(length) - length)[wanted], length[wanted])


def spans(start: Ints, length: Ints) -> tuple[Ints, Ints]:
    """Expands ranges: returns every (i, j) with j in `range(start[i], start[i] + length[i])`."""
    owner = np.repeat(np.arange(len(start)), length)
    return owner, np.arange(len(owner)) + (start + length - np.cumsum(length))[owner]


def first_of_group(group: Ints) -> Ints:
    """Returns, for each row, the index of the first row of its group. `group` is sorted."""
    length = np.bincount(group)
    return (np.cumsum(length) - length)[group]


def running_sums(group: Ints, values: Floats) -> Floats:
    """Returns cumulative sums that start again with each group. `group` is sorted.

    Doubling the step keeps one group's rounding out of the next, which `np.cumsum` would not.
    """
    total, step = values.copy(), 1
    while (joined := group[step:] == group[:-step]).any():
        total[step:] += total[:-step] * joined
        step *= 2
    return total


def batches(sizes: Ints, most: int) -> list[slice]:
    """Cuts rows into one or more runs, whose sizes exceed `most` by less than their last row's."""
    before = np.cumsum(sizes) - sizes
    cuts = [0, *(np.flatnonzero(np.diff(before // most)) + 1).tolist(), len(sizes)]
    return [slice(start, end) for start, end in pairwise(cuts)]


def by_parts(work: Callable[[range, Ints], Sequence[Floats]], group: Ints, n_groups: int) -> Floats:
    """Returns (results, groups): the results of `work`, each of which has a value for each group.

    `work` is given a few whole groups at a time, and the indices of their rows, which keep their
    order within a group. That bounds its memory, and lets it run on two cores.
    """
    if len(group) <= _ROWS_AT_ONCE:
        return np.array(work(range(n_groups), np.arange(len(group))))
    order, sizes = sorting(group, n_groups), np.bincount(group, minlength=n_groups)
    starts = np.append(0, np.cumsum(sizes))

    def of_run(run: slice) -> Sequence[Floats]:
        return work(range(run.start, run.stop), order[starts[run.start] : starts[run.stop]])

    return np.hstack(list(two_at_a_time(of_run, batches(sizes, _ROWS_AT_ONCE))))
