"""What a label row must satisfy to reach the ledger."""

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors


def _has_rater(rows: pa.PolarsData) -> pl.LazyFrame:
    return rows.lazyframe.select(pl.col("rater").is_not_null() | (pl.col("state") == "unlabelled"))


def _has_label(rows: pa.PolarsData) -> pl.LazyFrame:
    return rows.lazyframe.select(pl.col("label").is_not_null() | (pl.col("state") != "label"))


def _has_time(rows: pa.PolarsData) -> pl.LazyFrame:
    return rows.lazyframe.select(pl.col("labelled_at").is_not_null() | ~pl.col("is_timed"))


def _is_positive(rows: pa.PolarsData) -> pl.LazyFrame:
    weight = pl.col("sample_weight")
    return rows.lazyframe.select((weight.is_finite() & (weight > 0)).fill_null(True))


def _nullable(check: pa.Check) -> pa.Column:
    return pa.Column(checks=check, nullable=True)


# Parsing leaves null what it cannot read (NaN, for a weight); here that becomes a verdict.
LABEL_ROWS = pa.DataFrameSchema(
    {
        "case_id": pa.Column(pl.String),
        "role": pa.Column(),
        "rater": _nullable(pa.Check(_has_rater, ignore_na=False)),
        "label": _nullable(pa.Check(_has_label, ignore_na=False)),
        "labelled_at": _nullable(pa.Check(_has_time, ignore_na=False)),
        "sample_weight": _nullable(pa.Check(_is_positive, ignore_na=False)),
    },
    name="label rows",
)


def failures(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """For each column that breaks the schema, the indices of the rows in which it does."""
    try:
        # These checks decide what counts, so no PANDERA_* variable may turn them off.
        with config_context(
            validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA
        ):
            LABEL_ROWS.validate(rows, lazy=True)
    except SchemaErrors as errors:
        found: pl.DataFrame = errors.failure_cases
        if found["index"].has_nulls():  # the frame's shape is wrong, which no user can cause
            raise
        return {str(column): part["index"] for (column,), part in found.group_by("column")}
    return {}
