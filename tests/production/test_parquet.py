"""`[publish] parquet` in a folder."""

import json
import shutil

import polars as pl
import pytest

from tests.production.support import LABELS


@pytest.fixture
def published(campaign):
    campaign.configure(path="**/*.*", rest='[publish]\nparquet = "published/"')
    campaign.write("a.csv", LABELS)
    campaign.run()
    return campaign.folder / "published"


def snapshot(published):
    return published / json.loads((published / "latest.json").read_text())["folder"]


def cases_in_any_copy(published):
    tables = map(pl.read_parquet, published.rglob("*.parquet"))
    return {case for table in tables if "case_id" in table for case in table["case_id"]}


def test_every_table_is_there_under_its_own_name_and_in_the_snapshot(campaign, published):
    for (table,) in campaign.sql("FROM (SHOW TABLES) WHERE name[1] <> '_' AND name <> 'labels'"):
        ((n_rows,),) = campaign.sql(f"SELECT count(*) FROM {table}")
        assert pl.read_parquet(published / f"{table}.parquet").height == n_rows
        assert pl.read_parquet(snapshot(published) / f"{table}.parquet").height == n_rows


@pytest.mark.thorough
def test_a_snapshot_outlasts_the_next_run_only(campaign, published):
    first, notes = snapshot(published), campaign.write("published/snapshots/NOTES", "mine")
    campaign.run()
    second = snapshot(published)
    assert pl.read_parquet(first / "runs.parquet")["run_id"].to_list() == [1]
    campaign.run()
    assert set((published / "snapshots").iterdir()) == {second, snapshot(published), notes}
    assert campaign.sql("SELECT path FROM files") == [("a.csv",)]


@pytest.mark.thorough
def test_a_disk_that_fills_midway_leaves_the_last_run_whole(campaign, published, monkeypatch):
    copy, first = shutil.copyfile, snapshot(published)

    def full_at_summary(file, to):
        if file.name == "summary.parquet":
            raise OSError(28, "No space left on device")
        copy(file, to)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", full_at_summary)
        said = " ".join(campaign.run(code=1).out.split())
    assert "published cannot be written: No space left" in said
    assert "Cohen's kappa 0.75" in said
    assert snapshot(published) == first
    assert pl.read_parquet(published / "runs.parquet").height == 1

    campaign.run()
    assert set((published / "snapshots").iterdir()) == {first, snapshot(published)}


def test_no_room_to_prepare_the_tables_leaves_the_run_published(campaign, published):
    (campaign.store / ".parquet").write_text("in the way")
    assert "The tables cannot be prepared" in campaign.run(code=1).out
    assert campaign.sql("SELECT run_id FROM latest_run") == [(2,)]


def test_a_forgotten_case_is_in_no_copy(campaign, published):
    campaign.run()
    assert "c0" in cases_in_any_copy(published)
    assert campaign.cli("forget", "--case", "c0").code == 0
    assert cases_in_any_copy(published) == {f"c{n}" for n in range(1, 8)}


@pytest.mark.thorough
def test_forgetting_says_what_is_done_and_what_is_left_when_the_tables_fail(campaign, published):
    (obstacle := campaign.store / ".parquet").write_text("in the way")
    outcome = campaign.cli("forget", "--case", "c0")
    assert (outcome.code, outcome.out[:6]) == (1, "Forgot")
    assert "may still hold what was forgotten" in outcome.err
    assert campaign.sql("FROM case_labels WHERE case_id = 'c0'") == []
    obstacle.unlink()
    campaign.run()
    assert "c0" not in cases_in_any_copy(published)


@pytest.fixture
def reviewed(campaign):
    rest = '[publish]\nparquet = "published/"\n[reviews]\nfloors = [{ at_least = 1 }]'
    campaign.configure(rest=rest).write("a.csv", LABELS)
    campaign.run()
    return campaign.folder / "published"


def test_a_decision_stands_when_the_tables_fail(campaign, reviewed):
    (campaign.store / ".parquet").write_text("in the way")
    outcome = campaign.cli("reviews", "ack", 1)
    assert (outcome.code, outcome.out) == (1, "Review 1 is acknowledged.\n")
    assert "The tables cannot be prepared" in outcome.err
    assert campaign.sql("SELECT state FROM reviews") == [("acknowledged",)]


@pytest.mark.thorough
def test_decisions_take_no_snapshot_from_under_a_reader(campaign, reviewed):
    being_read = snapshot(reviewed)
    campaign.cli("reviews", "ack", 1)
    campaign.cli("reviews", "dismiss", 1, "--note", "accepted")
    campaign.run()
    assert being_read.exists()
    campaign.run()
    assert len(list((reviewed / "snapshots").iterdir())) == 2


@pytest.mark.parametrize("config", [None, 'project = "other"\n[publish]\nparquet = "published"'])
@pytest.mark.thorough
def test_a_change_made_from_elsewhere_reaches_the_projects_own_tables(
    campaign, reviewed, tmp_path, monkeypatch, config
):
    monkeypatch.chdir(tmp_path)
    if config:
        (tmp_path / "agreement.toml").write_text(config)
    campaign.config = None
    assert campaign.cli("reviews", "ack", 1, "--store", campaign.store).code == 0
    assert pl.read_parquet(reviewed / "reviews.parquet")["state"].item() == "acknowledged"
    assert campaign.cli("forget", "--case", "c0", "--store", campaign.store).code == 0
    assert "c0" not in cases_in_any_copy(reviewed)
    assert not (tmp_path / "published").exists()
