"""Converts typed values, from JSON or from a frame, to the text that records hold."""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.header import encodable, unique_names
from agreement_core.ingest.readers.tables import numbered
from agreement_core.limits import MAX_CELL_BYTES, MAX_JSON_DEPTH
from agreement_core.model.records import ROW_NUMBER

_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)
_PLAIN = frozenset({str, type(None)})
TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels. Flatten it."


def value_as_text(value: object) -> str | None:
    """Returns one value as text: JSON for a list or an object, and None for no value."""
    if isinstance(value, str):
        return value or None
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (list, dict)):
        return _as_json(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).removesuffix(".0")


def digest(text: str) -> str:
    """Returns a short, lasting stand-in for a text, for use in a case id."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def text_column(values: Sequence[Any]) -> pl.Series:
    """Returns Python values as a String column, converted as `value_as_text` does."""
    if _PLAIN.issuperset(map(type, values)):  # most columns, which this spares a call for each cell
        texts = [value or None for value in values]
    else:
        texts = [value_as_text(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:  # JSON can hold half an emoji, left by a tool that cut a text short
        return pl.Series([text and encodable(text) for text in texts], dtype=pl.String)


def json_lists(lists: pl.Series) -> pl.Series:
    """Returns lists of text as JSON."""
    objects = lists.to_frame("v").select(pl.struct("v").struct.json_encode()).to_series()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}").alias(lists.name)


def frame_as_records(frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Returns a frame as text, with its rows numbered from 2 as under a sheet's header."""
    columns = zip(frame, unique_names(header), strict=True)
    texts = [_column_as_text(column).alias(name) for column, name in columns]
    return numbered(pl.DataFrame(texts), first=2)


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
        return text_column(column.to_list())
    return column.cast(pl.String).replace("", None)


def _as_json(value: object) -> str:
    try:
        text = _ENCODER.encode(value)
    except RecursionError:
        raise RefusedFileError(TOO_DEEP) from None
    if len(text) > 2 * MAX_JSON_DEPTH:  # each level takes two brackets
        _check_depth(value)
    return text


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        nested = [item for item in level if isinstance(item, list | dict)]
        if not nested:
            return
        level = [v for item in nested for v in (item.values() if isinstance(item, dict) else item)]
    raise RefusedFileError(TOO_DEEP)


def check_cell_sizes(frame: pl.DataFrame) -> None:
    """Refuses the file if any cell is over the size limit."""
    for column in frame if frame.estimated_size() > MAX_CELL_BYTES else ():
        if column.name == ROW_NUMBER or column.estimated_size() <= MAX_CELL_BYTES:
            continue
        rows = frame[ROW_NUMBER].filter(column.str.len_bytes() > MAX_CELL_BYTES)
        if len(rows):
            raise oversized_cell(rows[0], f"column '{column.name[:60]}'")


def oversized_cell(row: int, place: str) -> RefusedFileError:
    return RefusedFileError(
        f"Row {row}: a cell of the {place} is over the limit of {MAX_CELL_BYTES >> 20} MiB. "
        "Export it without that column."
    )
