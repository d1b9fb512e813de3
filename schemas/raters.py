"""The tables on raters over time, and on groups of raters."""

import polars as pl

from agreement_core.schemas.columns import ESTIMATE, ESTIMATE_RULES, QUESTION, RUBRIC
from agreement_core.schemas.table import COUNT, DAY, NUMBER, TEXT, Column, Table, optional

RATER_TREND = Table(
    "rater_trend",
    "One row per independent rater and period, by the day of each of their first-pass labels.",
    {
        **QUESTION,
        **RUBRIC,
        "rater": Column(TEXT, "The rater."),
        "period_start": Column(DAY, "The first day of the period that `trend` sets."),
        "n_labels": Column(COUNT, "Their labels that count, those on control cases included."),
        "n_compared": Column(COUNT, "Those on a case that another rater labelled too."),
        "agreement_with_others": optional(
            NUMBER,
            "The share of others' labels on their cases that equal theirs; "
            "F1 on spans or boxes, and NULL for continuous scores.",
        ),
        "n_reference": Column(COUNT, "Their labels on cases with a reference or a gold label."),
        "accuracy": optional(
            NUMBER, "The share of those that equal it; F1 or NULL as for the others' labels."
        ),
    },
    rules={
        "compared labels were given": pl.max_horizontal("n_compared", "n_reference")
        <= pl.col("n_labels"),
        "shares lie between 0 and 1": pl.all_horizontal(pl.col(pl.Float64).is_between(0, 1)),
    },
    key=["question", "rubric_version", "rater", "period_start"],
)

RATER_GROUPS = Table(
    "rater_groups",
    "One row per pair of groups that share a case, on first-pass labels: alpha within a group, "
    "and between two Cohen's kappa on the summed tables of their raters' pairs. "
    "On spans or boxes, F1.",
    {
        **QUESTION,
        **RUBRIC,
        "group_a": Column(TEXT, "The group that comes first by name."),
        "group_b": Column(TEXT, "The other group, or the same one."),
        **ESTIMATE,
        "n_cases": Column(COUNT, "Cases with a label from each, or with two from the one group."),
    },
    rules=ESTIMATE_RULES,
    key=["question", "rubric_version", "group_a", "group_b"],
)
