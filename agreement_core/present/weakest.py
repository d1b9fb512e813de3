"""Picks out the weak classes, slices and raters, passing over those low from noise or skew."""

from statistics import NormalDist
from typing import Any

import polars as pl

from agreement_core.model.scales import implies_order

Row = dict[str, Any]

_FEWEST_CASES = 10
_LEAST_GAP = 0.05  # among millions of cases a far smaller gap is sure, and still does not matter
_FAR_BELOW = 0.2  # in agreement on a class, against that on labels in general
_FEW_CHOSEN = 20
_IS_WHOLE = pl.col("slice_name") == "all"
_IS_CLASS = pl.col("class").is_not_null()


def whole(summary: pl.DataFrame) -> Row:
    """Returns the headline row, given the `summary` of one question and rubric version."""
    return summary.filter(_IS_WHOLE, ~_IS_CLASS).row(0, named=True)


def is_clearly_below(row: Row, level: float | None) -> bool:
    """Returns whether an estimate is surely under `level`, and by enough to matter."""
    if level is None or row["value"] is None:
        return False
    return bool(row["ci_high"] < level and row["value"] <= level - _LEAST_GAP)


def weak_classes(classes: list[Row], headline: Row, level: float | None) -> list[Row]:
    """Returns the classes that are clearly below `level`, or agreed on far less often than labels.

    The most surely low comes first. A rare class in a small sample is never surely low, so it is
    kept and marked `is_unsure`.
    """
    raw, weak = headline["percent_agreement"], []
    for row in classes if level is not None else ():
        is_sure = is_clearly_below(row, level)
        if raw is None:
            weak += [row | {"is_unsure": False}] * is_sure
        elif row["status"] == "ok" and row["n_any"] > row["n_all"]:
            gap = raw - row["specific_agreement"]
            if (is_sure and gap > 0) or gap >= _FAR_BELOW:
                weak.append(row | {"is_unsure": not is_sure and row["n_any"] < _FEW_CHOSEN})
    # Ranked by the top of the interval, which a class with few cases cannot get low.
    return sorted(weak, key=lambda row: (round(row["ci_high"], 6), row["value"], row["class"]))


def scarce_classes(classes: list[Row]) -> list[Row]:
    """Returns the classes with too few cases to be called weak or sound, the rarest first."""
    scarce = (
        row for row in classes if 0 < (row["n_any"] or 0) < min(_FEWEST_CASES, row["n_cases"] / 10)
    )
    return sorted(scarce, key=lambda row: (row["n_any"], row["class"]))


def kappa_measure(headline: Row) -> dict[str, str]:
    """Returns the metric and weights by which a rater is compared with a reference or people."""
    if headline["metric"] == "f1":  # spans and boxes have no kappa
        return {"metric": "f1", "weights": headline["weights"]}
    weights = "quadratic" if implies_order(headline["weights"]) else "nominal"
    return {"metric": "cohen_kappa", "weights": weights}


def against(metrics: pl.DataFrame, comparison: str, headline: dict[str, Any]) -> pl.DataFrame:
    """Returns each rater's kappa in the comparison `reference` or `model`, the lowest first.

    Kappa has quadratic weights on an ordered scale. `accuracy` counts exact matches.
    """
    rows = metrics.filter(_IS_WHOLE, ~_IS_CLASS, comparison=comparison)
    same = rows.filter(metric="accuracy", weights="nominal")
    kappas = rows.filter(**kappa_measure(headline)).join(
        same.select("rater_a", accuracy="value"), on="rater_a", how="left"
    )
    return kappas.with_columns(against="rater_b").sort("ci_high", "rater_a", nulls_last=True)


def weak_slices(slices: list[Row], headline: Row) -> list[Row]:
    """Returns the slices clearly below the headline in which raw agreement is surely lower too.

    A slice that is nearly all one class has a low coefficient however careful its raters are.
    """
    judged = [row for row in slices if row["status"] == "ok" and row["n_cases"] >= _FEWEST_CASES]
    lower = [row for row in judged if is_clearly_below(row, headline["value"])]
    if (raw := headline["percent_agreement"]) is None:
        return sorted(lower, key=lambda row: row["ci_high"])
    # Among many slices some are low by chance, so the bound widens with their number.
    z = NormalDist().inv_cdf(1 - 0.05 / max(len(judged), 2))

    def at_best(row: Row) -> float:
        return _wilson_upper(row["percent_agreement"], row["n_cases"], z)

    return sorted((row for row in lower if at_best(row) < raw), key=at_best)


def _wilson_upper(share: float, n: int, z: float) -> float:
    """Returns the upper limit of Wilson's score interval for a proportion."""
    spread: float = z * (max(share * (1 - share), 0) / n + z**2 / (4 * n**2)) ** 0.5
    return (share + z**2 / (2 * n) + spread) / (1 + z**2 / n)
