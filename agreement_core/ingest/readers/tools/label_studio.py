"""Reads Label Studio's exports: the full JSON, a storage's files, and the flat CSV and JSON-MIN."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

import polars as pl

from agreement_core.ingest.readers.cells import value_as_text
from agreement_core.ingest.readers.objects import Object
from agreement_core.ingest.readers.reader import Content, Reader, as_attributes
from agreement_core.ingest.readers.tools.label_studio_marks import (
    find_marks,
    kind_of_result,
    with_marks,
)
from agreement_core.ingest.readers.tools.tasks import (
    Label,
    Questions,
    Task,
    read_tasks,
    side_by_side,
)
from agreement_core.model.records import BOOKKEEPING, DATA, MARKS, Records
from agreement_core.support.normalize import fold

PATH_SEPARATOR = " > "

_FIELD_NAMES = {"id": "case_id", "annotator": "rater", "updated_at": "labelled_at"}
# Each install gives an upload its own folder and prefix.
_UPLOAD = r"^/data/upload/[0-9]+/[0-9a-f]{8}-"
_ANSWER_KEYS = ("choices", "taxonomy", "rating", "number", "selected")
# Any other key in a value locates a span, a region or a message, which the answer is then about.
_WHOLE_TASK_KEYS = frozenset({*_ANSWER_KEYS, "score", "confidence"})
_WRAPPED_ANSWER = rf'^\[?\{{\s*"({"|".join(_ANSWER_KEYS)})"'
_FLAT_BOOKKEEPING = ("annotation_id", "created_at", "lead_time", "agreement")
_EMAIL, _CREATED_AT = BOOKKEEPING + "email", BOOKKEEPING + "created_at"

_UNKNOWN = "#unknown"  # stands for the questions of a storage's file that answers none

_COPIED = "Annotations that were copied from predictions are the model's labels, and no person's"
_PREFILLED = (
    "Annotations that began pre-filled with a prediction are no first pass, and cannot vouch for "
    "the model; they count as discussed"
)
_CORRECTED = "Annotations that a reviewer corrected are no first pass; they count as discussed"
_EDITED = "Annotations that someone else saved last count as their author's first pass"
_SEVERAL_TRUTHS = "Tasks with several ground truths, as an import leaves them, have no reference"
_PER_ITEM = "Answers to '{}' that are about one item or region of a task are not scored"


class FullExport(Reader):
    """The JSON export, with each task's annotations and predictions inside it."""

    name = format = "label_studio"
    field_names: ClassVar = {**_FIELD_NAMES, "completed_by": "rater"}
    prefixes = (DATA, "meta.")
    omits_empty_sets = True
    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return content.objects.any(("annotations",), _is_task)

    def read(self, content: Content) -> Records:
        records = read_tasks(content.objects, self.parse, "Label Studio", self.name)
        return replace(records, frame=_without_upload_folders(records.frame))

    def parse(self, item: Object, questions: Questions) -> Task:
        return _task(item, questions)


class StorageFile(FullExport):
    """What a target storage gets: a file for each annotation, with its task inside it."""

    name = "label_studio_storage"  # type: ignore[assignment]

    def recognises(self, content: Content) -> bool:
        return content.objects.any(("completed_by",), _is_annotation)

    def parse(self, item: Object, questions: Questions) -> Task:
        if not item["result"]:
            questions.scored.add(_UNKNOWN)
        return _task({**item["task"], "annotations": [item]}, questions)

    def link(self, records: Records, others: Iterable[Records]) -> Records:
        """Gives a skip, or a form with nothing ticked, the questions that another file answers."""
        frame = records.frame
        is_unknown = pl.col("question") == _UNKNOWN
        if (unknown := frame.filter(is_unknown)).is_empty():
            return records
        known = frame.remove(is_unknown)
        answered = (
            other.frame.drop_nulls("label") for other in others if other.format == self.name
        )
        asked = next(filter(len, answered), known).select(pl.col(f"^(question|{MARKS})$"))
        missing = asked.unique().join(known, "question", "anti").sort("question")
        filled = missing.join(
            unknown.drop(asked.columns, strict=False), how="cross", maintain_order="left_right"
        )
        return replace(records, frame=pl.concat([known, filled], how="diagonal"))


class FlatExport(Reader):
    """The CSV and JSON-MIN exports, with a row for each annotation and a column per question."""

    name, format = "label_studio_flat", "label_studio"
    field_names = _FIELD_NAMES
    questions_in_rows = False
    omits_empty_sets = True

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


READERS = [FullExport(), StorageFile(), FlatExport()]


def _is_task(task: Object) -> bool:
    if not isinstance(task.get("data"), dict) or not isinstance(task.get("annotations"), list):
        return False
    return all(isinstance(made, dict) and "result" in made for made in task["annotations"][:1])


def _is_annotation(made: Object) -> bool:
    return "result" in made and isinstance(made.get("task"), dict) and "data" in made["task"]


