"""Reads boxes in COCO's format: a file for each rater, named after them, alone or in a zip.

Ids are local to a file, so a case is an image's `file_name` and a class is a category's `name`.
"""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, ClassVar

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.header import encodable
from agreement_core.ingest.readers.objects import Object, Objects
from agreement_core.ingest.readers.reader import Content, Reader
from agreement_core.ingest.readers.tools.tasks import Label, Questions, Task, read_tasks
from agreement_core.model.marks import BOXES
from agreement_core.model.records import Records

_LISTS = ("images", "annotations", "categories")
_SHAPES = {"segmentation": "Polygons and masks", "keypoints": "Keypoints"}


class Coco(Reader):
    name = format = "coco"
    field_names: ClassVar = {"file_name": "case_id"}
    file_is_rater = True
    reads_objects = True

    def recognises(self, content: Content) -> bool:
        return bool(content.files) and all(map(_document, content.files.values()))

    def read(self, content: Content) -> Records:
        images = [
            image
            for name, held in content.files.items()
            for image in _images(_document(held) or {}, encodable(PurePosixPath(name).stem))
        ]
        return read_tasks(Objects(lambda: enumerate(images, start=1)), _task, "COCO", self.name)


READERS = [Coco()]


def _document(held: pl.DataFrame | Objects) -> Object | None:
    """Returns a file's one JSON object, if it has COCO's three lists."""
    text = held.text if isinstance(held, Objects) else ""
    if text[:1000].lstrip().startswith("{") and all(f'"{key}"' in text for key in _LISTS):
        with suppress(ValueError, RecursionError):
            document: Object = json.loads(text, strict=False)
            if all(isinstance(document.get(key), list) for key in _LISTS):
                return document
    return None


def _images(document: Object, rater: str) -> list[Object]:
    """Returns each image with its annotations, and with what else is needed to read them."""
    found = defaultdict(list)
    try:
        names = {each["id"]: each["name"] for each in document["categories"]}
        images = {each["id"]: each for each in document["images"]}
        for number, each in enumerate(document["annotations"], start=1):
            for key, known in (("image_id", images), ("category_id", names)):
                if each[key] not in known:
                    raise _broken(f"Annotation {number} has an `{key}` that the file does not list")
            found[each["image_id"]].append({**each, "label": names[each["category_id"]]})
    except (LookupError, TypeError):
        raise _broken("An image, a category or an annotation lacks an id or a name") from None
    if len(images) < len(document["images"]):
        raise _broken("Two images have the same `id`")
    return [{"image": each, "rater": rater, "made": found[key]} for key, each in images.items()]


def _broken(cause: str) -> RefusedFileError:
    return RefusedFileError(f"{cause}, which COCO's format requires. Export it again.")


def _task(item: Object, questions: Questions) -> Task:
    image = item["image"]
    made = [each for each in item["made"] if each.get("iscrowd") not in (1, "1")]
    remarks = [
        f"{shapes} are not scored, only their boxes. Annotations that have them"
        for each in made
        for key, shapes in _SHAPES.items()
        if each.get(key)
    ]
    attributes = {key: value for key, value in image.items() if key not in ("id", "file_name")}
    label = Label(item["rater"], label=list(map(_box, made)), marks=BOXES)
    return Task(image["file_name"], attributes, [label], remarks)


def _box(annotation: Object) -> dict[str, Any]:
    """Returns an annotation as a mark. One without a whole `bbox` gets its row rejected."""
    sides = zip(("x", "y", "width", "height"), annotation.get("bbox") or (), strict=False)
    return {**dict(sides), "label": annotation["label"]}
