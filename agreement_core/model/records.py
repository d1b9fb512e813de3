"""The records that every reader returns, and the column names that are reserved in them."""

from dataclasses import dataclass

import polars as pl

ROW_NUMBER = "#row"
# Columns in which a reader tells what only it can know. A file that needs none has none.
FAULT = "#fault"  # why the row cannot be trusted
ABSTAINED = "#abstained"  # not null where the rater skipped the case
MULTILABEL = "#multilabel"  # not null where the tool says that the question takes several labels
ERASED = "#erased"  # not null where `forget` blanked one case's cells and left those of others
LAYOUT = "#layout"  # a digest of the keys that reshaped the file, if any did
REJECTED = "#rejected"  # not null where the tool says that the work was rejected
READ_AT = "#read_at"  # when a run first read the row, in UTC; set by the run, and not text
FILE = "#file"  # which file the row is of, while several are mapped together
MARKS = "#marks"  # `spans` or `boxes`, where the tool says that the label lists such marks
MARKED_TEXT = "#text"  # the text that the spans are in, where that is not the column `text`
TEXT_REMOVED = "#text_removed"  # not null in a file whose texts do not fit its spans
RESERVED = (
    ROW_NUMBER,
    READ_AT,
    FILE,
    REJECTED,
    FAULT,
    ABSTAINED,
    ERASED,
    MULTILABEL,
    LAYOUT,
    MARKS,
    MARKED_TEXT,
    TEXT_REMOVED,
)
# Starts the name of a tool's own bookkeeping column, which a config may use but is no attribute.
BOOKKEEPING = "tool:"
HAS_SUBMITTED = BOOKKEEPING + "submitted"  # marks a submitted form, where the tool names no rater
# Starts the name of a task's own attribute that would clash with a field, as in `data.label`.
DATA = "data."
# Starts the rater of a vote that has none, as in `#vote 2`. The number only counts a case's votes.
ANONYMOUS = "#vote "


def is_anonymous(rater: str) -> bool:
    return rater.startswith(ANONYMOUS)


@dataclass(frozen=True)
class Records:
    """A file's rows as text, before any column is given a meaning.

    The ledger keeps exactly this, so that a changed config applies after the file is gone.
    An empty cell is null, and a list or an object is JSON text.
    """

    frame: pl.DataFrame  # ROW_NUMBER (Int64, as a spreadsheet numbers it), then String columns
    format: str  # the `name` of the reader that made them
    notes: tuple[str, ...] = ()  # sentences on what the reader left out or could not tell
