"""Builds records for the tools that nest each task's labels inside it.

A tool's reader parses one JSON object into a `Task`, and `read_tasks` does the rest.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import text_column
from agreement_core.ingest.readers.objects import Object, Objects, TextColumns, batches
from agreement_core.ingest.readers.reader import as_attributes
from agreement_core.ingest.readers.tables import check_size
from agreement_core.model.records import (
    ABSTAINED,
    MARKED_TEXT,
    MARKS,
    MULTILABEL,
    ROW_NUMBER,
    Records,
)

_TASKS_PREVIEWED = 200
_OTHER_KINDS = "Free text, relations, stretches of audio and shapes such as polygons"


@dataclass(slots=True)
class Label:
    """One rater's answer to one question, with values as the JSON has them. A list is a set."""

    rater: object = None
    question: object = None
    label: object = None
    role: str | None = None
    labelled_at: object = None
    abstained: bool = False
    multilabel: bool = False
    bookkeeping: Object = field(default_factory=dict)
    marks: str | None = None  # `spans` or `boxes`, if the list is of those
    text: object = None  # that the spans are in, unless it is the task's `text`


@dataclass(slots=True)
class Task:
    """One case, with its data and the labels that it was given."""

    case_id: object
    attributes: Object
    labels: list[Label]
    remarks: Sequence[str] = ()  # each becomes a note, with how often the file made it
    only_field: object = None  # its one text, where that is not called `text`


@dataclass
class Questions:
    """The questions seen so far in a file. Parsing a task adds those that it answers."""

    scored: set[str] = field(default_factory=set)
    unscored: set[str] = field(default_factory=set)
    multilabel: set[str] = field(default_factory=set)  # someone gave several labels at once
    marks: dict[str, str] = field(default_factory=dict)  # each with its kind, `spans` or `boxes`
    texts: dict[str, str] = field(default_factory=dict)  # each with the key of its spans' text
    marked_by: set[tuple[object, str]] = field(default_factory=set)  # a model and a question

    def count(self) -> int:
        return sum(map(len, vars(self).values()))


def read_tasks(
    objects: Objects, parse: Callable[[Object, Questions], Task], tool: str, format: str
) -> Records:
    """Returns a record for each label of each task. `tool` is the name for messages.

    A task needs rows even for questions that only other tasks answer, so `parse` is told of them.
    The first tasks nearly always show every question. If not, the file is read a second time.
    """
    questions = Questions()

    def tasks() -> Iterator[tuple[int, Task]]:
        for number, item in objects:
            try:
                yield number, parse(item, questions)
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                raise RefusedFileError(
                    f"Record {number} is not laid out as {tool} writes it. Export it again, or "
                    'read it with format = "table" and a `query`.'
                ) from None

    list(islice(tasks(), _TASKS_PREVIEWED))
    previewed = questions.count()
    rows = _Rows(tasks())
    if questions.count() > previewed:
        rows = _Rows(tasks())
    remarks = [f"{remark}: {count:,}." for remark, count in rows.remarks.items()]
    return Records(rows.frame(), format, (*unscored(questions.unscored), *remarks))


class _Rows:
    """Collects tasks into a frame with a row for each label, and its task's columns beside it."""

    def __init__(self, tasks: Iterable[tuple[int, Task]]) -> None:
        self._attributes, self._bookkeeping = TextColumns(), TextColumns()
        self._tasks, self._labels = _task_columns({}), _label_columns([])
        self.remarks: Counter[str] = Counter()
        for batch in batches(tasks):
            self.remarks.update(remark for task in batch.values() for remark in task.remarks)
            labels = [label for task in batch.values() for label in task.labels]
            self._tasks.vstack(_task_columns(batch), in_place=True)
            self._attributes.add([task.attributes for task in batch.values()])
            self._labels.vstack(_label_columns(labels), in_place=True)
            self._bookkeeping.add([label.bookkeeping for label in labels])

    def frame(self) -> pl.DataFrame:
        numbers, case_ids, label_counts = self._tasks.rechunk()
        of_tasks = [numbers, case_ids, *as_attributes(self._attributes.columns())]
        check_size(self._labels.height, len(of_tasks))
        unused = [name for name in (MARKS, MARKED_TEXT) if not self._labels[name].count()]
        of_labels = [*self._labels.drop(unused).rechunk(), *self._bookkeeping.columns()]
        owners = np.arange(len(numbers)).repeat(label_counts.to_numpy())
        return side_by_side([*(column.gather(owners) for column in of_tasks), *of_labels])


def _task_columns(tasks: dict[int, Task]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            ROW_NUMBER: pl.Series(list(tasks), dtype=pl.Int64),
            "case_id": text_column([task.case_id for task in tasks.values()]),
            "labels": pl.Series([len(task.labels) for task in tasks.values()], dtype=pl.Int64),
        }
    )


def _label_columns(labels: list[Label]) -> pl.DataFrame:
    values: dict[str, list[object]] = {
        "rater": [label.rater for label in labels],
        "question": [label.question for label in labels],
        "label": [label.label for label in labels],
        "role": [label.role for label in labels],
        "labelled_at": [label.labelled_at for label in labels],
        ABSTAINED: [label.abstained or None for label in labels],
        MULTILABEL: [label.multilabel or None for label in labels],
        MARKS: [label.marks for label in labels],
        MARKED_TEXT: [label.text for label in labels],
    }
    return pl.DataFrame({name: text_column(column) for name, column in values.items()})


def side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    """Returns the columns as a frame, or refuses the file if two have one name."""
    names = pl.Series([column.name for column in columns])
    if len(twice := names.filter(names.is_duplicated())):
        raise RefusedFileError(f"Two of its fields would both be '{twice[0]}'. Rename one.")
    return pl.DataFrame(columns)


def unscored(questions: Iterable[str], kinds: str = _OTHER_KINDS) -> list[str]:
    """Returns the note that names the questions which are not scored, if there are any."""
    names = ", ".join(f"'{name}'" for name in sorted(questions))
    return [f"{kinds} are not scored: {names}."] if names else []
