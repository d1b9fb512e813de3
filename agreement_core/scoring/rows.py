"""From groups and formulas to rows of `metrics`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.scoring.scale import Scale
from agreement_core.scoring.tallies import Groups
from agreement_core.stats import coefficients, one_vs_rest
from agreement_core.stats.arrays import Flags, Floats, Ints
from agreement_core.stats.coefficients import Formula
from agreement_core.stats.intervals import Numbers, evaluate
from agreement_core.stats.prior import DISPUTED_CASES
from agreement_core.stats.tally import Tally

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
_STATUS = pl.Series(["ok", "undefined", "empty"])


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

    def rows(self) -> pl.DataFrame:
        tally = self.groups.tally
        group, measure = np.divmod(np.arange(tally.n_groups * len(self.numbers)), len(self.numbers))
        value, low, high, observed, expected = (
            np.column_stack(column).ravel() for column in zip(*self.numbers.values(), strict=True)
        )
        n_cases = tally.per_group.n.astype(np.int64)[group]
        metric, weights = zip(*self.numbers, strict=True)
        columns = {
            "metric": pl.Series(metric).gather(measure),
            "weights": pl.Series(weights).gather(measure),
            "value": value,
            "status": status_of(n_cases, value),
            "ci_low": low,
            "ci_high": high,
            "ci_method": pl.Series([self.ci_method, None]).gather(np.isnan(value) * 1),
            "n_cases": n_cases,
            "observed": observed,
            "expected": expected,
            "weighted": is_weighted(tally)[group],
        }
        return self.groups.keys[group].hstack(pl.DataFrame(columns, nan_to_null=True))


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


def status_of(n_cases: Floats | Ints, value: Floats) -> pl.Series:
    return _STATUS.gather(np.where(n_cases == 0, 2, np.isnan(value)))


def is_weighted(tally: Tally) -> Flags:
    cases = tally.cases
    return tally.count((cases.weight != cases.n) | (cases.squared_weight != cases.n)) > 0
