"""Finds the rows at a file's end that are no data: footers, and a last row that was cut short.

Both show only beside the other rows, and stored records are mapped without their neighbours. So
they get a FAULT when the whole file is read, which is stored with them.
"""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from typing import NamedTuple

import polars as pl

from agreement_core.config import Config
from agreement_core.ingest.mapping.layout import Layout
from agreement_core.limits import MAX_CELL_BYTES
from agreement_core.model.records import RESERVED, ROW_NUMBER, Records
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import fold

FOOTER = "a line of text under the table, not a case"
CUT_SHORT = "the file stops in the middle of this row; if it is whole, end it with a line break"
ROWS_COMPARED = 2_000  # at the end of a file, to see what its real rows are like

_MOST_FOOTERS = 10
_MOST_FOOTER_CELLS = 4  # besides the one in the column of ids
_FEWEST_REAL_ROWS = 3
_PHRASE = re.compile(r"[^\W\d_]{2}\S*\s+\S")
_WORD = re.compile(r"\W*[^\W\d_]+\W*")


def footer_rows(end: Layout, constants: Collection[str], config: Config) -> list[int]:
    """Returns the numbers of the footers in the layout of a file's last rows.

    A footer has words where the rows above have ids of another shape, and nothing else in it is
    like those rows either. `constants` name the columns that the config fills in for every row.
    """
    rows = end.fields.select(ROW_NUMBER, "case_id").drop_nulls()
    rows = rows.unique(ROW_NUMBER, keep="first").sort(ROW_NUMBER)
    numbers, ids = rows[ROW_NUMBER].to_list(), rows["case_id"].to_list()
    n_real = len(ids)
    while n_real and len(ids) - n_real < _MOST_FOOTERS and is_prose(ids[n_real - 1]):
        n_real -= 1
    if not _FEWEST_REAL_ROWS <= n_real < len(ids):
        return []
    shapes = set(map(_shape, ids[:n_real]))
    if any(map(is_prose, ids[:n_real])):
        shapes.add((True, False))  # among phrases, one may happen to have no digit
    columns = list(_columns(end, constants, numbers[n_real - 1], config))
    raters = {name for column in columns if column.name == "rater" for name in column.usual}
    footers: list[int] = []
    for number, case_id in reversed(list(zip(numbers, ids, strict=True))[n_real:]):
        at = (end.fields[ROW_NUMBER] == number).arg_true()
        cells = [(c, fold(cell)) for c in columns for cell in c.cells[at] if cell and cell.strip()]
        is_signed = any(c.name == "label" and cell in raters - c.usual for c, cell in cells)
        is_usual = any(column.is_usual(cell) for column, cell in cells) and not is_signed
        if _shape(case_id) in shapes or is_usual or len(cells) > _MOST_FOOTER_CELLS:
            break
        footers.append(number)
    return footers


class _Column(NamedTuple):
    name: str
    cells: pl.Series
    usual: set[str]  # the folded values of the real rows

    def is_usual(self, cell: str) -> bool:
        is_number = as_number(cell) is not None
        return cell in self.usual or (is_number and any(map(as_number, self.usual)))


def _columns(
    end: Layout, constants: Collection[str], last_real: int, config: Config
) -> Iterator[_Column]:
    is_real = end.fields[ROW_NUMBER] <= last_real

    def usual(cells: pl.Series) -> set[str]:
        return set(map(fold, cells.filter(is_real).drop_nulls().unique()))

    labels = _declared(config).union(*(usual(column.cells) for column in end.labels))
    yield from (_Column("label", column.cells, labels) for column in end.labels)
    for name, cells in {**end.attributes, **end.fields.to_dict()}.items():
        if name not in (*RESERVED, *map(fold, constants), "case_id", "question"):
            yield _Column(name, cells, usual(cells))


def is_prose(case_id: str) -> bool:
    """Tells whether a cell reads as a phrase, or as one word with a capital."""
    return bool(_PHRASE.search(case_id) or (_WORD.fullmatch(case_id) and not case_id.islower()))


def _shape(case_id: str) -> tuple[bool, bool]:
    """Returns whether an id has a space, and whether it has a digit."""
    return " " in case_id, any(map(str.isdigit, case_id))


def open_end(data: bytes) -> bytes:
    """Returns the last bytes of a file that stops in the middle of a line, and else none."""
    return b"" if data.endswith((b"\n", b"\r")) else data[-MAX_CELL_BYTES:]


def cut_row(records: Records, data: bytes, config: Config) -> list[int]:
    """Returns the last row's number, if the file stops in the middle of a word of that row.

    Many whole files lack a last line break. So the cell must be one that neither its column nor
    the config has, and the start of a value that the column repeats.
    """
    frame = records.frame
    if frame.is_empty() or not open_end(data):
        return []
    last = frame.drop(RESERVED, strict=False).row(-1, named=True)
    ends = {name: cell for name, cell in last.items() if cell and data.endswith(cell.encode())}
    if not ends:
        return []
    name, cell = max(ends.items(), key=lambda end: len(end[1]))
    if cell[-1].isdigit() or fold(cell) in _declared(config):
        return []  # 1 is as whole as 10, and `T-1` as `T-10`
    above = frame[name].head(-1)
    if (above == cell).any() or not above.filter(above.str.starts_with(cell)).is_duplicated().any():
        return []
    return [frame[ROW_NUMBER][-1]]


def completes(rows: pl.DataFrame, cut: pl.DataFrame) -> bool:
    """Tells whether one of the rows is the record `cut`, with its last filled cell carried on."""
    filled = {n: cell for n, cell in cut.row(-1, named=True).items() if cell and n not in RESERVED}
    if not filled or not filled.keys() <= set(rows.columns):
        return False
    name, start = filled.popitem()
    is_longer = pl.col(name).str.starts_with(start) & (pl.col(name) != start)
    return not rows.filter(is_longer, *(pl.col(n) == c for n, c in filled.items())).is_empty()


def _declared(config: Config) -> set[str]:
    """Returns every label that the config names, folded."""
    questions = config.questions.values()
    names = ((*q.named_labels, *q.missing, *q.abstain, *q.recode) for q in questions)
    return set(map(fold, chain.from_iterable(names)))
