"""Reads Label Studio's exports: the full JSON, and the flat CSV and JSON-MIN."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import polars as pl

from agreement_core.ingest.readers.cells import value_as_text
from agreement_core.ingest.readers.objects import Object
from agreement_core.ingest.readers.reader import Content, Reader, as_attributes
from agreement_core.ingest.readers.tools.tasks import (
    Label,
    Questions,
    Task,
    read_tasks,
    side_by_side,
)
from agreement_core.model.records import BOOKKEEPING, DATA, Records
from agreement_core.support.normalize import fold

PATH_SEPARATOR = " > "

_FIELD_NAMES = {"id": "case_id", "annotator": "rater", "updated_at": "labelled_at"}
# Each install gives an upload its own folder and prefix.
_UPLOAD = r"^/data/upload/[0-9]+/[0-9a-f]{8}-"
_ANSWER_KEYS = ("choices", "taxonomy", "rating", "number", "selected")
_REGION_KEYS = frozenset({"start", "x", "points", "ranges", "sequence", "rle"})
_WRAPPED_ANSWER = rf'^\[?\{{\s*"({"|".join(_ANSWER_KEYS)})"'
_FLAT_BOOKKEEPING = ("annotation_id", "created_at", "lead_time", "agreement")
_EMAIL, _CREATED_AT = BOOKKEEPING + "email", BOOKKEEPING + "created_at"


class FullExport(Reader):
    """The JSON export, with each task's annotations and predictions inside it."""

    name = format = "label_studio"
    field_names: ClassVar = {**_FIELD_NAMES, "completed_by": "rater"}
    prefixes = (DATA, "meta.")
    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return content.objects.any(("annotations",), _is_task)

    def read(self, content: Content) -> Records:
        records = read_tasks(content.objects, _task, "Label Studio", self.name)
        return replace(records, frame=_without_upload_folders(records.frame))


class FlatExport(Reader):
    """The CSV and JSON-MIN exports, with a row for each annotation and a column per question."""

    name, format = "label_studio_flat", "label_studio"
    field_names = _FIELD_NAMES
    questions_in_rows = False

    def recognises(self, content: Content) -> bool:
        return {"id", "annotator", "annotation_id", "lead_time"} <= set(content.table.columns)

    def accepts(self, content: Content) -> bool:
        return "id" in content.table  # the other columns are absent until a task is labelled

    def read(self, content: Content) -> Records:
        table = content.table
        if "annotator" not in table:
            table = table.with_columns(annotator=pl.lit(None, pl.String))
        rest = [
            column.alias(BOOKKEEPING + column.name)
            if column.name in _FLAT_BOOKKEEPING
            else _unwrapped(column)
            for column in self.other_columns(table)
        ]
        frame = side_by_side([*as_attributes(rest), *self.field_columns(table)])
        return Records(_without_upload_folders(frame), self.name)


READERS = [FullExport(), FlatExport()]


def _is_task(task: Object) -> bool:
    if not isinstance(task.get("data"), dict) or not isinstance(task.get("annotations"), list):
        return False
    return all(isinstance(made, dict) and "result" in made for made in task["annotations"][:1])


def _task(task: Object, questions: Questions) -> Task:
    scored = {fold(name): name for name in sorted(questions.scored)}
    labels: list[Label] = []
    for made in task.get("annotations") or ():
        labels += _annotation(made, _answers(made, questions), scored)
    labels = labels or [Label(question=name) for name in scored.values()]
    for made in task.get("predictions") or ():
        if isinstance(made, dict):  # some exports list only the predictions' ids
            labels += _prediction(made, _answers(made, questions))
    return Task(task.get("id"), {**(task.get("meta") or {}), **task["data"]}, labels)


def _answers(made: Object, questions: Questions) -> dict[str, Any]:
    """Returns the answers in an annotation or prediction, and adds their questions."""
    answers = {}
    for result in made.get("result") or ():
        if "from_name" in result:
            question, answer = str(result["from_name"]).strip(), _answer(result.get("value") or {})
            (questions.unscored if answer is None else questions.scored).add(question)
            if answer not in (None, []):
                answers[question] = answer
    return answers


def _answer(value: Object) -> Any:
    """Returns the label in a result's value, or None if it is of a kind that is not scored."""
    if not _REGION_KEYS.isdisjoint(value):  # a choice about one span is not about the case
        return None
    if "taxonomy" in value:
        return [PATH_SEPARATOR.join(path) for path in value["taxonomy"]]
    if "choices" in value:
        chosen = [PATH_SEPARATOR.join(c) if isinstance(c, list) else c for c in value["choices"]]
        return chosen[0] if len(chosen) == 1 else chosen
    return next((value[key] for key in _ANSWER_KEYS if key in value), None)


def _annotation(made: Object, answers: dict[str, Any], scored: dict[str, str]) -> Iterator[Label]:
    """Yields an annotation's label for every scored question, answered or not."""
    user = made.get("completed_by")
    user = user if isinstance(user, dict) else {"id": user}
    bookkeeping = {_EMAIL: user.get("email"), _CREATED_AT: made.get("created_at")}
    skipped = bool(made.get("was_cancelled"))
    answers = {} if skipped else {fold(name): given for name, given in answers.items()}
    for key, question in scored.items():
        label = Label(
            user.get("id"),
            question,
            answers.get(key),
            labelled_at=made.get("updated_at") or made.get("created_at"),
            abstained=skipped,
            bookkeeping=bookkeeping,
        )
        yield label
        if made.get("ground_truth") and key in answers:
            yield replace(label, role="ground_truth")


def _prediction(made: Object, answers: dict[str, Any]) -> Iterator[Label]:
    model = made.get("model_version") or "model"
    for question, answer in answers.items():
        yield Label(model, question, answer, "model", made.get("created_at"))


def _unwrapped(column: pl.Series) -> pl.Series:
    """Replaces cells such as `{"choices": [...]}` with the label that they hold."""
    if column.dtype != pl.String:
        return column
    wrapped = column.filter(column.str.contains(_WRAPPED_ANSWER)).unique().to_list()
    return column.replace(wrapped, list(map(_unwrap, wrapped))) if wrapped else column


def _unwrap(cell: str) -> str | None:
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        value = json.loads(cell)
        (only,) = value if isinstance(value, list) else [value]
        return value_as_text(_answer(only))
    return cell


def _without_upload_folders(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.String).str.replace(_UPLOAD, ""))
