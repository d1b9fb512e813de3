"""Lays out one case's spans or boxes for the report, with each rater's answer beside the others."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from agreement_core.model.marks import REGION, read_shown
from agreement_core.present.report.cases import by_label
from agreement_core.stats.regions import corners

Mark = dict[str, Any]

_MOST_ANSWERS = 6
_MOST_BOXES = 150  # of one answer
_MOST_STRETCHES = 8
_CONTEXT = 40  # characters on each side of a disputed span
_LONGEST_PIECE = 200
_N_COLOURS = 6  # in marks.css


class Piece(NamedTuple):
    """A stretch of text that the same spans cover."""

    text: str
    colour: int | None = None  # None outside any span
    is_disputed: bool = False  # not every rater has one of its spans
    ends: tuple[str, ...] = ()  # the classes of the spans that end with it


class Outline(NamedTuple):
    points: str  # as SVG writes a polygon
    name: str
    colour: int


class Answer(NamedTuple):
    raters: list[str]  # all who gave exactly this
    n_marks: int | None  # None where their labels conflict
    pieces: list[Piece]
    outlines: list[Outline]


class MarksView(NamedTuple):
    answers: list[Answer]  # the commonest first
    n_more: int  # raters whose answers are not shown
    frame: str | None  # the SVG viewBox that holds all boxes; None for spans
    colours: dict[str, int]  # by class
    has_text: bool


def marks_view(labels: Mapping[str, str], texts: Iterable[str | None]) -> MarksView:
    """Lays out the `labels` of a row of `disagreements`. The spans may be in any of `texts`."""
    givers = dict(by_label(labels))
    shown = list(givers)[:_MOST_ANSWERS]
    answers = {label: read_shown(label) for label in shown}
    lists = [marks for marks in answers.values() if marks is not None]
    every = [mark for marks in lists for mark in marks]
    names = sorted({mark["label"] for mark in every})
    colours = {name: at % _N_COLOURS for at, name in enumerate(names)}
    are_boxes = any("x" in mark for mark in every)
    text = None if are_boxes else next((t for t in texts if t and _fits(every, t)), None)
    agreed = set.intersection(*({*map(_key, marks)} for marks in lists)) if lists else set()
    stretches = _stretches([mark for mark in every if _key(mark) not in agreed], text or "")

    def laid_out(label: str) -> Answer:
        marks, raters = answers[label], givers[label]
        if marks is None:
            return Answer(raters, None, [], [])
        if are_boxes:
            return Answer(raters, len(marks), [], _outlines(marks[:_MOST_BOXES], colours))
        pieces = (
            _in_text(marks, text, stretches, agreed, colours)
            if text
            else _listed(marks, agreed, colours)
        )
        return Answer(raters, len(marks), list(pieces), [])

    n_more = len(labels) - sum(len(givers[label]) for label in shown)
    frame = _frame(every) if are_boxes else None
    return MarksView(list(map(laid_out, shown)), n_more, frame, colours, text is not None)


def _key(mark: Mark) -> tuple[object, ...]:
    return mark.get("start"), mark.get("end"), mark["label"].casefold()


def _fits(spans: list[Mark], text: str) -> bool:
    """Tells whether spans can be in a text. They were trimmed, so none ends on whitespace."""
    return text != "(mixed)" and all(
        span["end"] <= len(text)
        and not (text[span["start"]].isspace() or text[span["end"] - 1].isspace())
        for span in spans
    )


def _stretches(disputed: list[Mark], text: str) -> list[tuple[int, int]]:
    """Returns the parts of a text that are near a disputed span. All answers show the same."""
    found: list[tuple[int, int]] = []
    for span in sorted(disputed, key=lambda span: span["start"]) if text else ():
        start, end = max(span["start"] - _CONTEXT, 0), min(span["end"] + _CONTEXT, len(text))
        if found and start <= found[-1][1]:
            start, end = found[-1][0], max(found.pop()[1], end)
        found.append((start, end))
    longest = _MOST_STRETCHES * _LONGEST_PIECE
    return [(start, min(end, start + longest)) for start, end in found[:_MOST_STRETCHES]]


def _in_text(
    spans: list[Mark],
    text: str,
    stretches: list[tuple[int, int]],
    agreed: set[tuple[object, ...]],
    colours: Mapping[str, int],
) -> Iterator[Piece]:
    reached = 0
    for first, last in stretches:
        if first > reached:
            yield Piece(" … ")
        near = [span for span in spans if span["start"] < last and span["end"] > first]
        cuts = {min(max(span[side], first), last) for span in near for side in ("start", "end")}
        for start, end in pairwise(sorted({first, *cuts, last})):
            on = [span for span in near if span["start"] <= start and end <= span["end"]]
            yield Piece(
                text[start:end],
                colours[on[-1]["label"]] if on else None,
                any(_key(span) not in agreed for span in on),
                tuple(span["label"] for span in on if min(span["end"], last) == end),
            )
        reached = last
    if reached < len(text):
        yield Piece(" …")


def _listed(
    spans: list[Mark], agreed: set[tuple[object, ...]], colours: Mapping[str, int]
) -> Iterator[Piece]:
    """Yields the offsets of the disputed spans, for a case whose text is not published."""
    disputed = [span for span in spans if _key(span) not in agreed]
    for span in disputed[:_MOST_STRETCHES]:
        yield Piece(
            f"{span['start']}–{span['end']}", colours[span["label"]], True, (span["label"],)
        )
        yield Piece(" ")
    if len(disputed) > _MOST_STRETCHES:
        yield Piece("…")


def _corners(boxes: list[Mark]) -> np.ndarray[Any, Any]:
    rows = [[box.get(key, 0) for key in REGION["boxes"]] for box in boxes]
    return corners(np.array(rows, dtype=np.float64).reshape(-1, 5))


def _outlines(boxes: list[Mark], colours: Mapping[str, int]) -> list[Outline]:
    return [
        Outline(
            " ".join(f"{x:.6g},{y:.6g}" for x, y in points), box["label"], colours[box["label"]]
        )
        for box, points in zip(boxes, _corners(boxes), strict=True)
    ]


def _frame(boxes: list[Mark]) -> str:
    points = _corners(boxes).reshape(-1, 2)
    low, size = points.min(axis=0), np.ptp(points, axis=0)
    margin = size.max() / 25
    return " ".join(f"{each:.6g}" for each in (*low - margin, *size + 2 * margin))
