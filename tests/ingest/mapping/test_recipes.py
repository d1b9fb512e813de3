"""The recipes in docs/config.md give the labels that they show."""

import csv
import re
import tomllib
from pathlib import Path

import pytest

from agreement_core.config import Source
from tests.ingest.readers.support import mapped, rows

PAGE = (Path(__file__).parents[3] / "docs" / "config.md").read_text(encoding="utf-8")
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n### ")[1:])


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(title):
    (kind, content), (_, keys), (_, shown) = re.findall(r"(?s)```(\w+)\n(.*?)```", RECIPES[title])
    header, *expected = csv.reader(shown.splitlines())
    result = mapped(content, f"labels.{kind}", **tomllib.loads(keys))
    assert rows(result, *header) == list(map(tuple, expected))


def test_each_layouts_keys_make_a_valid_source():
    table = PAGE.split("| The file has | Keys |\n|---|---|\n")[1].split("\n\n")[0]
    for row in table.splitlines():
        keys = tomllib.loads("\n".join(re.findall(r"`(\w+ = .*?)`", row)))
        assert keys and Source(path="labels.csv", **keys)
