"""The manual's examples run, and its reference pages leave nothing out."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import get_args

import duckdb
import polars as pl
import pytest
import typer
from pydantic import BaseModel

from agreement_core.cli import app
from agreement_core.config import Config
from tests.campaign import Campaign

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
MANUAL = (
    "tutorial config commands tables methods checks reviews raters judges spans queue deployment "
    "performance architecture glossary"
)
COMMAND = typer.main.get_command(app)
each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def fenced(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def blocks(name, language):
    return fenced(page(name), language)


def prose(path):
    return re.sub(r"(?s)```.*?```", "", path.read_text(encoding="utf-8"))


def perform(campaign, command, code=0):
    """Runs one line of shell, without Prefect, and returns what `agreement` printed."""
    program, *words = shlex.split(command, comments=True)
    if program != "agreement":
        subprocess.run([program, *words], check=True)
        return ""
    arguments = [
        a for word in words for a in (sorted(Path().glob(word)) if "*" in word else [word])
    ]
    outcome = campaign.cli(*arguments, *(["--no-prefect"] if words == ["run"] else []))
    assert outcome.code == code, f"{command}\n{outcome.text}"
    return outcome.text


def replay(campaign, name):
    """Runs a page's console blocks, and looks for each line that they show."""
    for step in "".join(blocks(name, "console")).split("$ ")[1:]:
        command, *shown = step.splitlines()
        printed = perform(campaign, command, code=1 if "The gate is closed:" in shown else 0)
        for line in shown:
            assert line in printed


def extend_config(campaign, keys):
    campaign.config.write_text(f"{campaign.config.read_text()}\n{keys}")


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "support"
    ignored = shutil.ignore_patterns("agreement-store")
    campaign = Campaign(shutil.copytree(ROOT / "examples" / "support", folder, ignore=ignored))
    extend_config(campaign, '[publish]\nparquet = "published"')
    for day in ("2026-03-08", "2026-03-29"):
        campaign.run("--as-of", day)
    return campaign


@pytest.fixture
def example_copy(example, tmp_path, monkeypatch):
    """The example and its store in the current folder, for commands that change them."""
    folder = shutil.copytree(example.folder, tmp_path / "support")
    monkeypatch.chdir(folder)
    return Campaign(folder)


def test_the_sql_recipes(example):
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{example.store}/results.duckdb' AS r (READ_ONLY); USE r")
        db.execute(
            "CREATE TEMP VIEW predictions AS SELECT case_id, 'x' AS prediction FROM case_labels"
        )
        found = [db.sql(query).fetchall() for query in blocks("tables", "sql")]
    comments, weeks, that_day, changes, scores, old_labels, queue = found
    assert all(comment for _, comment in comments)
    assert sum(row[-1] for row in weeks) == 73
    assert that_day[0][-1] + next(row[-1] for row in changes if row[0] == "all") == 1175
    assert sum(row[2] + row[3] for row in scores) == 1200
    assert len(old_labels) == 300
    assert len(queue) == 95


def test_the_recipes_for_a_manager(example_copy):
    roster = (
        '[raters.rater_1]\ngroup = "in_house"\nexclude = { from = 2026-03-26, reason = "spam" }\n'
        '[raters.rater_2]\ngroup = "vendor"\nexclude = { from = 2026-03-25, reason = "spam" }\n'
        "[reviews]\nfloors = [{ at_least = 0.95 }]"
    )
    extend_config(example_copy, roster)
    for day in ("2026-03-30", "2026-04-02"):
        example_copy.run("--as-of", day)
    weakest, throughput, redo, vendors, reviews = map(example_copy.frame, blocks("queue", "sql"))
    weeks = example_copy.frame("FROM rater_trend WHERE rater = 'rater_1' ORDER BY period_start")
    last_two = weakest.filter(rater="rater_1")["earlier", "latest"].row(0)
    assert last_two == tuple(weeks["agreement_with_others"][-2:])
    assert throughput["n_labels"].sum() == example_copy.coverage()["n_labels"]
    ((n_withheld,),) = example_copy.sql("SELECT count(*) FROM case_labels WHERE basis = 'withheld'")
    assert 0 < redo["n_cases"].max() <= n_withheld <= redo["n_cases"].sum()
    assert vendors["group_a", "group_b"].rows() == [("in_house", "vendor")]
    assert ("below_floor", 1, 3) in reviews.rows()


