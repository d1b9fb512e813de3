"""Stores outlive versions, and move between machines."""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest

from agreement_core.support.versions import FORMAT_VERSION
from tests.campaign import Campaign
from tests.store.fixtures.make import contents

STORES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_every_format_opens_whole(tmp_path, version):
    with tarfile.open(STORES / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    campaign = Campaign(tmp_path)
    then = json.loads((tmp_path / "contents.json").read_text())
    assert contents(campaign, like=then) == then
    assert campaign.cli("verify").code == 0

    # The exports are long gone, so all that follows comes from the ledger.
    (campaign.store / "results.duckdb").unlink()
    campaign.run("--full")
    now = contents(campaign, like=then)
    for table in ("runs", "metrics", "confusion", "coverage", "case_label_history", "case_labels"):
        assert then[table]["rows"] and set(then[table]["rows"]) <= set(now[table]["rows"]), table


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
