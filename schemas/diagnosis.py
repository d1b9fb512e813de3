"""Where and why raters disagree. These tables describe each question's newest rubric, now."""

import polars as pl

from agreement_core.schemas.columns import QUESTION, RUBRIC
from agreement_core.schemas.table import COUNT, DAY, NUMBER, TEXT, TEXTS, Column, Table, optional

_SCOPE = {**QUESTION, **RUBRIC}
_SHARE = {"share": Column(NUMBER, "Its part of all the question's disagreements, from 0 to 1.")}
_RATER = {"rater": Column(TEXT, "An independent rater.")}

SITUATIONS = Table(
    "situations",
    "One row per place where disagreements gather. Scattered ones give no row.",
    {
        **_SCOPE,
        "rank": Column(COUNT, "1 for the one with the strongest evidence."),
        "description": Column(TEXT, "The finding, as a sentence."),
        "predicate": Column(TEXT, "SQL over the attributes of a case, true for the cases in it."),
        "n_cases": Column(COUNT, "All the compared cases that the predicate selects."),
        "n_disagreements": Column(COUNT, "Those of them on which first-pass labels disagree."),
        **_SHARE,
        "lift": Column(NUMBER, "Its rate of disagreement over that of all compared cases."),
        "p_value": Column(NUMBER, "Fisher's exact test, on cases that were not used to find it."),
    },
    rules={
        "disagreements are cases": pl.col("n_disagreements") <= pl.col("n_cases"),
        "a share is one": pl.col("share").is_between(0, 1),
    },
    key=["question", "rank"],
)

SITUATION_SEARCHES = Table(
    "situation_searches",
    "One row per question: what was searched for situations, and what came of it.",
    {
        **_SCOPE,
        "outcome": Column(TEXT, "found, scattered, too_few or nothing_to_search."),
        "finding": Column(TEXT, "The outcome, as a sentence."),
        "n_compared": Column(COUNT, "Cases with two labels or more."),
        "n_disagreements": Column(COUNT, "Those on which first-pass labels disagree."),
        "n_searched": Column(COUNT, "Compared cases in the sample that was searched."),
        "searched": Column(TEXTS, "The attributes that were searched."),
        "left_out": Column(TEXTS, "The attributes that were not, each with the reason."),
    },
    key=["question"],
)

SITUATION_EXAMPLES = Table(
    "situation_examples",
    "One row per example of a situation: a pointer into disagreements.",
    {
        **_SCOPE,
        "rank": Column(COUNT, "The situation; see situations."),
        "labelled_on": Column(DAY, "The case's day."),
        "case_version": Column(TEXT, "The version of the case; '' if none is given."),
        "case_digest": Column(TEXT, "sha256(case_id)."),
    },
)

CONFUSED_PAIRS = Table(
    "confused_pairs",
    "The pairs of labels that most often meet on one case, in the first pass.",
    {
        **_SCOPE,
        "rank": Column(COUNT, "1 for the commonest."),
        "label_a": Column(TEXT, "The label that comes first among the classes."),
        "label_b": Column(TEXT, "The other label."),
        "n_cases": Column(COUNT, "Cases that were given both."),
        **_SHARE,
    },
    key=["question", "rank"],
)

RATERS = Table(
    "raters",
    "One row per question and independent rater, on first-pass labels.",
    {
        **_SCOPE,
        **_RATER,
        "n_labels": Column(COUNT, "Their labels that count."),
        "n_compared": Column(COUNT, "Those on a case that another rater labelled too."),
        "agreement_with_others": optional(
            NUMBER,
            "The share of others' labels on their cases that equal theirs; for continuous scores, "
            "with quadratic weights.",
        ),
        "kappa_with_others": optional(
            NUMBER, "Cohen's kappa on their tables with each of the others, summed."
        ),
        "alpha_without": optional(NUMBER, "Alpha on the question's scale without their labels."),
        "mean_offset": optional(
            NUMBER, "On a scale with an order, their label minus the others', on average."
        ),
        "flag": optional(TEXT, "constant, random, inverted or copy; NULL for none."),
        "evidence": optional(TEXT, "Why they are flagged."),
    },
    rules={
        "a flag has evidence": pl.col("flag").is_null() == pl.col("evidence").is_null(),
        "no number is NaN": pl.all_horizontal(pl.col(pl.Float64).is_finite()),
    },
    key=["question", "rater"],
)

RATER_CLASSES = Table(
    "rater_classes",
    "One row per rater and class that was given on their compared cases.",
    {
        **_SCOPE,
        **_RATER,
        "class": Column(TEXT, "The class."),
        "share": Column(NUMBER, "The share of those cases to which they gave it."),
        "others_share": Column(NUMBER, "The share to which the others gave it, on average."),
    },
)

DIAGNOSIS = (
    SITUATIONS,
    SITUATION_SEARCHES,
    SITUATION_EXAMPLES,
    CONFUSED_PAIRS,
    RATERS,
    RATER_CLASSES,
)
