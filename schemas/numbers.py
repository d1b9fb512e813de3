"""The tables of agreement and of the counts behind it."""

import polars as pl

from agreement_core.schemas.columns import (
    AS_OF,
    CLASS,
    ESTIMATE,
    ESTIMATE_RULES,
    KEY,
    PAIR,
    WEIGHTED,
)
from agreement_core.schemas.table import COUNT, DAY, NUMBER, TEXT, Column, Table, optional

METRICS = Table(
    "metrics",
    "One row per number that any run published. Rows are never restated.",
    {
        **KEY,
        **AS_OF,
        **CLASS,
        **PAIR,
        **ESTIMATE,
        "ci_method": optional(TEXT, "How the interval was made."),
        "observed": optional(NUMBER, "Observed agreement."),
        "expected": optional(
            NUMBER, "Agreement expected by chance: value = (observed - expected) / (1 - expected)."
        ),
        **WEIGHTED,
    },
    rules=ESTIMATE_RULES,
    key=[*KEY, *CLASS, *PAIR, "metric", "weights"],
    latest="latest_metrics",
)

CONFUSION = Table(
    "confusion",
    "One row per filled cell of a count table, for every run. Rows are rater_a, columns rater_b.",
    {
        **KEY,
        **PAIR,
        "label_a": Column(TEXT, "The label that rater_a gave."),
        "label_b": Column(TEXT, "The label that rater_b gave."),
        "n": Column(COUNT, "Cases, or a model's calls; pooled, ordered pairs of raters on a case."),
    },
    rules={"cells are filled": pl.col("n") > 0},
    latest="latest_confusion",
)

WORKINGS = Table(
    "workings",
    "Count tables as the formulas use them, only where confusion is not enough: cases "
    "have different numbers of raters, weights, or several calls of a model.",
    {
        **KEY,
        "rater_a": optional(TEXT, "The rater of label_a; NULL in the pooled table."),
        "rater_b": optional(TEXT, "The rater of label_b; NULL in the pooled table."),
        "panel_size": optional(
            COUNT, "Raters on each case counted in this row; NULL in a pair's table."
        ),
        "label_a": Column(TEXT, "One label of the pair."),
        "label_b": Column(TEXT, "The other label."),
        "n": Column(COUNT, "Pairs of labels, counted as in confusion."),
        "weighted_n": Column(
            NUMBER, "The same, each counting for its weight and its share of a case."
        ),
    },
    latest="latest_workings",
)

COVERAGE = Table(
    "coverage",
    "One row per run and slice: what was compared and what was left out.",
    {
        **KEY,
        "n_cases": Column(COUNT, "Cases seen. Each version of a case is one."),
        "n_compared": Column(COUNT, "Cases with two labels or more."),
        "n_labels": Column(COUNT, "Labels that count, on compared cases or not."),
        "n_missing": Column(COUNT, "Labels left empty."),
        "n_abstained": Column(COUNT, "Labels that were abstentions."),
        "n_duplicate": Column(COUNT, "Rows that repeat what their rater had already said."),
        "n_conflict": Column(
            COUNT, "Labels that differ from one that nothing orders them against."
        ),
        "n_revised": Column(COUNT, "Labels before or after the one that this comparison takes."),
        "n_outranked": Column(COUNT, "Gaps and abstentions of a rater who also gave more."),
        "n_version_mismatch": Column(
            COUNT, "Case ids with a label whose partner is on another version."
        ),
        "n_excluded": Column(COUNT, "First-pass labels that the config excludes."),
    },
    rules={
        "no count is negative": pl.min_horizontal(pl.col("^n_.*$")) >= 0,
        "compared cases were seen": pl.col("n_compared") <= pl.col("n_cases"),
        "compared cases have two labels": 2 * pl.col("n_compared") <= pl.col("n_labels"),
    },
    key=list(KEY),
    latest="latest_coverage",
)

SUMMARY_HISTORY = Table(
    "summary_history",
    "One row per run, slice and class: the headline coefficient of the first-pass labels.",
    {
        **KEY,
        **AS_OF,
        **CLASS,
        **ESTIMATE,
        "percent_agreement": optional(NUMBER, "Raw agreement, from 0 to 1."),
        "n_any": optional(COUNT, "Compared cases to which anyone gave the class."),
        "n_all": optional(COUNT, "Compared cases to which everyone gave the class."),
        "specific_agreement": optional(
            NUMBER, "How often a second rater gives the class, if one did."
        ),
        **WEIGHTED,
    },
    rules={**ESTIMATE_RULES, "everyone is someone": pl.col("n_all") <= pl.col("n_any")},
    key=[*KEY, *CLASS],
    latest="summary",
)

TREND = Table(
    "trend",
    "The headline per slice, and per class in 'all', by period. Late labels restate it.",
    {
        **KEY,
        "period_start": Column(DAY, "The first day of the period. Weeks start on Monday."),
        "last_day": Column(DAY, "The day of the slice's newest case in the period."),
        **CLASS,
        **ESTIMATE,
    },
    rules=ESTIMATE_RULES,
    key=[*KEY, "period_start", *CLASS],
)
