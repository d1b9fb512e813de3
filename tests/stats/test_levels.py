import numpy as np
import pytest

from agreement_core.stats.levels import Mix, find_steps, held_since, usual_swing
from tests.stats.test_drift import rates

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a rate of no cases is NaN


def test_steps_are_found_on_their_day_and_noise_has_none():
    levels = [np.repeat([0.4, 0.1, 0.25], [30, 12, 8]), *np.full((50, 50), 0.2)]
    steps = find_steps(rates(np.random.default_rng(0).binomial(500, levels), 500), np.ones((51, 1)))
    assert {day: steps[0, day] for day in np.flatnonzero(steps[0])} == {30: -1, 42: 1}
    assert not steps[1:].any()


def test_a_level_is_held_once_it_has_lasted_five_days():
    breaks = np.arange(20)[None] == 10
    assert held_since(breaks, np.array([14, 15])).tolist() == [[0, 10]]


def test_the_effect_of_a_mix_is_the_overall_rate_at_the_new_shares():
    before = rates([[90], [50]], np.array([[900], [100]]))
    after = rates([[0], [0]], np.array([[600], [400]]))
    mix = Mix.of(before, after, np.zeros(2, int), np.ones((2, 1)), np.ones((2, 1), bool))
    assert mix.effects().item() == pytest.approx(0.6 * 0.1 + 0.4 * 0.5 - 0.14)


def test_the_usual_swing_leaves_out_sampling():
    angles = np.array([np.full(56, 0.5), 0.5 + 0.1 * np.repeat([1, -1] * 4, 7)])
    daily = rates(np.random.default_rng(0).binomial(1000, np.sin(angles) ** 2), 1000)
    assert usual_swing(daily, np.arange(2)) == pytest.approx([0, 0.1], abs=0.015)
