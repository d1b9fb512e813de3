"""Conger's kappa and the ICCs. They need to know who gave each label, so slices have none."""

from functools import partial

import numpy as np
import polars as pl

from agreement_core.engine.score.rows import Measure, Scored
from agreement_core.engine.score.tallies import Groups, Tallier
from agreement_core.stats import icc
from agreement_core.stats.coefficients import conger_kappa
from agreement_core.stats.intervals import Numbers, evaluate


def score_whole_panel(tallier: Tallier, whole: Groups, by_rater: pl.DataFrame) -> list[Scored]:
    """`whole` is the compared cases of the whole population, as one group."""
    scale, size = tallier.scale, tallier.panel_sizes(by_rater)
    scored = []
    if not scale.continuous:
        conger = partial(conger_kappa, tallier.labels_by_rater(by_rater.filter(size > 1)))
        numbers = evaluate(whole.tally, [(conger, scale.distance(w)) for w in scale.weights])
        measures = [Measure("conger_kappa", weights) for weights in scale.weights]
        scored.append(Scored(whole, dict(zip(measures, numbers, strict=True))))
    if scale.numeric:
        n_raters = by_rater["rater"].n_unique()
        complete = Groups(whole.keys, whole.tally.where(whole.tally.size == n_raters))
        raters = tallier.labels_by_rater(by_rater.filter(size == np.maximum(n_raters, 2)))
        two_way = partial(icc.two_way, complete.tally, raters, scale.values)
        scored += [
            _iccs("icc_1", whole, *icc.one_way(whole.tally, scale.values)),
            _iccs("icc_2", complete, *two_way(absolute=True)),
            _iccs("icc_3", complete, *two_way(absolute=False)),
        ]
    return scored


def _iccs(metric: str, groups: Groups, single: Numbers, mean: Numbers) -> Scored:
    return Scored(groups, {Measure(metric): single, Measure(f"{metric}_k"): mean}, ci_method="f")
