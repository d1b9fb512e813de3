"""Reads a large table or JSON Lines file a part at a time.

Each part is read as a file of its own, between the file's first lines and a few that follow them.
So it has the same header and dialect, and none of its rows is taken for the first or the last.
"""

import gzip
from collections.abc import Iterator
from typing import IO, NamedTuple, cast

import polars as pl

from agreement_core.config.sources import FileSet
from agreement_core.errors import IndivisibleError, RefusedFileError
from agreement_core.ingest.readers.files import GZIP, ZIP, decode, is_text, read
from agreement_core.ingest.readers.objects import is_json
from agreement_core.ingest.readers.packed import check_unpacked_size, refusing_damage
from agreement_core.ingest.readers.registry import TABLE
from agreement_core.limits import MAX_CELL_BYTES
from agreement_core.model.records import ROW_NUMBER, Records

PART_BYTES = 16_000_000
_HEAD_LINES, _GUARD_LINES = 120, 8  # more than are searched for a header, and for totals


class Part(NamedTuple):
    records: Records
    data: bytes
    is_last: bool
    has_header: bool  # so that the other parts have the same columns


def read_parts(stream: IO[bytes], name: str, source: FileSet) -> Iterator[Part]:
    """Yields a plain table's records in parts. Raises IndivisibleError if it must be read whole."""
    stream.seek(0)
    is_packed = stream.read(len(GZIP)) == GZIP
    stream.seek(0)
    lines = _Lines(cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_packed else stream)
    name = name.removesuffix(".gz")
    try:
        head, guard = lines.take(n_lines=_HEAD_LINES), lines.take(n_lines=_GUARD_LINES)
        is_plain = not (source.reshapes or source.uses_position or head.startswith(ZIP))
        if not (
            is_plain and is_text(head, name) and b"\n".decode(source.encoding, "ignore") == "\n"
        ):
            raise IndivisibleError
        reader = _PartReader(head, guard, name, source)
        has_header = not is_json(decode(head, source.encoding), "")
        data = guard + lines.take(n_bytes=PART_BYTES)
        # The last part is never short, since its last rows are judged beside those above them.
        while len(following := lines.take(n_bytes=PART_BYTES)) >= PART_BYTES:
            if is_packed:
                check_unpacked_size(lines.stream.tell())
            yield Part(reader.read(data, is_last=False), data, False, has_header)
            data = following
        data += following
        yield Part(reader.read(data, is_last=True), data, True, has_header)
    except RefusedFileError:
        raise IndivisibleError from None  # only the whole file gives the right row and cause


class _Lines:
    """Takes whole rows from a stream: whole lines, in which each quote is closed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def take(self, n_bytes: int = 0, n_lines: int = 1) -> bytes:
        with refusing_damage("text"):
            taken = [self.stream.read(n_bytes), *(self._line() for _ in range(n_lines))]
            n_quotes = sum(each.count(b'"') for each in taken)
            end = self.stream.tell() + MAX_CELL_BYTES  # further on, the quote is a stray one
            while n_quotes % 2 and self.stream.tell() < end and (line := self._line()):
                taken.append(line)
                n_quotes += line.count(b'"')
        return b"".join(taken)

    def _line(self) -> bytes:
        line = self.stream.readline(MAX_CELL_BYTES)
        if len(line) == MAX_CELL_BYTES:
            raise RefusedFileError("A line is too long to be one row.")
        return line


class _PartReader:
    def __init__(self, head: bytes, guard: bytes, name: str, source: FileSet) -> None:
        self.head, self.guard, self.name, self.source = head, guard, name, source
        once, twice = self._table(guard), self._table(guard, guard)
        self._n_guards = twice.height - once.height
        self._n_heads = once.height - self._n_guards
        if self._n_guards < 1 or self._n_heads < 1:
            raise IndivisibleError
        self._guards = twice.tail(self._n_guards).drop(ROW_NUMBER)
        self._heads = once[ROW_NUMBER].head(self._n_heads)
        self._usual_end: int = once[ROW_NUMBER][-1]
        self._rows_above: int | None = None  # in the parts so far, less those of the head

    def read(self, data: bytes, is_last: bool) -> Records:
        """Returns the records of the next part. Those of the head go with the first."""
        rows = self._table(data) if is_last else self._table(data, self.guard)
        n_rows = rows[ROW_NUMBER][-1] - self._usual_end
        if not is_last:
            # A cut inside a cell, or a stray quote, shows in the rows that come after it.
            guards, rows = rows.tail(self._n_guards), rows.head(-self._n_guards)
            names = [name for name in self._guards.columns if name in guards.columns]
            if not guards[names].equals(self._guards):
                raise IndivisibleError
        if not rows[ROW_NUMBER].head(self._n_heads).equals(self._heads):
            raise IndivisibleError
        if (above := self._rows_above) is not None:
            rows = rows.slice(self._n_heads).with_columns(pl.col(ROW_NUMBER) + above)
        self._rows_above = (above or 0) + n_rows
        return Records(rows, TABLE.name)

    def _table(self, *parts: bytes) -> pl.DataFrame:
        records = read(b"".join([self.head, *parts]), self.name, self.source)
        if records.format != TABLE.name or records.frame.is_empty():
            raise IndivisibleError  # a tool's rows may refer to each other
        return records.frame
