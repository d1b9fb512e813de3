import numpy as np
import pytest

from agreement_core.stats.coefficients import krippendorff_alpha
from agreement_core.stats.distances import Nominal
from agreement_core.stats.intervals import evaluate
from agreement_core.stats.sample_size import more_cases_needed
from benchmarks.simulated import careful_or_guessing, count_cases


@pytest.mark.parametrize(
    ("cases", "raters", "shares", "kappa"),
    [
        (30, 2, [0.5, 0.5], 0.4),
        (50, 2, [0.2] * 5, 0.8),
        (100, 3, [0.9, 0.1], 0.7),
        (1000, 2, [0.98, 0.02], 0.8),
    ],
)
def test_that_many_more_cases_bring_the_interval_to_the_target(cases, raters, shares, kappa):
    rng = np.random.default_rng(0)

    def intervals(n_samples, n_cases):
        labels = careful_or_guessing(rng, (n_samples, n_cases, raters), shares, kappa)
        (found,) = evaluate(count_cases(labels), [(krippendorff_alpha, Nominal(len(shares)))])
        return np.column_stack([found.low, found.high])

    more = [more_cases_needed(low, high, cases) for low, high in intervals(40, cases)]
    reaches = [np.diff(intervals(1, cases + (n or 0))).item() / 2 for n in more]
    assert np.median(reaches) == pytest.approx(0.05, abs=0.007)


def test_halving_an_interval_takes_four_times_the_cases():
    assert more_cases_needed(0.5, 0.7, 111) == 340


@pytest.mark.parametrize(
    "interval", [(0.70, 0.805, 500), (None, None, 500), (np.nan, np.nan, 500), (0.1, 0.9, 8)]
)
def test_no_advice_on_a_narrow_undefined_or_tiny_sample(interval):
    assert more_cases_needed(*interval) is None
