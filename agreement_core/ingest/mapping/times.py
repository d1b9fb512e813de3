"""Parses `labelled_at` into UTC, by the declared `date_format` or else by a short list of formats.

No date fits two of the listed formats, except in the order of its day, month and year. That order
is settled once for a whole column, so knowing it is enough to read any part of the column alike.
"""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.text import NOT_APPLICABLE, trimmed
from agreement_core.model.records import ROW_NUMBER
from agreement_core.support.cells import quoted

_TIME = pl.Datetime("us")
_EARLIEST, _LATEST = datetime(1971, 1, 1), datetime(9999, 1, 1)  # outside, a value was misread
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])[\d:]{8}(\.\d+)?(Z|\+00:00)?")
# The date may stand on both sides of the clock: `Sun Jun 26 15:59:55 PDT 2022`.
_PARTS = r"""(?x) ^(?<before>.*?) (?:t|\b)
    (?<clock> [0-9]{1,2}:[0-9]{2} (?::[0-9]{2} (?:[.,][0-9]+)?)? (?:\s*[ap]\.?m\b\.?)? )
    \s* (?<zone> (?:gmt|utc)? [+-][0-9]{1,2} (?::?[0-9]{2})? | [a-z]{1,4}\b )?
    (?<after> (?:[\s,][^(]*)? ) (?: \(.*\) | \[.*\] )? $"""
_FILLER = r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<kept>\d|sep)(st|nd|rd|th?)\b|\b(of|at)\b"
_CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
_DATES = ("%Y-%m-%d", "%Y-%B-%d", "%d-%B-%Y", "%d-%B-%y", "%B-%d-%Y", "%B-%d-%y")
_ORDERS = {"dmy": ("%d-%m-%Y", "%d-%m-%y"), "mdy": ("%m-%d-%Y", "%m-%d-%y"), "ymd": ("%y-%m-%d",)}
# Hours from UTC. Names that several zones share (IST, BST, CST) are left out, and so rejected.
_ZONES = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "msk": 3, "sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
    "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip


@dataclass(frozen=True)
class Times:
    """The parsed time of each row."""

    at: pl.Series  # null where the cell is empty or unreadable
    is_timed: pl.Series  # whether the cell holds anything
    day_first: bool | None  # whether 03/04 is 3 April, if that matters


class AmbiguousTimeError(RefusedFileError):
    """Raised for dates that could be read in two ways. `formats` has a `date_format` for each."""

    def __init__(self, row: int, cell: str, orders: list[str]) -> None:
        self.formats = [_format_of(cell, order) for order in orders]
        choices = " or ".join(f'"{each}"' for each in self.formats)
        super().__init__(
            f"Row {row}: the time {quoted(cell)} does not show the order of its day, month and "
            f"year, and no other row settles it. Set date_format = {choices} on this source."
        )


def read_times(rows: pl.DataFrame, date_format: str | None, day_first: bool | None) -> Times:
    """Parses the rows' times. `day_first` is what their whole column showed, if they are a part."""
    cells = rows.get_column("labelled_at", default=None)
    if cells is None or cells.null_count() == rows.height:
        untimed = pl.Series([None], dtype=_TIME).new_from_index(0, rows.height)
        return Times(untimed, untimed.is_not_null(), day_first)
    at, is_timed = _parse(cells, date_format or _iso_format(cells)), cells.is_not_null()
    if (unread := (at.is_null() & is_timed).arg_true()).is_empty():
        return Times(at, is_timed, day_first)
    rest = trimmed(cells[unread])
    if date_format:
        found = _parse(rest, date_format)
    else:
        found, day_first = _by_list(rest, rows[ROW_NUMBER][unread], day_first)
    is_timed.scatter(unread, ~rest.str.to_lowercase().is_in(NOT_APPLICABLE).fill_null(True))
    return Times(at.scatter(unread, found), is_timed, day_first)


def _iso_format(cells: pl.Series) -> str:
    """Returns the first cell's form of ISO 8601, which nearly always reads the whole column."""
    iso = _ISO.fullmatch(cells.drop_nulls()[0])
    return f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{iso[3] or ''}" if iso else "%Y-%m-%d"


def _parse(cells: pl.Series, date_format: str) -> pl.Series:
    """Parses cells in exactly one format, with null for those that do not fit."""
    pattern = date_format.replace(".%f", "%.f").replace("%Z", "%z")
    if "%Z" in date_format:  # Polars would skip over a zone's name
        cells = cells.str.replace_many({f" {z.upper()}": f" {h:+03}00" for z, h in _ZONES.items()})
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


