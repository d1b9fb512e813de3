"""Parses `labelled_at` into UTC, by the declared `date_format` or else by a short list of forms.

A cell's shape, such as `00/00/0000 0:00 PM`, gives its format, except for the order of day, month
and year. That is settled once for a whole column, and is all that a part needs to be read alike.
"""

import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.text import trimmed
from agreement_core.model.records import ROW_NUMBER
from agreement_core.support.cells import NOT_APPLICABLE, quoted

_TIME = pl.Datetime("us")
_EARLIEST, _LATEST = datetime(1971, 1, 1), datetime(9999, 1, 1)  # outside, a value was misread
_ORDERS = ("dmy", "mdy", "ymd")
# Hours from UTC. Names that several zones share (IST, BST, CST) are left out, and so rejected.
_ZONES = {
    "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
    "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4,
    "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
# The parts of a shape and their codes, in the order in which they are looked for.
_CODES = {
    r"^0{8}(T?)0{6}(?!0)": r"%Y%m%d\1%H%M%S",
    r"^0{8}(?!0)": "%Y%m%d",
    r"^0000([-/. ])00?\1(00?)(?!0)": r"%Y\1%m\1%d",
    r"(?i)00?:00(?=[:.0]* ?[ap]m\b)": "%I:%M",
    r"(?<![-+])00?:00": "%H:%M",
    r"(?<=%M):00": ":%S",
    r"(?<=%S)\.0+": "%.f",
    r"(?<=%S),000": ",%3f",
    r"(?i)(?<![%a-z])[ap]m\b|(?<=%[MS])[ap]m\b": "%p",
    r"(%(?:[MSp]|.f) ?(?:GMT|UTC)?)[+-]00(:?00)?": r"\1%#z",
    rf"(?<= )({'|'.join(_ZONES)})\b(?![-+%])": "%Z",
    r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)": "%b",
    r"(?<!0)0000(?!0)": "%Y",
}
# All that a format may hold: codes, punctuation, and words that say nothing more.
_FORMAT = re.compile(
    r"(?i)(?:%b(?:r?uary|ch|il|ust|t?ember|ober|[ety])?|%#z ?[(\[].*|%[.3#]?[a-z]|[-/.,: ]"
    r"|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|utc|gmt|t|z)*+"
)
_PLAINER = {"a.m.": "am", "p.m.": "pm", "\u00a0": " ", "\u202f": " "}


@dataclass(frozen=True)
class Times:
    """The parsed time of each row."""

    at: pl.Series  # null where the cell is empty or unreadable
    is_timed: pl.Series  # whether the cell holds anything
    day_first: bool | None  # whether 03/04 is 3 April, if that matters


class AmbiguousTimeError(RefusedFileError):
    """Raised for dates that could be read in two ways. `formats` has a `date_format` for each."""

    def __init__(self, row: int, cell: str, orders: list[str]) -> None:
        self.formats = [found for order in orders if (found := _format_of(cell, order))]
        choices = " or ".join(f'"{each}"' for each in self.formats)
        super().__init__(
            f"Row {row}: the time {quoted(cell)} does not show the order of its day, month and "
            f"year, and no other row settles it. Set date_format = {choices} on this source."
        )


def read_times(
    rows: pl.DataFrame, date_format: str | None, day_first: bool | None, is_export: bool = False
) -> Times:
    """Parses the rows' times. `day_first` is what their whole column showed, if they are a part."""
    cells = rows.get_column("labelled_at", default=None)
    if cells is None or cells.null_count() == rows.height:
        untimed = pl.Series([None], dtype=_TIME).new_from_index(0, rows.height)
        return Times(untimed, untimed.is_not_null(), day_first)
    # Nearly always the whole column is in the first cell's form of ISO 8601.
    first, is_timed = cells.drop_nulls()[0], cells.is_not_null()
    iso = _format_of(first, "ymd") if re.fullmatch(r"\d{4}-\d\d-[-+:.0-9TZ ]+", first) else None
    at = _parse(cells, date_format or iso or "%Y-%m-%d")
    if (unread := (at.is_null() & is_timed).arg_true()).is_empty():
        return Times(at, is_timed, day_first)
    rest = trimmed(cells[unread])
    if date_format:
        found = _parse(rest, date_format)
        if is_export:  # a tool's reader may have rewritten the times that the format describes
            found = found.fill_null(_parse(rest, "%Y-%m-%dT%H:%M:%SZ"))
    else:
        found, day_first = _by_shape(rest, rows[ROW_NUMBER][unread], day_first)
    is_timed.scatter(unread, ~rest.str.to_lowercase().is_in(NOT_APPLICABLE).fill_null(True))
    return Times(at.scatter(unread, found), is_timed, day_first)


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    """Parses cells in exactly one format, with null for those that do not fit."""
    pattern = date_format.replace(".%f", "%.f").replace("%Z", "%z")
    if "%Z" in date_format:  # Polars would skip over a zone's name
        cells = cells.str.replace_many({f" {z}": f" {h:+03}00" for z, h in _ZONES.items()})
    if re.search("%[HI]", pattern) and "%M" not in pattern:  # it wants minutes with an hour
        cells, pattern = cells + ":00", pattern + ":%M"
    try:
        at = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise RefusedFileError(f"Its `date_format` cannot be used: {cause}. Fix it.") from None
    at = at.cast(pl.Int64).cast(_TIME)
    implausible = (at < _EARLIEST) | (at > _LATEST)
    return at.set(implausible.fill_null(False), None) if implausible.any() else at


