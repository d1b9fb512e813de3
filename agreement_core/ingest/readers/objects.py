"""Parses JSON and JSON Lines into numbered objects, and turns objects into columns of text.

Parsed JSON takes many times the memory of its text, and the garbage collector walks all of it
again and again. So only one batch is ever held as Python objects.
"""

import json
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import TOO_DEEP, text_column
from agreement_core.ingest.readers.header import unique_names
from agreement_core.ingest.readers.tables import check_size, is_too_large
from agreement_core.model.records import DATA, ROW_NUMBER

Object = Mapping[str, Any]
T = TypeVar("T")

_BATCH = 256  # more would outlive the collector's young generations, and set off full passes
_SPACE = re.compile(r"\s*")
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\[\]\s*\Z')
_LIST_START = re.compile(r"\s*\[[ \t\n\r]*")
_LIST_COMMA = re.compile(r"[ \t\n\r]*,[ \t\n\r]*")
_LIST_END = re.compile(r"[ \t\n\r]*\]\s*\Z")
_ESCAPED_LETTER = re.compile(r"\\u00[5-7]")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Objects:
    """A file's objects, parsed anew on each pass so that they are never all in memory.

    They are numbered from 1, by place in the list or by line in JSON Lines.
    """

    parse: Callable[[], Iterator[tuple[int, Any]]]
    text: str = ""

    def __iter__(self) -> Iterator[tuple[int, Object]]:
        values = self.parse()
        for number, value in values:
            if not isinstance(value, dict):
                deque(values, maxlen=0)  # invalid JSON further on is the likelier cause
                raise _not_an_object(number)
            yield number, value

    def check(self) -> None:
        """Parses the whole file, and raises RefusedFileError if any of it is invalid."""
        deque(self, maxlen=0)

    def any(self, keys: tuple[str, ...], test: Callable[[Object], bool]) -> bool:
        """Tells whether some object passes a test that needs one of these lower-case keys."""
        # Searching the text for the keys is far quicker than parsing it.
        may_have = any(f'"{key}"' in self.text for key in keys) or _ESCAPED_LETTER.search(self.text)
        return bool(may_have) and any(test(item) for _, item in self)


def is_json(text: str, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_STARTS_AS_JSON.match(text))


def read_objects(text: str, suffix: str) -> Objects:
    """Finds the objects in a list, in JSON Lines, or inside one wrapping object."""
    if _LIST_START.match(text):
        return Objects(lambda: enumerate(_members(text), start=1), text)
    if suffix not in (".jsonl", ".ndjson"):
        (_, first), *others = islice(_documents(text), 2)
        if not others and isinstance(first, dict) and isinstance(held := _unwrapped(first), list):
            return Objects(lambda: enumerate(held, start=1), text)
    return Objects(lambda: _documents(text), text)


def read_keyed(text: str, levels: Sequence[str]) -> Objects:
    """Reads nested objects whose keys are values, with an object for each innermost member."""
    held = [row for _, document in _documents(text) for row in _under_keys(document, levels, {})]
    return Objects(lambda: enumerate(held, start=1), text)


def _under_keys(value: Any, levels: Sequence[str], above: dict[str, str]) -> Iterator[Object]:
    if not levels:
        members = value if isinstance(value, dict) else {"label": value}
        yield {**above, **{DATA + k if k in above else k: v for k, v in members.items()}}
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _under_keys(inner, levels[1:], {**above, levels[0]: key})
    elif value is not None:
        raise RefusedFileError(
            f"Level {len(above) + 1} of its JSON is not an object, so it has no keys to give "
            f"'{levels[0]}'. Fix `json_keys`."
        )


def _not_an_object(number: int) -> RefusedFileError:
    return RefusedFileError(
        f"Record {number} is not a JSON object. Write a list of objects, or one a line."
    )


def _members(text: str) -> Iterator[Any]:
    """Yields the members of a file that is one JSON list, parsing one at a time."""
    with suppress(ValueError, RecursionError):
        before, end = _LIST_START.match(text), 0
        while before:
            member, end = _DECODER.raw_decode(text, before.end())
            yield member
            before = _LIST_COMMA.match(text, end)
        if _LIST_END.match(text, end):
            return
    # The list is empty, invalid or not alone, and parsing the file whole tells which.
    first_line, *others = (line for line, _ in _documents(text))
    if others:
        raise _not_an_object(first_line)


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    """Yields each top-level JSON value with the line on which it starts."""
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
    """Returns the list in `{"data": [...]}`, or the rows of a table saved column by column.

    Any other document is returned as it is.
    """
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


def batches(numbered: Iterable[tuple[int, T]]) -> Iterator[dict[int, T]]:
    """Yields numbered items a few hundred at a time, keyed by their numbers."""
    rest = iter(numbered)
    while batch := dict(islice(rest, _BATCH)):
        yield batch


class TextColumns:
    """Collects objects into a column of text for every key, however late it first appears."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[int, pl.Series]] = {}  # by key, then by the first row of each
        self._height = 0

    def add(self, objects: Sequence[Object]) -> None:
        above, keys = self._height, dict.fromkeys(chain.from_iterable(objects))
        self._height += len(objects)
        for key in keys:
            parts = self._parts.setdefault(key, {})
            # Past the limit it only counts on, so that the refusal gives the whole size.
            if not is_too_large(self._height, len(self._parts)):
                parts[above] = text_column([item.get(key) for item in objects])

    def columns(self) -> list[pl.Series]:
        check_size(self._height, len(self._parts))
        named = zip(self._parts.values(), unique_names(list(self._parts)), strict=True)
        return [self._joined(parts).alias(name) for parts, name in named]

    def _joined(self, parts: dict[int, pl.Series]) -> pl.Series:
        """Joins a column's parts, with nulls for the batches that lacked its key."""
        column = pl.Series(dtype=pl.String)
        for start, part in (*parts.items(), (self._height, column.clear())):
            if start > len(column):
                column.append(column.clear(start - len(column)))
            column.append(part)
        return column.rechunk()


def objects_as_frame(objects: Objects) -> pl.DataFrame:
    """Returns a table with a numbered row for each object and a column for each key."""
    numbers, texts = pl.Series(ROW_NUMBER, dtype=pl.Int64), TextColumns()
    for batch in batches(objects):
        numbers.extend(pl.Series(list(batch), dtype=pl.Int64))
        texts.add(list(batch.values()))
    return pl.DataFrame([numbers, *texts.columns()])
