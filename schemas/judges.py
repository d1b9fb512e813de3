"""The tables on whether a model can stand in for a person."""

from agreement_core.schemas.columns import SCOPE
from agreement_core.schemas.table import COUNT, FLAG, NUMBER, TEXT, Column, Table, optional

JUDGES = Table(
    "judges",
    "Can a model stand in for a person? One row per model.",
    {
        **SCOPE,
        "model": Column(TEXT, "The rater of role model."),
        "weights": Column(TEXT, "How near misses count, in both coefficients."),
        "n_cases": Column(
            COUNT, "Cases labelled by the model and at least two people. All figures use these."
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
            FLAG, "Whether the coefficients use sample weights. The test never does."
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
            "pass, fail, uninformative (always giving the commonest label passes too) or "
            "too_few_humans (fewer than three could be held out).",
        ),
    },
    latest="latest_judges",
)

JUDGE_TESTS = Table(
    "judge_tests",
    "The alternative annotator test. One row per model and person held out.",
    {
        **SCOPE,
        "model": Column(TEXT, "The rater of role model."),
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
