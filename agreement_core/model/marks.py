"""How an answer of spans or boxes is written as one label, and the figures that it adds up to.

The label has three parts, each after a PART: its kind, its marks as the JSON list that results
show, and for spans in a known text, where they lie among the characters that are not whitespace.
So the text itself is not needed again. No cell's label begins with PART, which Python trims.
"""

import json
from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from agreement_core.stats.arrays import Floats, Ints

SPANS, BOXES = "spans", "boxes"
PART = "\x1e"
REGION = {SPANS: ("start", "end"), BOXES: ("x", "y", "width", "height", "rotation")}


class Listed(NamedTuple):
    """The marks of some answers, as their JSON lists have them."""

    sizes: Ints  # for each answer, how many marks it has
    regions: Floats  # a row of REGION for each mark; NaN where a number is absent
    classes: pl.Series


def from_json(kind: str, lists: pl.Series) -> Listed:
    """Parses JSON lists of objects, of which there must be some. Raises ValueError for bad ones."""
    from pyarrow import json as arrow  # twice as fast as Polars' parser, and few projects need it

    mark = pa.struct([*((name, pa.float64()) for name in REGION[kind]), ("label", pa.string())])
    lines = ('{"v":' + lists + "}\n").rechunk().to_arrow().buffers()[-1]
    longest: Any = lists.str.len_bytes().max()
    parsed = arrow.read_json(
        pa.BufferReader(lines),
        arrow.ReadOptions(block_size=2**20 + 2 * longest),
        arrow.ParseOptions(pa.schema({"v": pa.list_(mark)}), unexpected_field_behavior="ignore"),
    )["v"].combine_chunks()
    *numbers, classes = parsed.flatten().flatten()
    regions = np.array([each.to_numpy(zero_copy_only=False) for each in numbers]).T
    regions[:, 4:] = np.nan_to_num(regions[:, 4:])  # an upright box has no `rotation`
    return Listed(np.diff(parsed.offsets).astype(np.int64), regions, pl.Series("label", classes))


def to_json(kind: str, listed: Listed) -> pl.Series:
    """Returns each answer as a JSON list. Only one with a turned box has `rotation`."""
    numbers = listed.regions.astype(np.int64) if kind == SPANS else listed.regions
    marks = pl.DataFrame(dict(zip(REGION[kind], numbers.T, strict=True)))
    marks = marks.with_columns(listed.classes.alias("label"))
    upright = _lists(listed.sizes, marks.drop("rotation", strict=False).to_struct())
    if kind == SPANS or not marks["rotation"].abs().sum():
        return upright
    answer = np.repeat(np.arange(len(listed.sizes)), listed.sizes)
    is_turned = np.bincount(answer, numbers[:, -1] != 0, len(listed.sizes)) > 0
    return _lists(listed.sizes, marks.to_struct()).zip_with(pl.Series(is_turned), upright)


def as_labels(kind: str, lists: pl.Series, places: pl.Series | str = "") -> pl.Series:
    """Returns the labels of some JSON lists. `places` is the result of `write_places`."""
    return (f"{PART}{kind}{PART}" + lists + PART + places).alias("label")


def split_labels(labels: pl.Series) -> pl.DataFrame:
    """Returns the `kind`, `marks` and `places` of each label."""
    parts = labels.str.split_exact(PART, 3).struct.rename_fields(["", "kind", "marks", "places"])
    return parts.struct.unnest().drop("")


def kind_of(label: str) -> str | None:
    """Returns the kind of marks in a label or a stand-in for one, or None for any other label."""
    return label.split(PART)[1] if label.startswith(PART) else None


def write_places(sizes: Ints, offsets: Ints, lengths: Ints) -> pl.Series:
    """Returns a list of each answer's offsets and then its text's length, or '' if that is -1."""
    if (lengths < 0).all():
        return pl.repeat("", len(sizes), eager=True)
    numbers = np.insert(offsets.ravel(), 2 * np.cumsum(sizes), lengths)
    return _lists(2 * sizes + 1, pl.Series(numbers)).scatter(np.flatnonzero(lengths < 0), "")


