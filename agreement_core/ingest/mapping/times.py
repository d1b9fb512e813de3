"""When a label was made, from any usual spelling of a time, in UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.dates import (
    AmbiguousDateError,
    read_date,
    read_zone,
    settle_day_first,
)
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


@dataclass(frozen=True)
class Times:
    at: pl.Series  # null where the cell is empty or unreadable
    is_timed: pl.Series  # whether the cell holds anything
    day_first: bool | None


def read_times(rows: pl.DataFrame, date_format: str | None, day_first: bool | None) -> Times:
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
    found, day_first = _in_any_spelling(rest, day_first)
    is_timed.scatter(unread, ~rest["cell"].str.to_lowercase().is_in(NOT_APPLICABLE).fill_null(True))
    return Times(at.scatter(unread, _plausible(found)), is_timed, day_first)


def _in_one_format(cells: pl.Series, date_format: str | None) -> pl.Series:
    """The quick way, for the cells that are written as declared, or in ISO like the first."""
    if date_format:
        pattern = date_format.replace(".%f", "%.f")
    elif (iso := _ISO.fullmatch(cells.drop_nulls()[0])) and iso[1]:
        pattern = f"%Y-%m-%d{iso[1]}%H:%M:%S{'%.f' if iso[2] else ''}{iso[3] or ''}"
    else:
        pattern = "%Y-%m-%d"
    # Polars would skip over a zone's name, so such cells are left to the thorough way.
    with suppress(pl.exceptions.PolarsError):
        if "%Z" not in pattern:
            at = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            return _plausible(at.cast(pl.Int64).cast(_TIME))
    return cells.clear(len(cells)).cast(_TIME)


def _plausible(at: pl.Series) -> pl.Series:
    implausible = (at < _EARLIEST) | (at > _LATEST)
    return at.set(implausible.fill_null(False), None) if implausible.any() else at


def _in_any_spelling(rows: pl.DataFrame, day_first: bool | None) -> tuple[pl.Series, bool | None]:
    spelled_out = pl.col("cell").str.replace(_COMPACT_CLOCK, "$1 $2:$3:$4$5")
    parts = rows.with_columns(spelled_out.str.extract_groups(_AROUND_THE_CLOCK).struct.unnest())
    parts = parts.with_columns(number=_from_number(pl.col("cell"))).with_columns(
        date=pl.when(pl.col("number").is_null()).then(
            pl.coalesce(pl.concat_str("before", "after", separator=" "), "cell")
        )
    )
    dates = distinct(parts, "date")
    if day_first is None:
        day_first = settle_day_first(dates.values)
    try:
        days = dates.map(lambda text: read_date(text, day_first)).spread(pl.Date())
    except AmbiguousDateError as ambiguous:
        row = parts.filter(pl.col("date") == ambiguous.args[0]).row(0, named=True)
        raise RefusedFileError(
            f"Row {row[ROW_NUMBER]}: the time '{row['cell'][:40]}' could have its day or its "
            "month first, and the other rows do not settle which. "
            'Set date_format = "%d/%m/%Y" or "%m/%d/%Y" on this source.'
        ) from None
    offsets = distinct(parts, "zone").map(read_zone).spread(pl.Int64())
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
    """Excel's days, or seconds to nanoseconds since 1970: for real dates no two overlap."""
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
