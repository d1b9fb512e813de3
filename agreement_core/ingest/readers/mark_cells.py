"""Converts the spans and boxes of labelling tools to the list that a table would hold."""

from collections.abc import Iterator, Mapping
from typing import Any

from agreement_core.ingest.readers.cells import value_as_text

_CLASS_KEYS = ("label", "labels", "rectanglelabels")
_KEPT = ("start", "end", "text", "x", "y", "width", "height", "rotation")
_SIDES = {"x": "width", "width": "width", "y": "height", "height": "height"}


def as_marks(items: Any) -> list[dict[str, Any]]:
    """Returns an object for each region and class. Raises TypeError or LookupError if it cannot.

    An item is doccano's `[start, end, class]`, or an object. Label Studio's has a list of classes,
    and for a box, percentages beside the image's `original_width` and `original_height`.
    """
    if not isinstance(items, list):
        raise TypeError(items)
    return [mark for item in items for mark in _marks(item)]


def _marks(item: Any) -> Iterator[dict[str, Any]]:
    if isinstance(item, list | tuple):
        item = dict(zip(("start", "end", "label"), item, strict=True))
    if not isinstance(item, Mapping):
        raise TypeError(item)
    region = {key: item[key] for key in _KEPT if item.get(key) is not None}
    if "start_offset" in item:
        region |= {"start": item["start_offset"], "end": item["end_offset"]}
    if item.get("original_width") and item.get("original_height"):
        for key, side in _SIDES.items():
            # Without the rounding, 10% of 1,000 pixels could differ from 100 in its last bit.
            region[key] = round(float(region[key]) * item[f"original_{side}"] / 100, 10)
    classes = next((item[key] for key in _CLASS_KEYS if key in item), None)
    for name in classes if isinstance(classes, list) else [classes]:
        yield {**region, "label": value_as_text(name)}
