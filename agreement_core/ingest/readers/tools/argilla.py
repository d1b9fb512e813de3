"""Argilla 2 records: nested as `to_json` writes them, or flat as in a Hugging Face dataset."""

import json
from collections.abc import Callable, Collection
from typing import Any

import polars as pl

from agreement_core.ingest.readers.objects import Object, Objects
from agreement_core.ingest.readers.tools.names import without_prefix
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks
from agreement_core.model.records import ROW_NUMBER, Records

KEYS = ("responses",)  # a nested record has it

_USERS = ".responses.users"
_NOT_ATTRIBUTES = frozenset({ROW_NUMBER, "id", "status", "_server_id", "inserted_at", "updated_at"})


def is_nested(record: Object) -> bool:
    return isinstance(record.get("responses"), dict) and isinstance(record.get("fields"), dict)


def is_flat(columns: Collection[str]) -> bool:
    return any(name.endswith(_USERS) for name in columns)


def read_nested(records: Objects) -> Records:
    return _read(records, _nested)


def read_flat(table: pl.DataFrame) -> Records:
    questions = [name.removesuffix(_USERS) for name in table.columns if name.endswith(_USERS)]
    rows = Objects(lambda: zip(table[ROW_NUMBER], table.iter_rows(named=True), strict=True))
    return _read(rows, lambda row: _flat(row, questions))


def _read(records: Objects, parse: Callable[[Object], Task]) -> Records:
    def scored_part(record: Object, questions: Questions) -> Task:
        task = parse(record)
        unanswered = questions.scored - questions.unscored
        kept = []
        for label in task.labels:
            question = str(label.question)
            (questions.unscored if _is_spans(label.label) else questions.scored).add(question)
            if question not in questions.unscored:
                kept.append(label)
            if label.role is None:
                unanswered.discard(question)
        task.labels = kept + [Label(question=question) for question in sorted(unanswered)]
        return task

    return read_tasks(records, scored_part, "Argilla", "argilla")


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
    return Task(record.get("id"), attributes, [*responses, *suggestions])


def _flat(row: Object, questions: list[str]) -> Task:
    labels = []
    for question in questions:
        users = json.loads(row[question + _USERS] or "[]")
        values, statuses = (
            json.loads(row.get(question + suffix) or "null") or [None] * len(users)
            for suffix in (".responses", ".responses.status")
        )
        labels += [_response(question, *each) for each in zip(users, values, statuses, strict=True)]
        if (suggested := row.get(f"{question}.suggestion")) is not None:
            value = json.loads(suggested) if suggested.startswith(('["', "[{")) else suggested
            labels.append(_suggestion(question, row.get(f"{question}.suggestion.agent"), value))
    attributes = {
        without_prefix(name): value
        for name, value in row.items()
        if name not in _NOT_ATTRIBUTES and ".responses" not in name and ".suggestion" not in name
    }
    return Task(row.get("id"), attributes, labels)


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


def _is_spans(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(member, dict) for member in value)
