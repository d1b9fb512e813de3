"""Each rule on the result tables, with a row that just keeps it and one that just breaks it."""

import polars as pl
import pytest
from pandera.errors import SchemaError

from agreement_core.schemas.cases import CASE_LABELS, FORMER_CASE_LABELS
from agreement_core.schemas.results import TABLES
from agreement_core.schemas.rules import Rules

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
            "exactly the unresolved lack a label",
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
    rules = Rules(table, {rule: DESCRIBED[table].rules[rule]})
    rules.require(pl.DataFrame([good]))
    with pytest.raises(SchemaError, match=rule):
        rules.require(pl.DataFrame([good, good | damage]))
