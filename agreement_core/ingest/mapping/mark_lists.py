"""Brings the ways of writing a list of marks into the one that is parsed in bulk."""

import json
import math
from typing import Any

import polars as pl

from agreement_core.ingest.mapping.answers import Rubric
from agreement_core.ingest.readers.header import encodable
from agreement_core.ingest.readers.mark_cells import as_marks
from agreement_core.model.answers import Answer, invalid
from agreement_core.model.marks import BOXES, REGION, SPANS
from agreement_core.support.cells import as_literal, quoted

EXAMPLES = {
    SPANS: '{"start": 0, "end": 3, "label": "PER"}',
    BOXES: '{"x": 5, "y": 5, "width": 20, "height": 10, "label": "car"}',
}
_LARGEST = 1e15  # whole numbers up to here are exact
_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,30})?"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'


def _plain_list(kind: str) -> str:
    """Returns a pattern for valid JSON lists of objects that have only the expected keys."""
    member = rf'(?:"(?:{"|".join(REGION[kind])})": ?{_NUMBER}|"(?:label|text)": ?{_STRING})'
    mark = rf"\{{{member}(?:, ?{member})*\}}"
    return rf"^\[(?:{mark}(?:, ?{mark})*)?\]$"


def as_plain_lists(
    kind: str, cells: pl.Series, rubric: Rubric, one_by_one: bool
) -> tuple[pl.Series, pl.DataFrame]:
    """Returns each cell as a plain list, and the `state` and `fault` of those that hold no list."""
    odd = (~cells.str.contains(_plain_list(kind)) | one_by_one).arg_true()
    meanings = {cell: _read(kind, cell, rubric) for cell in cells[odd].unique()}
    found = [meanings[cell] for cell in cells[odd]]

    def filled(column: pl.Series, values: list[str | None]) -> pl.Series:
        return column.scatter(odd, pl.Series(values, dtype=pl.String))

    others = {
        "state": filled(cells.clear(len(cells)), [each.state for each in found]),
        "fault": filled(cells.clear(len(cells)), [each.fault for each in found]),
    }
    return filled(cells.clone(), [each.label or "[]" for each in found]), pl.DataFrame(others)


def _read(kind: str, cell: str, rubric: Rubric) -> Answer:
    """Returns an answer whose label is a plain list, or else a gap, an abstention or a fault."""
    if (answer := rubric.read_gap(cell)) is not None:
        return answer
    try:
        marks = parse_marks(kind, cell)
    except ValueError:
        return invalid(
            f"the answer {quoted(cell)} is no list of {kind}; write it as [{EXAMPLES[kind]}], "
            "or as [] if nothing was marked"
        )
    return Answer("label", encodable(json.dumps(marks, ensure_ascii=False)))


def parse_marks(kind: str, cell: str) -> list[dict[str, Any]]:
    """Returns the marks that a cell lists. Raises ValueError if it holds anything else."""
    try:
        return [_plain(kind, mark) for mark in as_marks(as_literal(cell.strip()))]
    except (TypeError, LookupError, ArithmeticError):
        raise ValueError(cell) from None


def _plain(kind: str, mark: dict[str, Any]) -> dict[str, Any]:
    region = {key: float({"rotation": 0, **mark}[key]) for key in REGION[kind]}
    if not all(math.isfinite(number) and abs(number) < _LARGEST for number in region.values()):
        raise ValueError(region)
    quote = {"text": mark["text"]} if isinstance(mark.get("text"), str) else {}
    return {**region, "label": mark["label"], **quote}
