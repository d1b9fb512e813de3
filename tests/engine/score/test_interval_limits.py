"""The limits themselves, worked out as methods.md describes them. Coverage is too blunt for it."""

import numpy as np
import pytest
from scipy import stats

from agreement_core.engine.score import score
from tests.engine.score.made_up import Case, cases_of, close, counts_of, number


def pairs(**how_many):
    """`ab=3` is three cases that one rater called a, and the other b."""
    return cases_of([labels for labels, n in how_many.items() for _ in range(n)])


def limits(row):
    return row["ci_low"], row["ci_high"]


def beta_limits(value, variance, floor=0.0):
    share = (value - floor) / (1 - floor)
    worth = share * (1 - share) / (variance / (1 - floor) ** 2)
    ends = stats.beta(share * worth, (1 - share) * worth).interval(0.95)
    return tuple(floor + (1 - floor) * end for end in ends)


def test_raw_agreement_gains_one_unanimous_case_and_half_a_dispute():
    found = number(score(counts_of(pairs(aa=12, bb=5, ab=3))), "percent_agreement")
    assert limits(found) == close(stats.beta(17 + 1, 3 + 0.5).interval(0.95))


def test_kappa_lies_between_1_and_the_floor_that_the_rare_class_sets():
    def rare_share(n):
        return (n[1] / 2 + n[2]) / n.sum()

    def kappa(n):
        return 1 - n[1] / n.sum() / (2 * rare_share(n) * (1 - rare_share(n)))

    n = np.array([40, 4, 2]) + 0.5
    slopes = np.array([(kappa(n + step) - kappa(n - step)) / 2e-5 for step in 1e-5 * np.eye(3)])
    expected = beta_limits(kappa(n), n @ slopes**2, -rare_share(n) / (1 - rare_share(n)))
    found = number(score(counts_of(pairs(aa=40, ab=4, bb=2))), "fleiss_kappa")
    assert limits(found) == pytest.approx(expected, abs=1e-6)


def test_the_dispute_that_a_weighted_sample_may_have_missed_is_a_heavy_one():
    cases = pairs(aa=10, bb=10)
    for case in cases[:10]:
        case.weight = 9.0
    # The sample, half a unanimous case of each class, and half a dispute weighing Σ w² / Σ w.
    n, weight, agrees = np.array([[10.5, 10.5, 0.5], [9, 1, 820 / 100], [1, 1, 0]])
    value = np.average(agrees, weights=n * weight)
    variance = n @ (weight * (agrees - value) / (n @ weight)) ** 2
    found = number(score(counts_of(cases)), "percent_agreement")
    assert limits(found) == close((beta_limits(value, variance)[0], 1))


@pytest.mark.parametrize(("metric", "misses"), [("precision", 3), ("recall", 2)])
def test_precision_and_recall_are_published_with_jeffreys_intervals(metric, misses):
    given = 7 * ["aa"] + 3 * ["ab"] + 2 * ["ba"] + 20 * ["bb"]
    scores = score(counts_of([Case({"ann": own}, reference=right) for own, right in given]))
    found = number(scores, metric, comparison="reference", class_="a")
    assert limits(found) == close(stats.beta(7.5, misses + 0.5).interval(0.95))


def test_an_icc_takes_as_many_cases_as_the_weights_are_worth():
    table = np.array([[1, 2], [3, 3], [5, 4], [2, 4], [7, 6], [9, 9], [4, 3], [8, 6]])
    weights, cases = np.array([1.0, 1, 1, 1, 1, 1, 4, 4]), cases_of(table)
    for case, weight in zip(cases, weights, strict=True):
        case.weight = weight
    n = weights.sum() ** 2 / (weights**2).sum()
    between = 2 * np.cov(table.mean(axis=1), aweights=weights, ddof=0) * n / (n - 1)
    within = np.average(table.var(axis=1, ddof=1), weights=weights)
    f = between / within / np.array([1, *stats.f(n - 1, n).ppf([0.975, 0.025])])
    found = score(counts_of(cases, scale="interval")).metrics.filter(metric="icc_1")
    assert found["value", "ci_low", "ci_high"].row(0) == close(tuple((f - 1) / (f + 1)))
