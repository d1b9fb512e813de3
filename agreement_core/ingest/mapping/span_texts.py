"""Sets spans against the text that they were marked in. The text itself is never changed."""

import json
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.stats.arrays import Flags, Ints

_ASTRAL = r"[\x{10000}-\x{10FFFF}]"  # the characters that take two units in UTF-16
_LAST_SPACE = 0x3000


def in_code_points(lists: pl.Series, texts: pl.Series) -> pl.Series:
    """Converts the offsets of each answer whose quotes fit its text better as UTF-16."""
    if not (quotes := lists.str.contains('"text":', literal=True)).any():
        return lists
    at = (quotes & texts.str.contains(_ASTRAL).fill_null(False)).arg_true()
    converted = [_best_reading(*each) for each in zip(lists[at], texts[at], strict=True)]
    return lists.clone().scatter(at, pl.Series(converted, dtype=pl.String))


def _best_reading(cell: str, text: str) -> str:
    spans = json.loads(cell)
    # For each offset in UTF-16, the code points before it. Half a character counts as a whole one.
    before = [0, *(at + 1 for at, char in enumerate(text) for _ in range(1 + (char > "\uffff")))]

    def converted(offset: Any) -> Any:
        is_inside = (
            isinstance(offset, int | float) and offset % 1 == 0 and 0 <= offset < len(before)
        )
        return before[int(offset)] if is_inside else offset

    def n_fitting(reading: list[dict[str, Any]]) -> int:
        return sum(
            "".join(text[int(span["start"]) : int(span["end"])].split())
            == "".join(span["text"].split())
            for span in reading
            if span.keys() >= {"start", "end", "text"}
        )

    other = [{key: converted(value) for key, value in span.items()} for span in spans]
    return json.dumps(other) if n_fitting(other) > n_fitting(spans) else cell


def place_spans(texts: pl.Series, answer: Ints, spans: Ints) -> tuple[Ints, Ints, Ints]:
    """Trims whitespace from spans that lie within the text of their `answer`, where it is known.

    Returns the spans, of which a blank one ends where it starts; their offsets among the
    characters that are not whitespace; and each text's number of those, or -1 if it is null.
    """
    if not texts.count():
        return spans, spans, np.full(len(texts), -1)
    alike = Groups.of_texts(texts.fill_null(""))
    distinct = texts.fill_null("")[alike.members()]
    # All texts are worked on as one long array of code points.
    points = np.frombuffer(distinct.str.join().item().encode("utf-32-le"), dtype=np.uint32)
    is_ink = ~_spaces().take(points, mode="clip")
    before = np.zeros(len(points) + 1, dtype=np.int32)
    np.cumsum(is_ink, out=before[1:])
    ends = np.cumsum(distinct.str.len_chars().to_numpy(), dtype=np.int64)
    start, end = np.append(0, ends[:-1])[alike.index], ends[alike.index]

    has_text = texts.is_not_null().to_numpy()
    known, origin = has_text[answer], start[answer][:, None]
    ink = before[origin + spans * known[:, None]].astype(np.int64)
    places = np.append(np.flatnonzero(is_ink), 0)
    trimmed = np.column_stack([places[ink[:, 0]], places[ink[:, 1] - 1] + 1]) - origin
    trimmed[ink[:, 0] == ink[:, 1]] = 0
    lengths = np.where(has_text, before[end] - before[start], -1).astype(np.int64)
    return np.where(known[:, None], trimmed, spans), ink - before[origin], lengths


@cache
def _spaces() -> Flags:
    """Marks the code points that are whitespace. The last entry stands for all higher ones."""
    return np.array([chr(point).isspace() for point in range(_LAST_SPACE + 2)])
