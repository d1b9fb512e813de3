"""Typed values as the text that records hold."""

import json
import math
from collections.abc import Callable

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.limits import MAX_CELL_BYTES
from agreement_core.readers.header import unique_names
from agreement_core.readers.records import ROW_NUMBER

_to_json: Callable[[object], str] = json.JSONEncoder(ensure_ascii=False, default=str).encode


def value_as_text(value: object) -> str | None:
    if isinstance(value, str):
        return value or None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, bool | list | dict):
        return _to_json(value)
    return str(value).removesuffix(".0")


def frame_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    columns = zip(frame, unique_names(frame.columns), strict=True)
    return pl.DataFrame([_column_as_text(column).alias(name) for column, name in columns])


def _column_as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # One gap turns a pandas column of ids into floats, and 7.0 must still meet 7.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_integer():
        return column.cast(pl.String)
    if isinstance(column.dtype, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC") if column.dtype.time_zone else column
        return utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration, pl.Binary):
        return pl.Series(map(_plain_value_as_text, column.to_list()), dtype=pl.String)
    return column.cast(pl.String).replace("", None)


def _plain_value_as_text(value: object) -> str | None:
    return value_as_text(value.decode(errors="backslashreplace") if type(value) is bytes else value)


def check_cell_sizes(frame: pl.DataFrame) -> None:
    for column in frame.drop(ROW_NUMBER):
        if column.estimated_size() <= MAX_CELL_BYTES:
            continue
        rows = frame[ROW_NUMBER].filter(column.str.len_bytes() > MAX_CELL_BYTES)
        if len(rows):
            raise RefusedFileError(
                f"Row {rows[0]}: the cell in '{column.name[:60]}' is over the limit of "
                f"{MAX_CELL_BYTES >> 20} MiB. Export it without that column."
            )