def _task(task: Object, questions: Questions) -> Task:
    marked = questions.marks.keys() - questions.unscored
    scored = {fold(name): name for name in sorted(questions.scored | marked)}
    remarks: list[str] = []
    # Some exports list only the predictions' ids.
    predictions = [made for made in task.get("predictions") or () if isinstance(made, dict)]
    annotations = []
    for made in task.get("annotations") or ():
        if made.get("parent_prediction") is None or made.get("lead_time") is not None:
            annotations.append(made)
            continue
        remarks.append(_COPIED)
        if all(known.get("id") != made["parent_prediction"] for known in predictions):
            predictions.append({**made, "id": made["parent_prediction"]})
    # The tool lets a person choose only one ground truth for a task.
    has_reference = sum(bool(made.get("ground_truth")) for made in annotations) <= 1
    remarks += [] if has_reference else [_SEVERAL_TRUTHS]

    labels: list[Label] = []
    for made in annotations:
        answers = _answers(made, questions, remarks) | find_marks(made, task, questions)
        aided = _aided_questions(made, task, scored, remarks)
        for label in _annotation(made, answers, scored, questions):
            if aided and fold(str(label.question)) in aided:
                label.role = "discussed"
            labels.append(label)
            if has_reference and made.get("ground_truth") and label.label is not None:
                labels.append(replace(label, role="ground_truth"))
    labels = labels or [Label(question=name) for name in scored.values()]
    for made in predictions:
        labels += _prediction(made, _answers(made, questions, remarks), task, questions)
    if marked:
        labels = [with_marks(label, task, questions) for label in labels]
    return Task(task.get("id"), {**(task.get("meta") or {}), **task["data"]}, labels, remarks)


def _aided_questions(
    made: Object, task: Object, scored: Collection[str], remarks: list[str]
) -> Collection[str]:
    """Returns the folded questions whose answers are not the rater's own first pass."""
    if made.get("last_action") == "fixed_and_accepted":
        remarks.append(_CORRECTED)
        return scored
    if prefilled := _prefilled_questions(made, task.get("predictions") or (), scored):
        remarks.append(_PREFILLED)
        return prefilled
    # Setting a flag also changes `updated_by`, so this alone does not show that a label changed.
    if (editor := made.get("updated_by")) and _user(editor) != _user(made.get("completed_by")):
        remarks.append(_EDITED)
    return ()


def _prefilled_questions(
    made: Object, predictions: Sequence[Any], scored: Collection[str]
) -> Collection[str]:
    """Returns the folded questions for which the rater's form showed a model's answer."""
    parent = made.get("parent_prediction")
    if parent is None:
        origins = (str(result.get("origin")) for result in made.get("result") or ())
        if not (predictions and any(origin.startswith("prediction") for origin in origins)):
            return ()
    shown = [p for p in predictions if isinstance(p, dict) and parent in (None, p.get("id"))]
    if not shown:  # the export does not say what the prediction held
        return scored
    results = (result for prediction in shown for result in prediction.get("result") or ())
    return {fold(str(result.get("from_name"))) for result in results}.intersection(scored)


def _user(user: Any) -> Any:
    """Returns a user's id, which an export gives alone or inside an object."""
    return user.get("id") if isinstance(user, dict) else user


def _answers(made: Object, questions: Questions, remarks: list[str]) -> dict[str, Any]:
    """Returns an annotation's or prediction's answers about the whole task, by question.

    It adds their questions to `questions`. A question that is answered in several ways is about
    parts of the task, and its answer here is None.
    """
    answers: dict[str, Any] = {}
    for result in made.get("result") or ():
        if "from_name" not in result or kind_of_result(result):
            continue
        question, answer = str(result["from_name"]).strip(), _answer(result.get("value") or {})
        if answer is None:
            questions.unscored.add(question)
        elif result.get("item_index") is not None:
            remarks.append(_PER_ITEM.format(question))
        elif answers.setdefault(question, answer) != answer:
            remarks.append(_PER_ITEM.format(question))
            answers[question] = None
        else:
            questions.scored.add(question)
            if isinstance(answer, list) and len(answer) > 1:
                questions.multilabel.add(question)
    return {question: answer for question, answer in answers.items() if answer != []}


def _answer(value: Object) -> Any:
    """Returns the label in a result's value, or None if it is of a kind that is not scored."""
    if not _WHOLE_TASK_KEYS.issuperset(value):
        return None
    if "taxonomy" in value:
        return [PATH_SEPARATOR.join(path) for path in value["taxonomy"]]
    if "choices" in value:
        chosen = [PATH_SEPARATOR.join(c) if isinstance(c, list) else c for c in value["choices"]]
        return chosen[0] if len(chosen) == 1 else chosen
    return next((value[key] for key in _ANSWER_KEYS if key in value), None)


def _annotation(
    made: Object, answers: dict[str, Any], scored: dict[str, str], questions: Questions
) -> Iterator[Label]:
    """Yields an annotation's label for every scored question, answered or not."""
    user = made.get("completed_by")
    user = user if isinstance(user, dict) else {"id": user}
    bookkeeping = {_EMAIL: user.get("email"), _CREATED_AT: made.get("created_at")}
    skipped = bool(made.get("was_cancelled"))
    answers = {fold(name): given for name, given in answers.items()}
    for key, question in scored.items():
        if key in answers and answers[key] is None:
            continue
        # With no box ticked or nothing marked, the tool writes no result.
        is_list = question in questions.multilabel or question in questions.marks
        unanswered: list[str] | None = [] if is_list else None
        yield Label(
            user.get("id"),
            question,
            None if skipped else answers.get(key, unanswered),
            labelled_at=made.get("updated_at") or made.get("created_at"),
            abstained=skipped,
            bookkeeping=bookkeeping,
        )


def _prediction(
    made: Object, answers: dict[str, Any], task: Object, questions: Questions
) -> Iterator[Label]:
    """Yields a model's labels. It marked nothing only for a question that it answers elsewhere."""
    model, marks = made.get("model_version") or "model", find_marks(made, task, questions)
    questions.marked_by.update((model, question) for question in marks)
    for question in sorted(questions.marks.keys() - questions.unscored):
        if (model, question) in questions.marked_by:
            answers[question] = marks.get(question, [])
    for question, answer in answers.items():
        if answer is not None:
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
