import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from agreement_core import open_results
from tests.campaign import Campaign
from tests.work.made_up import as_frame, team, votes


def consensus(campaign, question=None):
    with open_results(campaign.store) as results:
        return results.consensus(question)


def test_it_beats_the_majority_and_only_people_s_first_passes_count(campaign):
    labels = team(600)
    campaign.write("first.csv", labels.drop("truth").with_columns(labelled_at=pl.lit("2026-03-01")))
    roles = '[roles]\nmodel = ["judge"]\nreference = ["lead"]'
    campaign.configure(rest=f'{roles}\n[raters.zed]\nexclude = {{ reason = "spam" }}').run()
    found = consensus(campaign)
    majority = campaign.frame("SELECT case_id, label AS majority FROM case_labels")
    both = found.join(majority, "case_id").join(labels["case_id", "truth"].unique(), "case_id")
    assert both.height == 600
    assert (both["label"] == both["truth"]).sum() > (both["majority"] == both["truth"]).sum() + 20

    few = labels.head(30).unique("case_id").drop("truth")
    later = [
        few.with_columns(rater=pl.lit("judge"), label=pl.Series([*"abcdeabcde"])),
        few.with_columns(rater=pl.lit("lead")),
        few.with_columns(rater=pl.lit("zed"), label=pl.lit("a")),
        few.with_columns(label=pl.lit("b")),
    ]
    campaign.write("later.csv", pl.concat(later).with_columns(labelled_at=pl.lit("2026-03-02")))
    campaign.run()
    assert consensus(campaign).equals(found)
    assert json.loads(campaign.cli("consensus", "--format", "json").out) == found.to_dicts()


def test_each_question_in_its_newest_version_with_its_own_classes(campaign):
    rows = [
        *votes("grade", x="112", y="13"),
        *votes("tags", x=["a|b", "a"]),
        *votes("tone", **{"=x": ["@ok(", "@ok("]}),
    ]
    old = [row | {"case_version": "1", "label": "3"} for row in rows[:3]]
    campaign.write("labels.csv", old + [row | {"case_version": "2"} for row in rows])
    questions = (
        '[questions.grade]\nscale = "ordinal"\nclasses = [1, 2, 3, 4]\n'
        '[questions.tags]\nscale = "multilabel"'
    )
    campaign.configure(rest=questions).run()
    assert consensus(campaign, "GRADE").rows() == [
        ("grade", "x", "1", 2.25 / 4),
        ("grade", "y", None, pytest.approx(1.25 / 3)),
    ]
    printed = as_frame(campaign.cli("consensus", "--format", "csv").out)
    assert printed.rows()[2:] == [("tone", "'=x", "'@ok(", "1.0")]
    assert "'tags' are not" in campaign.cli("consensus", "--question", "tags").err
    assert "The nearest is 'tone'" in campaign.cli("consensus", "--question", "tune").err


@pytest.mark.thorough
def test_votes_without_names_are_not_weighed_and_bar_nobody(campaign):
    campaign.write("votes.csv", team(60, per_case=5).sort("label")["case_id", "label"])
    campaign.configure(source="anonymous = true").run()
    assert {round(6 * p - 0.25, 6) for p in consensus(campaign)["probability"]} <= {2, 3, 4, 5}
    queued = json.loads(campaign.cli("queue", "--for", "adjudication", "--format", "json").out)
    assert {len(row["not_raters"]) for row in queued} == {0}


@pytest.mark.parametrize("command", ["consensus", "queue --for redo", "report --rater ann"])
def test_a_store_that_no_run_has_upgraded(tmp_path, monkeypatch, command):
    shutil.unpack_archive(Path(__file__).parents[1] / "store/fixtures/format-1.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    outcome = Campaign(tmp_path).cli(*command.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert "Run `agreement run` once" in outcome.err
