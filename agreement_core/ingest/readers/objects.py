"""JSON and JSON Lines, as numbered objects."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import TOO_DEEP

Object = Mapping[str, Any]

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
        deque(self, maxlen=0)

    def may_have(self, keys: tuple[str, ...]) -> bool:
        """False if no object has any of these lower-case keys. Far quicker than a pass."""
        return any(f'"{key}"' in self.text for key in keys) or bool(
            _ESCAPED_LETTER.search(self.text)
        )


def is_json(text: str, suffix: str) -> bool:
    return suffix in (".json", ".jsonl", ".ndjson") or bool(_STARTS_AS_JSON.match(text))


def read_objects(text: str, suffix: str) -> Objects:
    if _LIST_START.match(text):
        return Objects(lambda: enumerate(_members(text), start=1), text)
    if suffix not in (".jsonl", ".ndjson"):
        (_, first), *others = islice(_documents(text), 2)
        if not others and isinstance(first, dict) and isinstance(held := _unwrapped(first), list):
            return Objects(lambda: enumerate(held, start=1), text)
    return Objects(lambda: _documents(text), text)


def _not_an_object(number: int) -> RefusedFileError:
    return RefusedFileError(
        f"Record {number} is not a JSON object. Write a list of objects, or one a line."
    )


def _members(text: str) -> Iterator[Any]:
    """Of a file that is one list."""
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
