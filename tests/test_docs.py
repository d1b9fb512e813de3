"""The manual's examples run, and its reference pages leave nothing out."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path
from typing import get_args

import duckdb
import pytest
from pydantic import BaseModel

from agreement_core.config import Config
from tests.campaign import Campaign

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "support"
    ignored = shutil.ignore_patterns("agreement-store")
    campaign = Campaign(shutil.copytree(ROOT / "examples" / "support", folder, ignore=ignored))
    for day in ("2026-03-08", "2026-03-29"):
        campaign.run("--as-of", day)
    return campaign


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


def test_the_python_examples(example, monkeypatch):
    monkeypatch.chdir(example.folder)
    exec("\n".join(blocks("commands", "python")), {})


def test_the_tutorial(campaign):
    campaign.config.unlink()
    campaign.write("coded.csv", blocks("tutorial", "csv")[0])
    for step in "".join(blocks("tutorial", "console")).split("$ ")[1:]:
        command, *shown = step.splitlines()
        program, *arguments = shlex.split(command)
        if program != "agreement":
            subprocess.run([program, *arguments], check=True)
            continue
        outcome = campaign.cli(*arguments)
        assert outcome.code == 0, outcome.text
        for line in shown:
            assert line in outcome.text


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation)
    for part in get_args(annotation):
        yield from keys(part)


def test_the_config_page_is_valid_and_has_every_key():
    Config.model_validate(tomllib.loads(blocks("config", "toml")[0]))
    assert [key for key in keys(Config) if not re.search(rf"`\[*{key}\b", page("config"))] == []


def test_the_tables_page_has_every_table(example):
    tables = [name for (name,) in example.sql("SHOW TABLES")]
    assert [name for name in tables if f"`{name}`" not in page("tables")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", path.read_text())
    assert [target for target in targets if not (path.parent / target).exists()] == []
