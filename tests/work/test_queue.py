import json
import shutil

import numpy as np
import polars as pl
import pytest

from agreement_core import AgreementError, open_results
from tests.campaign import Campaign
from tests.reviews.made_up import date, labelled, night, reviews
from tests.work.made_up import as_frame, team, votes

SCALES = """
[questions.grade]
scale = "ordinal"
classes = ["low", "fair", "good", "top"]
[questions.tags]
scale = "multilabel"
[questions.score]
scale = "interval"
[roles]
reference = ["lead"]
"""


def queue(campaign, purpose, **options):
    with open_results(campaign.store) as results:
        return results.queue(purpose, **options)


@pytest.fixture(scope="module")
def _mixed_once(tmp_path_factory):
    scores = {f"s{n}": [f"{n}.5", f"{n}.5"] for n in range(120)}
    rows = [
        *votes("tone", tie="ab", most="aab", all="aaa", one="b", ruled="ab", torn="aa"),
        *votes("tone", torn="b", gap=["a", ""], **{"=1+1": "ab"}),
        {"question": "tone", "case_id": "ruled", "rater": "lead", "label": "a"},
        *votes("tone", split="a"),
        *({"question": "tone", "case_id": "split", "rater": "lead", "label": x} for x in "ab"),
        *votes("grade", near=["low", "fair"], far=["low", "top"], mid=["top", "fair"]),
        *votes("tags", near=["x|y|z", "x|y"], far=["x", "y"], same=["x", "x"]),
        *votes("score", **scores, near=["1.25", "2"], far=["3", "99"]),
    ]
    campaign = Campaign(tmp_path_factory.mktemp("mixed"))
    campaign.write("labels.csv", [row | {"text": f"={row['case_id']}()"} for row in rows])
    campaign.configure(path="labels.csv", rest=SCALES).run()
    return campaign.folder


@pytest.fixture
def mixed(campaign, _mixed_once):
    """A question of each scale, in which a case's id says how its labels lie."""
    shutil.copytree(_mixed_once, campaign.folder, dirs_exist_ok=True)
    return campaign


def test_disputes_without_a_label_lead_and_settled_ones_are_left_out(mixed):
    rows = queue(mixed, "adjudication", question="tone")
    assert rows["case_id"][-1] == "most"
    assert sorted(rows["case_id", "reason", "not_raters"].rows()) == [
        ("=1+1", "no majority", ["ann", "bo"]),
        ("most", "a majority, with dissent", ["ann", "bo", "cy"]),
        ("split", "one rater's labels, or the references, conflict", ["ann"]),
        ("tie", "no majority", ["ann", "bo"]),
        ("torn", "one rater's labels, or the references, conflict", ["ann", "bo"]),
    ]


@pytest.mark.parametrize(
    ("question", "order"), [("grade", "far mid near"), ("tags", "far near"), ("score", "far near")]
)
def test_labels_that_lie_furthest_apart_lead(mixed, question, order):
    assert queue(mixed, "adjudication", question=question)["case_id"].to_list() == order.split()
    assert queue(mixed, "second-label", question=question)["case_id"][0] == "far"


def test_second_labels_go_to_single_cases_and_then_to_the_least_sure(mixed):
    rows = queue(mixed, "second-label", question="tone")
    ids = rows["case_id"].to_list()
    assert ({*ids[:2]}, {*ids[2:4]}, ids[4:]) == ({"one", "gap"}, {"tie", "=1+1"}, ["most", "all"])
    assert rows.filter(case_id="gap")["not_raters"].to_list() == [["ann"]]  # bo left it blank
    assert rows["role"].unique().to_list() == ["tiebreak"]
    assert queue(mixed, "second-label", limit=3, question="tone").equals(rows.head(3))


@pytest.mark.parametrize("options", [[], pytest.param(["--blind"], marks=pytest.mark.thorough)])
def test_a_sheet_of_several_questions_comes_back_and_settles_them(mixed, options):
    done = mixed.cli("queue", "--for", "adjudication", "--out", "sheet.csv", *options)
    text = (mixed.folder / "sheet.csv").read_text()
    sheet = as_frame(text)
    assert ("ann" in text) == ("majority" in text) == (not options)
    assert "'=far()" in sheet["tool:text"]
    assert not pl.concat(sheet.get_columns()).str.contains("^[=+@-]").any()
    assert 'For tags, as a list such as ["a", "b"].' in done.err

    answers = {"tone": "b", "grade": "good", "tags": '["x", "z"]', "score": "7.5"}
    filled = sheet.with_columns(label=pl.col("question").replace_strict(answers))
    mixed.write("adjudicated/1.csv", filled)
    mixed.config.write_text(mixed.config.read_text() + done.err[done.err.index("[[sources]]") :])
    mixed.run()
    assert queue(mixed, "adjudication").is_empty()
    assert mixed.sql("SELECT count(*) FROM case_labels WHERE basis = 'reference'") == [(13,)]


def test_tasks_for_label_studio(mixed):
    command = ["queue", "--for", "adjudication", "--format", "label_studio"]
    assert "Choose one with --question" in mixed.cli(*command).err
    done = mixed.cli(*command, "--question", "tags", "--blind")
    assert [task["data"]["text"] for task in json.loads(done.out)] == ["=far()", "=near()"]
    assert 'choice="multiple"' in done.err
    assert "$first_pass" not in done.err
    assert "ann" not in done.out


