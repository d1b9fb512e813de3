"""The alternative annotator test (Calderon, Reichart and Dror 2025).

Each person is held out in turn, and set beside the judge: who matches the remaining people better?
"""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, sums
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.distances import Distance

FEWEST_CASES = 30
FEWEST_HUMANS = 3
FALSE_DISCOVERY_RATE = 0.05


class HeldOut(NamedTuple):
    """The cases of the test, with each person held out in turn.

    Row i stands for `n[i]` cases on which the person `human[i]` gave `label[i]`. Row i of `panel`
    has all the people's labels on those cases, that person's included.
    """

    human: Ints
    label: Ints
    panel: CountMatrix
    n: Floats


class Contest(NamedTuple):
    """The judge's result against each person tested. A tie counts as a win for both."""

    human: Ints
    n_cases: Floats
    judge_wins: Floats
    human_wins: Floats
    p_value: Floats
    passed: Flags

    @property
    def won(self) -> bool:
        """Whether the judge passed against at least half of the people."""
        return 2 * int(self.passed.sum()) >= len(self.passed)


def contest(held: HeldOut, judged: Ints, distance: Distance, margin: float) -> Contest:
    """Tests whether each person's advantage over the judge is below `margin`.

    `judged` is the judge's label on each row of `held`. On a case, the winner is whoever is closer
    to the remaining people: by share of matching labels under the nominal distance, and by RMSE
    under the quadratic one.
    """
    panel = held.panel
    others = panel.amount - (panel.label == held.label[panel.row])
    judge_loss, human_loss = (
        panel.sum(others * distance.between(label[panel.row], panel.label))
        for label in (judged, held.label)
    )
    tie = np.isclose(judge_loss, human_loss, rtol=1e-9, atol=0)
    n = held.n * (panel.sizes() > 1)
    n_cases, judge_wins, human_wins = (
        sums(held.human, n * counted, 0)
        for counted in (1, tie | (judge_loss < human_loss), tie | (human_loss < judge_loss))
    )
    return decide(n_cases, judge_wins, human_wins, margin)


def decide(n_cases: Floats, judge_wins: Floats, human_wins: Floats, margin: float) -> Contest:
    """Tests each person who has enough cases, given the wins of each side."""
    tested = np.flatnonzero(np.rint(n_cases) >= FEWEST_CASES)
    n_cases, judge_wins, human_wins = n_cases[tested], judge_wins[tested], human_wins[tested]
    p_value = _advantage_below(margin, n_cases, n_cases - judge_wins, n_cases - human_wins)
    return Contest(tested, n_cases, judge_wins, human_wins, p_value, benjamini_yekutieli(p_value))


def verdict(judge: Contest, constant: Contest) -> str:
    """Returns the published verdict on a judge.

    `constant` is the result of a judge that always gives the commonest label. If that one wins too,
    a pass says nothing.
    """
    if len(judge.human) < FEWEST_HUMANS:
        return "too_few_humans"
    if not judge.won:
        return "fail"
    return "uninformative" if constant.won else "pass"


def benjamini_yekutieli(p_values: Floats) -> Flags:
    """Returns which hypotheses to reject, holding the false discovery rate under any dependence."""
    ordered, rank = np.sort(p_values), np.arange(1, len(p_values) + 1)
    small = ordered * len(rank) * (1 / rank).sum() <= rank * FALSE_DISCOVERY_RATE
    return p_values <= float(ordered[small].max(initial=-1))


def _advantage_below(margin: float, n: Floats, ahead: Floats, behind: Floats) -> Floats:
    """Returns the p-value of a one-sided t-test that the person's mean advantage is below `margin`.

    Of the `n` cases, those where the person is `ahead` score 1, those `behind` −1, the rest 0.
    """
    from scipy.special import stdtr

    mean = (ahead - behind) / n
    variance = np.maximum(ahead + behind - n * mean * mean, 0) / (n - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = (mean - margin) / np.sqrt(variance / n)
    return np.where(np.isnan(t), 1.0, stdtr(n - 1, t))
