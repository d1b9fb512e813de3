"""Finds the spans and rectangles among the results of a Label Studio annotation or prediction."""

from collections.abc import Iterator
from typing import Any

from agreement_core.ingest.readers.mark_cells import as_marks
from agreement_core.ingest.readers.objects import Object
from agreement_core.ingest.readers.tools.tasks import Label, Questions
from agreement_core.model.marks import BOXES, SPANS

_SIZE = ("original_width", "original_height")


def kind_of_result(result: Object) -> str | None:
    """Returns `spans` or `boxes`, or None for any other answer, such as a polygon or audio."""
    value = result.get("value") or {}
    if "labels" not in value and "rectanglelabels" not in value:
        return None
    if result.get("item_index") is not None:  # on one image of several
        return None
    if value.keys() >= {"x", "y", "width", "height"}:
        return BOXES
    is_audio = "original_length" in result or "channel" in value
    is_range = all(type(value.get(end)) is int for end in ("start", "end"))
    return SPANS if is_range and not is_audio else None


def find_marks(made: Object, task: Object, questions: Questions) -> dict[str, list[Any]]:
    """Returns the marks in an annotation or a prediction by question, and notes the questions."""
    found: dict[str, list[Any]] = {}
    for result in made.get("result") or ():
        if "from_name" not in result or (kind := kind_of_result(result)) is None:
            continue
        question, value = str(result["from_name"]).strip(), result["value"]
        if questions.marks.setdefault(question, kind) != kind:
            questions.unscored.add(question)
        elif kind == BOXES:
            value = {**value, **_image_size(result, task)}
        elif question not in questions.texts and (key := _marked_key(result, task["data"])):
            questions.texts[question] = key
        found.setdefault(question, []).extend(as_marks([value]))
    return found


def with_marks(label: Label, task: Object, questions: Questions) -> Label:
    """Tells a label of a question on marks its kind, and its text unless that is `text`."""
    question = str(label.question)
    label.marks = questions.marks.get(question)
    if (key := questions.texts.get(question, "text")) != "text":
        label.text = task["data"].get(key)
    return label


def _image_size(result: Object, task: Object) -> Object:
    """Returns the size in a result. Predictions often lack it, and then take an annotation's."""
    sized = result if result.get(_SIZE[0]) else next(_sized(task, result.get("to_name")), {})
    return {key: sized.get(key) for key in _SIZE}


def _sized(task: Object, image: object) -> Iterator[Object]:
    for made in [*(task.get("annotations") or ()), *(task.get("predictions") or ())]:
        for result in (made.get("result") or ()) if isinstance(made, dict) else ():
            if result.get(_SIZE[0]) and result.get("to_name") == image:
                yield result


def _marked_key(result: Object, data: Object) -> str | None:
    """Returns the key of the text that a span is in. The export names only its tag."""
    texts = {key: text for key, text in data.items() if isinstance(text, str)}
    value, tag = result["value"], result.get("to_name")
    quote = value.get("text")
    likely = [key for key in (tag, "text") if key in texts]
    if not (isinstance(quote, str) and quote.strip()):
        return next(iter(likely), None)
    holding = [key for key in [*likely, *texts] if quote in texts[key]]
    exact = [key for key in holding if texts[key][value["start"] : value["end"]] == quote]
    return next(iter([*exact, *holding]), None)
