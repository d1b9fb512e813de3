"""Stores outlive versions, and move between machines."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import pytest

from agreement_core.schemas.results import TABLES
from agreement_core.schemas.table import TEXT, optional
from agreement_core.store import migrations
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from agreement_core.support.versions import FORMAT_VERSION
from tests.campaign import Campaign
from tests.end_to_end.test_survival import die_after
from tests.store.fixtures.make import contents, rows

STORES = Path(__file__).parent / "fixtures"


HISTORY = ("runs", "metrics", "confusion", "coverage", "case_label_history", "case_labels")


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path, monkeypatch):
    """A store of each format whose exports are long gone, with what it published as `then`."""
    shutil.unpack_archive(STORES / f"format-{request.param}.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    campaign = Campaign(tmp_path)
    campaign.then = json.loads((tmp_path / "contents.json").read_text())
    return campaign


def assert_history_is_whole(campaign):
    now = contents(campaign, like=campaign.then)
    for table in HISTORY:
        assert set() < set(campaign.then[table]["rows"]) <= set(now[table]["rows"]), table
    assert campaign.cli("verify").code == 0


def format_of(campaign):
    with duckdb.connect(campaign.store / "ledger.duckdb", read_only=True) as db:
        return db.sql("SELECT value FROM meta WHERE key = 'format_version'").fetchall()


@pytest.mark.thorough
def test_commands_that_only_read_work_and_migrate_nothing(stored):
    before = format_of(stored)
    assert contents(stored, like=stored.then) == stored.then
    for command in ("verify", "explain", "report", "reviews list", "reviews show 1"):
        assert stored.cli(*command.split()).code == 0, command
    assert "Review 1 is acknowledged" in stored.cli("gate").out
    assert format_of(stored) == before


def test_an_ordinary_run_migrates_it_and_reads_its_rows_again(stored):
    numbers = "SELECT slice_value, class, round(value, 9), n_cases FROM summary ORDER BY ALL"
    before = stored.sql(numbers)
    stored.run()
    assert stored.sql(numbers) == before
    assert stored.sql("SELECT format_version FROM store_info") == [(FORMAT_VERSION,)]
    assert_history_is_whole(stored)


@pytest.mark.parametrize("has_results", [True, False])
@pytest.mark.thorough
def test_a_decision_before_any_run_changes_only_the_review(stored, has_results):
    if not has_results:
        (stored.store / "results.duckdb").unlink()
    assert stored.cli("reviews", "dismiss", 1, "--note", "accepted").code == 0
    assert stored.sql("SELECT state FROM reviews") == [("dismissed",)]
    assert_history_is_whole(stored)


@pytest.mark.thorough
def test_forgetting_works_before_any_run_and_earlier_bars_hold(stored):
    assert stored.cli("forget", "--case", "1-3").code == 0
    assert stored.sql("SELECT count(*) FROM case_labels") == [
        (len(stored.then["case_labels"]["rows"]) - 1,)
    ]
    stored.configure(source='columns = { case_id = ["case_id", "locale"] }').write("3.csv", rows(2))
    stored.run()
    assert stored.sql("SELECT case_id FROM case_labels WHERE case_id LIKE '2-29%'") == []


@pytest.mark.parametrize("function", ["_mark_format", "_edit_json", "past_configs", "_rebuild"])
@pytest.mark.parametrize("stored", [1], indirect=True)
@pytest.mark.thorough
def test_a_kill_during_a_migration_loses_nothing(stored, function):
    die_after(f"store.migrations:{function}")
    assert contents(stored, like=stored.then) == stored.then
    stored.run()
    assert_history_is_whole(stored)


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_migrated_ledger_has_the_tables_of_a_new_one(stored):
    columns = """SELECT schema_name, table_name, column_index, column_name, data_type
        FROM duckdb_columns() WHERE NOT internal ORDER BY ALL"""
    with open_ledger(stored.store) as ledger:
        assert ledger.rows(columns) == create(Ledger(None)).rows(columns)


@pytest.mark.parametrize("stored", [1], indirect=True)
@pytest.mark.thorough
def test_a_new_result_table_or_column_needs_no_step(stored, monkeypatch):
    columns = {**TABLES["notes"].columns, "extra": optional(TEXT, "Made up.")}
    monkeypatch.setitem(TABLES, "notes", replace(TABLES["notes"], columns=columns))
    monkeypatch.setitem(TABLES, "more", replace(TABLES["notes"], name="more", latest="newest"))
    monkeypatch.setitem(migrations._EARLIER_VALUES, ("notes", "extra"), "'before'")
    for command in (["sql", "SELECT 1"], ["reviews", "dismiss", 1, "--note", "accepted"]):
        assert stored.cli(*command).code == 0
        assert stored.sql("SELECT DISTINCT extra FROM latest_notes") == [("before",)]
        assert stored.sql("FROM newest") == []
        assert contents(stored, like=stored.then)["notes"] == stored.then["notes"]


@pytest.mark.parametrize(
    ("file", "change", "command"),
    [
        ("ledger", "UPDATE meta SET value = '99' WHERE key = 'format_version'", ["verify"]),
        ("results", "UPDATE store_info SET format_version = 99", ["sql", "FROM runs"]),
    ],
)
def test_a_newer_store_is_refused_by_name(campaign, file, change, command):
    campaign.write("labels.csv", [("1", "ann", "A")])
    campaign.run()
    with duckdb.connect(campaign.store / f"{file}.duckdb") as db:
        db.execute(change)
    for outcome in (campaign.cli(*command), campaign.run(code=2)):
        assert outcome.code == 2 and "format version 99" in outcome.err
    with duckdb.connect(campaign.store / "ledger.duckdb") as db:
        assert db.sql("SELECT count(*) FROM published.runs").fetchall() == [(1,)]


def test_a_store_can_be_moved(campaign, tmp_path):
    campaign.write("labels.csv", [("1", "ann", "A"), ("1", "bo", "A")])
    campaign.run()
    campaign.store = Path(shutil.move(campaign.store, tmp_path / "it's [here] now"))
    campaign.run("--store", campaign.store)
    assert campaign.coverage() == {"n_cases": 1, "n_compared": 1, "n_labels": 2}


def test_results_are_written_for_old_clients_and_describe_themselves(campaign):
    campaign.write("labels.csv", "case_id,rater,label,locale\n1,a,x,en\n")
    campaign.configure('slices = ["locale"]').run()
    here = "database_name = 'results' AND NOT internal"
    ((tags,),) = campaign.sql(f"SELECT tags FROM duckdb_databases() WHERE {here}")
    assert tags["storage_version"].startswith("v1.0.0")
    for catalog in ("duckdb_tables", "duckdb_views", "duckdb_columns"):
        ((n, commented),) = campaign.sql(
            f"SELECT count(*), count(comment) FROM {catalog}() WHERE {here}"
        )
        assert n == commented > 0
    for table, column in campaign.sql(
        f"SELECT table_name, column_name FROM duckdb_columns() WHERE {here}"
    ):
        duckdb.extract_statements(f"SELECT {column} FROM {table} WHERE {column} IS NULL")


@pytest.mark.parametrize("stored", [1], indirect=True)
def test_a_review_that_was_closed_before_the_upgrade_gets_its_day(stored):
    with duckdb.connect(stored.store / "ledger.duckdb") as db:
        db.execute("""
            UPDATE review_records SET record = replace(record, 'acknowledged', 'dismissed');
            UPDATE published.review_events SET state = 'dismissed' WHERE state = 'acknowledged'
        """)
    stored.run()
    assert stored.sql("SELECT closed_on::TEXT FROM reviews WHERE review_id = 1") == [
        ("2026-03-02",)
    ]
