import random
from itertools import permutations

import polars as pl
import pytest

from tests.checks.made_up import CLASSES, CROWD, by, changed, labels, said

WORDS = pl.col("label").replace({"1": "TRUE", "0": "FALSE"})


def scores(digits, noise, n=60, raters=("ann", "bo")):
    rng = random.Random(0)
    truths = [rng.uniform(10, 90) for _ in range(n)]
    given = [str(round(rng.gauss(truth, noise), digits)) for truth in truths for _ in raters]
    return labels(n, raters).with_columns(label=pl.Series(given))


@pytest.mark.parametrize(
    "rows", [scores(2, 1), scores(None, 1), labels(40, classes=["0", "0.5", "1"])]
)
def test_scores_with_no_scale_block(rows):
    assert 'scale = "interval"' in said(rows)["scores"]


def test_a_declared_scale_or_a_few_cases_do_not():
    assert not said(scores(2, 1), scale="interval")
    assert "scores" in said(scores(2, 1, n=10), severity="note")


@pytest.mark.parametrize(
    "codes", [["1.1", "1.2", "2.1", "3.4"], [str(n) for n in range(100, 140)], list("12345")]
)
def test_numbered_classes_are_not_scores(codes):
    assert not said(labels(classes=codes))


def test_grades_with_no_scale_are_noted():
    grades = labels(classes=list("1245"))
    assert 'scale = "ordinal"' in said(grades, severity="note")["scores"]
    assert not said(grades, severity="note", scale="nominal")


@pytest.mark.parametrize(
    ("classes", "topic"),
    [
        (["a", "b", "a|b"], "sets"),
        (["a, b", "b, c", "c, a"], "sets"),
        (["animal", "animal|dog", "animal|cat"], None),
        (["yes", "no", "yes, with edits"], None),
        ([" > ".join(order) for order in permutations("abc")], "rankings"),
        ([str(list(order)) for order in permutations("abc")], "rankings"),
        (["a>b", "b>a"], None),
    ],
)
def test_sets_and_rankings_are_not_single_classes(classes, topic):
    assert list(said(labels(60, classes=classes))) == [topic] * bool(topic)


def test_a_row_for_each_tick_blocks_until_they_are_collected():
    ticks = labels(60), labels(60, seed=1)
    assert "collect = true" in said(*ticks)["conflicts"]
    assert not said(*ticks, collect=True)


@pytest.mark.parametrize(("later", "is_blocked"), [("09:00:02", True), ("15:00:00", False)])
def test_ticks_that_are_seconds_apart_are_no_revisions(later, is_blocked):
    rows = labels(60, care=0.5)
    second = rows.with_columns(pl.col("label").first().over("case_id"))
    times = (pl.lit(f"2026-01-01 {time}") for time in ("09:00:00", later))
    timed = [each.with_columns(labelled_at=next(times)) for each in (rows, second)]
    assert ("conflicts" in said(*timed)) == is_blocked


def test_a_few_conflicts_or_a_file_given_twice_do_not():
    assert not said(labels(), labels(), labels(4, seed=1))


@pytest.mark.parametrize(
    ("raters", "panel", "others", "roles"),
    [
        (["ann", "bo"], None, ["ann"], {}),
        (CROWD, 3, CROWD[:6], {}),
        (["ann", "bo", "judge"], None, ["judge"], {"model": ["judge"]}),
    ],
)
def test_two_vocabularies_block_until_one_is_recoded(raters, panel, others, roles):
    rows = changed(labels(80, raters, classes=["0", "1"], panel=panel), by(*others), label=WORDS)
    assert "recode = {" in said(rows, roles=roles)["vocabulary"]
    assert not said(rows, roles=roles, recode={"TRUE": "1", "FALSE": "0"})


def test_teams_with_classes_of_their_own_on_cases_of_their_own_are_healthy():
    assert not said(labels(), labels(raters=("cy", "di"), classes=["x", "y"], first=200))


def test_a_rater_who_gives_one_label_to_everything_has_no_vocabulary():
    assert not said(changed(labels(), by("bo"), label=pl.lit("unsure")))


@pytest.mark.parametrize(("n_bad", "is_blocked"), [(19, False), (20, True)])
def test_an_unknown_label_blocks_once_it_keeps_rejecting_rows(n_bad, is_blocked):
    rows = changed(labels(), pl.int_range(pl.len()) < n_bad, label=pl.lit("chargeback"))
    assert ("'chargeback'" in said(rows, classes=CLASSES).get("unknown_label", "")) == is_blocked
