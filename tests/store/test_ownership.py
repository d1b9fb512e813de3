"""A store and a Parquet target belong to one project, and touch no file that is not theirs."""

import os
import shutil

import polars as pl
import pytest

from tests.campaign import Campaign

LABELS = [("1", "ann", "A"), ("1", "bo", "B"), ("2", "ann", "A"), ("2", "bo", "A")]
MORE = [("3", "ann", "A"), ("3", "bo", "A")]


def n_cases(campaign, *arguments):
    query = "SELECT n_cases FROM latest_coverage"
    return int(campaign.cli("sql", query, "--format", "csv", *arguments).out.split()[1])


def neighbour(campaign, name):
    other = Campaign(campaign.folder)
    other.config = campaign.folder / f"{name}.toml"
    other.configure(path=f"{name}/*.csv").write(f"{name}/a.csv", MORE)
    return other


@pytest.mark.parametrize("name", ["records/mine.parquet", "report.html", "lock", ".parquet/x"])
def test_a_folder_with_a_file_that_a_store_would_touch_is_refused(campaign, name):
    campaign.write("a.csv", LABELS)
    own = campaign.write(f"out/{name}", "mine")
    assert name.partition("/")[0] in campaign.run("--store", "out", code=2).err
    assert own.read_text() == "mine"


def test_files_put_into_a_store_later_stay_and_exports_there_are_read(campaign):
    campaign.configure(path="agreement-store/**/*.*").write("agreement-store/a.csv", LABELS)
    campaign.run()
    own = campaign.store / "records" / "mine.parquet"
    pl.DataFrame(MORE, ["case_id", "rater", "label"], orient="row").write_parquet(own)
    campaign.run()
    assert own.exists() and n_cases(campaign) == 3


def test_a_second_config_in_a_folder_gets_a_store_of_its_own(campaign):
    campaign.write("a.csv", LABELS)
    campaign.run()
    other = neighbour(campaign, "tone")
    assert other.cli("gate").code == 2  # and not the verdict on its neighbour
    other.run()
    assert (n_cases(campaign), n_cases(other)) == (2, 1)
    assert "belongs to" in other.run("--store", campaign.store, code=2).err


@pytest.mark.thorough
def test_the_default_config_neither_reads_nor_changes_a_neighbours_store(campaign):
    campaign.write("a.csv", LABELS)
    neighbour(campaign, "tone").run()
    for command in (["run", "--no-prefect"], ["gate"], ["forget", "--case", "3"]):
        outcome = campaign.cli(*command)
        assert outcome.code == 2 and "tone-store" in outcome.err
    campaign.store.rename("tone-store")
    campaign.run()
    assert (n_cases(campaign), n_cases(neighbour(campaign, "tone"))) == (2, 1)


def test_a_renamed_config_keeps_its_store_and_a_stranger_does_not_inherit_it(campaign):
    campaign.write("a.csv", LABELS)
    campaign.run()
    campaign.config = campaign.config.rename(campaign.folder / "renamed.toml")
    campaign.run()
    assert campaign.sql("SELECT count(*) FROM runs") == [(2,)]
    campaign.config.unlink()
    other = neighbour(campaign, "tone")
    assert "looks like another" in other.run(code=2).err and other.cli("gate").code == 2


@pytest.mark.thorough
def test_a_moved_project_keeps_its_files_and_exclusions(campaign, tmp_path):
    data = tmp_path / "data"
    good, bad = campaign.write(data / "good.csv", LABELS), campaign.write(data / "bad.csv", MORE)
    campaign.configure(path=f"{data}/*.csv").run()
    campaign.configure(path=f"{data}/*.csv", source=f'exclude = ["{bad}"]').run()
    bad.unlink()
    campaign.write(good, [*LABELS, ("2", "cy", "A")])
    moved = Campaign(tmp_path / "team" / "project")
    shutil.move(campaign.folder, moved.folder)
    os.chdir(tmp_path)
    moved.run()
    assert moved.coverage() == {"n_cases": 2, "n_compared": 2, "n_labels": 5}
    assert moved.sql("SELECT path, status FROM files") == [("../../data/good.csv", "ok")]


@pytest.mark.parametrize("name", ["metrics.parquet", "latest.json"])
def test_a_target_with_a_file_of_the_users_is_left_as_it_is(campaign, name):
    campaign.configure(rest='[publish]\nparquet = "data"').write("a.csv", LABELS)
    own = campaign.write(f"data/{name}", "mine")
    assert f"has a {name} that this store did not write" in campaign.run(code=1).out
    assert list(own.parent.iterdir()) == [own] and own.read_text() == "mine"


@pytest.mark.thorough
def test_a_target_serves_one_store_even_beside_a_copy_of_it(campaign, tmp_path):
    rest = f'[publish]\nparquet = "{tmp_path}/out"'
    campaign.configure(rest=rest).write("a.csv", LABELS)
    campaign.run()
    copy = Campaign(shutil.copytree(campaign.folder, tmp_path / "copy"))
    copy.configure('project = "copy"', rest=rest).run(code=1)
    campaign.configure('project = "renamed"', rest=rest).run()
    assert "of the project 'renamed'" in copy.run(code=1).out
    shutil.rmtree(copy.store)
    copy.configure('project = "renamed"', rest=rest).run(code=1)
    campaign.run()


@pytest.mark.thorough
def test_a_target_in_the_exports_folder_hides_only_its_own_tables(campaign):
    campaign.configure(path="in/**/*.*", rest='[publish]\nparquet = "in"').write("in/a.csv", LABELS)
    campaign.run()
    campaign.write("in/b.csv", MORE)
    campaign.run()
    assert campaign.sql("SELECT path FROM files ORDER BY 1") == [("in/a.csv",), ("in/b.csv",)]


def test_the_report_replaces_only_a_report(campaign):
    campaign.write("a.csv", LABELS)
    campaign.run()
    assert campaign.cli("report").code == campaign.cli("report").code == 0
    own = campaign.write("report.html", "<title>Mine</title>")
    assert campaign.cli("report").code == 2 and own.read_text() == "<title>Mine</title>"


@pytest.mark.thorough
def test_a_new_store_is_private_and_files_keep_their_modes(campaign):
    campaign.configure(rest='[publish]\nparquet = "out"').write("a.csv", LABELS)
    campaign.run()
    files = [campaign.store / name for name in ("ledger.duckdb", "results.duckdb", "report.html")]
    for path in (campaign.store, *files, *campaign.store.glob("records/*")):
        assert path.stat().st_mode & 0o077 == 0, path
    files.append(campaign.folder / "out" / "case_labels.parquet")
    for path in files:
        path.chmod(0o640)
    campaign.run()
    campaign.cli("forget", "--case", "1")
    for path in (*files, *campaign.folder.glob("out/snapshots/*/case_labels.parquet")):
        assert path.stat().st_mode & 0o777 == 0o640, path


@pytest.mark.thorough
def test_a_neighbours_store_is_no_export(campaign):
    campaign.write("a.csv", LABELS)
    campaign.run()
    neighbour(campaign, "tone").run()
    (campaign.folder / "tone" / "a.csv").unlink()
    campaign.configure(path="**/*.*").run()
    assert campaign.sql("SELECT path FROM files") == [("a.csv",)]


def test_a_link_to_the_project_may_be_repointed(campaign, tmp_path):
    campaign.write("a.csv", LABELS)
    link, store = tmp_path / "current", ["--store", tmp_path / "store"]
    for release in (campaign.folder, shutil.copytree(campaign.folder, tmp_path / "next")):
        link.unlink(missing_ok=True)
        link.symlink_to(release)
        Campaign(link).run(*store)
