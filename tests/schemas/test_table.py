"""Each rule on the result tables can fail, and a failure keeps the run from being published."""

from pathlib import Path

import polars as pl
import pytest
from pandera.errors import SchemaError

from agreement_core import open_results
from agreement_core.pipeline import score as stage
from agreement_core.schemas.cases import CASE_LABELS
from agreement_core.schemas.results import TABLES
from tests.campaign import Campaign


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    campaign = Campaign(Path(__file__).parents[2] / "examples" / "support")
    campaign.run("--store", store := tmp_path_factory.mktemp("store"))
    with open_results(store) as opened:
        yield opened


@pytest.mark.parametrize(
    ("table", "damage", "rule"),
    [
        ("metrics", {"status": pl.lit("fine")}, "status is known"),
        ("metrics", {"status": pl.lit("undefined")}, "exactly the ok rows"),
        ("metrics", {"value": float("nan")}, "exactly the ok rows"),
        ("metrics", {"status": pl.lit("empty"), "value": float("nan")}, "not even a NaN"),
        ("metrics", {"ci_low": None}, "an interval holds"),
        ("metrics", {"ci_low": pl.col("value") + 0.01}, "an interval holds"),
        ("metrics", {"ci_high": 1.01}, "exceeds 1"),
        ("metrics", {"n_cases": 0}, "rests on cases"),
        ("metrics", {"metric": pl.lit("one")}, "not unique"),
        ("metrics", {"rubric_version": None}, "non-nullable column 'rubric_version'"),
        ("confusion", {"n": 0}, "cells are filled"),
        ("coverage", {"n_missing": -1}, "negative"),
        ("coverage", {"n_cases": 0}, "were seen"),
        ("coverage", {"n_labels": 1}, "two labels"),
        ("summary_history", {"n_all": pl.col("n_any") + 1}, "everyone is someone"),
        ("files", {"status": pl.lit("refused")}, "has a reason"),
        ("runs", {"status": pl.lit("failed")}, "status is known"),
        ("case_labels", {"basis": pl.lit("majority")}, "whether there is a label"),
    ],
)
def test_a_rule_catches_its_fault(results, table, damage, rule):
    described, rows = (TABLES | {"case_labels": CASE_LABELS})[table], getattr(results, table)
    described.checked(rows)
    with pytest.raises(SchemaError, match=rule):
        described.checked(rows.with_columns(**damage))


def test_numbers_that_break_a_rule_are_never_swapped_in(campaign, monkeypatch):
    campaign.write("a.csv", [("1", "ann", "A"), ("1", "bo", "B")])
    campaign.run()
    score = stage.scope_tables

    def broken(*arguments):
        tables = score(*arguments)
        return tables | {"metrics": tables["metrics"].with_columns(value=float("nan"))}

    monkeypatch.setattr(stage, "scope_tables", broken)
    with pytest.raises(SchemaError):
        campaign.run("--full")
    assert campaign.sql("SELECT count(*) FROM runs") == [(1,)]
