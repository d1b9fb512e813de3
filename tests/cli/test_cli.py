import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import typer

from agreement_core.cli import app
from tests.campaign import Campaign

ROOT = Path(__file__).parents[2]
LABELS = [("1", "ann", "A"), ("1", "bo", "B"), ("2", "ann", "A"), ("2", "bo", "A")]
COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A project after one run, for tests that only read it."""
    campaign = Campaign(tmp_path_factory.mktemp("published")).configure()
    campaign.write("labels.csv", LABELS)
    campaign.run()
    return campaign


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_documented_and_has_an_example(name):
    assert f"`agreement {name}" in (ROOT / "docs" / "commands.md").read_text()
    for command in getattr(COMMANDS[name], "commands", {name: COMMANDS[name]}).values():
        assert f"agreement {name}" in command.help


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        (
            "from agreement_core.cli import app; app(['--help'], standalone_mode=False)",
            "duckdb polars pandera prefect",
        ),
        ("from agreement_core import measure, open_results", "prefect"),
    ],
)
def test_what_is_not_needed_is_not_imported(code, absent):
    probe = f"import sys; {code}; sys.exit(bool(set({absent.split()}) & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def test_check_stores_nothing_and_agrees_with_a_run(campaign):
    campaign.write("labels.csv", LABELS)
    checked = json.loads(campaign.cli("check", "labels.csv", "--format", "json").out)
    assert sorted(path.name for path in campaign.folder.iterdir()) == [
        "agreement.toml",
        "labels.csv",
    ]
    campaign.run()
    assert checked == json.loads(campaign.cli("sql", "FROM summary", "--format", "json").out)


def test_check_keeps_warnings_off_its_rows(campaign):
    campaign.write("labels.csv", LABELS)
    campaign.write("bad.csv", "a,b\n1,2\n")
    outcome = campaign.cli("check", "--format", "csv")
    assert outcome.code == 1 and "bad.csv" in outcome.err
    assert pl.read_csv(outcome.out.encode())["n_cases"].to_list() == [2, 2, 2]


def test_sql_prints_any_type_in_any_format(published):
    query = "SELECT labels, labelled_on, sum(1) AS n, 0 / 0 AS nan FROM disagreements GROUP BY ALL"
    (row,) = json.loads(published.cli("sql", query, "--format", "json").out)
    assert (row["labels"], row["n"], row["nan"]) == ({"ann": "A", "bo": "B"}, 1, None)
    for format in ("csv", "table"):
        assert row["labelled_on"] in published.cli("sql", query, "--format", format).out


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM runs",
        "COPY runs TO 'out.csv'",
        "FROM 'labels.csv'",
        "SELECT 1; SELECT 2",
        "EXPLAIN ANALYZE COPY runs TO 'out.csv'",
        "FROM nowhere",
        "",
    ],
)
def test_sql_only_reads_the_results(published, query, monkeypatch):
    monkeypatch.chdir(published.folder)
    assert published.cli("sql", query).code == 2
    assert not (published.folder / "out.csv").exists()


def test_users_text_stays_text(campaign):
    hostile = ["[bold red]x[/]", "\x1b[2Jwiped", "=HYPERLINK(1)", "'; DROP TABLE runs; --", "-1"]
    rows = [(f"{n}", r, label) for n, label in enumerate(hostile) for r in ("ann", "bo")]
    disputes = [(c, r, hostile[at]) for c in "xyz" for at, r in enumerate(("ann", "bo"))]
    campaign.write("labels.csv", [*rows, *disputes])
    said = campaign.run().out
    assert hostile[0] in said and "\x1b" not in said
    query = "SELECT label FROM case_labels WHERE case_id IN ('2', '3', '4') ORDER BY case_id"
    assert campaign.cli("sql", query, "--format", "csv").out.split("\n")[1:4] == [
        f"'{hostile[2]}",
        *hostile[3:],
    ]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run", "--no-prefect"], "No file matches"),
        (["run", "absent.csv"], "absent.csv. Check its name"),
        (["run", "--replace"], "FILE"),
        (["run", "--as-of", "03/04/2026"], "2026-03-25"),
        (["backfill", "--from", "2026-02-02", "--to", "2026-01-01"], "after"),
        (["sql", "SELECT 1"], "no results"),
        (["verify"], "no store"),
    ],
)
def test_mistakes_exit_2_and_leave_nothing_behind(campaign, arguments, says):
    outcome = campaign.cli(*arguments)
    assert outcome.code == 2 and says in outcome.err
    assert not campaign.store.exists()


def test_parquet_holds_the_same_rows(campaign):
    campaign.write("labels.csv", LABELS)
    campaign.configure(rest='[publish]\nparquet = "out/"').run()
    for table in ("metrics", "summary", "case_labels"):
        assert pl.read_parquet(f"out/{table}.parquet").rows() == campaign.sql(f"FROM {table}")


def test_the_example_prints_what_the_readme_shows(campaign):
    campaign.config = ROOT / "examples" / "support" / "agreement.toml"
    said = campaign.run("--store", campaign.store).out
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert all(part in said for part in shown.split("  …\n"))


def test_sql_gives_as_text_what_polars_has_no_type_for(published):
    query = "SELECT 1 AS a, INTERVAL 2 DAY AS b, union_value(k := 3) AS c"
    assert json.loads(published.cli("sql", query, "--format", "json").out) == [
        {"a": 1, "b": "2 days", "c": "3"}
    ]


@pytest.mark.parametrize("n", [0, 1, 2500])
def test_json_of_any_length_is_one_list_without_nan(published, n):
    query = f"SELECT range AS i, if(i % 2, 'nan'::DOUBLE, i) AS x FROM range({n})"
    rows = json.loads(published.cli("sql", query, "--format", "json").out)
    assert rows == [{"i": i, "x": None if i % 2 else i} for i in range(n)]
