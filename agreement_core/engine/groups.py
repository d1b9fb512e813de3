"""Grouping rows by small integers, with array indexing in place of hashing.

Aligning is nearly all group-bys and joins on term numbers, which are dense enough to be indices.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agreement_core.stats.arrays import ranked, sorting

Indices = NDArray[np.int64]
_LARGEST_KEY = 2**62
_NO_ROW = 2**32 - 1


def sorted_by(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Sorts rows by integer columns. Rows that tie stay in order."""
    key, size = _packed([rows[key] for key in keys])
    return rows if (key[1:] >= key[:-1]).all() else rows[sorting(key, size)]


def _packed(keys: list[pl.Series]) -> tuple[Indices, int]:
    """Returns one integer for each row that sorts as its keys do, and a bound on them."""
    key, size = np.zeros(len(keys[0]), np.int64), 1
    for column in keys:
        digits, base = _digits(column)
        if digits is None:
            continue
        if size * base > _LARGEST_KEY:
            key, size = _ranks(key)
        if size > 1:
            key *= base
        key += digits
        size *= base
    return key, size


def _digits(column: pl.Series) -> tuple[Indices | None, int]:
    """Returns a column as integers from 0, nulls first, or None if all its rows are alike."""
    if not (dtype := column.dtype).is_numeric():
        column = column.cast(pl.UInt8) if dtype == pl.Boolean else column.to_physical()
    low: Any = column.min()
    high: Any = column.max()
    if low is None or (low == high and not column.has_nulls()):
        return None, 1
    if column.dtype.is_float() or high - low > 2**31:
        return _ranks(column.to_numpy())
    if column.has_nulls():
        low -= 1
        column = column.cast(pl.Int64).fill_null(low)
    return np.subtract(column.to_numpy(), low, dtype=np.int64), high - low + 1


def _ranks(values: NDArray[Any]) -> tuple[Indices, int]:
    distinct = np.unique(values)
    return np.searchsorted(distinct, values), len(distinct)


@dataclass(frozen=True)
class Groups:
    index: Indices  # of each row's group
    size: int

    @classmethod
    def by(cls, keys: list[pl.Series]) -> Self:
        """Groups rows by their keys, and numbers the groups in the order of those keys."""
        found, index = ranked(*_packed(keys))
        return cls(index, len(found))

    @classmethod
    def of_texts(cls, texts: pl.Series) -> Self:
        """Groups texts without nulls, such as ids, and numbers the groups as they first appear."""
        encoded = texts.to_arrow().dictionary_encode()
        return cls(encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary))

    @classmethod
    def numbered(cls, numbers: pl.Series, size: int) -> Self:
        """Groups rows that already hold their group's number. A group may be empty."""
        return cls(numbers.to_numpy().astype(np.int64, copy=False), size)

    def members(self) -> pl.Series:
        """Returns the index of one row of each group, or null for an empty group."""
        rows = np.full(self.size, _NO_ROW, np.uint32)
        rows[self.index] = np.arange(len(self.index), dtype=np.uint32)
        return _with_gaps(pl.Series(rows), rows == _NO_ROW)

    def count(self) -> Indices:
        return np.bincount(self.index, minlength=self.size)

    def sum(self, values: pl.Series) -> pl.Series:
        """Adds up integers or flags by group. Unsigned sums wrap around."""
        totals = np.zeros(self.size, np.uint64 if values.dtype == pl.UInt64 else np.int64)
        if (numbers := values.to_numpy()).any():
            np.add.at(totals, self.index, numbers.astype(totals.dtype, copy=False))
        return pl.Series(values.name, totals)

    def min(self, values: pl.Series) -> pl.Series:
        return self._extreme(np.minimum, values, values.to_physical().max())

    def max(self, values: pl.Series) -> pl.Series:
        return self._extreme(np.maximum, values, values.to_physical().min())

    def _extreme(self, pick: np.ufunc, values: pl.Series, start: Any) -> pl.Series:
        """Returns each group's least or greatest value, or null if it has none."""
        if start is None:
            return values.clear(self.size)
        index = self.index[values.is_not_null().to_numpy()] if values.has_nulls() else self.index
        numbers = values.drop_nulls().to_physical().to_numpy()
        extremes, is_empty = np.full(self.size, start, numbers.dtype), np.ones(self.size, bool)
        pick.at(extremes, index, numbers)
        is_empty[index] = False
        return _with_gaps(pl.Series(values.name, extremes), is_empty).cast(values.dtype)


def _with_gaps(values: pl.Series, is_gap: NDArray[np.bool_]) -> pl.Series:
    return values.scatter(np.flatnonzero(is_gap), None) if is_gap.any() else values
