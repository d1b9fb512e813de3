"""The tables on model judges: how good each is, where it is wrong, and whether it is steady."""

import polars as pl

from agreement_core.schemas.columns import ESTIMATE, ESTIMATE_RULES, QUESTION, RUBRIC, SCOPE, SLICE
from agreement_core.schemas.table import COUNT, DAY, FLAG, NUMBER, TEXT, Column, Table, optional


def _with_limits(name: str, comment: str) -> dict[str, Column]:
    return {
        name: optional(NUMBER, comment),
        f"{name}_low": optional(NUMBER, f"Lower end of the 95% interval of {name}."),
        f"{name}_high": optional(NUMBER, f"Upper end of the 95% interval of {name}."),
    }


_MODEL = {"model": Column(TEXT, "The rater of role model.")}
_AGAINST = {"against": Column(TEXT, "The standard: humans (their first pass) or reference.")}
_KEY = {**SCOPE, **_MODEL, **_AGAINST, **SLICE}
_INTERVAL = {name: ESTIMATE[name] for name in ("ci_low", "ci_high")}
_CHECKED = {"n_cases": Column(COUNT, "Cases that both the model and the standard labelled.")}
_WEIGHTED = {
    "weighted": Column(FLAG, "Whether cases are weighted, by sample_weight or a model's label.")
}
_KAPPA = {
    **ESTIMATE,
    **_CHECKED,
    "n_missing": Column(COUNT, "Cases that the standard labelled and the model left blank."),
    **_WEIGHTED,
}
_CLASS = {"class": Column(TEXT, "This class against the rest.")}

JUDGES = Table(
    "judges",
    "Can a model stand in for a person? One row per model.",
    {
        **SCOPE,
        **_MODEL,
        "weights": Column(TEXT, "How near misses count, in both coefficients."),
        "n_cases": Column(
            COUNT, "Cases labelled by the model and two people or more, which the difference uses."
        ),
        "judge_kappa": optional(
            NUMBER, "Cohen's kappa between the model and the people, their tables summed."
        ),
        "human_alpha": optional(NUMBER, "Krippendorff's alpha among the people."),
        "difference": optional(
            NUMBER, "judge_kappa minus human_alpha. Below 0, the model agrees less than they do."
        ),
        "status": Column(TEXT, "Of the difference: ok, undefined or empty. Only ok has a value."),
        "ci_low": optional(NUMBER, "Lower end of the 95% interval of the difference."),
        "ci_high": optional(NUMBER, "Upper end of the 95% interval of the difference."),
        "weighted": Column(
            FLAG, "Whether the coefficients weigh cases, as in judge_scores. The test never does."
        ),
        "margin": Column(
            NUMBER, "The advantage that a person may have over a model that still passes."
        ),
        "n_humans": Column(COUNT, "People held out in turn by the alternative annotator test."),
        "n_passed": Column(COUNT, "People against whom the model passed."),
        "advantage_probability": optional(
            NUMBER,
            "Share of cases where the model did at least as well as the person held out, "
            "averaged over people.",
        ),
        "verdict": Column(
            TEXT,
            "pass, fail, uninformative (a pass that the commonest label gets too) or "
            "too_few_humans (fewer than three could be held out).",
        ),
        "n_labelled": optional(COUNT, "Cases that the model's latest calls gave a label."),
        "n_missing": optional(COUNT, "Cases on which its latest calls are all blank."),
        "n_repeated": optional(COUNT, "Cases with two latest calls or more."),
        **_with_limits("self_agreement", "Krippendorff's alpha among the calls on those cases."),
    },
    latest="latest_judges",
)

JUDGE_TESTS = Table(
    "judge_tests",
    "The alternative annotator test. One row per model and person held out.",
    {
        **SCOPE,
        **_MODEL,
        "rater": Column(TEXT, "The person held out."),
        "n_cases": Column(
            COUNT, "Cases labelled by the model, this person and at least one other."
        ),
        "judge_wins": Column(
            COUNT, "Cases where the model matched the others at least as well as this person."
        ),
        "human_wins": Column(
            COUNT, "Cases where this person matched the others at least as well as the model."
        ),
        "p_value": optional(
            NUMBER, "One-sided t-test that the person's advantage is below the margin, uncorrected."
        ),
        "passed": Column(
            FLAG, "Whether that holds after the Benjamini-Yekutieli correction at 0.05."
        ),
    },
    latest="latest_judge_tests",
)

JUDGE_SCORES = Table(
    "judge_scores",
    "A model's latest calls against a standard. One row per model, standard and slice.",
    {
        **_KEY,
        **_KAPPA,
        "by_verdict": Column(
            FLAG, "Whether the checked cases were chosen by a model's label, and are reweighted."
        ),
        "accuracy": optional(NUMBER, "The share of the standard's labels that the model gave too."),
        "n_with_two": Column(COUNT, "Cases with two people or more, which the difference uses."),
        "judge_kappa": optional(NUMBER, "The model's kappa on those cases."),
        "human_alpha": optional(NUMBER, "Krippendorff's alpha among the people on those cases."),
        **_with_limits("difference", "judge_kappa minus human_alpha."),
        **_with_limits("mean_offset", "On an ordered scale, its rating minus the standard's."),
        **_with_limits("rank_correlation", "On an ordered scale, Spearman's correlation."),
        "concern": optional(
            TEXT,
            "below_people (the difference is clearly under 0), chance (kappa is not clearly over "
            "0), weak_slice (clearly worse than on all cases), or NULL.",
        ),
    },
    rules=ESTIMATE_RULES,
    key=list(_KEY),
    latest="latest_judge_scores",
)

