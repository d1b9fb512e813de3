"""Dictionary encoding, so that Python code runs once per distinct value and not once per row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import polars as pl

T = TypeVar("T")
U = TypeVar("U")

_ZERO = pl.Series([0], dtype=pl.UInt32)


@dataclass(frozen=True)
class Distinct(Generic[T]):
    """A column as its distinct values, and each row's index among them (`places`)."""

    values: list[T]
    places: pl.Series

    def map(self, change: Callable[[T], U]) -> "Distinct[U]":
        """Applies a function to each distinct value."""
        return Distinct([change(value) for value in self.values], self.places)

    def paired(self, other: "Distinct[U]") -> "Distinct[tuple[T, U]]":
        """Combines two columns into one of pairs, keeping only the pairs that some row holds."""
        if len(other.values) == 1:
            return self.map(lambda value: (value, other.values[0]))
        if len(self.values) == 1:
            return other.map(lambda value: (self.values[0], value))
        width = len(other.values)
        keys = self.places.cast(pl.Int64) * width + other.places
        found = keys.unique().sort()
        pairs = [(self.values[key // width], other.values[key % width]) for key in found]
        return Distinct(pairs, found.search_sorted(keys))

    def spread(self, dtype: pl.DataType) -> pl.Series:
        """Decodes the column, giving a value for every row."""
        values = pl.Series(self.values, dtype=dtype)
        if len(values) == 1:
            return values.new_from_index(0, len(self.places))
        return values.gather(self.places)


def distinct(frame: pl.DataFrame, name: str) -> Distinct[str | None]:
    """Encodes a frame's text column. An absent column counts as all null."""
    column = frame.get_column(name, default=None)
    found = pl.Series([None]) if column is None else column.unique(maintain_order=True)
    if column is None or len(found) <= 1:
        return Distinct(found.to_list()[: frame.height], _ZERO.new_from_index(0, frame.height))
    texts = found.drop_nulls().cast(pl.String)
    places = column.cast(pl.Enum(texts)).to_physical()
    if len(texts) == len(found):
        return Distinct(texts.to_list(), places)
    return Distinct([*texts, None], places.cast(pl.UInt32).fill_null(len(texts)))
