"""The frames that scoring returns, and their columns."""

from dataclasses import dataclass
from functools import cache

import polars as pl

Columns = dict[str, type[pl.DataType]]


def _schema(columns: Columns) -> pl.Schema:
    """Gives mypy the type of each literal."""
    return pl.Schema(columns)


SLICE: Columns = {"comparison": pl.String, "slice_name": pl.String, "slice_value": pl.String}
RATERS: Columns = {"rater_a": pl.String, "rater_b": pl.String}
_LABELS: Columns = {"label_a": pl.String, "label_b": pl.String}
_NUMBER: Columns = {
    "metric": pl.String,
    "weights": pl.String,
    "value": pl.Float64,
    "status": pl.String,
    "ci_low": pl.Float64,
    "ci_high": pl.Float64,
}

METRICS = _schema(
    {
        **SLICE,
        "class": pl.String,
        **RATERS,
        **_NUMBER,
        "ci_method": pl.String,
        "n_cases": pl.Int64,
        "observed": pl.Float64,
        "expected": pl.Float64,
        "weighted": pl.Boolean,
    }
)
# In the pooled table `n` counts ordered pairs of different raters on a case, so it is symmetric.
CONFUSION = _schema({**SLICE, **RATERS, **_LABELS, "n": pl.Int64})
WORKINGS = _schema(
    {**SLICE, **RATERS, "panel_size": pl.Int64, **_LABELS, "n": pl.Int64, "weighted_n": pl.Float64}
)
SUMMARY = _schema(
    {
        **SLICE,
        "class": pl.String,
        **_NUMBER,
        "n_cases": pl.Int64,
        "percent_agreement": pl.Float64,
        "n_any": pl.Int64,
        "n_all": pl.Int64,
        "specific_agreement": pl.Float64,
        "weighted": pl.Boolean,
    }
)
TREND = _schema(
    {**SLICE, "period_start": pl.Date, "class": pl.String, **_NUMBER, "n_cases": pl.Int64}
)
JUDGES = _schema(
    {
        "model": pl.String,
        "weights": pl.String,
        "n_cases": pl.Int64,
        "judge_kappa": pl.Float64,
        "human_alpha": pl.Float64,
        "difference": pl.Float64,
        "status": pl.String,
        "ci_low": pl.Float64,
        "ci_high": pl.Float64,
        "weighted": pl.Boolean,
        "margin": pl.Float64,
        "n_humans": pl.Int64,
        "n_passed": pl.Int64,
        "advantage_probability": pl.Float64,
        "verdict": pl.String,
    }
)
JUDGE_TESTS = _schema(
    {
        "model": pl.String,
        "rater": pl.String,
        "n_cases": pl.Int64,
        "judge_wins": pl.Int64,
        "human_wins": pl.Int64,
        "p_value": pl.Float64,
        "passed": pl.Boolean,
    }
)
NOTES = _schema({"topic": pl.String, "note": pl.String})


@dataclass(frozen=True)
class Scores:
    """All that is published about one question under one rubric version."""

    metrics: pl.DataFrame
    confusion: pl.DataFrame
    workings: pl.DataFrame
    summary: pl.DataFrame
    judges: pl.DataFrame
    judge_tests: pl.DataFrame
    notes: pl.DataFrame


def conform(frames: list[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    """Stack frames under a schema. Columns that a frame lacks are NULL, and others are dropped."""
    empty = _empty(tuple(schema.items()))
    if not frames:
        return empty.clone()
    return pl.concat([empty, *frames], how="diagonal")[:, : len(schema)]


@cache
def _empty(columns: tuple[tuple[str, pl.DataType], ...]) -> pl.DataFrame:
    return pl.DataFrame(schema=columns)
