"""Turns a file's bytes into records of text. `mapping` then gives their columns a meaning.

`files.py` unpacks and decodes the bytes, `registry.py` chooses a `Reader` for the content, and
the readers of labelling tools' exports are in `tools/`. `reshape.py` applies the layout keys.
"""

import polars as pl

from agreement_core.ingest.readers.cells import frame_as_records
from agreement_core.ingest.readers.files import read
from agreement_core.ingest.readers.reader import Reader
from agreement_core.ingest.readers.registry import READERS, TABLE, file_is_rater, without_prefix
from agreement_core.ingest.readers.reshape import reshape
from agreement_core.model.records import Records

__all__ = [
    "TABLE",
    "Reader",
    "Records",
    "file_is_rater",
    "from_frame",
    "read",
    "reader_of",
    "reshape",
    "without_prefix",
]


def from_frame(frame: pl.DataFrame) -> Records:
    """Returns the records of a frame in memory. A list in a cell is a set of labels."""
    return Records(frame_as_records(frame, frame.columns), TABLE.name)


def reader_of(records: Records) -> Reader:
    """Returns the reader that made these records."""
    return READERS[records.format]
