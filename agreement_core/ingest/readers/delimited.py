"""Reads CSV and TSV, with whatever delimiter and line ending they were saved."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import oversized_cell
from agreement_core.ingest.readers.header import (
    ROWS_SEARCHED,
    count_expected,
    find_header,
    find_headers,
)
from agreement_core.ingest.readers.tables import check_size, under_header, under_headers
from agreement_core.limits import MAX_CELL_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_UNPACKED_BYTES
from agreement_core.model.records import FAULT

_DELIMITERS = ",\t;|"
_EXCEL_HINT = re.compile(r'\A"?sep=.?"?\n', re.IGNORECASE)  # Excel shows no row for it
_QUOTED = re.compile(r'"[^"]*"')
_CHARACTERS_SEARCHED = 2**16
_TOO_WIDE = "more cells than the header has; put quotes around a cell that holds the delimiter"

csv.field_size_limit(MAX_UNPACKED_BYTES)  # cells are measured later, alike for every format


@dataclass(frozen=True)
class _Dialect:
    """How a file would be read under one delimiter."""

    delimiter: str
    header: list[str]
    header_row: int  # counted from 1
    header_line: int  # further down, if a cell above holds a line break
    padded: bool  # a space follows each delimiter, even before a quote
    fit: tuple[int, bool, int]  # the greater, the likelier that this is the delimiter


def read_delimited(
    text: str, expected: Collection[str], delimiter: str | None = None, header_rows: int = 1
) -> pl.DataFrame:
    """Returns the table as numbered rows of text. `expected` names help to find its header."""
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    text = _EXCEL_HINT.sub("", text, count=1)
    dialect = _likeliest_dialect(text, expected, delimiter)
    if header_rows != 1:
        # Under a header that is made up, every row of the file is in the body.
        header = list(map(str, range(_width(text, dialect.delimiter, header_rows))))
        text = f"{dialect.delimiter.join(header)}\n{text}"
        dialect = replace(dialect, header=header, header_row=0, header_line=0)
    _check_extent(text, dialect)
    body = None if dialect.padded else _regular_body(text, dialect)
    if body is None:
        body = _irregular_body(text, dialect)
    if header_rows != 1:
        return under_headers(body, header_rows)
    return under_header(dialect.header, body, dialect.header_row + 1)


def _head(text: str) -> str:
    end = text.find("\n", _CHARACTERS_SEARCHED)
    return text[: min(len(text) if end < 0 else end, _CHARACTERS_SEARCHED + MAX_CELL_BYTES)]


def _width(text: str, delimiter: str, header_rows: int) -> int:
    """Returns the number of cells in the widest header row, or with none in the widest row."""
    reader = csv.reader(io.StringIO(_head(text)), delimiter=delimiter, skipinitialspace=True)
    rows = list(reader)
    return max(map(len, rows[: find_headers(rows) + header_rows] if header_rows else rows))


def _likeliest_dialect(text: str, expected: Collection[str], given: str | None) -> _Dialect:
    head = _head(text)
    if given and given not in head:
        raise RefusedFileError(
            f"Its first rows have no {given!r}. Fix `delimiter`, or leave it out."
        )
    delimiters = given or [delimiter for delimiter in _DELIMITERS if delimiter in head] or ","
    dialects = [_dialect(head, delimiter, expected) for delimiter in delimiters]
    return max(dialects, key=lambda dialect: dialect.fit)


def _dialect(head: str, delimiter: str, expected: Collection[str]) -> _Dialect:
    reader = csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True)
    rows, first_lines = [], [0]
    for row in islice(reader, ROWS_SEARCHED):
        rows.append(row)
        first_lines.append(reader.line_num)
    at = find_header(rows, expected)
    header, below = rows[at], [row for row in rows[at:] if row]
    even = len(header) > 1 and 2 * sum(len(row) == len(header) for row in below) > len(rows)
    fit = (count_expected(header, expected), even, len(header))
    line = head.split("\n", first_lines[at] + 1)[first_lines[at]]
    padded = delimiter == " " or f"{delimiter} " in _QUOTED.sub("", line)
    return _Dialect(delimiter, header, at + 1, first_lines[at], padded, fit)


def _check_extent(text: str, dialect: _Dialect) -> None:
    """Refuses a huge cell or too many cells, before parsing takes many times their memory."""
    width = len(dialect.header)
    for start in range(0, len(text) - MAX_CELL_BYTES, MAX_CELL_BYTES):
        end = start + MAX_CELL_BYTES + 1
        if text.find("\n", start, end) < 0 and text.find(dialect.delimiter, start, end) < 0:
            raise oversized_cell(text.count("\n", 0, start) + 1, "table")
    if len(text) * width > MAX_CELLS or width > MAX_COLUMNS:  # else there is no need to count
        rows = text.count("\n") or 1
        check_size(rows, max(width, text.count(dialect.delimiter) // rows))


def _regular_body(text: str, dialect: _Dialect) -> pl.DataFrame | None:
    """Parses a well-formed table with Polars, ten times faster than `csv`; else returns None."""
    try:
        table = pl.read_csv(
            text.encode(),
            has_header=False,
            separator=dialect.delimiter,
            skip_lines=dialect.header_line,
            infer_schema=False,
        )
    except pl.exceptions.PolarsError:
        return None
    if table.is_empty() or [cell or "" for cell in table.row(0)] != dialect.header:
        return None
    body = table.slice(1).rechunk()  # all that follows is quicker on one chunk
    return body.select(pl.all().replace("", None)) if '"' in text else body


def _irregular_body(text: str, dialect: _Dialect) -> pl.DataFrame:
    """Parses a ragged table with `csv`. Short rows are padded, and long ones get a FAULT."""
    width = len(dialect.header)
    rows = [
        [
            *(cell or None for cell in row[:width]),
            *[None] * (width - len(row)),
            _TOO_WIDE if "".join(row[width:]).strip() else None,
        ]
        for row in _split(text, dialect)
    ]
    schema = dict.fromkeys([*map(str, range(width)), FAULT], pl.String)
    body = pl.DataFrame(rows, schema=schema, orient="row")
    return body.drop(FAULT) if body[FAULT].null_count() == body.height else body


def _split(text: str, dialect: _Dialect) -> list[list[str]]:
    """Returns the cells of the rows below the header, or refuses an unclosed quote."""
    lines = io.StringIO(text).readlines()[dialect.header_line :]
    rows: list[list[str]] = []
    with suppress(csv.Error):
        # Leniently, one stray quote would swallow the rows after it.
        rows.extend(
            csv.reader(
                lines, delimiter=dialect.delimiter, skipinitialspace=dialect.padded, strict=True
            )
        )
        return rows[1:]
    unquoted = [line.rstrip("\n").split("\t") for line in lines]
    if dialect.delimiter == "\t" and all(len(row) == len(dialect.header) for row in unquoted):
        return unquoted[1:]  # many programs write TSV with no quoting at all
    raise RefusedFileError(
        f'Row {dialect.header_row + len(rows)}: a cell opens with a quote (") but does not end '
        "with one. Close it, and double each quote inside the cell. If the file was cut short, "
        "export it again."
    )
