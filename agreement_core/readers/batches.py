"""Objects into columns of text, a batch at a time.

Parsed JSON takes many times the memory of its text, and the garbage collector walks all of it
again and again. So only one batch is ever held as Python objects.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import polars as pl

from agreement_core.readers.cells import text_column
from agreement_core.readers.header import unique_names
from agreement_core.readers.objects import Object, Objects
from agreement_core.readers.records import ROW_NUMBER
from agreement_core.readers.tables import check_size, is_too_large

_BATCH = 256  # more would outlive the collector's young generations, and set off full passes
T = TypeVar("T")


def batches(numbered: Iterable[tuple[int, T]]) -> Iterator[dict[int, T]]:
    rest = iter(numbered)
    while batch := dict(islice(rest, _BATCH)):
        yield batch


class TextColumns:
    """A column for every key, however late it first appears."""

    def __init__(self) -> None:
        self._parts: dict[str, list[pl.Series]] = {}
        self._height = 0

    def add(self, objects: Sequence[Object]) -> None:
        above = self._height
        self._height += len(objects)
        for key in dict.fromkeys(chain.from_iterable(objects)):
            self._parts.setdefault(key, [])
        if is_too_large(self._height, len(self._parts)):
            return  # only count on, so that the refusal gives the whole size
        for key, parts in self._parts.items():
            if above and not parts:
                parts.append(text_column([None] * above))
            parts.append(text_column([item.get(key) for item in objects]))

    def columns(self) -> list[pl.Series]:
        check_size(self._height, len(self._parts))
        named = zip(self._parts.values(), unique_names(list(self._parts)), strict=True)
        return [pl.concat(parts, rechunk=True).alias(name) for parts, name in named]


def objects_as_frame(objects: Objects) -> pl.DataFrame:
    numbers, texts = pl.Series(ROW_NUMBER, dtype=pl.Int64), TextColumns()
    for batch in batches(objects):
        numbers.extend(pl.Series(list(batch), dtype=pl.Int64))
        texts.add(list(batch.values()))
    return pl.DataFrame([numbers, *texts.columns()])
