"""Prodigy's JSON Lines: one line for each task that one session answered."""

from agreement_core.readers.objects import Object, Objects
from agreement_core.readers.records import BOOKKEEPING, Records
from agreement_core.readers.tools.tasks import Label, Task, as_records, each_of, unscored

_NOT_ATTRIBUTES = frozenset(
    {"accept", "answer", "config", "label", "meta", "options", "spans", "tokens", "versions"}
)
_BOOKKEEPING = ("_session_id", "_task_hash")


def is_prodigy(task: Object) -> bool:
    return "answer" in task and ("_input_hash" in task or "_annotator_id" in task)


def read(tasks: Objects) -> Records:
    has_spans = any(task.get("spans") for task in tasks.values())
    notes = unscored(["spans"] if has_spans else [])
    return as_records(each_of(tasks, _task, "Prodigy"), "prodigy", notes)


def _task(task: Object) -> Task:
    own = {k: v for k, v in task.items() if k not in _NOT_ATTRIBUTES and not k.startswith("_")}
    label = (_choice(task) if "options" in task else _verdict(task))._replace(
        rater=task.get("_annotator_id") or task.get("_session_id"),
        role="reference" if task.get("_view_id") == "review" else None,
        labelled_at=task.get("_timestamp"),
        bookkeeping={BOOKKEEPING + name: task.get(name) for name in _BOOKKEEPING},
    )
    # `_task_hash` also covers the options and any suggestion, so it can differ between raters.
    return Task(task.get("_input_hash"), {**(task.get("meta") or {}), **own}, [label])


def _choice(task: Object) -> Label:
    multiple = (task.get("config") or {}).get("choice_style") == "multiple"
    if task.get("answer") in ("ignore", "reject"):
        return Label(abstained=True, multilabel=multiple)
    ticked = task.get("accept") or []
    if task.get("answer") is None or not (ticked or multiple):
        return Label(multilabel=multiple)
    return Label(label=ticked, multilabel=multiple)


def _verdict(task: Object) -> Label:
    if task.get("answer") == "ignore":
        return Label(question=task.get("label"), abstained=True)
    return Label(question=task.get("label"), label=task.get("answer"))
