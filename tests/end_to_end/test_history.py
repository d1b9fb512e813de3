"""Runs for a given day, backfills, verifying and forgetting."""

import datetime as dt

import duckdb
import pytest

from tests.campaign import Campaign

DAYS = ["2026-03-02", "2026-03-03", "2026-03-04"]


@pytest.fixture
def three_days(campaign):
    for number, day in enumerate(DAYS):
        rows = [
            {
                "case_id": f"case-{number}-{case}",
                "rater": rater,
                "label": "AB"[(case + (rater == "bo" and case <= number)) % 2],
                "labelled_at": f"{day}T23:59:59Z",
                "text": f"private-words-{number}-{case}",
            }
            for case in range(6)
            for rater in ("ann", "bo")
        ]
        campaign.write(f"day-{number}.csv", rows)
    return campaign


def numbers(campaign, run_id):
    return campaign.sql(
        f"SELECT * EXCLUDE (run_id) FROM metrics WHERE run_id = {run_id} ORDER BY ALL"
    )


def test_as_of_counts_labels_up_to_the_end_of_the_day(three_days):
    three_days.run("--as-of", DAYS[1])
    assert three_days.coverage()["n_cases"] == 12
    three_days.run()
    assert three_days.coverage()["n_cases"] == 18


def test_a_day_in_the_future_says_what_it_will_hide(three_days):
    soon = dt.date.today() + dt.timedelta(days=5)
    assert "future" in three_days.run("--as-of", soon).out
    assert f"as of {soon}, is still the latest" in three_days.run().out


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
        "UPDATE metrics SET ci_low = ci_low - 1e-6",
        "DELETE FROM confusion WHERE label_a = 'A'",
        "UPDATE case_labels SET label = 'B' WHERE label = 'A'",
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


def traces(campaign, text):
    """The files of the store that hold `text`, compressed or not."""
    found = [
        p.name for p in campaign.store.rglob("*") if p.is_file() and text.encode() in p.read_bytes()
    ]
    tables = [f"'{path}'" for path in campaign.store.rglob("*.parquet")]
    with duckdb.connect() as db:
        for number, path in enumerate(campaign.store.glob("*.duckdb")):
            db.execute(f"ATTACH '{path}' AS db{number} (READ_ONLY)")
        names = "SELECT concat_ws('.', database_name, schema_name, table_name) FROM duckdb_tables()"
        tables += [name for (name,) in db.sql(names).fetchall()]
        return found + [name for name in tables if text in str(db.sql(f"FROM {name}").fetchall())]


def test_a_forgotten_case_leaves_no_trace_and_does_not_come_back(three_days):
    three_days.configure(rest='[publish]\nparquet = "agreement-store/out"').run()
    published = numbers(three_days, 1)
    assert traces(three_days, "private-words-1-0")
    assert three_days.cli("forget", "--case", "case-1-0").code == 0
    assert traces(three_days, "private-words-1-0") == traces(three_days, "case-1-0") == []
    assert numbers(three_days, 1) == published

    path = three_days.folder / "day-1.csv"
    path.write_text(path.read_text() + "new,ann,A,,\n")
    three_days.run()
    assert three_days.coverage() == {"n_cases": 18, "n_compared": 17, "n_labels": 35}
    assert traces(three_days, "case-1-0") == []
    assert three_days.cli("verify").code == 0


@pytest.mark.thorough
def test_a_forgotten_file_stays_out_though_it_is_still_there(three_days):
    three_days.run()
    assert three_days.cli("forget", "--file", "day-1.csv").code == 0
    assert traces(three_days, "private-words-1-") == traces(three_days, "case-1-") == []
    assert "forgotten" in three_days.run().out
    assert three_days.coverage()["n_cases"] == 12
    assert three_days.cli("verify").code == 0


@pytest.mark.parametrize("arguments", [["--case", "case-9"], ["--file", "day-9.csv"], []])
@pytest.mark.thorough
def test_forgetting_what_is_not_there_changes_nothing(three_days, arguments):
    three_days.run()
    assert three_days.cli("forget", *arguments).code == 2
    assert three_days.sql("SELECT count(*) FROM case_labels") == [(18,)]


@pytest.mark.thorough
def test_a_forgotten_file_stays_out_when_saved_again_until_it_is_named(three_days):
    three_days.run()
    three_days.cli("forget", "--file", "day-1.csv")
    path = three_days.folder / "day-1.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    for arguments, cases in [([], 12), ([path], 18), ([], 18)]:
        three_days.run(*arguments)
        assert three_days.coverage()["n_cases"] == cases


@pytest.mark.thorough
def test_forgetting_reaches_a_case_file_that_left_the_config(three_days):
    three_days.write("cases.tsv", "case_id\tname\ncase-1-0\tsomebody-private\n")
    three_days.configure(rest='[[cases]]\npath = "cases.tsv"').run()
    three_days.configure().run()
    three_days.cli("forget", "--case", "case-1-0")
    assert traces(three_days, "somebody-private") == []


@pytest.mark.thorough
def test_forgetting_one_case_of_a_row_never_takes_the_other(campaign):
    query = "SELECT rater, unnest([id1, id2]) AS case_id, 'A' AS label FROM file"
    campaign.configure(source=f'query = "{query}"').write("a.csv", "rater,id1,id2\nann,a,b\n")
    campaign.run()
    assert "'b'" in campaign.cli("forget", "--case", "a").err
    assert campaign.sql("SELECT count(*) FROM case_labels") == [(2,)]
    assert campaign.cli("forget", "--case", "a", "--case", "b").code == 0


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
    assert "Check the year" in campaign.run("--as-of", "2207-03-01", code=2).err
    campaign.run()
    assert campaign.sql("SELECT run_id FROM latest_run") == [(1,)]


def test_an_attribute_may_share_its_name_with_a_column_of_the_ledger(campaign):
    campaign.configure('slices = ["unit", "slice_0"]\nshow = ["newest", "case_no"]')
    about = {"case_id": "1", "unit": "u", "slice_0": "s", "newest": "n", "case_no": "c"}
    campaign.write("a.csv", [about | {"rater": name, "label": name} for name in ("ann", "bo")])
    campaign.run()
    query = "SELECT unit, slice_0, newest, case_no FROM disagreements"
    assert campaign.sql(query) == [("u", "s", "n", "c")]
