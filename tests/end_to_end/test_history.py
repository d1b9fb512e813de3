"""Runs for a given day, backfills, and verifying."""

import datetime as dt

import duckdb
import pytest

from tests.campaign import Campaign
from tests.end_to_end.conftest import DAYS, numbers


def test_as_of_counts_labels_up_to_the_end_of_the_day(three_days):
    three_days.run("--as-of", DAYS[1])
    assert three_days.coverage()["n_cases"] == 12
    three_days.run()
    assert three_days.coverage()["n_cases"] == 18


def test_a_day_in_the_future_says_what_it_will_hide(three_days):
    soon = dt.datetime.now(dt.UTC).date() + dt.timedelta(days=1)
    assert "future" in three_days.run("--as-of", soon).out
    assert f"as of {soon}, is still the latest" in three_days.run().out


@pytest.mark.thorough
def test_a_backfill_gives_what_each_night_would_have_and_leaves_the_latest(three_days, tmp_path):
    three_days.run()
    before = three_days.sql("FROM case_label_history ORDER BY ALL")
    assert three_days.cli("backfill", "--from", DAYS[0], "--to", DAYS[2]).code == 0
    assert three_days.sql("SELECT run_id FROM latest_run") == [(1,)]
    assert three_days.sql("FROM case_label_history ORDER BY ALL") == before

    nightly = Campaign(three_days.folder)
    nightly.store = tmp_path / "nightly"
    for night, day in enumerate(DAYS, start=1):
        nightly.run("--as-of", day, "--store", nightly.store)
        assert numbers(nightly, night) == numbers(three_days, night + 1)


@pytest.mark.thorough
def test_a_backfill_that_passes_the_latest_run_takes_over(three_days):
    three_days.run("--as-of", DAYS[1])
    three_days.cli("backfill", "--from", DAYS[0], "--to", DAYS[2])
    assert three_days.sql("SELECT run_id FROM latest_run") == [(4,)]
    assert three_days.sql("SELECT count(*) FROM case_labels") == [(18,)]
    assert three_days.cli("verify").code == 0


@pytest.mark.parametrize("full", [[], ["--full"]])
@pytest.mark.thorough
def test_files_that_an_earlier_day_brought_reach_the_next_night(three_days, full):
    three_days.run()
    three_days.write("late.csv", [("late", "ann", "A"), ("late", "bo", "A")])
    three_days.run("--as-of", DAYS[0], *full)
    assert three_days.sql("SELECT count(*) FROM case_labels") == [(18,)]
    assert three_days.cli("verify").code == 0
    three_days.run()
    assert three_days.sql("SELECT count(*) FROM case_labels") == [(19,)]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE _scored_metrics SET ci_low = ci_low - 1e-6",
        "DELETE FROM _scored_confusion WHERE label_a = 'A'",
        "UPDATE _case_labels SET label = (SELECT min(label) FROM _case_labels)",
    ],
)
@pytest.mark.thorough
def test_verify_sees_tampering_and_a_full_run_mends_it(three_days, damage):
    three_days.run()
    with duckdb.connect(three_days.store / "results.duckdb") as results:
        results.execute(damage)
    outcome = three_days.cli("verify")
    assert outcome.code == 1 and "differs" in outcome.out
    three_days.run("--full")
    assert three_days.cli("verify").code == 0


def test_an_earlier_day_leaves_a_partial_run_partial_and_sees_case_files(three_days):
    three_days.configure('slices = ["locale"]', rest='[[cases]]\npath = "cases.tsv"')
    three_days.write("cases.tsv", "case_id\tcase_version\tlocale\ncase-0-0\tv1\tde\n")
    row = {"case_id": "case-0-0", "case_version": "v1", "rater": "ann", "label": "A"}
    three_days.write("bad.csv", "a,b\n1,2\n")
    three_days.run(code=1)
    three_days.write("bad.csv", [row | {"labelled_at": DAYS[0]}])
    three_days.run("--as-of", DAYS[0])
    assert three_days.cli("gate").code == 1
    assert three_days.sql("SELECT run_id FROM coverage WHERE slice_value = 'de'") == [(2,)]


def test_the_gate_knows_a_slices_age_to_the_day(three_days):
    three_days.configure('slices = ["text"]\ntrend = "month"').run()
    assert f"({DAYS[0]})" in three_days.cli("gate", "--slice", "text=private-words-0-0").out


def test_a_mistyped_year_does_not_become_the_latest_run(campaign):
    campaign.write("a.csv", [("1", "ann", "A"), ("1", "bo", "A")])
    assert "Check the date" in campaign.run("--as-of", "2207-03-01", code=2).err
    campaign.run()
    assert campaign.sql("SELECT run_id FROM latest_run") == [(1,)]


def test_an_attribute_may_share_its_name_with_a_column_of_the_ledger(campaign):
    campaign.configure('slices = ["unit", "slice_0"]\nshow = ["newest", "case_no"]')
    about = {"case_id": "1", "unit": "u", "slice_0": "s", "newest": "n", "case_no": "c"}
    campaign.write("a.csv", [about | {"rater": name, "label": name} for name in ("ann", "bo")])
    campaign.run()
    query = "SELECT unit, slice_0, newest, case_no FROM disagreements"
    assert campaign.sql(query) == [("u", "s", "n", "c")]


def test_a_backfill_shows_each_night(three_days):
    three_days.configure(rest="[reviews]\nfloors = [{ at_least = 0.95 }]")
    said = three_days.cli("backfill", "--from", DAYS[0], "--to", DAYS[2]).out
    nights = [line for line in said.splitlines() if line.strip().startswith(tuple(DAYS))]
    assert [f"on {n} cases" in line for n, line in zip([6, 12, 18], nights, strict=True)] == [
        True
    ] * 3
    assert sum("review 1 opened (below_floor)" in line for line in nights) == 1
