"""Picks out the weak classes, slices and raters, passing over those low from noise or skew."""

from statistics import NormalDist
from typing import Any

import polars as pl

from agreement_core.model.scales import implies_order

_FEWEST_CASES = 10
_FAR_BELOW = 0.2  # in agreement on a class, against that on labels in general
_FEW_CHOSEN = 20
_IS_WHOLE = pl.col("slice_name") == "all"
_IS_CLASS = pl.col("class").is_not_null()


def whole(summary: pl.DataFrame) -> dict[str, Any]:
    """Returns the headline row, given the `summary` of one question and rubric version."""
    return summary.filter(_IS_WHOLE, ~_IS_CLASS).row(0, named=True)


def weak_classes(summary: pl.DataFrame, metrics: pl.DataFrame) -> pl.DataFrame:
    """Returns the classes that are surely below the headline, or agreed on far less often.

    The most surely low comes first. A rare class in a small sample is never surely low, so it is
    kept and marked `is_unsure`.
    """
    overall = whole(summary)
    raw, level = overall["percent_agreement"], _exact_level(overall, metrics)
    classes = summary.filter(_IS_WHOLE, _IS_CLASS, pl.col("n_any") > pl.col("n_all"), status="ok")
    if raw is None or level is None:
        return classes.clear().with_columns(is_unsure=False)
    is_sure, gap = pl.col("ci_high") < level, raw - pl.col("specific_agreement")
    weak = classes.filter((is_sure & (gap > 0)) | (gap >= _FAR_BELOW))
    marked = weak.with_columns(is_unsure=~is_sure & (pl.col("n_any") < _FEW_CHOSEN))
    # Ranked by the top of the interval, which a class with few cases cannot get low.
    return marked.sort(pl.col("ci_high").round(6), "specific_agreement", "class")


def scarce_classes(summary: pl.DataFrame) -> pl.DataFrame:
    """Returns the classes with too few cases to be called weak or sound, the rarest first."""
    is_rare = 10 * pl.col("n_any") < pl.col("n_cases")
    rows = summary.filter(_IS_WHOLE, _IS_CLASS, is_rare, pl.col("n_any") < _FEWEST_CASES)
    return rows.filter(pl.col("n_any") > 0).sort("n_any", "class")


def _exact_level(overall: dict[str, Any], metrics: pl.DataFrame) -> float | None:
    """Returns the overall value to compare classes with.

    A class gets no credit for near misses, so on an ordered scale this is nominal alpha.
    """
    plain = {"comparison": "independent", "metric": "krippendorff_alpha", "weights": "nominal"}
    exact = metrics.filter(_IS_WHOLE, ~_IS_CLASS, **plain)["value"]
    has_order = implies_order(overall["weights"])
    level: float | None = exact[0] if has_order and len(exact) else overall["value"]
    return level


def kappa_weights(headline: dict[str, Any]) -> str:
    """Returns the weights under which a rater is compared with the reference or with people."""
    return "quadratic" if implies_order(headline["weights"]) else "nominal"


def against(metrics: pl.DataFrame, comparison: str, headline: dict[str, Any]) -> pl.DataFrame:
    """Returns each rater's kappa in the comparison `reference` or `model`, the lowest first.

    Kappa has quadratic weights on an ordered scale. `percent_agreement` counts exact matches.
    """
    rows = metrics.filter(_IS_WHOLE, ~_IS_CLASS, comparison=comparison)
    same = rows.filter(metric="accuracy", weights="nominal")
    kappas = rows.filter(metric="cohen_kappa", weights=kappa_weights(headline)).join(
        same.select("rater_a", percent_agreement="value"), on="rater_a", how="left"
    )
    return kappas.sort("ci_high", "rater_a", nulls_last=True)


def weak_slices(summary: pl.DataFrame) -> pl.DataFrame:
    """Returns the slices surely below the headline in which raw agreement is surely lower too.

    A slice that is nearly all one class has a low coefficient however careful its raters are.
    """
    overall = whole(summary)
    slices = summary.filter(~_IS_WHOLE, ~_IS_CLASS, pl.col("n_cases") >= _FEWEST_CASES, status="ok")
    if overall["status"] != "ok":
        return slices.clear()
    lower = slices.filter(pl.col("ci_high") < overall["value"])
    if overall["percent_agreement"] is None:
        return lower.sort("ci_high", "slice_name", "slice_value")
    # Among many slices some are low by chance, so the bound widens with their number.
    z = NormalDist().inv_cdf(1 - 0.05 / max(slices.height, 2))
    best = _wilson_upper(pl.col("percent_agreement"), pl.col("n_cases"), z)
    return lower.filter(best < overall["percent_agreement"]).sort(best, "slice_name", "slice_value")


def _wilson_upper(share: pl.Expr, n: pl.Expr, z: float) -> pl.Expr:
    """Returns the upper limit of Wilson's score interval for a proportion."""
    spread = z * (share * (1 - share) / n + z**2 / (4 * n**2)).sqrt()
    return (share + z**2 / (2 * n) + spread) / (1 + z**2 / n)