@pytest.mark.parametrize("name", ["commands", "reviews", "deployment"])
def test_the_python_examples(example, monkeypatch, name):
    monkeypatch.chdir(example.folder)
    exec("\n".join(blocks(name, "python")), {})


def test_the_readme_on_your_own_labels(campaign):
    campaign.config.unlink()
    shutil.copytree(ROOT / "examples" / "support" / "exports", "exports")
    _install, *commands = fenced((ROOT / "README.md").read_text("utf-8"), "sh")[1].splitlines()
    for command in commands:
        perform(campaign, command, code=int("agreement gate" in command))  # a review is open


def test_the_readme_shows_a_judge_with_lines_that_are_tested():
    _lead, judge = fenced((ROOT / "README.md").read_text("utf-8"), "text")
    tested = "".join(blocks("judges", "console"))
    assert [line for line in judge.splitlines() if line not in tested] == []


def test_the_tutorial(campaign):
    campaign.config.unlink()
    campaign.write("coded.csv", blocks("tutorial", "csv")[0])
    replay(campaign, "tutorial")


@pytest.mark.parametrize("name", ["commands", "methods", "queue"])
def test_the_console_examples(example_copy, name):
    replay(example_copy, name)


def test_working_the_review_queue(example_copy):
    replay(example_copy, "reviews")
    extend_config(example_copy, blocks("reviews", "toml")[0])
    example_copy.run()
    assert example_copy.sql("SELECT class FROM reviews WHERE state = 'open'") == [("fraud_report",)]


@pytest.mark.skipif(not shutil.which("flock"), reason="needs flock")
def test_backing_up_and_restoring(example_copy):
    backup, restore = (block for block in blocks("deployment", "sh") if "backup.tar.gz" in block)
    for command in (backup + restore).splitlines():
        perform(example_copy, command)
    assert example_copy.sql("SELECT count(*) FROM runs") == [(3,)]


@each_page
def test_shell_examples_use_real_options(path):
    """Those that start servers cannot run here, but they can be parsed."""
    shell = "".join(fenced(path.read_text(encoding="utf-8"), "sh"))
    for line in re.findall(r"(?m)^agreement (.*)", shell):
        name, *arguments = shlex.split(line, comments=True)
        COMMAND.commands[name].make_context(name, arguments)


@each_page
def test_config_examples_are_valid(path):
    for block in fenced(path.read_text(encoding="utf-8"), "toml"):
        settings = tomllib.loads(block)
        is_recipe = "query" in settings
        Config.model_validate({"sources": [{"path": "x", **settings}]} if is_recipe else settings)


def test_the_whole_config_example_reads_labels(campaign):
    campaign.config.write_text(blocks("config", "toml")[0])
    classes = {"1": "refund", "2": "fraud_report"}
    raters = ("ann", "bo", "judge_v2")
    rows = [{"ticket": t, "agent": r, "intent": c} for t, c in classes.items() for r in raters]
    campaign.write("exports/week.csv", rows)
    tickets = pl.DataFrame({"case_id": ["1", "2"], "locale": ["de", "ja"], "turns": [3, 30]})
    tickets.write_parquet("tickets.parquet")
    assert "long_chat,true" in perform(campaign, "agreement check --format csv")


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation)
    for part in get_args(annotation):
        yield from keys(part)


def test_the_config_page_has_every_key():
    assert [key for key in keys(Config) if not re.search(rf"`\[*{key}\b", page("config"))] == []


def test_the_tables_page_has_every_table(example):
    tables = [name for (name,) in example.sql("SHOW TABLES") if not name.startswith("_")]
    assert [name for name in tables if f"`{name}`" not in page("tables")] == []


def test_the_tables_page_names_real_columns(example):
    columns = example.sql("SELECT table_name, list(column_name) FROM duckdb_columns() GROUP BY ALL")
    for table, names in columns:
        for cell in re.findall(rf"(?m)^\| `{table}` \|.*\|(.*)\|$", page("tables")):
            listed = re.findall(r"`(.*?)`", re.sub(r"\(.*?\)|`show`", "", cell))
            assert {name for group in listed for name in group.split(", ")} <= set(names), table


def test_the_manual_has_its_pages_and_the_readme_lists_them():
    names = MANUAL.split()
    assert sorted(path.stem for path in ROOT.glob("docs/*.md")) == sorted(names)
    assert re.findall(r"(?m)^\| \[\w+\]\(docs/(\w+)\.md", prose(ROOT / "README.md")) == names


def anchors(path):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path)):
        target = path.parent / name if name else path
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
