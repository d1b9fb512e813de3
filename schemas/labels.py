"""What a label row must satisfy to reach the ledger."""

import polars as pl

from agreement_core.schemas.rules import Rules

_weight = pl.col("sample_weight")

# Parsing leaves null what it cannot read (NaN, for a weight); here that becomes a verdict.
LABEL_ROWS = Rules(
    "label rows",
    {
        "case_id": pl.col("case_id").is_not_null(),
        "role": pl.col("role").is_not_null(),
        "rater": pl.col("rater").is_not_null() | (pl.col("state") == "unlabelled"),
        "label": pl.col("label").is_not_null() | (pl.col("state") != "label"),
        "labelled_at": pl.col("labelled_at").is_not_null() | ~pl.col("is_timed"),
        "sample_weight": _weight.is_finite() & (_weight > 0),
    },
)
