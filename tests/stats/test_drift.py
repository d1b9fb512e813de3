import numpy as np
import pytest
from scipy.stats import fisher_exact, norm

from agreement_core.stats.drift import Rates, overdispersion, z_score


def rates(hits, cases):
    """Yes-or-no cases, from arrays of (subjects, days)."""
    return Rates.of_counts(*np.broadcast_arrays(np.atleast_2d(hits) * 1.0, cases))


@pytest.mark.parametrize(
    ("hits", "cases", "usual_hits", "usual_cases"),
    [(40, 120, 140, 1120), (8, 10, 30, 300), (6, 50, 2, 1000), (330, 2000, 7000, 56000)],
)
def test_the_tail_is_near_that_of_fishers_exact_test(hits, cases, usual_hits, usual_cases):
    baseline = rates(usual_hits, usual_cases)
    table = [[hits, cases - hits], [usual_hits, usual_cases - usual_hits]]
    exact = norm.isf(fisher_exact(table, alternative="greater").pvalue)
    z = z_score(rates(hits, cases), baseline, baseline.rate).item()
    assert z == pytest.approx(exact, abs=0.2)


def test_overdispersion_is_found_where_days_vary_and_not_where_they_only_step():
    rng = np.random.default_rng(0)
    levels = [np.full(80, 0.1), np.repeat([0.1, 0.2], 40), rng.normal(0.1, 0.01, 80)]
    steady, stepping, restless = overdispersion(
        rates(rng.binomial(4000, levels), 4000), np.arange(3)
    )[:, 0]
    assert steady == stepping == 1
    assert restless > 2.5  # it is 1 + 0.01² / (0.09 / 4000) = 5.4, less its error
