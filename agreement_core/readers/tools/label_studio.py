"""Label Studio: the full JSON export, and the flat CSV and JSON-MIN."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import polars as pl

from agreement_core.readers.cells import value_as_text
from agreement_core.readers.objects import Object, Objects
from agreement_core.readers.records import BOOKKEEPING, Records
from agreement_core.readers.tools.names import as_attributes, others, renamed
from agreement_core.readers.tools.tasks import (
    Label,
    Task,
    as_records,
    each_of,
    side_by_side,
    unscored,
)
from agreement_core.spelling import fold

PATH_SEPARATOR = " > "

# Each install gives an upload its own folder and prefix.
_UPLOAD = r"^/data/upload/[0-9]+/[0-9a-f]{8}-"
_ANSWER_KEYS = ("choices", "taxonomy", "rating", "number", "selected")
_REGION_KEYS = frozenset({"start", "x", "points", "ranges", "sequence", "rle"})
_WRAPPED_ANSWER = rf'^\[?\{{\s*"({"|".join(_ANSWER_KEYS)})"'
_FLAT_BOOKKEEPING = ("annotation_id", "created_at", "lead_time", "agreement")


def is_full(task: Object) -> bool:
    if not isinstance(task.get("data"), dict) or not isinstance(task.get("annotations"), list):
        return False
    return all(isinstance(made, dict) and "result" in made for made in task["annotations"][:1])


def is_flat(columns: Collection[str]) -> bool:
    return {"id", "annotator", "annotation_id", "lead_time"} <= set(columns)


def read_full(tasks: Objects) -> Records:
    found = each_of(tasks, _questions, "Label Studio").values()
    names = sorted({name for asked in found for name, is_scored in asked if is_scored})
    scored = {fold(name): name for name in names}
    skipped = {name for asked in found for name, is_scored in asked if not is_scored}

    def parse(task: Object) -> Task:
        labels = list(_annotations(task, scored)) or [
            Label(question=name) for name in scored.values()
        ]
        attributes = {**(task.get("meta") or {}), **task["data"]}
        return Task(task.get("id"), attributes, [*labels, *_predictions(task)])

    records = as_records(each_of(tasks, parse, "Label Studio"), "label_studio", unscored(skipped))
    return Records(_without_upload_folders(records.frame), records.format, records.notes)


def read_flat(table: pl.DataFrame) -> Records:
    if "annotator" not in table:
        table = table.with_columns(annotator=pl.lit(None, pl.String))
    rest = [
        column.alias(BOOKKEEPING + column.name)
        if column.name in _FLAT_BOOKKEEPING
        else _unwrapped(column)
        for column in others(table, "label_studio_flat")
    ]
    frame = side_by_side([*as_attributes(rest), *renamed(table, "label_studio_flat")])
    return Records(_without_upload_folders(frame), "label_studio_flat")


def _results(made: Object) -> Iterator[tuple[str, Any]]:
    """Each result's question and answer. The answer is None if it is of a kind not scored."""
    for result in made.get("result") or ():
        if "from_name" in result:
            yield str(result["from_name"]).strip(), _answer(result.get("value") or {})


def _answer(value: Object) -> Any:
    if not _REGION_KEYS.isdisjoint(value):  # a choice about one span is not about the case
        return None
    if "taxonomy" in value:
        return [PATH_SEPARATOR.join(path) for path in value["taxonomy"]]
    if "choices" in value:
        chosen = [PATH_SEPARATOR.join(c) if isinstance(c, list) else c for c in value["choices"]]
        return chosen[0] if len(chosen) == 1 else chosen
    return next((value[key] for key in _ANSWER_KEYS if key in value), None)


def _answers(made: Object) -> dict[str, Any]:
    return {question: answer for question, answer in _results(made) if answer not in (None, [])}


def _questions(task: Object) -> set[tuple[str, bool]]:
    made = [*(task.get("annotations") or ()), *_predicted(task)]
    return {(name, answer is not None) for each in made for name, answer in _results(each)}


def _annotations(task: Object, questions: dict[str, str]) -> Iterator[Label]:
    for made in task.get("annotations") or ():
        user = made.get("completed_by")
        user = user if isinstance(user, dict) else {"id": user}
        kept = {"email": user.get("email"), "created_at": made.get("created_at")}
        bookkeeping = {BOOKKEEPING + name: value for name, value in kept.items()}
        skipped = bool(made.get("was_cancelled"))
        answers = {} if skipped else {fold(name): given for name, given in _answers(made).items()}
        for key, question in questions.items():
            label = Label(
                rater=user.get("id"),
                question=question,
                label=answers.get(key),
                labelled_at=made.get("updated_at") or made.get("created_at"),
                abstained=skipped,
                bookkeeping=bookkeeping,
            )
            yield label
            if made.get("ground_truth") and key in answers:
                yield label._replace(role="ground_truth")


def _predicted(task: Object) -> list[Object]:
    # Some exports list only the predictions' ids.
    return [made for made in task.get("predictions") or () if isinstance(made, dict)]


def _predictions(task: Object) -> Iterator[Label]:
    for made in _predicted(task):
        model = made.get("model_version") or "model"
        for question, answer in _answers(made).items():
            yield Label(model, question, answer, "model", made.get("created_at"))


def _unwrapped(column: pl.Series) -> pl.Series:
    """`{"choices": [...]}` and the like, as the full export would give them."""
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
