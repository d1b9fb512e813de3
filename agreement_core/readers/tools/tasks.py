"""The records of tools that nest each task's labels inside it."""

from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.readers.cells import text_column
from agreement_core.readers.objects import Object, Objects, text_columns
from agreement_core.readers.records import ABSTAINED, MULTILABEL, ROW_NUMBER, Records
from agreement_core.readers.tables import check_size
from agreement_core.readers.tools.names import as_attributes


class Label(NamedTuple):
    """Values are as the JSON has them. A list of labels is a set."""

    rater: object = None
    question: object = None
    label: object = None
    role: str | None = None
    labelled_at: object = None
    abstained: bool = False
    multilabel: bool = False
    bookkeeping: Object = MappingProxyType({})


class Task(NamedTuple):
    case_id: object
    attributes: Object
    labels: list[Label]


def each_of(objects: Objects, parse: Callable[[Object], Any], tool: str) -> dict[int, Any]:
    """Parses every object, refusing by its number one that is not as the tool writes them."""
    parsed = {}
    for number, item in objects.items():
        try:
            parsed[number] = parse(item)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            raise RefusedFileError(
                f"Record {number} is not laid out as {tool} writes it. Export it again, or read "
                'it with format = "table" and a `query`.'
            ) from None
    return parsed


def as_records(tasks: Mapping[int, Task], format: str, notes: Iterable[str] = ()) -> Records:
    labels = [label for task in tasks.values() for label in task.labels]
    owners = [at for at, task in enumerate(tasks.values()) for _ in task.labels]
    of_tasks = [
        pl.Series(ROW_NUMBER, list(tasks), dtype=pl.Int64),
        text_column(task.case_id for task in tasks.values()).alias("case_id"),
        *as_attributes(text_columns([task.attributes for task in tasks.values()])),
    ]
    check_size(len(labels), len(of_tasks))
    of_labels = [
        *(
            text_column(label[at] for label in labels).alias(name)
            for at, name in enumerate(("rater", "question", "label", "role", "labelled_at"))
        ),
        text_column(label.abstained or None for label in labels).alias(ABSTAINED),
        text_column(label.multilabel or None for label in labels).alias(MULTILABEL),
        *text_columns([label.bookkeeping for label in labels]),
    ]
    places = pl.Series(owners, dtype=pl.UInt32)
    columns = [*(column.gather(places) for column in of_tasks), *of_labels]
    return Records(side_by_side(columns), format, tuple(notes))


def side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    names = pl.Series([column.name for column in columns])
    if len(twice := names.filter(names.is_duplicated())):
        raise RefusedFileError(f"Two of its fields would both be '{twice[0]}'. Rename one.")
    return pl.DataFrame(columns)


def unscored(questions: Iterable[str]) -> list[str]:
    names = ", ".join(f"'{name}'" for name in sorted(questions))
    return [f"Spans, boxes and free text are not scored: {names}."] if names else []
