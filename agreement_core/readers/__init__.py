"""From a file's bytes to its records, as text. What they mean is left to `mapping`."""

import polars as pl

from agreement_core.config.sources import FileSet
from agreement_core.readers.cells import frame_as_text
from agreement_core.readers.delimited import read_delimited
from agreement_core.readers.header import expected_names, numbered
from agreement_core.readers.records import Records

__all__ = ["Records", "from_frame", "read"]


def read(data: bytes, name: str, source: FileSet) -> Records:
    if data.startswith(b"PAR1"):
        return from_frame(pl.read_parquet(data))
    text = data.decode(source.encoding).removeprefix("\ufeff")
    return Records(read_delimited(text, expected_names(source)), "table")


def from_frame(frame: pl.DataFrame) -> Records:
    """The records of a frame in memory, numbered as if it were a sheet with a header."""
    return Records(numbered(frame_as_text(frame), first=2), "table")
