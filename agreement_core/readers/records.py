"""What every reader returns."""

from dataclasses import dataclass

import polars as pl

ROW_NUMBER = "#row"


@dataclass(frozen=True)
class Records:
    """A file's rows as text, before any column is given a meaning.

    The ledger keeps exactly this, so that a changed config applies after the file is gone.
    """

    frame: pl.DataFrame  # ROW_NUMBER (Int64, as a spreadsheet numbers it), then String columns
    format: str
    notes: tuple[str, ...] = ()  # what the file holds that is not scored, as sentences
