"""Reads Prodigy's JSON Lines, which have a line for each task that one session answered.

A case is an `_input_hash`. `_task_hash` will not do, because it also covers suggestions and so can
differ between raters. Where one input is the subject of several tasks, the id gains a digest of
what sets them apart: the suggested span, or the options.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import ClassVar

import polars as pl

from agreement_core.ingest.readers.cells import digest
from agreement_core.ingest.readers.mark_cells import as_marks
from agreement_core.ingest.readers.objects import Object
from agreement_core.ingest.readers.reader import Content, Reader
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks
from agreement_core.model.marks import SPANS
from agreement_core.model.records import BOOKKEEPING, Records

_KEYS = ("_input_hash", "_annotator_id")  # a task has at least one
_INPUTS = ("text", "html", "image", "audio", "video", "input")
_NOT_ATTRIBUTES = frozenset(
    {"accept", "answer", "config", "label", "meta", "options", "spans", "tokens", "versions"}
)
_SESSION, _TASK_HASH = BOOKKEEPING + "_session_id", BOOKKEEPING + "_task_hash"
_OPTIONS = "#options"  # a digest of the task's options, dropped once the ids are settled
_PART = ":"  # joins an input's hash and a digest in a case id

_SUGGESTING_VIEWS = frozenset({"ner", "spans", "pos", "dep", "image"})
_SPAN_VIEWS = frozenset({"ner_manual", "spans_manual", "pos_manual"})
_MARK_KEYS = ("start", "end", "points", "head", "child", "label")
_START_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}_[0-9]{2}-[0-9]{2}-[0-9]{2}")
_FEWEST_OWN_OPTIONS = 3  # fewer may be the first tasks after the options were reworded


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
        records = read_tasks(content.objects, _task, "Prodigy", self.name)
        return replace(records, frame=_split_by_options(records.frame))

    def input_id(self, case_id: str) -> str:
        return case_id.partition(_PART)[0]

    def link(self, records: Records, others: Iterable[Records]) -> Records:
        """Gives each reviewed task the hash of the labelled task that has the same input.

        The `review` recipe hashes choice tasks anew, so its references would meet no label.
        """
        frame, is_review = records.frame, pl.col("role").eq_missing("reference")
        inputs = [name for name in _INPUTS if name in frame]
        if not inputs or not frame["role"].count():
            return records
        key = pl.struct(inputs).hash().alias("#input")
        own = pl.col("case_id").str.split(_PART).list.first()
        labelled = pl.concat(
            each.frame.filter(~is_review)
            .with_columns(pl.lit(None, pl.String).alias(n) for n in inputs if n not in each.frame)
            .filter(pl.any_horizontal(pl.col(inputs).is_not_null()))
            .select(key, own.alias("#hash"))
            for each in chain([records], others)
            if each.format == self.name
        ).unique()
        unambiguous = labelled.unique("#input", keep="none")
        is_stray = is_review & ~own.is_in(labelled["#hash"].implode())
        relinked = pl.col("#hash") + pl.col("case_id").str.strip_prefix(own)
        linked = frame.with_columns(key).join(
            unambiguous, on="#input", how="left", maintain_order="left"
        )
        linked = linked.with_columns(
            case_id=pl.coalesce(pl.when(is_stray).then(relinked), "case_id")
        )
        notes = records.notes
        if strays := linked.filter(is_stray).height:
            notes += (
                "Reviewed tasks that match no labelled task, by hash or by input, are cases of "
                f"their own: {strays:,}. To match them, name the cases by their content with "
                f'columns = {{ case_id = "{inputs[0]}" }}.',
            )
        return Records(linked.drop("#input", "#hash"), records.format, notes)


READERS = [Prodigy()]


def _is_task(task: Object) -> bool:
    return "answer" in task and any(key in task for key in _KEYS)


def _task(task: Object, questions: Questions) -> Task:
    is_review = task.get("_view_id") == "review"
    view = task.get("view_id" if is_review else "_view_id") or ""
    case_id = task.get("_input_hash")
    own = {k: v for k, v in task.items() if k not in _NOT_ATTRIBUTES and not k.startswith("_")}
    attributes = {**(task.get("meta") or {}), **own}
    draws_spans = _draws_spans(view, task)
    if view in _SUGGESTING_VIEWS and (marks := _suggested_marks(task)):
        case_id = None if case_id is None else f"{case_id}{_PART}{digest(repr(marks))}"
    elif task.get("spans") and not draws_spans:
        questions.unscored.add("spans")
    labels = [_spans(task)] if draws_spans else []
    if "options" in task:
        labels.append(_choice(task))
    elif _is_manual(view, task):
        drawn = [key for key in ("user_input", "relations", "audio_spans") if key in task]
        questions.unscored.update(drawn or ([] if draws_spans else ["spans"]))
    else:
        labels.append(_verdict(task))
    return Task(case_id, attributes, [_signed(label, task, is_review) for label in labels])


def _signed(label: Label, task: Object, is_review: bool) -> Label:
    """Adds to a label who gave it, and when."""
    rater = task.get("_annotator_id") or task.get("_session_id")
    # An unnamed session is called by its start time, so one person would become several raters.
    label.rater = None if isinstance(rater, str) and _START_TIME.fullmatch(rater) else rater
    label.role = "reference" if is_review else None
    label.labelled_at = task.get("_timestamp")
    label.bookkeeping = {
        _SESSION: task.get("_session_id"),
        _TASK_HASH: task.get("_task_hash"),
        _OPTIONS: _options_digest(task.get("options")),
    }
    return label


def _draws_spans(view: str, task: Object) -> bool:
    """Tells whether the rater marked spans in a text. In `blocks`, only that needs `tokens`."""
    return view in _SPAN_VIEWS or (view == "blocks" and "tokens" in task and "label" not in task)


def _spans(task: Object) -> Label:
    """Returns the spans that were drawn. Only `accept` submits them."""
    answer = task.get("answer")
    spans = as_marks(task.get("spans") or []) if answer == "accept" else None
    skipped = answer in ("ignore", "reject")
    return Label(question="spans", label=spans, abstained=skipped, marks=SPANS)


def _is_manual(view: str, task: Object) -> bool:
    """Tells whether the rater drew or typed the answer, so that the button only submitted it."""
    if view == "blocks":
        return "label" not in task and ("tokens" in task or "user_input" in task)
    return view.endswith("_manual") or view in ("relations", "text_input")


def _suggested_marks(task: Object) -> list[str]:
    """Returns the spans or arcs that the rater had to accept or reject, without their scores."""
    marks = [*(task.get("spans") or ()), *(task.get("arcs") or ())]
    return sorted(repr([mark.get(key) for key in _MARK_KEYS]) for mark in marks)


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
    """Returns the button that was pressed, or in `compare` the output that was behind it."""
    question, answer = task.get("label"), task.get("answer")
    if answer == "ignore":
        return Label(question=question, abstained=True)
    if isinstance(sides := task.get("mapping"), dict):
        answer = next((side for side, button in sides.items() if button == answer), answer)
    return Label(question=question, label=answer)


def _options_digest(options: list[Object] | None) -> str | None:
    """Returns a digest of what the options show, whatever their order and spacing."""
    shown = [
        (option.get("id"), str(option.get("text") or option.get("html") or option.get("image")))
        for option in options or ()
        if isinstance(option, dict)
    ]
    return _digest_of_set(tuple(shown)) if shown else None


@lru_cache(maxsize=16)  # most files repeat one list of options
def _digest_of_set(members: tuple[tuple[object, str], ...]) -> str:
    return digest(repr(sorted((str(key), shown.split()) for key, shown in members)))


def _split_by_options(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds the options' digest to the id of each task whose options are part of the case.

    They are if inputs have options of their own, as replies to a prompt are, or if a rater met
    one input with different options. Options that all tasks share leave the id alone.
    """
    if _OPTIONS not in frame or frame[_OPTIONS].drop_nulls().n_unique() < 2:
        return frame.drop(_OPTIONS, strict=False)
    options = pl.col(_OPTIONS)
    is_own = pl.col("case_id").n_unique().over(options) == 1
    are_usual = options.filter(is_own).drop_nulls().n_unique() >= _FEWEST_OWN_OPTIONS
    met_again = options.drop_nulls().n_unique().over("case_id", "rater", "role") > 1
    frame = frame.with_columns(met_again.alias("#met_again"))
    is_part = options.is_not_null() & (
        (is_own & are_usual) | pl.col("#met_again").any().over("case_id")
    )
    case_id = pl.when(is_part).then(pl.col("case_id") + _PART + options).otherwise("case_id")
    return frame.with_columns(case_id=case_id).drop(_OPTIONS, "#met_again")
