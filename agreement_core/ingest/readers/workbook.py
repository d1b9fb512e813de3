"""Reads Excel and OpenDocument workbooks, with every cell as text."""

import re
from collections.abc import Collection
from io import BytesIO
from xml.etree.ElementTree import iterparse

import polars as pl

from agreement_core.errors import RefusedFileError, nearest
from agreement_core.ingest.readers.header import ROWS_SEARCHED, count_expected, find_header
from agreement_core.ingest.readers.packed import refusing_damage
from agreement_core.ingest.readers.tables import stacked, under_header, under_headers
from agreement_core.limits import MAX_SHEET_CELLS
from agreement_core.support.normalize import fold

EVERY_SHEET = "*"
SHEET_COLUMN = "sheet"

# The word boundary is checked afterwards, as `re` searches far faster for a literal start.
_FILLED_CELL = re.compile(rb"""r=(?<=\br=)["']([A-Z]+)([0-9]{1,9})["'][^>/]*>""")
_BYTES_AT_ONCE = 2**14
_ODS = b"application/vnd.oasis.opendocument.spreadsheet"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_workbook(parts: dict[str, bytes]) -> bool:
    """Tells whether the files of a zip are those of an xlsx or an ods."""
    return "xl/workbook.xml" in parts or parts.get("mimetype", b"").startswith(_ODS)


def check_extent(parts: dict[str, bytes]) -> None:
    """Refuses a sheet with a cell so far from A1 that loading it could take all memory."""
    for name, xml in parts.items():
        if name != "content.xml" and "worksheets/" not in name:
            continue
        height, width = _ods_extent(xml) if name == "content.xml" else _extent(xml)
        if height * width > MAX_SHEET_CELLS:
            raise RefusedFileError(
                f"A sheet reaches row {height:,} and column {width:,}, past the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Delete any stray cell out there, or save it as CSV."
            )


def read_workbook(
    data: bytes, sheet: str | None, expected: Collection[str], header_rows: int = 1
) -> pl.DataFrame:
    """Returns the named sheet, all fitting sheets for `*`, or else the only one that fits."""
    tables = {
        name: _table(grid, expected, header_rows)
        for name, grid in _grids(data, sheet).items()
        if grid.height >= max(header_rows, 1)
    }
    if not tables:
        raise RefusedFileError("It has no sheet with anything in it. Export it again.")
    fits = {name: count_expected(table.columns, expected) for name, table in tables.items()}
    # A sheet of instructions, or a list of classes, does not have the columns of the labels.
    wanted = [name for name, fit in fits.items() if fit >= min(2, max(fits.values()))]
    if sheet == EVERY_SHEET:
        return stacked([_with_sheet_name(tables[name], name) for name in wanted])
    if len(wanted) > 1:
        raise RefusedFileError(
            f"The sheets {', '.join(map(repr, wanted))} could each hold the labels. Choose one "
            f'with sheet = "{wanted[0]}", or read them all with sheet = "{EVERY_SHEET}".'
        )
    return tables[wanted[0]]


def _grids(data: bytes, sheet: str | None) -> dict[str, pl.DataFrame]:
    """Returns the cells of the named sheet, or of each visible one, with no header taken."""
    import fastexcel

    with refusing_damage("a workbook"):
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        chosen = sheet not in (None, EVERY_SHEET)
        if sheet and chosen and not (names := [n for n in names if fold(n) == fold(sheet)]):
            raise RefusedFileError(
                f"There is no sheet '{sheet}'. {nearest(sheet, book.sheet_names)} Fix `sheet`."
            )
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names
        )
        return {
            loaded.name: loaded.to_polars().select(pl.all().replace("", None))
            for loaded in sheets
            if chosen or loaded.visible == "visible"
        }


def _table(grid: pl.DataFrame, expected: Collection[str], header_rows: int) -> pl.DataFrame:
    if header_rows != 1:
        return under_headers(grid, header_rows)
    at = find_header(grid.head(ROWS_SEARCHED).rows(), expected)
    return under_header(grid.row(at), grid.slice(at + 1), first_row=at + 2)


def _with_sheet_name(table: pl.DataFrame, name: str) -> pl.DataFrame:
    if SHEET_COLUMN in map(fold, table.columns):
        raise RefusedFileError(
            f"Sheet '{name}' has a column '{SHEET_COLUMN}', which sheet = \"{EVERY_SHEET}\" needs "
            "for the sheet's name. Rename that column."
        )
    return table.with_columns(pl.lit(name).alias(SHEET_COLUMN))


def _extent(xml: bytes) -> tuple[int, int]:
    """Returns the last row and the last column that a sheet's XML fills."""
    height = width = start = 0
    while start < len(xml):
        end = xml.find(b">", start + _BYTES_AT_ONCE) + 1 or len(xml)
        if cells := _FILLED_CELL.findall(xml, start, end):
            columns, rows = map(set, zip(*cells, strict=True))
            height, width = max(height, *map(int, rows)), max(width, *map(_column_number, columns))
        start = end
    return height, width


def _ods_extent(xml: bytes) -> tuple[int, int]:
    """Returns the last row and column that any sheet fills. An ods writes equal neighbours once."""
    height = width = row = column = 0
    is_filled = False
    with refusing_damage("a workbook"):
        for _, element in iterparse(BytesIO(xml)):
            if element.tag.endswith("table-cell"):
                column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
                if len(element) or any("value" in name for name in element.attrib):
                    width, is_filled = max(width, column), True
            elif element.tag == f"{_TABLE}table-row":
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                height, column, is_filled = max(height, row * is_filled), 0, False
                element.clear()
            elif element.tag == f"{_TABLE}table":
                row = 0
    return height, width


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters[:4]:
        number = number * 26 + letter - ord("A") + 1
    return number