def test_lists_in_each_format(mixed):
    command = ["queue", "--for", "second-label", "--question", "tone"]
    assert "`tiebreak`" in mixed.cli(*command, "--out", "list.json").err
    listed = json.loads((mixed.folder / "list.json").read_text())
    assert listed == queue(mixed, "second-label", question="tone").to_dicts()
    assert "'=1+1" in as_frame(mixed.cli(*command, "--format", "csv").out)["case_id"]
    assert "ann|bo|cy" in mixed.cli(*command).out
    assert mixed.cli("queue", "--for", "redo", "--format", "json").out == "[]\n"


@pytest.mark.parametrize(
    "options", ["--blind", "--random", "--out labels.csv", "--out a.xlsx", "--format label_studio"]
)
def test_mistakes(mixed, options):
    before = {path: path.read_bytes() for path in mixed.folder.glob("*.*")}
    assert mixed.cli("queue", "--for", "redo", *options.split()).code == 2
    assert {path: path.read_bytes() for path in mixed.folder.glob("*.*")} == before


def test_mistakes_in_python(mixed):
    with pytest.raises(AgreementError, match="The nearest is 'second-label'"):
        queue(mixed, "second_label")
    with pytest.raises(AgreementError, match="0 or more"):
        queue(mixed, "redo", limit=-1)


def test_a_weak_rater_s_lone_labels_and_majorities_lead(campaign):
    outvoted = [("odd", "ann", "a"), ("odd", "di", "b"), ("odd", "eve", "b")]
    rows = pl.concat([team(500), team(100, per_case=1, first=500)]).drop("truth").rows()
    campaign.write("labels.csv", rows + outvoted)
    campaign.run()
    assert {*queue(campaign, "second-label", limit=20)["not_raters"].explode()} <= {"di", "eve"}
    majorities = queue(campaign, "adjudication").filter(pl.col("reason") != "no majority")
    overturned = majorities["reason"].str.contains("overturns")
    assert "odd" in majorities.filter(overturned)["case_id"]
    assert overturned.is_sorted(descending=True)


@pytest.mark.thorough
def test_random_second_labels_are_weighted_to_undo_a_skewed_sample(campaign):
    """Only hard cases have two labels at first, so their agreement is far below the whole's."""
    rng, n = np.random.default_rng(0), 3000
    is_hard, truth = np.arange(n) < 300, rng.integers(2, size=n)
    cases = pl.DataFrame({"case_id": np.arange(n).astype(str), "hard": is_hard})
    ann, bo = (
        cases.with_columns(
            rater=pl.lit(rater), label=truth ^ (rng.random(n) < np.where(is_hard, 0.3, 0.02))
        )
        for rater in ("ann", "bo")
    )
    campaign.write("first.csv", pl.concat([ann, bo.filter("hard")]))
    campaign.configure('slices = ["hard"]').run()
    drawn = queue(campaign, "second-label", limit=300, random=True)
    assert drawn["role", "sample_weight"].unique().rows() == [("independent", 9)]
    campaign.write("second.csv", bo.join(drawn["case_id", "role", "sample_weight"], "case_id"))
    campaign.run()
    found = "SELECT percent_agreement FROM summary WHERE slice_name = 'all' AND class IS NULL"
    assert campaign.sql(found) == [(pytest.approx((ann["label"] == bo["label"]).mean(), abs=0.02),)]


def test_redone_cases_leave_the_queue_and_change_no_number(campaign):
    alone = [("late", "zed", "a", "2026-03-02"), ("soon", "zed", "a", "2026-03-01")]
    rows = [(*row, "2026-03-01") for row in team(40).drop("truth").rows()] + alone
    columns = ["case_id", "rater", "label", "labelled_at"]
    campaign.write("labels.csv", pl.DataFrame(rows, columns, orient="row"))
    campaign.configure(rest='[raters.zed]\nexclude = { reason = "spam" }').run()
    numbers = "SELECT class, value, n_cases FROM summary ORDER BY ALL"
    before, redo = campaign.sql(numbers), queue(campaign, "redo")
    assert redo["case_id", "reason", "not_raters"].rows() == [
        (case, "its labels are excluded", ["zed"]) for case in ("soon", "late")
    ]
    assert "soon" not in queue(campaign, "second-label")["case_id"]
    answers = redo.select("case_id", "role", rater=pl.lit("ann"), label=pl.lit("b"))
    campaign.write("redone.csv", answers)
    campaign.run()
    assert queue(campaign, "redo").is_empty()
    assert campaign.sql("SELECT label FROM case_labels WHERE case_id = 'soon'") == [("b",)]
    assert campaign.sql(numbers) == before


@pytest.mark.thorough
def test_a_rater_under_review_gets_no_case_and_has_no_say(campaign):
    rows = labelled(range(14), pool=6, cases=100)
    rows = rows.vstack(rows.tail(1).with_columns(case_id=pl.lit("alone"), rater=pl.lit("r0")))
    is_spam = (pl.col("rater") == "r0") & (pl.col("labelled_at") >= date(10))
    night(campaign, rows.with_columns(label=pl.when(is_spam).then(pl.lit("a")).otherwise("label")))
    assert reviews(campaign) == [("rater", "r0", "open")]
    assert queue(campaign, "second-label")["not_raters"].list.contains("r0").all()
    with open_results(campaign.store) as results:
        assert results.consensus().filter(case_id="alone").row(0)[2:] == (None, 1 / 4)
