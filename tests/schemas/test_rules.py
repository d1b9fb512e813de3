"""Each rule on the result tables, with a row that just keeps it and one that just breaks it."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandera.errors import SchemaError, SchemaErrors

from agreement_core.schemas.cases import CASE_LABELS, FORMER_CASE_LABELS
from agreement_core.schemas.results import TABLES
from agreement_core.schemas.rules import Column, Schema

DESCRIBED = TABLES | {table.name: table for table in (CASE_LABELS, FORMER_CASE_LABELS)}
OK = {"status": "ok", "value": 0.5, "ci_low": 0.5, "ci_high": 0.5}
COUNTS = {"n_cases": 3, "n_compared": 3, "n_labels": 6, "n_missing": 0}


@pytest.mark.parametrize(
    ("table", "rule", "good", "damage"),
    [
        ("metrics", "an interval holds the value", OK, {"value": 0.51}),
        ("confusion", "cells are filled", {"n": 1}, {"n": -1}),
        ("coverage", "no count is negative", COUNTS, {"n_missing": -1}),
        ("coverage", "compared cases were seen", COUNTS, {"n_cases": 2}),
        ("coverage", "compared cases have two labels", COUNTS, {"n_labels": 5}),
        (
            "summary_history",
            "everyone is someone",
            {"n_all": 2, "n_any": 2, "n_cases": 9},
            {"n_all": 3},
        ),
        (
            "case_labels",
            "the basis says whether there is a label",
            {"basis": "single", "label": "A"},
            {"basis": "unresolved"},
        ),
        ("former_case_labels", "a span is not empty", {"from_run": 1, "to_run": 2}, {"to_run": 1}),
        (
            "situations",
            "disagreements are cases",
            {"n_disagreements": 3, "n_cases": 3},
            {"n_cases": 2},
        ),
        ("situations", "a share is one", {"share": 1.0}, {"share": 1.01}),
        (
            "raters",
            "a flag has evidence",
            {"flag": "copy", "evidence": "of bo"},
            {"evidence": None},
        ),
        (
            "raters",
            "no number is NaN",
            {"alpha_without": 0.5, "mean_offset": 0.0},
            {"mean_offset": float("nan")},
        ),
        ("reviews", "there is one subject", {"class": "A", "rater": None}, {"rater": "ann"}),
        ("files", "a refusal has a reason", {"status": "refused", "reason": "x"}, {"status": "ok"}),
    ],
)
def test_one_bad_row_among_good_ones_breaks_a_rule(table, rule, good, damage):
    rules = Schema(table, {}, {rule: DESCRIBED[table].rules[rule]})
    rules.require(pl.DataFrame([good]))
    with pytest.raises(SchemaError, match=rule):
        rules.require(pl.DataFrame([good, good | damage]))


@pytest.mark.parametrize("table", DESCRIBED.values(), ids=DESCRIBED)
def test_pandera_is_given_each_columns_type_and_nullability_and_the_key(table):
    schema = table.schema.pandera
    assert {name: c.dtype.type for name, c in schema.columns.items()} == dict(table.dtypes)
    assert [c.nullable for c in schema.columns.values()] == [
        c.nullable for c in table.columns.values()
    ]
    assert (schema.unique or []) == list(table.key)
    schema.validate(table.dtypes.to_frame())


EVERY_KIND = Schema(
    "made up",
    {
        "id": Column(pl.Int64()),
        "score": Column(pl.Float64()),
        "why": Column(pl.Int64(), nullable=True, required_if=pl.col("id") > 2),
        "size": Column(pl.Int64(), nullable=True, check=pl.col("size") > 0),
    },
    rules={"ordered": pl.col("why") <= pl.col("size")},
    key=["id", "why"],
)
TYPES = {name: column.dtype for name, column in EVERY_KIND.columns.items()}
SMALL = st.sampled_from([1, 2, 3, 0, None])


def complaint(validate, rows):
    try:
        validate(rows)
    except SchemaError as error:
        return str(error)
    return None


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(SMALL, st.sampled_from([1.0, 2.0, float("nan")]), SMALL, SMALL), max_size=3)
)
def test_leaving_out_what_is_already_proved_never_changes_the_verdict(rows):
    frame = pl.DataFrame(rows, TYPES, orient="row")
    assert complaint(EVERY_KIND.require, frame) == complaint(EVERY_KIND.pandera.validate, frame)


@pytest.mark.parametrize("damage", [lambda f: f.cast({"size": pl.Int8}), lambda f: f.drop("id")])
def test_a_wrong_type_or_a_missing_column_is_raised_and_rejects_no_row(damage):
    rows = pl.DataFrame([(1, 1.0, 1, 1)], TYPES, orient="row")
    assert EVERY_KIND.failure_cases(rows).is_empty()
    with pytest.raises(SchemaErrors):
        EVERY_KIND.failure_cases(damage(rows))