def _by_shape(
    cells: pl.Series, row_numbers: pl.Series, day_first: bool | None
) -> tuple[pl.Series, bool | None]:
    """Parses numbers and the listed forms. Returns the times, and whether the day comes first."""
    numbers = pl.select(_from_number(pl.lit(cells))).to_series()
    text = cells.set(numbers.is_not_null(), None)
    text = text.str.replace_many(_PLAINER, ascii_case_insensitive=True)
    text = text.str.replace(r"(GMT|UTC)([-+])(\d)\b", "$1${2}0$3")  # as Google Forms has it
    shapes = text.str.replace_many([*"123456789"], ["0"] * 9)
    known = [shape for shape in shapes.drop_nulls().unique() if _format_of(shape, "dmy")]
    rows = pl.DataFrame({"text": text, "shape": shapes}).with_row_index()
    parts = []
    for (shape,), part in rows.filter(shapes.is_in(known)).group_by("shape"):
        formats = {order: _format_of(shape, order) for order in _ORDERS}
        read = {each: _parse(part["text"], each) for each in set(formats.values()) if each}
        by_order = {
            order: read.get(each or "", pl.lit(None, _TIME)) for order, each in formats.items()
        }
        parts.append(part.select("index", **by_order))
    if not parts:
        return numbers, day_first
    found = pl.concat(parts).filter(pl.any_horizontal(pl.col(_ORDERS).is_not_null())).sort("index")
    if day_first is None:
        fits = [order for order in _ORDERS if not found[order].has_nulls()]
        rivals = fits if fits and fits != ["ymd"] else _ORDERS  # a short year is never taken first
        unclear = found.filter(pl.any_horizontal(pl.col(rivals).ne_missing(found[rivals[0]])))
        if unclear.height:
            at = unclear["index"][0]
            raise AmbiguousTimeError(row_numbers[at], text[at], fits or ["dmy", "mdy"])
        if not found["dmy"].equals(found["mdy"]) or (found["dmy"] != found["ymd"]).any():
            day_first = "dmy" in fits
    return numbers.scatter(found["index"], found["mdy" if day_first is False else "dmy"]), day_first


def _format_of(cell: str, order: str) -> str | None:
    """Returns a cell's format with its short numbers in this order, or None if it has none."""
    if len(cell) > 80 or "%" in cell:
        return None
    found = re.sub("[0-9]", "0", cell)
    for part, code in _CODES.items():
        found = re.sub(part, code, found, count=1)
    if "%b" in found:
        order = "dy"
    elif "%Y" in found and "%m" not in found and order == "ymd":
        return None
    for letter in (letter for letter in order if f"%{letter}" not in found.replace("%Y", "%y")):
        digits = re.search("0+", found)
        if not digits or digits[0] not in (("00",) if letter == "y" else ("0", "00")):
            return None
        found = found.replace(digits[0], f"%{letter}", 1)
    return found if _FORMAT.fullmatch(found) else None


def _from_number(cell: pl.Expr) -> pl.Expr:
    """Reads a number as an Excel day or as Unix time, in a unit that its size gives away."""
    number = cell.str.replace(",", ".").cast(pl.Float64, strict=False)
    excel = ((number - 25_569) * 86_400e3).round() * 1e3  # its day 25,569 is 1 January 1970
    microseconds = pl.coalesce(
        pl.when(number.is_between(30_000, 80_000)).then(excel),
        *(
            pl.when((number / unit).is_between(3e8, 5e9)).then(number * (1e6 / unit))
            for unit in (1, 1e3, 1e6, 1e9)
        ),
    )
    return microseconds.round().cast(pl.Int64).cast(_TIME)
