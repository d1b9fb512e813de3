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


@pytest.mark.parametrize(
    ("classes", "is_code"),
    [(GRADES, True), (["0", "0.25", "0.5", "1"], True), (list("0123"), False), (["1"], False)],
)
def test_minus_one_is_a_code_only_off_the_steps_of_the_scale(classes, is_code):
    found = said(labels(classes=["-1", *classes]), **on("interval"))
    assert list(found) == ["missing_code"] * is_code


def test_a_models_fractions_do_not_pass_for_ordinal_grades():
    rows, roles = labels(raters=("ann", "bo", "judge"), classes=GRADES), {"model": ["judge"]}
    assert not said(rows, roles=roles, **on("ordinal"))
    means = changed(rows, by("judge"), label=LABEL.replace({"4": "4.33", "5": "4.67"}))
    assert 'scale = "interval"' in said(means, roles=roles, **on("ordinal"))["scores"]
    assert not said(means, roles=roles, **on("interval"))


def test_careful_people_who_draw_their_own_boxes_are_two_people():
    careful = marks(lambda mark: [mark | {"width": 21}], "boxes")
    sloppy = marks(lambda mark: [mark | {"x": mark["x"] + mark["x"] % 3 * 9}], "boxes")
    assert not said(
        careful, sloppy.filter(by("bo")).with_columns(rater=pl.lit("cy")), **on("boxes")
    )


def test_tick_boxes_that_a_rater_has_not_reached_block():
    tags = on("multilabel", separator="|")
    rows = labels(400, classes=["a", "b", "a|b", "c", "[]"], care=0.6)
    assert not said(rows, **tags)
    unfinished = changed(rows, by("bo") & (pl.col("case_id").cast(int) >= 340), label=pl.lit("[]"))
    assert "'bo' marks nothing on" in said(unfinished, **tags)["not_reached"]
    assert not said(unfinished.with_columns(labelled_at=pl.lit("2026-01-01")), **tags)
    assert not said(rows.sort("rater", LABEL == "[]"), **tags)


def test_references_on_another_scale_block():
    rows = labels(raters=("ann", "bo", "lead"), classes=GRADES)
    rows = changed(rows, by("lead"), label=(20 * LABEL.cast(int)).cast(str))
    assert list(said(rows, roles={"reference": ["lead"]}, **on("interval"))) == ["references"]


@pytest.mark.parametrize(("slip", "blockers"), [(0, []), (1, ["references"])])
def test_references_miss_the_spans_that_raters_share_although_no_answers_are_equal(slip, blockers):
    def answer(*starts, slip=0):
        return json.dumps([{"start": at, "end": at + 5 - slip, "label": "PER"} for at in starts])

    answers = {"ann": answer(0, 10), "bo": answer(0, 20), "lead": answer(0, 10)}
    rows = labels(80, tuple(answers)).with_columns(label=pl.col("rater").replace(answers))
    rows = changed(
        rows, by("lead") & (pl.col("case_id") >= "3"), label=pl.lit(answer(0, slip=slip))
    )
    assert list(said(rows, roles={"reference": ["lead"]}, **on("spans"))) == blockers


def test_a_slice_that_was_checked_more_than_its_verdicts_explain_is_named():
    number = pl.col("case_id").cast(int)
    rows = labels(2000, ("ann", "judge"), classes=["pass", "fail"])
    rows = rows.with_columns(topic=pl.when(number % 5 == 0).then(0).otherwise(1))
    keywords = {"severity": "note", "roles": {"model": ["judge"]}, "slices": ["topic"]}
    assert "checked" not in said(rows.filter(by("judge") | (number % 7 == 0)), **keywords)
    by_topic = rows.filter(by("judge") | (number % 5 == 0) | (number % 7 == 0))
    assert "no fair sample: topic" in said(by_topic, **keywords)["checked"]


def test_a_second_separator_among_sets_blocks_without_advice_to_use_it():
    rows = labels(classes=["a", "b", "a;b", "a;c"])
    typed = changed(rows, by("bo"), label=LABEL.str.replace(";", ", "))
    advice = said(typed, **on("multilabel", separator=";"))["sets"]
    assert "as the other cells are written" in advice and "separator =" not in advice
