"""JSON and JSON Lines, as numbered objects."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.readers.cells import TOO_DEEP, text_column
from agreement_core.readers.header import unique_names
from agreement_core.readers.records import ROW_NUMBER
from agreement_core.readers.tables import check_size

Object = Mapping[str, Any]
Objects = dict[int, Object]  # by place in the list, or by line in JSON Lines; both count from 1

_SPACE = re.compile(r"\s*")
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\[\]\s*\Z')
_DECODER = json.JSONDecoder(strict=False)


def is_json(text: str, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_STARTS_AS_JSON.match(text))


def read_objects(text: str, suffix: str) -> Objects:
    found = dict(_documents(text))
    if len(found) == 1:
        (document,) = found.values()
        if isinstance(document, dict) and suffix not in (".jsonl", ".ndjson"):
            document = _unwrapped(document)
        if isinstance(document, list):
            found = dict(enumerate(document, start=1))
    for number, item in found.items():
        if not isinstance(item, dict):
            raise RefusedFileError(
                f"Record {number} is not a JSON object. Write a list of objects, or one a line."
            )
    return found


def objects_as_frame(objects: Objects) -> pl.DataFrame:
    numbers = pl.Series(ROW_NUMBER, list(objects), dtype=pl.Int64)
    return pl.DataFrame([numbers, *text_columns(list(objects.values()))])


def text_columns(objects: Sequence[Object]) -> list[pl.Series]:
    """A column for every key, however late it first appears."""
    keys = list(dict.fromkeys(key for item in objects for key in item))
    check_size(len(objects), len(keys))
    return [
        text_column(item.get(key) for item in objects).alias(name)
        for key, name in zip(keys, unique_names(keys), strict=True)
    ]


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    start = _skip_space(text, 0)
    line = text.count("\n", 0, start) + 1
    while start < len(text):
        document, end = _decode(text, start, line)
        yield line, document
        following = _skip_space(text, end)
        line += text.count("\n", start, following) or 1  # two on a line still need two numbers
        start = following


def _decode(text: str, start: int, line: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise RefusedFileError(
            f"Line {error.lineno}, character {error.colno}: not valid JSON ({error.msg}). "
            "If the file was cut short or is still being written, export it again."
        ) from None
    except RecursionError:
        raise RefusedFileError(f"From line {line}: {TOO_DEEP}") from None
    except ValueError:
        raise RefusedFileError(
            f"From line {line}: a number has thousands of digits. Put it in quotes."
        ) from None


def _skip_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at


def _unwrapped(document: dict[str, Any]) -> Any:
    """The records of `{"data": [...]}`, or of a table that was saved column by column."""
    values = list(document.values())
    index = values[0] if values and isinstance(values[0], dict) else {"": None}
    if all(map(str.isdigit, index)) and all(
        isinstance(value, dict) and value.keys() == index.keys() for value in values
    ):
        values = [[value[key] for key in index] for value in values]
    if len(values) > 1 and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    lists = [v for v in values if isinstance(v, list) and v and isinstance(v[0], dict)]
    is_one_record = "id" in document or "case_id" in document or "_input_hash" in document
    return lists[0] if len(lists) == 1 and not is_one_record else document
