"""Finds a table's header, and gives each of its columns a name of its own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from statistics import median_low

from agreement_core.config.sources import FIELDS, POSITION
from agreement_core.model.records import RESERVED
from agreement_core.support.normalize import fold

Row = Sequence[str | None]

ROWS_SEARCHED = 100
_FIELDS_BY_LETTERS = {field.replace("_", ""): field for field in FIELDS}
_WORD_BREAK = re.compile(r"(?<=[a-z])[ _-](?=[a-z])")
_POLARS_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # would select other columns
_PLACED = re.compile(r"(.*?) ?\(column [0-9]+\)", re.DOTALL)


def field_named(name: str) -> str | None:
    """Returns the field that a header such as `Case ID` or `labeledAt` spells, if any."""
    return _FIELDS_BY_LETTERS.get(_WORD_BREAK.sub("", name.lower()).replace("labeled", "labelled"))


def count_expected(row: Row, expected: Collection[str]) -> int:
    """Counts the expected column names that a row holds."""
    keys = {field_named(key) or key for key in map(fold, filter(None, row))}
    return sum(key in expected for key in keys)


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """Returns the header's index among a table's first rows, below any title or legend."""
    named = (at for at, row in enumerate(rows) if count_expected(row, expected) > 1)
    if (first := next(named, None)) is not None:
        return first
    # A header is as full as the rows below it, but for the corner above an index column.
    filled = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    usual = median_low([count for count in filled if count > 1] or [1])
    full = (
        at
        for at, (row, count) in enumerate(zip(rows, filled, strict=True))
        if count >= usual or (count == usual - 1 > 1 and not row[0])
    )
    return next(full, 0)


def find_headers(rows: Sequence[Row]) -> int:
    """Returns the index of the first of several header rows. A title fills only one column."""
    return next((at for at, row in enumerate(rows) if any(row[1:])), 0)


def joined_header(rows: Sequence[Row]) -> list[str]:
    """Joins header rows into names such as `Ana / clarity`, as merged cells would show them."""
    names = []
    merged: list[str] = []  # the cells to the left, which may reach over this column
    for column in zip(*rows, strict=True):
        cells = [(cell or "").strip() for cell in column]
        filled = [at for at, cell in enumerate(cells) if cell] or [0]
        above = merged[: filled[0]]
        cells[: len(above)] = above
        merged = cells[: filled[-1]]
        names.append(" / ".join(filter(None, cells)))
    return names


def unique_names(header: Row) -> list[str]:
    """Returns a distinct name for each column: an empty or repeated one gains `(column 4)`.

    Every use of a repeated name does, so that a config cannot pick the first by accident.
    """
    names = [encodable(cell or "").strip() for cell in header]
    uses = Counter(map(fold, [*names, *RESERVED, POSITION, ""]))
    placed = [f"{name} (column {at})".strip() for at, name in enumerate(names, start=1)]
    chosen = [
        name if uses[fold(name)] == 1 and not _POLARS_PATTERN.fullmatch(name) else fallback
        for name, fallback in zip(names, placed, strict=True)
    ]
    return chosen if len(set(map(fold, chosen))) == len(chosen) else placed


def encodable(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot encode, with `?`."""
    return text.encode(errors="replace").decode()


def written_name(name: str) -> str:
    """Returns a column's name as the file has it, undoing `unique_names`."""
    placed = _PLACED.fullmatch(name)
    return placed[1] if placed else name