def read_places(places: pl.Series, sizes: Ints) -> tuple[Ints, Ints]:
    """Returns the `offsets` and `lengths` that `write_places` was given. Unknown offsets are 0."""
    is_known = (places != "").to_numpy()
    offsets, lengths = np.zeros((sizes.sum(), 2), dtype=np.int64), np.full(len(sizes), -1)
    cells = places.filter(is_known).str.strip_chars("[]").str.split(",").explode()
    numbers, last = cells.cast(pl.Int64).to_numpy(), np.cumsum(2 * sizes[is_known] + 1) - 1
    lengths[is_known] = numbers[last]
    offsets[np.repeat(is_known, sizes)] = np.delete(numbers, last).reshape(-1, 2)
    return offsets, lengths


def read_shown(shown: str | None) -> list[dict[str, Any]] | None:
    """Returns the marks in a label as results show it, or None for a conflict or no label."""
    return json.loads(shown) if shown and shown.startswith("[") else None


def written_class(name: str) -> str:
    """Returns, in lower case, what ends each mark of a class in a JSON list."""
    return f'"label":{json.dumps(name, ensure_ascii=False)}}}'.lower()


def _lists(sizes: Ints, members: pl.Series) -> pl.Series:
    """Cuts `members` into lists of these sizes, and returns each as JSON."""
    ends = np.concatenate([[0], np.cumsum(sizes)])
    values = members.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    lists = pl.Series("v", pa.LargeListArray.from_arrays(ends, values))
    objects = lists.to_frame().to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"v":').str.strip_suffix("}")


# Answers hardly ever repeat, so patterns and usage hold a stand-in for each. Its grade tells how
# many of the case's marks are disputed, from none to all.
WORST_GRADE = 10


def stand_in(kind: str, grade: int) -> str:
    return f"{PART}{kind}{PART}{grade}"


def grade_of(label: str) -> int:
    return int(label.split(PART)[2])


class View(IntEnum):
    """Whose answers a row of sums compares."""

    POOLED = 0  # every two raters on a case
    RATER = auto()  # `rater` and each of the others
    PAIR = auto()  # `rater` and `model`, who is another rater here
    REFERENCE = auto()  # `rater`, who may be a model, and the reference
    PEOPLE = auto()  # the model in `rater`, and each person
    PANEL = auto()  # the same where there are several people, beside the people among themselves
    HELD_OUT = auto()  # `model` and `rater`, each against the rest of the people
    BOTH_ON_PEOPLE = auto()  # the model in `rater` as MARKS, beside that in `model` as PEERS_MARKS
    BOTH_ON_REFERENCE = auto()
    USAGE = auto()  # nobody: it counts each `rater`'s answers, and the marks of each class
    GROUPS = auto()  # the raters of two groups, which are in `rater` and `model`
    RATER_DAYS = auto()  # as RATER and REFERENCE, but by the day of the rater's own answer
    REFERENCE_DAYS = auto()


class Share(IntEnum):
    """Which marks a row of sums counts."""

    ALL = 0
    CLASS = auto()  # those of the class `label_a`
    CLASS_SET = auto()  # the characters with exactly the classes in the pattern `label_a`
    CONFUSED = auto()  # the pairs of marks with the classes `label_a` and `label_b`


class Figure(IntEnum):
    """What a case adds to a row of sums. A mark counts once for each answer that it meets."""

    CASES = 1
    MARKED = auto()  # 1 if the case has a mark
    MARKED_BY_ALL = auto()
    DISPUTED = auto()  # 1 if any mark is not agreed
    MARKS = auto()
    AGREED = auto()
    OVERLAPPING = auto()  # agreed, or apart only in their boundaries
    OTHER_CLASS = auto()
    IOU = auto()  # summed over the agreed marks
    OWN = auto()  # the marks of the side that is being judged
    PEERS_MARKS = auto()  # MARKS and AGREED among the people, or of the other model
    PEERS_AGREED = auto()
    WINS = auto()  # 1 if the model fits the rest at least as well as the person held out
    LOSSES = auto()  # 1 if that person fits them at least as well as the model
    BLANK_WINS = auto()  # the same two for a model that marks nothing
    BLANK_LOSSES = auto()
    FIXED = auto()  # 1 if of two models only that in `rater` has every mark agreed
    BROKEN = auto()  # 1 if only the other has
    TEXTS = auto()  # 1 if the text is known
    CHARACTERS = auto()  # summed over the raters
    COVERED = auto()
    DIFFERING = auto()
