"""From groups and formulas to rows of `metrics`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.scale import Scale
from agreement_core.engine.score.tallies import Groups
from agreement_core.stats import coefficients, one_vs_rest
from agreement_core.stats.arrays import Flags, Floats, Ints, spans
from agreement_core.stats.coefficients import Formula
from agreement_core.stats.intervals import Numbers, evaluate
from agreement_core.stats.prior import DISPUTED_CASES
from agreement_core.stats.tally import GroupedCounts

FORMULAS: Mapping[str, Formula] = {
    "percent_agreement": coefficients.percent_agreement,
    "krippendorff_alpha": coefficients.krippendorff_alpha,
    "fleiss_kappa": coefficients.fleiss_kappa,
    "gwet_ac": coefficients.gwet_ac,
    "brennan_prediger": coefficients.brennan_prediger,
    "cohen_kappa": coefficients.cohen_kappa,
    "accuracy": coefficients.accuracy,
    "specific_agreement": one_vs_rest.specific_agreement,
    "prevalence": one_vs_rest.prevalence,
    "precision": one_vs_rest.precision,
    "recall": one_vs_rest.recall,
    "f1": one_vs_rest.f1,
}
_STATUS = pl.Series("status", ["ok", "undefined", "empty"])


class Measure(NamedTuple):
    metric: str
    weights: str = "nominal"


@dataclass(frozen=True)
class Scored:
    """Some measures, each for every one of some groups."""

    groups: Groups
    numbers: Mapping[Measure, Numbers]
    ci_method: str = "beta"

    def only(self, measure: Measure) -> "Scored":
        return Scored(self.groups, {measure: self.numbers[measure]}, self.ci_method)


def measured(
    groups: Groups, scale: Scale, measures: Iterable[Measure], disputed: float = DISPUTED_CASES
) -> Scored:
    measures = list(dict.fromkeys(measures))
    by_class = "class" in groups.keys
    requests = [
        (
            coefficients.ordinal_alpha if weights == "ordinal" else FORMULAS[metric],
            one_vs_rest.YES_OR_NO if by_class else scale.distance(weights),
        )
        for metric, weights in measures
    ]
    numbers = evaluate(groups.tally, requests, disputed)
    return Scored(groups, dict(zip(measures, numbers, strict=True)))


def as_rows(scored: Sequence[Scored]) -> pl.DataFrame:
    """A row for each group and measure, in that order. One frame is far quicker than many."""
    keys = pl.concat([each.groups.keys for each in scored], how="diagonal")
    names = [(*measure, each.ci_method) for each in scored for measure in each.numbers]
    n_groups, n_measures = np.array([(len(e.groups.keys), len(e.numbers)) for e in scored]).T
    first_measure = np.cumsum(n_measures) - n_measures
    group, measure = spans(first_measure.repeat(n_groups), n_measures.repeat(n_groups))

    value, low, high, observed, expected = np.hstack(
        [np.stack(list(each.numbers.values()), axis=-1).reshape(5, -1) for each in scored]
    )
    tallies = [each.groups.tally for each in scored]
    n_cases = np.concatenate([tally.per_group.n for tally in tallies]).astype(np.int64)[group]
    metric, weights, ci_method = zip(*names, strict=True)
    numbers = {
        "value": value,
        "ci_low": low,
        "ci_high": high,
        "n_cases": n_cases,
        "observed": observed,
        "expected": expected,
        "weighted": np.concatenate([is_weighted(tally) for tally in tallies])[group],
    }
    methods = pl.Series("ci_method", [*ci_method, None])
    return keys[group].hstack(
        [
            *pl.DataFrame({"metric": metric, "weights": weights})[measure],
            *(pl.Series(name, column, nan_to_null=True) for name, column in numbers.items()),
            status_of(n_cases, value),
            methods.gather(np.where(np.isnan(value), len(names), measure)),
        ]
    )


def status_of(n_cases: Floats | Ints, value: Floats) -> pl.Series:
    return _STATUS.gather(np.where(n_cases == 0, 2, np.isnan(value)))


def is_weighted(tally: GroupedCounts) -> Flags:
    cases = tally.cases
    return tally.count((cases.weight != cases.n) | (cases.squared_weight != cases.n)) > 0
