"""Reads Prodigy's JSON Lines, which have a line for each task that one session answered."""

from typing import ClassVar

from agreement_core.ingest.readers.objects import Object
from agreement_core.ingest.readers.reader import Content, Reader
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks
from agreement_core.model.records import BOOKKEEPING, Records

_KEYS = ("_input_hash", "_annotator_id")  # a task has at least one

_NOT_ATTRIBUTES = frozenset(
    {"accept", "answer", "config", "label", "meta", "options", "spans", "tokens", "versions"}
)
_SESSION, _TASK_HASH = BOOKKEEPING + "_session_id", BOOKKEEPING + "_task_hash"


class Prodigy(Reader):
    name = format = "prodigy"
    field_names: ClassVar = {
        "_input_hash": "case_id",
        "_annotator_id": "rater",
        "_timestamp": "labelled_at",
    }
    prefixes = ("meta.",)
    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return content.objects.any(_KEYS, _is_task)

    def read(self, content: Content) -> Records:
        return read_tasks(content.objects, _task, "Prodigy", self.name)


READERS = [Prodigy()]


def _is_task(task: Object) -> bool:
    return "answer" in task and any(key in task for key in _KEYS)


def _task(task: Object, questions: Questions) -> Task:
    if task.get("spans"):
        questions.unscored.add("spans")
    own = {k: v for k, v in task.items() if k not in _NOT_ATTRIBUTES and not k.startswith("_")}
    label = _choice(task) if "options" in task else _verdict(task)
    label.rater = task.get("_annotator_id") or task.get("_session_id")
    label.role = "reference" if task.get("_view_id") == "review" else None
    label.labelled_at = task.get("_timestamp")
    label.bookkeeping = {_SESSION: task.get("_session_id"), _TASK_HASH: task.get("_task_hash")}
    # `_task_hash` also covers the options and any suggestion, so it can differ between raters.
    return Task(task.get("_input_hash"), {**(task.get("meta") or {}), **own}, [label])


def _choice(task: Object) -> Label:
    """Returns the options that were ticked."""
    multiple = (task.get("config") or {}).get("choice_style") == "multiple"
    if task.get("answer") in ("ignore", "reject"):
        return Label(abstained=True, multilabel=multiple)
    ticked = task.get("accept") or []
    if task.get("answer") is None or not (ticked or multiple):
        return Label(multilabel=multiple)
    return Label(label=ticked, multilabel=multiple)


def _verdict(task: Object) -> Label:
    """Returns the button that was pressed, as the answer to the question in `label`."""
    if task.get("answer") == "ignore":
        return Label(question=task.get("label"), abstained=True)
    return Label(question=task.get("label"), label=task.get("answer"))
