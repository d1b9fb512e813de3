"""Builds `judge_comparisons`: every two models, on the cases that both labelled."""

from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.engine.score.calls import STANDARDS, Against, judged_cases, verdicts
from agreement_core.engine.score.grouping import Grouper, keys_of
from agreement_core.engine.score.judge_tables import beside
from agreement_core.engine.score.rows import is_weighted
from agreement_core.stats.arrays import Flags, Ints, distinct
from agreement_core.stats.coefficients import cohen_kappa
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.intervals import paired_difference
from agreement_core.stats.judged import JudgedCases, Strata


def comparison_rows(grouper: Grouper) -> list[pl.DataFrame]:
    """Returns a frame for each standard that two models met on the same cases."""
    rows = grouper.counts.judged_pairs
    if rows.is_empty():
        return []
    swap = pl.col("model_a") > pl.col("model_b")
    rows = rows.with_columns(
        pl.when(swap).then(f"{what}_{other}").otherwise(f"{what}_{side}").alias(f"{what}_{side}")
        for what in ("model", "calls")
        for side, other in ("ab", "ba")
    )
    met = (name for name, column in STANDARDS.items() if rows[column].count())
    return [_compared(grouper, rows, name) for name in met]


def _compared(grouper: Grouper, rows: pl.DataFrame, standard: Against) -> pl.DataFrame:
    scale, keys = grouper.scale, keys_of(rows, "model_a", "model_b")
    a, b = judged_cases(grouper, rows, keys, standard, "calls_a", "calls_b")
    # Either model's verdict may have chosen the checked cases, so the strata are of both at once.
    _, both = distinct(*(verdicts(scale)[_commonest(side.calls)] for side in (a, b)))
    strata = Strata(a, np.arange(len(both)), both, np.ones(len(both)))
    weight = a.weight * strata.factors(strata.were_chosen(np.arange(len(keys))))
    first, second = (
        replace(side, weight=weight).scorable(as_clusters=True).grouped for side in (a, b)
    )
    distance = scale.distance(scale.rater_weights)
    kappa_a, kappa_b, gap = paired_difference(first, second, cohen_kappa, distance)
    was_right, is_right = _is_right(a), _is_right(b)
    return beside(
        keys,
        against=standard,
        weights=scale.rater_weights,
        kappa_a=kappa_a,
        kappa_b=kappa_b,
        difference=gap.value,
        ci_low=gap.low,
        ci_high=gap.high,
        n_cases=a.count(a.is_checked),
        n_fixed=a.count(is_right & ~was_right),
        n_broken=a.count(was_right & ~is_right),
        weighted=is_weighted(first),
    ).filter(pl.col("n_cases") > 0)


def _commonest(labels: CountMatrix) -> Ints:
    """Returns each row's commonest label, the last of any that tie, or 0 for an empty row."""
    top = labels.where(labels.amount == labels.largest()[labels.row])
    found = np.zeros(labels.n_rows, dtype=np.int64)
    np.maximum.at(found, top.row, top.label)
    return found


def _is_right(cases: JudgedCases) -> Flags:
    """Marks the rows on which most of the calls give the label that most of the standard gives."""
    calls, panel = cases.calls, cases.panel
    has_majorities = (2 * calls.largest() > calls.sizes()) & (2 * panel.largest() > panel.sizes())
    return has_majorities & np.equal(_commonest(calls), _commonest(panel))
