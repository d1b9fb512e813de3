"""Writes many rows to a table in whole row groups.

DuckDB compresses each insert's last, partial row group as it is, and at the next checkpoint merges
such groups by compressing them and their neighbours again. That doubles the cost of a load.
"""

from collections.abc import Callable

import polars as pl

_ROW_GROUP = 122_880  # DuckDB's default
_ROWS_AT_ONCE = 2 * _ROW_GROUP  # so that two threads each get one


class Appender:
    def __init__(self, write: Callable[[pl.DataFrame], None]) -> None:
        self._write = write
        self._waiting: pl.DataFrame | None = None

    def add(self, rows: pl.DataFrame) -> None:
        if self._waiting is not None:
            rows = pl.concat([self._waiting, rows], how="diagonal")
        whole = rows.height // _ROWS_AT_ONCE * _ROWS_AT_ONCE
        if whole:
            self._write(rows[:whole].rechunk())
        self._waiting = rows[whole:]

    def flush(self) -> None:
        rows, self._waiting = self._waiting, None
        if rows is not None and rows.height:
            self._write(rows.rechunk())
