"""Reads Argilla 2 records, nested or flat."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import polars as pl

from agreement_core.ingest.readers.mark_cells import as_marks
from agreement_core.ingest.readers.objects import Object, Objects
from agreement_core.ingest.readers.reader import Content, Reader
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks, unscored
from agreement_core.model.marks import SPANS
from agreement_core.model.records import MULTILABEL, ROW_NUMBER, Records

_DATA_PREFIX = re.compile(r"(?i)\A(fields|metadata)\.")
_NO_STATUS = "Records whose responses may be drafts, since only the flat export marks those"
_USERS = ".responses.users"
_NOT_ATTRIBUTES = frozenset({ROW_NUMBER, "id", "status", "_server_id", "inserted_at", "updated_at"})


class _Argilla(Reader):
    """Both layouts give records of one shape, so they share a name."""

    name = format = "argilla"
    field_names: ClassVar = {"id": "case_id", "user_id": "rater"}
    prefixes = ("fields.", "metadata.")


class Nested(_Argilla):
    """The layout that `to_json` writes, with each record's responses inside it."""

    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return content.objects.any(("responses",), _is_nested)

    def read(self, content: Content) -> Records:
        return _read(content.objects, _nested)


class Flat(_Argilla):
    """The layout of a Hugging Face dataset, with columns such as `tone.responses.users`."""

    def recognises(self, content: Content) -> bool:
        return any(name.endswith(_USERS) for name in content.table.columns)

    def read(self, content: Content) -> Records:
        table = content.table
        questions = [name.removesuffix(_USERS) for name in table.columns if name.endswith(_USERS)]
        rows = Objects(lambda: zip(table[ROW_NUMBER], table.iter_rows(named=True), strict=True))
        return _read(rows, lambda row: _flat(row, questions, content.class_names))


READERS = [Nested(), Flat()]


def _is_nested(record: Object) -> bool:
    return isinstance(record.get("responses"), dict) and isinstance(record.get("fields"), dict)


def _read(records: Objects, parse: Callable[[Object], Task]) -> Records:
    """Reads the records, and adds a row for each unanswered question."""

    def scored_part(record: Object, questions: Questions) -> Task:
        task = parse(record)
        unanswered = questions.scored - questions.unscored
        kept = []
        for label in task.labels:
            question = str(label.question)
            _note_question(label, questions)
            if question not in questions.unscored:
                kept.append(_as_spans(label, task) if question in questions.marks else label)
            if label.role is None:
                unanswered.discard(question)
        task.labels = kept + [Label(question=question) for question in sorted(unanswered)]
        return task

    return _without_rankings(read_tasks(records, scored_part, "Argilla", _Argilla.name))


def _without_rankings(records: Records) -> Records:
    """Drops the questions whose answers all list the same options, in different orders.

    The export writes a ranking as it does a set, and as sets all rankings would agree.
    """
    lists = records.frame.filter(pl.col(MULTILABEL).is_not_null()).select("question", "label")
    rankings = []
    for question, cells in lists.drop_nulls().unique().group_by("question").agg("label").rows():
        members = {frozenset(map(repr, json.loads(cell))) for cell in cells}
        if len(members) == 1 < len(cells):
            rankings.append(question)
    if not rankings:
        return records
    frame = records.frame.filter(~pl.col("question").is_in(rankings))
    return Records(frame, records.format, (*records.notes, *unscored(rankings, "Rankings")))


def _nested(record: Object) -> Task:
    responses = [
        _response(question, response.get("user_id"), response.get("value"), response.get("status"))
        for question, given in (record.get("responses") or {}).items()
        for response in given
    ]
    suggestions = [
        _suggestion(question, suggestion.get("agent"), suggestion.get("value"))
        for question, suggestion in (record.get("suggestions") or {}).items()
    ]
    attributes = {**(record.get("metadata") or {}), **record["fields"]}
    given = (each for answers in (record.get("responses") or {}).values() for each in answers)
    remarks = [] if "status" in next(given, {"status": None}) else [_NO_STATUS]
    # The export does not say which field a span is in, so only a lone field is sure to be it.
    fields = record["fields"]
    only = next(iter(fields.values())) if len(fields) == 1 and "text" not in fields else None
    return Task(record.get("id"), attributes, [*responses, *suggestions], remarks, only)


def _flat(row: Object, questions: list[str], class_names: Mapping[str, list[str]]) -> Task:
    labels = []
    for question in questions:
        users = json.loads(row[question + _USERS] or "[]")
        values, statuses = (
            json.loads(row.get(question + suffix) or "null") or [None] * len(users)
            for suffix in (".responses", ".responses.status")
        )
        labels += [_response(question, *each) for each in zip(users, values, statuses, strict=True)]
        if (suggested := row.get(f"{question}.suggestion")) is not None:
            value = _suggested(suggested, class_names.get(f"{question}.suggestion"))
            labels.append(_suggestion(question, row.get(f"{question}.suggestion.agent"), value))
    attributes = {
        _DATA_PREFIX.sub("", name): value
        for name, value in row.items()
        if name not in _NOT_ATTRIBUTES and ".responses" not in name and ".suggestion" not in name
    }
    return Task(row.get("id"), attributes, labels)


def _suggested(cell: str, classes: list[str] | None) -> Any:
    """Returns a flat suggestion's value. `to_hub` writes class numbers, and -1 for no class."""
    if classes is None:
        return json.loads(cell) if cell.startswith(('["', "[{")) else cell
    numbers = json.loads(cell)
    if isinstance(numbers, list):
        return [classes[number] for number in numbers]
    return classes[numbers] if numbers >= 0 else None


def _response(question: str, user: Any, value: Any, status: Any) -> Label:
    return Label(
        user,
        question,
        None if status in ("draft", "discarded") else value,
        abstained=status == "discarded",
        multilabel=isinstance(value, list),
    )


def _suggestion(question: str, agent: Any, value: Any) -> Label:
    return Label(agent or "model", question, value, "model", multilabel=isinstance(value, list))


def _note_question(label: Label, questions: Questions) -> None:
    """Adds a label's question to those that are scored, as spans if it has any, or to the rest."""
    question, value = str(label.question), label.label
    objects = [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
    are_spans = all(each.keys() >= {"start", "end", "label"} for each in objects)
    (questions.scored if are_spans else questions.unscored).add(question)
    if objects and are_spans:
        questions.marks[question] = SPANS


def _as_spans(label: Label, task: Task) -> Label:
    label.marks, label.multilabel, label.text = SPANS, False, task.only_field
    if isinstance(label.label, list):
        label.label = as_marks(label.label)
    return label
