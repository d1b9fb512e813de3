"""Spans and boxes through whole runs: nights, case labels, `init`, `explain` and `forget`."""

import datetime as dt
import json

import polars as pl
import pytest

from tests.end_to_end.test_forget import traces
from tests.marks import plain
from tests.marks.test_numbers import random_cases

TEXT = "abc defghij kl"
ROLES = '[roles]\nmodel = ["r3"]\nreference = ["r4"]\n'
GROUPS = "".join(f'[raters.r{at}]\ngroup = "g{at % 2}"\n' for at in range(3))


def configured(campaign, kind, rest="", top=""):
    return campaign.configure(top=top, rest=f'[questions.label]\nscale = "{kind}"\n{rest}')


def delivery(kind, night):
    """Cases overlap between nights, so later ones revise answers and call the model again."""
    rows = plain.table(kind, random_cases(kind, 30, seed=night, raters=(1, 6)), TEXT)
    number = pl.col("case_id").str.slice(1).cast(int) + 20 * night
    return rows.with_columns(
        case_id=number,
        desk=number % 2,
        thread=number // 3,
        labelled_at=dt.date(2026, 3, 1) + dt.timedelta(days=5 * night),
    )


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["spans", "boxes"])
def test_a_night_equals_a_recomputation(campaign, kind):
    configured(campaign, kind, ROLES + GROUPS, 'slices = ["desk"]\ncluster = "thread"')
    for night in range(2):
        campaign.write(f"{night}.csv", delivery(kind, night))
        assert campaign.cli("run", "--no-prefect").code in (0, 1)
    assert campaign.cli("verify").code == 0
    tables = ["latest_marks", "trend", "raters", "judge_trend", "model_errors", "labels"]
    assert all(campaign.sql(f"FROM {table}") for table in tables)
    assert {"current", "independent"} == {*campaign.frame("FROM latest_marks")["comparison"]}


@pytest.mark.thorough
def test_a_new_iou_counts_the_stored_boxes_again(campaign):
    campaign.write(
        "a.csv", plain.table("boxes", [[[((0, 0, 10, 10), "A")], [((0, 0, 10, 6), "A")]]])
    )
    for rest, wanted in (("", (2, 0, "unanimous")), ("iou = 0.7", (0, 2, "unresolved"))):
        configured(campaign, "boxes", rest).run()
        query = (
            "SELECT n_agreed, n_boundary, basis FROM latest_marks, case_labels WHERE class = 'A'"
        )
        assert campaign.sql(query) == [wanted]


def test_a_case_gets_the_marks_that_most_raters_made(campaign):
    a, b, c = (((at, at + 1), "A") for at in (0, 4, 8))
    box, near, nearer = (((x, 0, 10, 10), "A") for x in (0, 2, 1))
    spans = [[[a, b], [b, c], [a, c]], [[a], [a, b]], [[a], [a]], [[a], [b], []], [[c]]]
    boxes = [[[box], [near], [nearer]], [[box], [near], []], [[box], []]]
    both = [
        plain.table(kind, cases).with_columns(question=pl.lit(kind))
        for kind, cases in (("spans", spans), ("boxes", boxes))
    ]
    campaign.write("a.csv", pl.concat(both))
    campaign.configure(rest='[questions]\nspans.scale = "spans"\nboxes.scale = "boxes"').run()
    rows = campaign.sql(
        "SELECT label, basis, share FROM case_labels ORDER BY question DESC, case_id"
    )

    def starts(label):
        return label and [mark.get("start", mark.get("x")) for mark in json.loads(label)]

    assert [(starts(label), basis, share) for label, basis, share in rows] == [
        ([0, 4, 8], "majority", 0),
        (None, "unresolved", None),
        ([0], "unanimous", 1),
        ([], "majority", pytest.approx(1 / 3)),
        ([8], "single", 1),
        ([1], "unanimous", 1),  # the box that fits the others best
        ([0], "majority", pytest.approx(2 / 3)),
        (None, "unresolved", None),
    ]
    assert len(campaign.sql("FROM disagreements")) == 5


def test_explain_shows_the_split_and_forget_leaves_no_mark(campaign):
    usual, private = [((0, 3), "A")], [((4, 9), "private-class")]
    campaign.write("a.csv", plain.table("spans", [[usual, usual, []], [private, private]], TEXT))
    configured(campaign, "spans").run()
    assert "4 / 6" in campaign.cli("explain").out
    assert "(observed − expected)" in campaign.cli("explain", "--weights", "characters").out
    assert traces(campaign, "private-class")
    assert campaign.cli("forget", "--case", "c1").code == 0
    assert traces(campaign, "private-class") == traces(campaign, '"start":4') == []


@pytest.mark.parametrize("kind", ["spans", "boxes"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_init_finds_marks_in_a_table(campaign, kind, is_wide):
    cases = [[panel[0]] * 2 + [panel[at % 2]] for at, panel in enumerate(random_cases(kind, 40))]
    rows = plain.table(kind, cases, TEXT)
    rows = (
        rows.pivot("rater", index=["case_id", "text"])
        if is_wide
        else rows.rename({"label": "regions"})
    )
    campaign.config.unlink()
    outcome = campaign.cli("init", campaign.write("a.csv", rows))
    assert outcome.code == 0, outcome.text
    written = campaign.config.read_text()
    assert f'scale = "{kind}"' in written and 'classes = ["A", "B"]' in written


@pytest.mark.thorough
def test_the_gate_on_a_model_and_the_tables_on_raters_use_f1(campaign):
    cases = [[panel[0], panel[0], panel[1]] for panel in random_cases("boxes", 30)]
    campaign.write("a.csv", plain.table("boxes", cases))
    configured(campaign, "boxes", f'[roles]\nmodel = ["r1"]\n{GROUPS}').run()
    assert "r1 has a pooled F1 of" in campaign.cli("gate", "--model", "r1").out
    ((f1,),) = campaign.sql("SELECT value FROM summary WHERE class IS NULL")
    assert campaign.sql("SELECT metric, value FROM rater_groups") == [("f1", f1)]
    assert campaign.sql("SELECT DISTINCT agreement_with_others FROM rater_trend") == [(f1,)]
    assert len(campaign.sql("FROM model_errors")) == 0  # it marks as the first person does
