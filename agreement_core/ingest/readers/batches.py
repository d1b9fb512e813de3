"""Objects into columns of text, a batch at a time.

Parsed JSON takes many times the memory of its text, and the garbage collector walks all of it
again and again. So only one batch is ever held as Python objects.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import polars as pl

from agreement_core.ingest.readers.cells import text_column
from agreement_core.ingest.readers.header import unique_names
from agreement_core.ingest.readers.objects import Object, Objects
from agreement_core.ingest.readers.tables import check_size, is_too_large
from agreement_core.model.records import ROW_NUMBER

_BATCH = 256  # more would outlive the collector's young generations, and set off full passes
T = TypeVar("T")


def batches(numbered: Iterable[tuple[int, T]]) -> Iterator[dict[int, T]]:
    rest = iter(numbered)
    while batch := dict(islice(rest, _BATCH)):
        yield batch


class TextColumns:
    """A column for every key, however late it first appears."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[int, pl.Series]] = {}  # by key, then by the first row of each
        self._height = 0

    def add(self, objects: Sequence[Object]) -> None:
        above, keys = self._height, dict.fromkeys(chain.from_iterable(objects))
        self._height += len(objects)
        for key in keys:
            parts = self._parts.setdefault(key, {})
            # Past the limit it only counts on, so that the refusal gives the whole size.
            if not is_too_large(self._height, len(self._parts)):
                parts[above] = text_column([item.get(key) for item in objects])

    def columns(self) -> list[pl.Series]:
        check_size(self._height, len(self._parts))
        named = zip(self._parts.values(), unique_names(list(self._parts)), strict=True)
        return [self._joined(parts).alias(name) for parts, name in named]

    def _joined(self, parts: dict[int, pl.Series]) -> pl.Series:
        """With nulls for the batches that lacked the key."""
        column = pl.Series(dtype=pl.String)
        for start, part in (*parts.items(), (self._height, column.clear())):
            if start > len(column):
                column.append(column.clear(start - len(column)))
            column.append(part)
        return column.rechunk()


def objects_as_frame(objects: Objects) -> pl.DataFrame:
    numbers, texts = pl.Series(ROW_NUMBER, dtype=pl.Int64), TextColumns()
    for batch in batches(objects):
        numbers.extend(pl.Series(list(batch), dtype=pl.Int64))
        texts.add(list(batch.values()))
    return pl.DataFrame([numbers, *texts.columns()])
