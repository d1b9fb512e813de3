from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from agreement_core.stats import coefficients as c
from agreement_core.stats import one_vs_rest
from agreement_core.stats.distances import Linear, Nominal
from agreement_core.stats.intervals import evaluate
from agreement_core.stats.prior import DISPUTED_CASES_FOR_RETRIEVAL
from benchmarks.simulated import careful_or_guessing, count_cases, coverage


@pytest.mark.parametrize(
    "formula", [c.cohen_kappa, c.fleiss_kappa, c.gwet_ac, c.brennan_prediger, c.krippendorff_alpha]
)
def test_influence_is_the_derivative_in_each_cells_weight(formula):
    labels = careful_or_guessing(np.random.default_rng(0), (1, 60, 4), [0.5, 0.3, 0.2], 0.5)
    grouped, step = count_cases(labels, first_alone=True), 1e-6

    def estimate(nudge):
        cases = grouped.cases._replace(weight=grouped.cases.weight + nudge)
        return formula(c.Ratings(replace(grouped, cases=cases), Linear(np.arange(3.0)))).estimate

    nudges = step * np.eye(len(grouped.group))
    slopes = [(estimate(up).value - estimate(-up).value)[0] / (2 * step) for up in nudges]
    np.testing.assert_allclose(estimate(0).influence(np.ones(1)), slopes, atol=1e-8)


def test_precision_has_jeffreys_interval():
    labels = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [7, 3, 2, 50], axis=0)
    request = (one_vs_rest.precision, Nominal(2))
    (found,) = evaluate(count_cases(labels[None], True), [request], DISPUTED_CASES_FOR_RETRIEVAL)
    assert [*found.low, *found.high] == pytest.approx(stats.beta(7.5, 3.5).interval(0.95))


@pytest.mark.parametrize(
    ("cases", "raters", "shares"),
    [(30, 2, [0.5, 0.5]), (300, 2, [0.98, 0.02]), (100, 5, [0.9, 0.1]), (50, 3, [1 / 12] * 12)],
)
def test_intervals_cover(cases, raters, shares):
    labels = careful_or_guessing(np.random.default_rng(0), (2000, cases, raters), shares, 0.6)
    (found,) = evaluate(count_cases(labels), [(c.krippendorff_alpha, Nominal(len(shares)))])
    assert 92 <= coverage(0.6, *found[:3]) <= 98
