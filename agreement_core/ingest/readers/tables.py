"""Numbers the rows of a table of text, and tells its data from blank rows and totals."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.header import (
    ROWS_SEARCHED,
    Row,
    find_headers,
    joined_header,
    unique_names,
)
from agreement_core.limits import MAX_CELLS, MAX_COLUMNS
from agreement_core.model.records import FAULT, ROW_NUMBER
from agreement_core.support.normalize import fold

TOTALS = re.compile(r"(?i)\s*((grand )?totals?|sum|average|mean):?\s*")
_NUMERIC = re.compile(r"[-+0-9.,%\s]*")
_RULE = re.compile(r":?-{3,}:?|:-+:?|-+:")
_LAST_ROWS_SEARCHED = 3
_NO = pl.Series([False])


def is_too_large(rows: int, columns: int) -> bool:
    return columns > MAX_COLUMNS or rows * columns > MAX_CELLS


def check_size(rows: int, columns: int) -> None:
    if is_too_large(rows, columns):
        raise RefusedFileError(
            f"It has {rows:,} rows of {columns:,} columns, and the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Split it, or write one row per label."
        )


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    """Adds ROW_NUMBER, counting from `first`, as the first column."""
    numbers = pl.Series(ROW_NUMBER, np.arange(first, first + frame.height, dtype=np.int64))
    return numbers.to_frame().hstack(frame.get_columns())


def with_fault(frame: pl.DataFrame, fault: pl.Expr | pl.Series) -> pl.DataFrame:
    """Gives a FAULT to the rows that have none yet. A table without any gets no such column."""
    marked = frame.with_columns(pl.coalesce(*{FAULT} & {*frame.columns}, fault).alias(FAULT))
    return marked if marked[FAULT].count() else frame


def with_bad_rows(frame: pl.DataFrame, numbers: Collection[int], fault: str) -> pl.DataFrame:
    """Gives a FAULT to the rows with these numbers."""
    if not numbers:
        return frame
    return with_fault(frame, pl.when(pl.col(ROW_NUMBER).is_in(list(numbers))).then(pl.lit(fault)))


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Concatenates tables, matching their columns by name in any letter case."""
    spellings = {fold(name): name for table in reversed(tables) for name in table.columns}
    check_size(sum(table.height for table in tables), len(spellings))
    alike = [table.rename(lambda name: spellings[fold(name)]) for table in tables]
    return pl.concat(alike, how="diagonal")


def under_headers(grid: pl.DataFrame, header_rows: int) -> pl.DataFrame:
    """Names and numbers the rows of a grid that has no header, or one of several rows."""
    cells = grid.drop(FAULT, strict=False)
    if not header_rows:
        return under_header([f"column {at + 1}" for at in range(cells.width)], grid, first_row=1)
    start = find_headers(cells.head(ROWS_SEARCHED).rows())
    end = start + header_rows
    if end > grid.height:
        raise RefusedFileError(f"It has no {header_rows} rows of header. Fix `header_rows`.")
    header, body = cells[start:end], numbered(cells.slice(end), end + 1)
    table = under_header(joined_header(header.rows()), grid.slice(end), end + 1)
    repeats = [n for row in header.rows(named=True) for n in _repeats_of_header(body, row)]
    return table.filter(~pl.col(ROW_NUMBER).is_in(repeats))


def under_header(header: Row, body: pl.DataFrame, first_row: int) -> pl.DataFrame:
    """Names and numbers a table's body, and drops what holds no data.

    It drops blank rows, repeats of the header, and empty columns without a name.
    """
    names = unique_names(header)
    body.columns = [*names, *body.columns[len(names) :]]
    unused = [
        name
        for name, cell in zip(names, header, strict=True)
        if not cell and body[name].null_count() == body.height
    ]
    titles = {name: cell for name, cell in zip(names, header, strict=True) if name not in unused}
    table = numbered(body.drop(unused) if unused else body, first_row)
    layout = [
        *_rows_where(table, titles, _are_blank),
        *_repeats_of_header(table, titles),
        *_rest_of_header(table),
    ]
    return _mark_totals(table.filter(~table[ROW_NUMBER].is_in(layout)) if layout else table)


def _are_blank(cells: pl.Series) -> pl.Series:
    # Every kind of space sorts outside these bounds, and they are far quicker to find.
    if not cells.has_nulls() and str(cells.min()) >= "!" and str(cells.max()) < "\x85":
        return _NO.new_from_index(0, len(cells))
    return cells.str.strip_chars().fill_null("") == ""


def _repeats_of_header(table: pl.DataFrame, titles: dict[str, str | None]) -> list[int]:
    """Returns the rows that equal the header, unless other rows show that its cells are values."""

    def are_titles(cells: pl.Series) -> pl.Series:
        return cells == title if (title := titles[cells.name]) else cells.is_null()

    rows = _rows_where(table, titles, are_titles)
    if not rows:
        return []
    others = table.filter(~table[ROW_NUMBER].is_in(rows))
    values = (any((others[n] == title).any() for n in titles) for title in titles.values() if title)
    return [] if all(values) else rows


def _rest_of_header(table: pl.DataFrame) -> list[int]:
    """Returns the rows that Qualtrics or Markdown writes between the header and the data."""
    rows, top = [], table.head(2)
    for number, *cells in top.iter_rows():
        filled = [cell.strip() for cell in cells if cell]
        if filled and all(cell.startswith('{"ImportId"') for cell in filled):
            return [row for row in top[ROW_NUMBER] if row <= number]
        is_wording = "ResponseId" in table and "Response ID" in filled
        if is_wording or (len(filled) == len(cells) > 1 and all(map(_RULE.fullmatch, filled))):
            rows.append(number)
    return rows


def _mark_totals(table: pl.DataFrame) -> pl.DataFrame:
    """Gives a FAULT to a row of totals at the foot, which would pass for one more case."""
    totals = []
    for number, *cells in table.tail(_LAST_ROWS_SEARCHED).iter_rows():
        title, *rest = [cell for cell in cells if cell] or [""]
        if TOTALS.fullmatch(title) and all(map(_NUMERIC.fullmatch, rest)):
            uses = (table.to_series(cells.index(title) + 1) == title).sum()
            totals += [number] if uses == 1 else []  # `average` may also be a label
    return with_bad_rows(table, totals, "a row of totals, not a case")


def _rows_where(
    table: pl.DataFrame, names: Iterable[str], test: Callable[[pl.Series], pl.Series]
) -> list[int]:
    """Returns the numbers of the rows in which every named cell passes the test."""
    for name in names:
        passes = test(table[name])
        if not passes.any():  # nearly always so at the first column
            return []
        table = table.filter(passes)
    return table[ROW_NUMBER].to_list()
