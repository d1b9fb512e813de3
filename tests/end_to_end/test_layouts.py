"""Reshaped files in a store: they change, are forgotten, and may have votes without names."""

import pytest

from tests.campaign import Campaign
from tests.end_to_end.test_forget import traces
from tests.end_to_end.test_incremental import run_beside_a_full_run

SURVEY = 'label_columns = "Q {case_id}"'
COUNTS = 'count_columns = ["1", "2", "3"]'
TALLY = "case_id,1,2,3\na,3,0,0\nb,1,2,0\nc,0,1,2\nd,0,0,3\n"
LONG = [
    (case, f"r{at}", label)
    for case, labels in zip("abcd", ["111", "122", "233", "333"], strict=True)
    for at, label in enumerate(labels)
]


def numbers(campaign):
    rows = campaign.sql("""
        SELECT metric, weights, class, rater_a, value, ci_low FROM latest_metrics ORDER BY ALL
    """)
    return {tuple(row[:4]): row[4:] for row in rows}


@pytest.mark.thorough
def test_a_survey_that_gains_a_case_and_an_edit_gives_only_those(campaign, tmp_path):
    campaign.configure(source=SURVEY).write("s.csv", "rater,Q 1,Q 2\nann,a,b\nbo,a,a\n")
    campaign.run("--as-of", "2026-03-01")
    campaign.write("s.csv", "rater,Q 1,Q 2,Q 3\nann,a,b,b\nbo,a,b,b\n")
    run_beside_a_full_run(campaign, Campaign(tmp_path / "twin"), 1)
    assert campaign.coverage() == {"n_cases": 3, "n_compared": 3, "n_labels": 6, "n_revised": 1}


@pytest.mark.thorough
def test_a_forgotten_case_leaves_no_column_behind(campaign):
    header = "rater,Q kept-1,Q secret-77,Time on secret-77"
    campaign.configure(source=SURVEY).write("s.csv", f"{header}\nann,a,b,4\nbo,a,a,5\n")
    campaign.run()
    assert traces(campaign, "secret-77")
    assert campaign.cli("forget", "--case", "secret-77").code == 0
    campaign.write("s.csv", f"{header}\nann,a,b,4\nbo,a,a,5\ncy,b,b,6\n")
    campaign.run()
    assert not traces(campaign, "secret-77")
    assert campaign.coverage() == {"n_cases": 1, "n_compared": 1, "n_labels": 3}


def test_one_file_cannot_have_two_layouts(campaign):
    second = '[[sources]]\npath = "*.csv"\nlabel_columns = "R {case_id}"\nset = { question = "r" }'
    campaign.configure(source=SURVEY, rest=second).write("s.csv", "rater,Q 1,R 1\nann,a,b\n")
    outcome = campaign.cli("run", "--no-prefect")
    assert outcome.code and "only one layout" in outcome.text


@pytest.mark.thorough
def test_counts_give_the_pooled_numbers_of_named_raters_and_no_others(campaign):
    scale = '[questions.label]\nscale = "interval"'
    campaign.configure(path="long.csv", rest=scale).write("long.csv", LONG)
    campaign.run()
    named = numbers(campaign)
    campaign.store.rename(campaign.folder / "other-store")
    campaign.configure(path="tally.csv", source=COUNTS, rest=scale).write("tally.csv", TALLY)
    campaign.run()
    follows_raters = ("conger_kappa", "icc_2", "icc_3")
    pooled = {k: v for k, v in named.items() if not k[3] and not k[0].startswith(follows_raters)}
    assert {key[0] for key in pooled} >= {"krippendorff_alpha", "icc_1"}
    assert numbers(campaign) == {key: pytest.approx(value) for key, value in pooled.items()}
    assert campaign.sql("FROM raters") == campaign.sql("FROM rater_classes") == []


def test_a_changed_tally_replaces_the_earlier_one(campaign):
    campaign.configure(source=COUNTS).write("tally.csv", TALLY)
    campaign.run()
    campaign.write("tally.csv", TALLY.replace("b,1,2,0", "b,2,2,0").replace("c,0,1,2", "c,0,0,2"))
    campaign.run()
    assert campaign.coverage() == {"n_cases": 4, "n_compared": 4, "n_labels": 12}


def test_two_files_with_different_votes_on_one_case_block_the_run(campaign):
    campaign.configure(source=COUNTS).write("monday.csv", TALLY)
    campaign.write("tuesday.csv", "case_id,1,2,3\na,0,2,0\n")
    assert "in one file" in campaign.run(code=1).text
