"""What every reader returns."""

from dataclasses import dataclass

import polars as pl

ROW_NUMBER = "#row"
# Columns in which a reader tells what only it can know. A file that needs none has none.
FAULT = "#fault"  # why the row cannot be trusted
ABSTAINED = "#abstained"  # not null where the rater skipped the case
MULTILABEL = "#multilabel"  # not null where the tool says that the question takes several labels
RESERVED = (ROW_NUMBER, FAULT, ABSTAINED, MULTILABEL)
# Starts the name of a tool's own bookkeeping column, which a config may use but is no attribute.
BOOKKEEPING = "tool:"


@dataclass(frozen=True)
class Records:
    """A file's rows as text, before any column is given a meaning.

    The ledger keeps exactly this, so that a changed config applies after the file is gone.
    An empty cell is null, and a list or an object is JSON text.
    """

    frame: pl.DataFrame  # ROW_NUMBER (Int64, as a spreadsheet numbers it), then String columns
    format: str
    notes: tuple[str, ...] = ()  # what the file holds that is not scored, as sentences