def _by_list(
    cells: pl.Series, row_numbers: pl.Series, day_first: bool | None
) -> tuple[pl.Series, bool | None]:
    """Parses numbers and the listed formats. Returns the times, and whether the day comes first."""
    numbers = pl.select(_from_number(pl.lit(cells))).to_series()
    text = cells.set(numbers.is_not_null(), None).str.to_lowercase()
    text = text.str.replace(r"^([0-9]{8})t?([0-9]{2})([0-9]{2})([0-9]{2})(\D|$)", "$1 $2:$3:$4$5")
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    written = (parts["before"] + " " + parts["after"]).fill_null(text)
    dates = written.drop_nulls().unique(maintain_order=True)
    words = dates.str.replace_all(_FILLER, "$kept ")
    words = words.str.replace(r"\b(\d{4})(\d\d)(\d\d)\b", "$1 $2 $3")
    words = words.str.extract_all(r"[0-9]+|[a-z]+").list.join("-")
    days = pl.DataFrame({order: _first_fit(words, each) for order, each in _ORDERS.items()})
    if day_first is None:
        is_read = days.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        fits = [order for order in _ORDERS if days[order].count() == is_read.sum()]
        is_unclear = pl.any_horizontal(pl.all() != pl.nth(0))
        unclear = days.select(fits or [*_ORDERS]).select(is_unclear).to_series().fill_null(False)
        if unclear.any() or fits in ([], ["ymd"]):
            at = written.index_of(dates.filter(unclear if unclear.any() else is_read)[0]) or 0
            raise AmbiguousTimeError(row_numbers[at], cells[at], fits or ["dmy", "mdy"])
        if len({"dmy", "mdy"} & {*fits}) == 1 or days["ymd"].count():
            day_first = "dmy" in fits
    found = _first_fit(words, _DATES).fill_null(days["mdy" if day_first is False else "dmy"])
    day = written.replace_strict(dates, found, default=None, return_dtype=_TIME)
    offsets = {zone: _offset(zone) for zone in parts["zone"].unique()}
    offset = parts["zone"].replace_strict(offsets, return_dtype=pl.Duration("us"))
    return numbers.fill_null(day + _since_midnight(parts["clock"]) - offset), day_first


def _first_fit(cells: pl.Series, formats: tuple[str, ...]) -> pl.Series:
    return pl.select(pl.coalesce(_parse(cells, each) for each in formats)).to_series()


def _since_midnight(clocks: pl.Series) -> pl.Series:
    clocks = clocks.fill_null("0:00")
    distinct = clocks.unique()
    text = distinct.str.replace(r"\s*([ap])\.?m\.?", "${1}m").str.replace(",", ".")
    at = _first_fit("2000-01-01 " + text, tuple(f"%Y-%m-%d {each}" for each in _CLOCKS))
    return clocks.replace_strict(distinct, at - datetime(2000, 1, 1), default=None)


def _offset(zone: str | None) -> timedelta | None:
    """Returns how far a zone is ahead of UTC, or None if it is unknown."""
    found = re.fullmatch(r"(?:gmt|utc)?([+-])(0?\d|1[0-4]):?(\d\d)?", zone or "+0")
    if found:
        return int(f"{found[1]}1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
    return timedelta(hours=_ZONES[zone]) if zone in _ZONES else None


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


def _format_of(cell: str, order: str) -> str:
    """Returns the `date_format` of a cell whose date is three numbers in this order."""
    for written, code in (
        (r"(?i)\d\d?:\d\d(?=.*[ap]m\b)", "%I:%M"),
        (r"\d\d?:\d\d", "%H:%M"),
        (r"(?<=M):\d\d", ":%S"),
        (r"(?<=S)\.\d+", ".%f"),
        (r"(?i)(?<!%)[ap]m\b", "%p"),
        (r"(?<= )[A-Z]{3,4}\b", "%Z"),
        (r"(?<=[MSfp ])[+-][\d:]+$", "%z"),
    ):
        cell = re.sub(written, code, cell, count=1)
    codes = iter(order)
    return re.sub(r"\d+", lambda n: f"%{next(codes)}" if len(n[0]) < 4 else "%Y", cell, count=3)