JUDGE_CLASSES = Table(
    "judge_classes",
    "How often a model is right about each class. One row per model, standard, slice and class.",
    {
        **_KEY,
        **_CLASS,
        **_with_limits(
            "true_positive_rate", "Where the standard gave the class, how often the model did."
        ),
        **_with_limits(
            "true_negative_rate", "Where the standard did not, how often the model did not either."
        ),
        **_CHECKED,
        **_WEIGHTED,
    },
    key=[*_KEY, *_CLASS],
    latest="latest_judge_classes",
)

CORRECTED_RATES = Table(
    "corrected_rates_history",
    "The share of a class among all of a model's cases, corrected for the model's errors.",
    {
        **_KEY,
        **_CLASS,
        "raw": Column(NUMBER, "The share of its cases that the model put in the class."),
        "value": optional(
            NUMBER,
            "The share that the standard would. NULL if over 1% of the cases have a label from the "
            "model of which none was checked.",
        ),
        **_INTERVAL,
        "n_cases": Column(COUNT, "Cases that the model labelled."),
        "n_checked": Column(COUNT, "Those of them that the standard labelled too."),
        "n_missing": Column(COUNT, "Cases that the model left blank, which are in neither share."),
    },
    rules={
        "an interval holds the value": pl.col("value").is_between("ci_low", "ci_high"),
        "checked cases are cases": pl.col("n_checked") <= pl.col("n_cases"),
    },
    key=[*_KEY, *_CLASS],
    latest="corrected_rates",
)

JUDGE_COMPARISONS = Table(
    "judge_comparisons",
    "Two models on the cases that both labelled. One row per pair and standard.",
    {
        **SCOPE,
        "model_a": Column(TEXT, "The model whose name comes first."),
        "model_b": Column(TEXT, "The other model."),
        **_AGAINST,
        "weights": ESTIMATE["weights"],
        "kappa_a": optional(NUMBER, "Cohen's kappa of model_a with the standard, on these cases."),
        "kappa_b": optional(NUMBER, "That of model_b."),
        "difference": optional(NUMBER, "kappa_b minus kappa_a."),
        **_INTERVAL,
        "n_cases": Column(COUNT, "Cases that both models and the standard labelled."),
        "n_fixed": Column(COUNT, "Cases where model_b alone gives the standard's majority label."),
        "n_broken": Column(COUNT, "Cases where model_a alone does."),
        **_WEIGHTED,
    },
    key=[*SCOPE, "model_a", "model_b", "against"],
    latest="latest_judge_comparisons",
)

JUDGE_TREND = Table(
    "judge_trend",
    "A model's kappa by the period of its calls. A case counts once a period, by its last calls.",
    {
        **_KEY,
        "period_start": Column(DAY, "The first day of the period. Weeks start on Monday."),
        **_KAPPA,
    },
    rules=ESTIMATE_RULES,
    key=[*_KEY, "period_start"],
)

MODEL_SITUATIONS = Table(
    "model_situations",
    "One row per place where a model's errors gather, under the newest rubric version.",
    {
        **QUESTION,
        **RUBRIC,
        **_MODEL,
        "rank": Column(COUNT, "1 for the model's situation with the strongest evidence."),
        "description": Column(TEXT, "The finding, as a sentence."),
        "predicate": Column(TEXT, "SQL over the attributes of a case, true for the cases in it."),
        "n_cases": Column(COUNT, "The cases in it that have a label, and one from the model."),
        "n_errors": Column(COUNT, "Those of them that are in model_errors."),
        "share": Column(NUMBER, "Its part of all the model's errors, from 0 to 1."),
        "lift": Column(NUMBER, "Its rate of errors over that of all such cases."),
        "p_value": Column(NUMBER, "Fisher's exact test, on cases that were not used to find it."),
    },
    rules={"errors are cases": pl.col("n_errors") <= pl.col("n_cases")},
    key=["question", "model", "rank"],
)

# It has a row per case, so the config adds a column for each slice and shown attribute.
MODEL_ERRORS = Table(
    "model_errors",
    "One row per model and case on which one of its latest calls differs from the case's label.",
    {
        **QUESTION,
        "case_id": Column(TEXT, "The case."),
        "case_version": Column(TEXT, "Its newest version; '' if none is given."),
        **RUBRIC,
        **_MODEL,
        "model_label": Column(TEXT, "The model's label; of several that differ, the commonest."),
        "label": Column(TEXT, "The case's label, as in case_labels."),
        "basis": Column(TEXT, "What that label rests on, as in case_labels."),
        "n_calls": Column(COUNT, "The model's latest calls that gave a label."),
        "n_wrong": Column(COUNT, "Those of them that differ from the case's label."),
    },
    rules={"some calls are wrong": pl.col("n_wrong").is_between(1, "n_calls")},
)

JUDGE_TABLES = (
    JUDGES,
    JUDGE_TESTS,
    JUDGE_SCORES,
    JUDGE_CLASSES,
    CORRECTED_RATES,
    JUDGE_COMPARISONS,
    JUDGE_TREND,
    MODEL_SITUATIONS,
)
