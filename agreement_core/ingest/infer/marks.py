"""Lets `init` judge lists of spans or boxes, by showing it each as a set.

The set has the answer's classes and its number of marks, which raters of one case tend to share.
Each member begins with the kind of mark, so that the question's scale can be told afterwards.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import polars as pl

from agreement_core.ingest.mapping.mark_lists import parse_marks
from agreement_core.model.marks import BOXES, REGION, SPANS
from agreement_core.model.records import MARKS, RESERVED, Records

_CELLS_READ = 50
_LIST_OF_OBJECTS = r"^\s*\[\s*[\[({]"
_MEMBER = re.compile(rf"\(({SPANS}|{BOXES})\) (?:#[0-9]+|:(.*))", re.DOTALL)


def with_marks_as_sets(records: Records) -> Records:
    """Returns the records with every list of marks replaced by its set."""
    frame, columns = records.frame, []
    for column in frame.drop(RESERVED, strict=False).select(pl.col(pl.String)):
        lists = column.filter(column.str.contains(_LIST_OF_OBJECTS)).unique(maintain_order=True)
        if any(map(_as_set, lists.head(_CELLS_READ))):
            sets = {cell: found for cell in lists if (found := _as_set(cell))}
            columns.append(column.replace(sets))
    return replace(records, frame=frame.drop(MARKS, strict=False).with_columns(columns))


def _as_set(cell: str) -> str | None:
    for kind in REGION:
        with suppress(ValueError):
            marks = parse_marks(kind, cell)
            if marks and all(mark["label"] for mark in marks):
                members = [f"#{len(marks)}", *sorted({f":{mark['label']}" for mark in marks})]
                return json.dumps([f"({kind}) {each}" for each in members], ensure_ascii=False)
    return None


def is_of_marks(label: str) -> bool:
    """Tells whether a label is a set that stands for marks."""
    return bool(_MEMBER.match(label))


def marks_among(members: Iterable[str]) -> tuple[str | None, list[str]]:
    """Returns the kind and the classes of the marks that some members of sets stand for."""
    found = [match for member in members if (match := _MEMBER.fullmatch(member))]
    return (found[0][1] if found else None), [match[2].strip() for match in found if match[2]]
