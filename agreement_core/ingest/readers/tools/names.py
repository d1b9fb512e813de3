"""How a tool's names for its fields relate to the columns of its records."""

import re
from collections.abc import Iterable

import polars as pl

from agreement_core.model.records import BOOKKEEPING
from agreement_core.support.normalize import fold

# A task's own data may have a `label` or a `question` that is not the rater's.
_TAKEN = frozenset({"case_id", "rater", "question", "label", "role", "labelled_at"})
_DATA = "data."
_PREFIX = re.compile(r"(?i)\A((answer|input|data|meta|metadata|fields)\.|(output|input):)")

_LABEL_STUDIO = {"id": "case_id", "annotator": "rater", "updated_at": "labelled_at"}
_RENAMED = {
    "label_studio": {**_LABEL_STUDIO, "completed_by": "rater"},
    "label_studio_flat": _LABEL_STUDIO,
    "prodigy": {"_input_hash": "case_id", "_annotator_id": "rater", "_timestamp": "labelled_at"},
    "argilla": {"id": "case_id", "user_id": "rater"},
    "doccano": {"id": "case_id"},
    "mturk": {"hitid": "case_id", "workerid": "rater", "submittime": "labelled_at"},
    "toloka": {
        "assignment:task_id": "case_id",
        "assignment:worker_id": "rater",
        "assignment:submitted": "labelled_at",
    },
}
# In these each record names its question; in the others a question is a column.
QUESTIONS_IN_ROWS = frozenset(_RENAMED.keys() - {"label_studio_flat"})


def as_attributes(columns: Iterable[pl.Series]) -> list[pl.Series]:
    return [
        column.alias(_DATA + column.name) if fold(column.name) in _TAKEN else column
        for column in columns
    ]


def renamed(table: pl.DataFrame, format: str) -> list[pl.Series]:
    """A table's case, rater and time, under the names that every format shares."""
    names = _RENAMED[format]
    return [table[name].alias(names[fold(name)]) for name in table.columns if fold(name) in names]


def others(table: pl.DataFrame, format: str) -> list[pl.Series]:
    return [column for column in table if fold(column.name) not in _RENAMED[format]]


def without_prefix(name: str) -> str:
    return _PREFIX.sub("", name)


def columns_meant(format: str, name: str) -> list[str]:
    """The columns that a config can mean by a name, likeliest first."""
    if format not in _RENAMED:
        return [name]
    bare = without_prefix(name)
    return [_DATA + name, name, bare, BOOKKEEPING + name, _RENAMED[format].get(fold(name), name)]
