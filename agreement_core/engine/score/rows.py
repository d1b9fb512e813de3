"""Computes coefficients for groups of cases, and lays them out as rows of `metrics`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import Grouper, KeyedCounts
from agreement_core.model.coefficients import Rows
from agreement_core.model.scales import Measure, Scale
from agreement_core.stats import one_vs_rest
from agreement_core.stats.arrays import Flags, Floats, Ints, spans
from agreement_core.stats.coefficients import CaseSums
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.intervals import Numbers, evaluate
from agreement_core.stats.prior import DISPUTED_CASES, DISPUTED_CASES_FOR_RETRIEVAL

_STATUS = pl.Series("status", ["ok", "undefined", "empty"])


@dataclass(frozen=True)
class Scored:
    """The values of some measures for every group in `keyed`."""

    keyed: KeyedCounts
    numbers: Mapping[Measure, Numbers]
    ci_method: str = "beta"

    def only(self, measure: Measure) -> "Scored":
        return Scored(self.keyed, {measure: self.numbers[measure]}, self.ci_method)


def measured(
    keyed: KeyedCounts, scale: Scale, measures: Sequence[Measure], disputed: float = DISPUTED_CASES
) -> Scored:
    """Computes each measure for every group. `disputed` sets the intervals' pseudo-counts."""
    by_class = "class" in keyed.keys
    requests = [
        (scale.formula(each), one_vs_rest.YES_OR_NO if by_class else scale.distance(each.weights))
        for each in measures
    ]

    def sum_cases(panel: CountMatrix) -> CaseSums:
        # Pseudo-counts use a second label, even if the question has only one.
        return scale.case_sums(replace(panel, label=panel.label % max(len(scale.labels), 1)))

    numbers = evaluate(keyed.grouped, requests, disputed, sum_cases)
    return Scored(keyed, dict(zip(measures, numbers, strict=True)))


def measured_against(grouper: Grouper, keyed: KeyedCounts) -> Iterator[Scored]:
    """Yields the numbers against a standard: over all classes, then for each class."""
    scale = grouper.scale
    if measures := scale.measures(Rows.STANDARD):
        yield measured(keyed, scale, measures)
    if measures := scale.measures(Rows.STANDARD_BY_CLASS):
        yield measured(grouper.by_class(keyed), scale, measures, DISPUTED_CASES_FOR_RETRIEVAL)


def as_rows(scored: Sequence[Scored]) -> pl.DataFrame:
    """Returns a row for each group and measure, in that order. One frame is quicker than many."""
    keys = pl.concat([each.keyed.keys for each in scored], how="diagonal")
    names = [(*measure, each.ci_method) for each in scored for measure in each.numbers]
    n_groups, n_measures = np.array([(len(e.keyed.keys), len(e.numbers)) for e in scored]).T
    first_measure = np.cumsum(n_measures) - n_measures
    group, measure = spans(first_measure.repeat(n_groups), n_measures.repeat(n_groups))

    value, low, high, observed, expected = np.hstack(
        [np.stack(list(each.numbers.values()), axis=-1).reshape(5, -1) for each in scored]
    )
    all_counts = [each.keyed.grouped for each in scored]
    n_cases = np.concatenate([whole_cases(grouped) for grouped in all_counts])[group]
    metric, weights, ci_method = zip(*names, strict=True)
    numbers = {
        "value": value,
        "ci_low": low,
        "ci_high": high,
        "n_cases": n_cases,
        "observed": observed,
        "expected": expected,
        "weighted": np.concatenate([is_weighted(grouped) for grouped in all_counts])[group],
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


def whole_cases(grouped: GroupedCounts) -> Ints:
    """Returns each group's number of cases. The shares of a case add up only to nearly 1."""
    return np.rint(grouped.per_group.n).astype(np.int64)


def status_of(n_cases: Floats | Ints, value: Floats) -> pl.Series:
    """Returns `empty` where there are no cases, `undefined` where the value is NaN, else `ok`."""
    return _STATUS.gather(np.where(n_cases == 0, 2, np.isnan(value)))


def is_weighted(grouped: GroupedCounts) -> Flags:
    """Returns, for each group, whether any of its cases has a sample weight other than 1."""
    cases = grouped.cases
    return grouped.count((cases.weight != cases.n) | (cases.squared_weight != cases.n)) > 0
