"""Builds the tables that say, by standard and slice, how a model does and where it is wrong."""

import numpy as np
import polars as pl

from agreement_core.engine.score.calls import STANDARDS, Standard, model_kappa
from agreement_core.engine.score.grouping import Grouper, KeyedCounts
from agreement_core.engine.score.rows import is_weighted, measured, status_of, whole_cases
from agreement_core.engine.score.tables import conform
from agreement_core.model.counts import Counts
from agreement_core.model.scales import Measure
from agreement_core.stats import one_vs_rest
from agreement_core.stats.arrays import Flags, Floats, Ints
from agreement_core.stats.coefficients import cohen_kappa, krippendorff_alpha
from agreement_core.stats.corrected import corrected_rates
from agreement_core.stats.intervals import Numbers, compare, evaluate, upper_limit_among
from agreement_core.stats.prior import DISPUTED_CASES_FOR_RETRIEVAL
from agreement_core.stats.ratings import mean_offset, rank_correlation

_FEWEST_CASES = 20  # for a concern
_WEAK_BY = 0.1  # how far a weak slice's kappa is under that of all cases, at least


def with_limits(name: str, numbers: Numbers) -> dict[str, Floats]:
    """Returns the columns NAME, NAME_low and NAME_high."""
    return {name: numbers.value, f"{name}_low": numbers.low, f"{name}_high": numbers.high}


def beside(keys: pl.DataFrame, **columns: object) -> pl.DataFrame:
    """Adds arrays and constants to the keys of some groups. NaN becomes null."""
    return keys.with_columns(
        pl.Series(name, each, nan_to_null=True)
        if isinstance(each, np.ndarray | pl.Series)
        else pl.lit(each).alias(name)
        for name, each in columns.items()
    )


def _kappa_rows(standard: Standard, kappa: Numbers) -> pl.DataFrame:
    """Returns the columns that `judge_scores` and `judge_trend` share, for every group."""
    grouped = standard.checked.grouped
    return beside(
        standard.keys,
        against=standard.name,
        **model_kappa(standard.scale)._asdict(),
        value=kappa.value,
        status=status_of(whole_cases(grouped), kappa.value),
        ci_low=kappa.low,
        ci_high=kappa.high,
        n_cases=whole_cases(grouped),
        n_missing=standard.n_missing,
        weighted=is_weighted(grouped),
    )


_WAS_MET = pl.col("n_cases") + pl.col("n_missing") > 0


def score_judge_trend(counts: Counts) -> pl.DataFrame:
    """Returns the rows of `judge_trend`, given `judged` with `period_start`."""
    grouper, measure, frames = Grouper(counts), model_kappa(counts.scale), []
    for name in STANDARDS:
        if standard := Standard.of(grouper, counts.judged, name, "period_start"):
            kappa = measured(standard.checked, counts.scale, [measure]).numbers[measure]
            frames.append(_kappa_rows(standard, kappa).filter(_WAS_MET))
    return conform(frames, "judge_trend")


def score_rows(standard: Standard) -> pl.DataFrame:
    """Returns the rows of `judge_scores`, with the further columns that `judges` takes from it."""
    scale, grouped = standard.scale, standard.checked.grouped
    measures = [model_kappa(scale), Measure("accuracy", scale.raw_weights)]
    kappa, accuracy = measured(standard.checked, scale, measures).numbers.values()
    paired, distance = standard.with_two_people, scale.distance(scale.rater_weights)
    judge, humans, gap = compare(paired, cohen_kappa, krippendorff_alpha, distance)
    columns = {
        "accuracy": accuracy.value if scale.has_classes else accuracy.value * np.nan,
        "by_verdict": standard.by_verdict & is_weighted(grouped),
        "n_with_two": whole_cases(paired),
        "is_gap_weighted": is_weighted(paired),
        "judge_kappa": judge,
        "human_alpha": humans,
        **with_limits("difference", gap),
        "concern": concerns(
            standard.whole, whole_cases(grouped), whole_cases(paired), kappa, accuracy, gap
        ),
    }
    if scale.is_ordered:
        columns |= with_limits("mean_offset", mean_offset(grouped, scale.values))
        columns |= with_limits("rank_correlation", rank_correlation(grouped))
    return beside(_kappa_rows(standard, kappa), **columns).filter(_WAS_MET)


def concerns(
    whole: Ints, n_cases: Ints, n_with_two: Ints, kappa: Numbers, accuracy: Numbers, gap: Numbers
) -> pl.Series:
    """Names what is clearly wrong with each group. Limits allow for the number of slices tried."""
    is_slice = whole != np.arange(len(whole))
    has_enough = n_cases >= _FEWEST_CASES
    n_tried = np.where(is_slice, np.bincount(whole, has_enough & is_slice)[whole], 1).clip(1)
    has_people = (n_with_two >= _FEWEST_CASES) & np.isfinite(gap.value)
    # Kappa is low wherever one class is nearly all, so a weak slice must have more errors too.
    is_weak = (
        (kappa.value <= kappa.value[whole] - _WEAK_BY)
        & (upper_limit_among(kappa, n_tried) < kappa.value[whole])
        & (accuracy.high < accuracy.value[whole])
    )
    found: dict[str, Flags] = {
        "below_people": has_people & (upper_limit_among(gap, n_tried) < 0),
        "chance": has_enough & ~is_slice & (kappa.low <= 0),
        "weak_slice": has_enough & ~has_people & is_weak,
    }
    first = np.select(list(found.values()), range(len(found)), len(found))
    return pl.Series([*found, None]).gather(first)


def class_rows(standard: Standard, by_class: KeyedCounts) -> pl.DataFrame:
    """Returns the rows of `judge_classes`, from the yes-or-no groups of the checked cases."""
    formulas = one_vs_rest.recall, one_vs_rest.true_negative_rate
    requests = [(formula, one_vs_rest.YES_OR_NO) for formula in formulas]
    grouped = by_class.grouped
    positive, negative = evaluate(grouped, requests, DISPUTED_CASES_FOR_RETRIEVAL)
    return beside(
        by_class.keys,
        against=standard.name,
        **with_limits("true_positive_rate", positive),
        **with_limits("true_negative_rate", negative),
        n_cases=whole_cases(grouped),
        weighted=is_weighted(grouped),
    )


def corrected_rows(standard: Standard) -> pl.DataFrame:
    """Returns the rows of `corrected_rates`: every class, in each group with any label."""
    cases, scale = standard.cases, standard.scale
    rates = np.array(list(corrected_rates(cases, scale.members, len(scale.classes))))
    raw, value, low, high = rates.transpose(1, 2, 0).reshape(4, -1)
    groups = beside(
        standard.keys,
        against=standard.name,
        n_cases=cases.count(cases.is_answered),
        n_checked=cases.count(cases.is_answered & cases.is_checked),
        n_missing=cases.count(~cases.is_answered),
    )
    rows = groups.join(scale.classes.to_frame("class"), how="cross", maintain_order="left_right")
    return beside(rows, raw=raw, value=value, ci_low=low, ci_high=high).filter(
        pl.col("n_cases") > 0
    )
