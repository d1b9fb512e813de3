"""Finding a store, and reading it from Python."""

import datetime as dt
import subprocess
import sys

import pytest

from agreement_core import open_results
from tests.campaign import Campaign

LABELS = [("1", "ann", "A"), ("1", "bo", "B"), ("2", "ann", "A"), ("2", "bo", "A")]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    campaign = Campaign(tmp_path_factory.mktemp("read")).configure()
    campaign.write("labels.csv", LABELS)
    campaign.run()
    return campaign.store


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("'infinity'::date", "infinity"),
        ("'-infinity'::timestamp", "-infinity"),
        ("'infinity'::timestamptz", "infinity"),
        ("'20000-01-01'::date", "20000-01-01"),
        ("[{'until': 'infinity'::date}]", "[{'until': infinity}]"),
        ("MAP {'a': 'infinity'::date}", "{a=infinity}"),
    ],
)
def test_a_time_that_python_cannot_hold_comes_as_text(store, value, text):
    with open_results(store) as results:
        frame = results.sql(f"SELECT {value}, $last, NULL::date, INTERVAL 1 DAY", last=dt.date.max)
    assert frame.rows() == [(text, dt.date.max, None, "1 day")]


def test_the_path_that_a_run_prints_opens_the_store(store):
    with open_results(store / "results.duckdb") as results:
        assert results.runs.height == 1
        with pytest.raises(AttributeError, match="The nearest is 'summary'"):
            _ = results.sumary


def test_a_query_loads_nothing_that_only_a_run_needs(store):
    probe = (
        "import sys; from agreement_core.cli import app;"
        "app(['sql', 'SELECT 1'], standalone_mode=False);"
        "heavy = {'agreement_core.config.project', 'pandera', 'prefect'};"
        "sys.exit(bool(heavy & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", probe], cwd=store.parent).returncode == 0


def test_one_of_many_projects_finds_its_own_store_and_not_its_neighbours(campaign):
    campaign.write("labels.csv", LABELS)
    campaign.run()
    campaign.config = campaign.folder / "tone.toml"
    campaign.configure('project = "tone"').run("--store", "tone-store")
    campaign.run()
    latest = campaign.cli("sql", "SELECT project, run_id FROM latest_run", "--format", "csv")
    assert latest.out.splitlines()[1] == "tone,2"
