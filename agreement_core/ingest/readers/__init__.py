"""From a file's bytes to its records, as text. What they mean is left to `mapping`."""

import polars as pl

from agreement_core.ingest.readers.cells import frame_as_records
from agreement_core.ingest.readers.files import read
from agreement_core.model.records import Records

__all__ = ["Records", "from_frame", "read"]


def from_frame(frame: pl.DataFrame) -> Records:
    """The records of a frame in memory. A list is a set of labels."""
    return Records(frame_as_records(frame, frame.columns), "table")
