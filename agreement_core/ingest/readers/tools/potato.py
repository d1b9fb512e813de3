"""Reads Potato's `annotated_instances.jsonl`, of one rater or of all.

Potato saves its form as it was posted: under each scheme's name, every input that has a value.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, ClassVar

from agreement_core.ingest.readers.objects import Object, Objects
from agreement_core.ingest.readers.reader import Content, Reader
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks
from agreement_core.model.records import HAS_SUBMITTED, Records
from agreement_core.support.cells import as_number

_FORM = "label_annotations"
_GRADE = re.compile(r"\Ascale_(?=[0-9]+\Z)")
_DECLINED = "bad_text"
_FREE_TEXT = "free_response"
_PAGES = "Pages of consent, instructions and surveys are not cases"


class Potato(Reader):
    name = format = "potato"
    field_names: ClassVar = {
        "id": "case_id",
        "instance_id": "case_id",
        "user_id": "rater",
        "displayed_text": "text",
    }
    omits_empty_sets = True
    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return content.objects.any((_FORM,), lambda o: _FORM in o and "span_annotations" in o)

    def read(self, content: Content) -> Records:
        parse = partial(_task, valued=_valued_schemes(content.objects))
        return read_tasks(content.objects, parse, "Potato", self.name)


READERS = [Potato()]


def _valued_schemes(objects: Objects) -> set[str]:
    """Returns the schemes whose inputs hold a value, such as sliders, and are not just ticked.

    A ticked input always posts the same thing: its name, `true` or its keyboard shortcut.
    """
    posted: dict[tuple[str, str], set[str]] = defaultdict(set)
    for _, item in objects:
        form = item.get(_FORM)
        for scheme, inputs in form.items() if isinstance(form, dict) else ():
            for name, value in inputs.items() if isinstance(inputs, dict) else ():
                if name != _FREE_TEXT and str(value) not in (
                    f"{scheme}:::{name}",
                    name,
                    "true",
                    "on",
                ):
                    posted[scheme, name].add(str(value))
    return {
        scheme
        for (scheme, name), values in posted.items()
        if scheme == "slider" or name in ("select-one", "text_box") or len("".join(values)) > 1
    }


def _task(item: Object, questions: Questions, valued: Collection[str]) -> Task:
    case_id = item["instance_id"] if "instance_id" in item else item["id"]
    if str(case_id).endswith(".html"):
        return Task(None, {}, [], [_PAGES])
    if item.get("span_annotations"):
        questions.unscored.add("span_annotations")
    answers = dict(_answers(item[_FORM], questions, valued))
    questions.scored.update(answers)
    labels = []
    for question in sorted(questions.scored):
        # With no box ticked, the form posts nothing.
        unticked: list[str] | None = [] if answers and question in questions.multilabel else None
        answer = answers.get(question, unticked)
        labels.append(
            Label(
                item.get("user_id"),
                question,
                None if answer == _DECLINED else answer,
                abstained=answer == _DECLINED,
                bookkeeping={HAS_SUBMITTED: bool(answers) or None},
            )
        )
    return Task(case_id, {"text": item.get("displayed_text")}, labels)


def _answers(
    form: Object, questions: Questions, valued: Collection[str]
) -> Iterator[tuple[str, Any]]:
    """Yields each question with its answer. A scheme of several values is as many questions."""
    for scheme, inputs in form.items():
        if scheme not in valued:
            ticked = [_GRADE.sub("", name) for name in inputs if name != _FREE_TEXT]
            if len(ticked) > 1:
                questions.multilabel.add(scheme)
            if ticked:
                yield scheme, sorted(ticked) if len(ticked) > 1 else ticked[0]
            continue
        for name, value in inputs.items():
            if name == "text_box" and as_number(str(value)) is None:
                questions.unscored.add(scheme)
            elif name in ("select-one", "text_box"):
                yield scheme, value
            else:
                yield name if scheme == "slider" else f"{scheme}: {name}", value
