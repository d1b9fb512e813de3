"""Parses `labelled_at` into UTC, from any usual way of writing a time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.distinct import distinct
from agreement_core.ingest.mapping.text import NOT_APPLICABLE, trimmed
from agreement_core.model.records import ROW_NUMBER

_TIME = pl.Datetime("us")
_EARLIEST, _LATEST = datetime(1971, 1, 1), datetime(2200, 1, 1)  # outside, a value was misread
_DAY_SECONDS = 86_400
_EXCEL_DAYS_AT_EPOCH = 25_569

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:([T ])[0-9:]{8}(\.[0-9]+)?(Z|\+00:00)?)?")
_COMPACT_CLOCK = r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([0-9]{2})([^0-9]|$)"
# The date may stand on both sides of the clock: `Sun Jun 26 15:59:55 PDT 2022`.
_AROUND_THE_CLOCK = r"""(?xi)
    ^(?<before>.*?) (?:T|\b)
    (?<hour>[0-9]{1,2}) : (?<minute>[0-5][0-9]) (?: : (?<second>[0-5][0-9] (?:[.,][0-9]+)? ) )?
    \s* (?: (?<half>[ap]) \.?\s?m\b\.? )?
    \s* (?<zone> (?:gmt|utc)? [+-][0-9]{1,2} (?::?[0-9]{2})? | [a-z]{1,4}\b )?
    (?<after> (?:[\s,][^(]*)? ) (?: \(.*\) | \[.*\] )? $
"""

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|at|t")
_COMPACT = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})")
_OFFSET = re.compile(r"(?:gmt|utc)?([+-])([0-9]{1,2}):?([0-9]{2})?")
# Names that several zones share (IST, BST, CST) are left out, so such a time is rejected.
_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
}


@dataclass(frozen=True)
class Times:
    """The parsed time of each row."""

    at: pl.Series  # null where the cell is empty or unreadable
    is_timed: pl.Series  # whether the cell holds anything
    day_first: bool | None  # whether 03/04 is 3 April, if that is known


def read_times(rows: pl.DataFrame, date_format: str | None, day_first: bool | None) -> Times:
    """Parses the rows' times. Refuses the file if a date's day and month cannot be told apart."""
    cells = rows.get_column("labelled_at", default=None)
    if cells is None or cells.null_count() == rows.height:
        untimed = pl.Series([None], dtype=_TIME).new_from_index(0, rows.height)
        return Times(untimed, untimed.is_not_null(), day_first)
    at = _in_one_format(cells, date_format)
    is_timed = cells.is_not_null()
    if at.null_count() == cells.null_count():
        return Times(at, is_timed, day_first)

    unread = (at.is_null() & is_timed).arg_true()
    rest = rows[unread].select(ROW_NUMBER, cell=trimmed(cells[unread]))
    if date_format and "%d" in date_format and "%m" in date_format:
        day_first = date_format.index("%d") < date_format.index("%m")
    found, day_first = _in_any_format(rest, day_first)
    is_timed.scatter(unread, ~rest["cell"].str.to_lowercase().is_in(NOT_APPLICABLE).fill_null(True))
    return Times(at.scatter(unread, _plausible(found)), is_timed, day_first)


def _in_one_format(cells: pl.Series, date_format: str | None) -> pl.Series:
    """Parses, quickly, the cells in `date_format` or else in the first cell's form of ISO 8601."""
    if date_format:
        pattern = date_format.replace(".%f", "%.f")
    elif (iso := _ISO.fullmatch(cells.drop_nulls()[0])) and iso[1]:
        pattern = f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{iso[3] or ''}"
    else:
        pattern = "%Y-%m-%d"
    # Polars would skip over a zone's name, so such cells are left to `_in_any_format`.
    with suppress(pl.exceptions.PolarsError):
        if "%Z" not in pattern:
            at = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            return _plausible(at.cast(pl.Int64).cast(_TIME))
    return cells.clear(len(cells)).cast(_TIME)


def _plausible(at: pl.Series) -> pl.Series:
    """Replaces with null each time that is too early or too late to be real."""
    implausible = (at < _EARLIEST) | (at > _LATEST)
    return at.set(implausible.fill_null(False), None) if implausible.any() else at


def _in_any_format(rows: pl.DataFrame, day_first: bool | None) -> tuple[pl.Series, bool | None]:
    """Parses cells in mixed formats. Returns their times, and whether the day comes first."""
    spelled_out = pl.col("cell").str.replace(_COMPACT_CLOCK, "$1 $2:$3:$4$5")
    parts = rows.with_columns(spelled_out.str.extract_groups(_AROUND_THE_CLOCK).struct.unnest())
    parts = parts.with_columns(number=_from_number(pl.col("cell"))).with_columns(
        date=pl.when(pl.col("number").is_null()).then(
            pl.coalesce(pl.concat_str("before", "after", separator=" "), "cell")
        )
    )
    dates = distinct(parts, "date")
    if day_first is None:
        day_first = _infer_day_first(dates.values)
    try:
        days = dates.map(lambda text: _read_date(text, day_first)).spread(pl.Date())
    except _AmbiguousDateError as ambiguous:
        row = parts.filter(pl.col("date") == ambiguous.args[0]).row(0, named=True)
        raise RefusedFileError(
            f"Row {row[ROW_NUMBER]}: the time '{row['cell'][:40]}' could have its day or its "
            "month first, and the other rows do not settle which. "
            'Set date_format = "%d/%m/%Y" or "%m/%d/%Y" on this source.'
        ) from None
    offsets = distinct(parts, "zone").map(_read_zone).spread(pl.Int64())
    seconds = _seconds_into_day() - pl.lit(offsets)
    spelled = pl.lit(days).cast(_TIME) + pl.duration(microseconds=(seconds * 1e6).round())
    return parts.select(pl.coalesce("number", spelled)).to_series(), day_first


def _seconds_into_day() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int64), pl.col("half").str.to_lowercase()
    hours = (
        pl.when(half.is_null() & (hour < 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    clock = hours * 3600 + pl.col("minute").cast(pl.Int64) * 60 + second
    return pl.when(hour.is_null()).then(0).otherwise(clock)


def _from_number(cell: pl.Expr) -> pl.Expr:
    """Reads a number as an Excel day or as Unix time, in a unit that its size gives away."""
    number = cell.str.replace(",", ".").cast(pl.Float64, strict=False)
    excel = ((number - _EXCEL_DAYS_AT_EPOCH) * _DAY_SECONDS * 1e3).round() * 1e3
    microseconds = pl.coalesce(
        pl.when(number.is_between(30_000, 80_000)).then(excel),
        *(
            pl.when((number / unit).is_between(3e8, 5e9)).then(number * (1e6 / unit))
            for unit in (1, 1e3, 1e6, 1e9)
        ),
    )
    return microseconds.round().cast(pl.Int64).cast(_TIME)


class _AmbiguousDateError(Exception):
    """Raised with a date that is valid with its day and its month in either order."""


def _read_date(text: str | None, day_first: bool | None) -> date | None:
    if day_first is not None:
        return _date(text, day_first)
    found = _date(text, day_first=True)
    if found != _date(text, day_first=False):
        raise _AmbiguousDateError(text)
    return found


def _infer_day_first(texts: Iterable[str | None]) -> bool | None:
    """Returns whether the day comes first, if dates such as 25/03 show it and none conflict."""
    valid = [(bool(_date(text, True)), bool(_date(text, False))) for text in texts]
    proofs = {day_first for day_first, month_first in valid if day_first != month_first}
    return proofs.pop() if len(proofs) == 1 else None


def _read_zone(text: str | None) -> int | None:
    """Returns a zone's offset from UTC in seconds, or None if the zone is unknown."""
    name = (text or "utc").lower()
    if offset := _OFFSET.fullmatch(name):
        seconds = int(offset[2]) * 3600 + int(offset[3] or 0) * 60
        return (seconds if offset[1] == "+" else -seconds) if seconds <= 14 * 3600 else None
    return _ZONE_HOURS[name] * 3600 if name in _ZONE_HOURS else None


def _date(text: str | None, day_first: bool) -> date | None:
    spaced = _COMPACT.sub(r"\1 \2 \3", (text or "").lower())
    parts = [part for part in re.findall(r"[0-9]+|[a-z]+", spaced) if not _FILLER.fullmatch(part)]
    if len(parts) != 3:
        return None
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[1].isalpha() or (day_first and parts[0].isdigit()):
        day, month, year = parts
    else:
        month, day, year = parts
    with suppress(ValueError, OverflowError):
        return date(int(year) + (2000 if len(year) == 2 else 0), _month(month), int(day))
    return None


def _month(text: str) -> int:
    named = [at for at, name in enumerate(_MONTHS, start=1) if name.startswith(text)]
    return named[0] if len(named) == 1 else int(text)
