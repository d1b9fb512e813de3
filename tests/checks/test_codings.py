"""Labels coded in two ways, or with codes for no answer, block. Poor work does not."""

import json
import random

import polars as pl
import pytest

from tests.checks.made_up import by, changed, labels, said

LABEL = pl.col("label")
GRADES = list("12345")


def on(scale, **keys):
    return {"questions": {"label": {"scale": scale, **keys}}}


@pytest.mark.parametrize(
    ("classes", "scale", "other_way"),
    [
        (["0"] * 5 + ["1"], "nominal", 1 - LABEL.cast(int)),
        (GRADES, "ordinal", 6 - LABEL.cast(int)),
        (GRADES, "interval", 20 * LABEL.cast(int)),
    ],
)
def test_two_raters_who_code_in_opposite_ways_block(classes, scale, other_way):
    rows = changed(labels(classes=classes, care=0.9), by("bo"), label=other_way.cast(str))
    assert list(said(rows, **on(scale))) == ["opposed"]


def test_guessing_and_what_a_flag_can_name_do_not():
    binary = {"classes": ["0"] * 4 + ["1"], "care": 0.95}
    assert not said(labels(care=0))
    assert not said(changed(labels(**binary), by("bo"), label=pl.lit("1")))
    three = labels(raters=("ann", "bo", "cy"), **binary)
    assert not said(changed(three, by("bo"), label=(1 - LABEL.cast(int)).cast(str)))


def marks(bo, scale, n=120):
    """Ann marks one region a case, and `bo` is given her region to make Bo's marks from."""
    rng, rows = random.Random(0), []
    for case in range(n):
        at = rng.randrange(50)
        span, box = {"start": at, "end": at + 9}, {"x": at, "y": 3, "width": 20, "height": 9}
        mark = (span if scale == "spans" else box) | {"label": "A"}
        rows += [(str(case), "ann", json.dumps([mark])), (str(case), "bo", json.dumps(bo(mark)))]
    return pl.DataFrame(rows, ["case_id", "rater", "label"], orient="row")


@pytest.mark.parametrize(
    ("scale", "bo", "blockers"),
    [
        ("spans", lambda mark: [mark | {"end": mark["end"] - 1}], ["opposed"]),
        ("spans", lambda mark: [mark | {"label": "Z"}], ["opposed"]),
        ("spans", lambda mark: [], []),  # which is a flag
        ("spans", lambda mark: [mark], []),
        ("boxes", lambda mark: [mark | {"width": 200, "height": 90}], ["opposed"]),
        ("boxes", lambda mark: [mark], ["same_person"]),
        ("boxes", lambda mark: [mark | {"width": 21}], []),
    ],
)
def test_marks_that_never_meet_block_and_so_do_identical_boxes(scale, bo, blockers):
    assert list(said(marks(bo, scale), **on(scale))) == blockers


def test_a_code_for_no_answer_blocks_until_it_is_declared():
    def with_code(code, classes=GRADES):
        is_gap = pl.col("case_id").str.ends_with("0")
        return changed(labels(classes=classes), is_gap, label=pl.lit(code))

    assert 'missing = ["-99"]' in said(with_code("-99"), **on("interval"))["missing_code"]
    assert not said(with_code("99"), **on("interval", missing=["99"]))
    assert not said(with_code("98", ["70", "75", "80"]), **on("interval"))
