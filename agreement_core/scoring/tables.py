"""The frames that scoring returns, and their columns."""

from dataclasses import dataclass
from functools import cache

import polars as pl

Columns = dict[str, type[pl.DataType]]


def _schema(columns: Columns) -> pl.Schema:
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

COMMENTS: dict[str, dict[str, str]] = {
    "judges": {
        "": "Can a model stand in for a person? One row per model.",
        "model": "The rater of role model.",
        "weights": "How near misses count, in both coefficients.",
        "n_cases": "Cases labelled by the model and at least two people. All figures use these.",
        "judge_kappa": "Cohen's kappa between the model and the people, their tables summed.",
        "human_alpha": "Krippendorff's alpha among the people.",
        "difference": "judge_kappa minus human_alpha. Below 0, the model agrees less than they do.",
        "status": "Of the difference: ok, undefined or empty. Only ok has a value.",
        "ci_low": "Lower end of the 95% interval of the difference.",
        "ci_high": "Upper end of the 95% interval of the difference.",
        "weighted": "Whether the coefficients use sample weights. The test never does.",
        "margin": "The advantage that a person may have over a model that still passes.",
        "n_humans": "People held out in turn by the alternative annotator test.",
        "n_passed": "People against whom the model passed.",
        "advantage_probability": "Share of cases where the model did at least as well as the "
        "person held out, averaged over people.",
        "verdict": "pass, fail, uninformative (always giving the commonest label passes too) or "
        "too_few_humans (fewer than three could be held out).",
    },
    "judge_tests": {
        "": "The alternative annotator test. One row per model and person held out.",
        "model": "The rater of role model.",
        "rater": "The person held out.",
        "n_cases": "Cases labelled by the model, this person and at least one other.",
        "judge_wins": "Cases where the model matched the others at least as well as this person.",
        "human_wins": "Cases where this person matched the others at least as well as the model.",
        "p_value": "One-sided t-test that the person's advantage is below the margin, uncorrected.",
        "passed": "Whether that holds after the Benjamini-Yekutieli correction at 0.05.",
    },
    "workings": {
        "": "Count tables as the formulas use them, only where confusion is not enough: cases "
        "have different numbers of raters, or sample weights.",
        "rater_a": "The rater of label_a; NULL in the pooled table.",
        "rater_b": "The rater of label_b; NULL in the pooled table.",
        "panel_size": "Raters on each case counted in this row; NULL in a pair's table.",
        "label_a": "One label of the pair.",
        "label_b": "The other label.",
        "n": "Pairs of labels, counted as in confusion.",
        "weighted_n": "The same, each counting for its case's sample weight.",
    },
}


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
