import gzip
import json

import polars as pl
import pytest

from agreement_core import limits
from agreement_core.ingest.readers import packed
from tests.ingest.readers.support import mapped, parquet, refusal, workbook, zipped

HEADER = "case_id,rater,label\n"


def test_one_cell():
    assert refusal(HEADER + "1,ann," + "x" * (limits.MAX_CELL_BYTES + 1)).startswith("Row 2:")


@pytest.mark.parametrize("depth", [limits.MAX_JSON_DEPTH + 1, 100_000])
def test_json_nesting(depth):
    text = '{"case_id": 1, "rater": "ann", "label": "a", "x": ' + "[" * depth + "]" * depth + "}"
    assert "nested deeper" in refusal(text, "a.jsonl")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"x" * 200_000),
        zipped({"a.csv": "x" * 200_000}),
        parquet(label=["x" * 100] * 2_000),
        parquet(label=pl.Series(["x" * 100] * 2_000, dtype=pl.Categorical)),
    ],
    ids=["gzip", "zip", "parquet", "categories"],
)
def test_unpacked_size(content, monkeypatch):
    monkeypatch.setattr(packed, "MAX_UNPACKED_BYTES", 100_000)
    assert "unpacks to more than" in refusal(content)


def test_a_far_cell_in_a_sheet():
    grid = [["case_id", *[None] * 9_999, "far"], *[[]] * 9_999, ["low"]]
    assert "row 10,001 and column 10,001" in refusal(workbook(labels=grid))


def test_a_table_of_mostly_absent_cells():
    header = ",".join(f"c{at}" for at in range(10_000))
    assert "the limits are" in refusal(header + "\n1,2" * 30_000)
    objects = [{f"key {at}": 1} for at in range(limits.MAX_COLUMNS + 1)]
    assert "the limits are" in refusal(json.dumps(objects), "a.json")


def test_ten_thousand_raters_and_a_thousand_classes_are_within_the_limits():
    lines = (f"{at % 7},rater {at},class {at % 1_000}\n" for at in range(10_000))
    result = mapped(HEADER + "".join(lines))
    assert result.refusal is None
    assert result.labels["rater"].n_unique() == 10_000
