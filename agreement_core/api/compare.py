"""Compares two models, from the published results alone."""

import polars as pl

from agreement_core.errors import UsageError, nearest
from agreement_core.store.results import ResultsFile, require_tables
from agreement_core.support.normalize import fold

_COLUMNS = [
    "question",
    "rubric_version",
    "against",
    "kappa_a",
    "kappa_b",
    "difference",
    "ci_low",
    "ci_high",
    "n_cases",
    "n_fixed",
    "n_broken",
    "weighted",
]


def compare(results: ResultsFile, model_a: str, model_b: str) -> pl.DataFrame:
    """Returns B's kappa less A's, for each question, rubric version and standard that both met."""
    require_tables(results, "latest_judge_comparisons")
    models = results.sql("SELECT DISTINCT model FROM latest_judges")["model"].to_list()
    a, b = _known(model_a, models), _known(model_b, models)
    if a == b:
        raise UsageError(
            f"Both names are the model '{a}'. Give each prompt or version its own rater name; "
            "`judge_trend` follows one model over time."
        )
    rows = results.sql(
        "FROM latest_judge_comparisons WHERE model_a IN ($a, $b) AND model_b IN ($a, $b)", a=a, b=b
    )
    if rows.is_empty():
        raise UsageError(
            f"'{a}' and '{b}' have no case in common that a person or a reference labelled too, on "
            "a question with a kappa. Run both on the cases that people checked."
        )
    if rows["model_a"][0] != a:
        rows = rows.with_columns(
            kappa_a="kappa_b",
            kappa_b="kappa_a",
            difference=pl.col("kappa_a") - pl.col("kappa_b"),
            ci_low=-pl.col("ci_high"),
            ci_high=-pl.col("ci_low"),
            n_fixed="n_broken",
            n_broken="n_fixed",
        )
    return rows.select(_COLUMNS).sort("question", "rubric_version", "against")


def _known(name: str, models: list[str]) -> str:
    """Returns a model's published name, or raises UsageError."""
    if found := [model for model in models if fold(model) == fold(name)]:
        return found[0]
    hint = nearest(name, models) or "Name it under [roles], and run again."
    raise UsageError(f"There is no model '{name}'. {hint}")
