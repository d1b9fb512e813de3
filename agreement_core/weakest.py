"""Which classes and slices deserve to be called weak: not the noisy ones, nor the skewed."""

from statistics import NormalDist
from typing import Any

import polars as pl

_FEWEST_CASES = 10
_IS_WHOLE = pl.col("slice_name") == "all"
_IS_CLASS = pl.col("class").is_not_null()


def whole(summary: pl.DataFrame) -> dict[str, Any]:
    """The headline among the `summary` rows of one question and rubric version."""
    return summary.filter(_IS_WHOLE, ~_IS_CLASS).row(0, named=True)


def weak_classes(summary: pl.DataFrame) -> pl.DataFrame:
    """Those agreed on less often than labels in general, with the most surely low first."""
    raw = whole(summary)["percent_agreement"]
    classes = summary.filter(_IS_WHOLE, _IS_CLASS, pl.col("n_any") > pl.col("n_all"), status="ok")
    if raw is None:
        return classes.clear()
    weak = classes.filter(pl.col("specific_agreement") < raw)
    # Ranked by the top of the interval, which a class with few cases cannot get low.
    return weak.sort(pl.col("ci_high").round(6), "specific_agreement", "class")


def weak_slices(summary: pl.DataFrame) -> pl.DataFrame:
    """Those surely below the headline, where raters also surely disagree more often.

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
    spread = z * (share * (1 - share) / n + z**2 / (4 * n**2)).sqrt()
    return (share + z**2 / (2 * n) + spread) / (1 + z**2 / n)
