"""Finding a table's header, and giving each of its columns a name of its own."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from statistics import median_low

import polars as pl

from agreement_core.config.sources import FIELDS, POSITION, FileSet
from agreement_core.errors import RefusedFileError
from agreement_core.limits import MAX_CELLS, MAX_COLUMNS
from agreement_core.readers.records import RESERVED, ROW_NUMBER
from agreement_core.spelling import fold

Row = Sequence[str | None]

ROWS_SEARCHED = 100
_USUAL_NAMES = frozenset(
    [*FIELDS, "id", "annotator", "hitid", "workerid", "assignment:task_id", "assignment:worker_id"]
)
_POLARS_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # would select other columns
_PLACED = re.compile(r"(.*?) ?\(column [0-9]+\)", re.DOTALL)


def expected_names(source: FileSet) -> frozenset[str]:
    return _USUAL_NAMES.union(map(fold, source.named_columns))


def count_expected(row: Row, expected: Collection[str]) -> int:
    return len({key for cell in row if cell and (key := fold(cell)) in expected})


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The header's index among a table's first rows, below any title or legend."""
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


def unique_names(header: Row) -> list[str]:
    """Empty and repeated names gain their position, so that none wins by coming first."""
    names = [encodable(cell or "").strip() for cell in header]
    uses = Counter(map(fold, [*names, *RESERVED, POSITION, ""]))
    placed = [f"{name} (column {at})".strip() for at, name in enumerate(names, start=1)]
    chosen = [
        name if uses[fold(name)] == 1 and not _POLARS_PATTERN.fullmatch(name) else fallback
        for name, fallback in zip(names, placed, strict=True)
    ]
    return chosen if len(set(map(fold, chosen))) == len(chosen) else placed


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def written_name(name: str) -> str:
    """A column's name as the file has it: the inverse of `unique_names`."""
    placed = _PLACED.fullmatch(name)
    return placed[1] if placed else name


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise RefusedFileError(
            f"It has {rows:,} rows of {columns:,} columns, and the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Split it, or write one row per label."
        )


def numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    numbers = pl.int_range(first, first + frame.height, dtype=pl.Int64, eager=True)
    return pl.DataFrame([numbers.alias(ROW_NUMBER), *frame])


def stacked(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One below another, with columns meeting by name in whatever letter case."""
    spellings = {fold(name): name for table in reversed(tables) for name in table.columns}
    check_size(sum(table.height for table in tables), len(spellings))
    alike = [table.rename(lambda name: spellings[fold(name)]) for table in tables]
    return pl.concat(alike, how="diagonal")


def under_header(header: Row, body: pl.DataFrame, first_row: int) -> pl.DataFrame:
    """Names and numbers a table's body, and drops what only lays it out.

    That is blank rows, repeats of the header, and empty columns without a name.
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
        *_rows_where(table, titles, lambda cells: cells.str.strip_chars().fill_null("") == ""),
        *_rows_where(table, titles, lambda cells: cells.eq_missing(titles[cells.name] or None)),
    ]
    return table.filter(~table[ROW_NUMBER].is_in(layout)) if layout else table


def _rows_where(
    table: pl.DataFrame, names: Iterable[str], test: Callable[[pl.Series], pl.Series]
) -> list[int]:
    """The rows whose every cell passes. The first column nearly always rules them all out."""
    for name in names:
        passes = test(table[name])
        if not passes.any():
            return []
        table = table.filter(passes)
    return table[ROW_NUMBER].to_list()
