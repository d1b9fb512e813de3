"""The table `judges`, on cases few or plain enough to work out."""

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from agreement_core.engine.score import score
from tests.engine.score.made_up import cases_of, close, counts_of, noisy_table


def judge(table, **settings):
    """The first column is the judge's."""
    cases = cases_of(table[:, 1:])
    for case, label in zip(cases, table[:, 0], strict=True):
        case.models = {"judge": str(int(label))}
    return score(counts_of(cases, **settings)).judges.row(0, named=True)


def by_libraries(table, weights=None, level="nominal"):
    own, humans = np.repeat(table[:, 0], table.shape[1] - 1), table[:, 1:]
    kappa = cohen_kappa_score(own, humans.ravel(), weights=weights)
    return kappa, krippendorff.alpha(humans.T, level_of_measurement=level)


def test_grades_get_quadratic_weights_and_a_case_with_one_person_is_left_out():
    table = noisy_table(np.random.default_rng(0), 60, 3, [0.25] * 4)
    table[:10, 2] = np.nan
    found = judge(table, scale="ordinal")
    assert found["n_cases"] == 50
    expected = by_libraries(table[10:], "quadratic", "interval")
    assert (found["judge_kappa"], found["human_alpha"]) == close(expected)


def test_the_difference_reaches_as_far_as_the_jackknife_says():
    table = noisy_table(np.random.default_rng(0), 1000, 3, [0.6, 0.4])
    _, examples, n = np.unique(table, axis=0, return_index=True, return_counts=True)
    without = [np.subtract(*by_libraries(np.delete(table, at, axis=0))) for at in examples]
    error = np.sqrt(999 * np.cov(without, fweights=n, ddof=0))
    found = judge(table)
    assert found["ci_high"] - found["ci_low"] == pytest.approx(2 * 1.96 * error, rel=0.01)


@pytest.mark.parametrize(("n", "n_humans", "verdict"), [(30, 3, "pass"), (29, 0, "too_few_humans")])
def test_three_people_with_thirty_cases_are_just_enough(n, n_humans, verdict):
    found = judge(np.tile(np.arange(n)[:, None] % 3, 4))
    assert (found["n_humans"], found["verdict"]) == (n_humans, verdict)


def test_matching_half_of_the_people_passes_and_a_tie_counts_for_the_judge():
    table = np.full((120, 5), np.nan)
    truth = np.arange(60) % 3
    table[:60, :3] = truth[:, None]
    table[60:, 3:], table[60:, 0] = truth[:, None], (truth + 1) % 3
    found = judge(table)  # it ties with two people on every case, and loses to the other two
    assert (found["n_humans"], found["n_passed"], found["verdict"]) == (4, 2, "pass")
    assert found["advantage_probability"] == 0.5
