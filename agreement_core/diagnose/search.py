"""Finds the few conditions, alone or in pairs, under which disagreements gather.

Any search finds something in noise. So each half of the cases proposes its best single condition
and its best pair, and only the other half, which had no say in them, can confirm them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agreement_core.diagnose.bitsets import Bits, packed, size
from agreement_core.diagnose.candidates import FEWEST_CASES, Family
from agreement_core.diagnose.conditions import Condition
from agreement_core.stats.arrays import Flags, Floats, Ints

MOST_SITUATIONS = 4
_FALSE_ALARMS = 0.02  # at most this share of searches through noise confirm anything
_PROPOSALS = 4
_LEAST_ODDS_RATIO = 2.0  # with enough cases, any trifle is significant
_MOST_AGREED = 2 / 3  # a selection with more of the agreed cases than this is too broad
_BEAM = 12  # conditions that are tried with every partner
_PARTNERS = 100  # from each family

Choice = tuple[int, ...]  # conditions that must all hold


class Found(NamedTuple):
    conditions: list[Condition]
    p_value: float


@dataclass(frozen=True)
class _Cases:
    """A subset of the sampled cases, split by whether the raters disagreed."""

    disputed: Bits
    agreed: Bits

    def within(self, bits: Bits) -> "_Cases":
        return _Cases(self.disputed & bits, self.agreed & bits)

    def table(self, selects: Bits) -> tuple[Ints, Ints, Ints, Ints]:
        """Returns each selection's 2x2 table: disputed and agreed cases inside, then outside."""
        disputed, agreed = size(selects & self.disputed), size(selects & self.agreed)
        return disputed, agreed, size(self.disputed) - disputed, size(self.agreed) - agreed

    def evidence(self, selects: Bits) -> Floats:
        """Returns the log likelihood ratio for a higher rate of disputes inside each selection.

        It is 0 for a selection that is too small, too broad or too like the rest.
        """
        a, b, c, d = self.table(selects)
        gain = _fit(a, b) + _fit(c, d) - _fit(a + c, b + d)
        stands_out = (a * d >= _LEAST_ODDS_RATIO * b * c) & (b <= _MOST_AGREED * (b + d))
        return np.where(stands_out & (a + b >= FEWEST_CASES / 4), gain, 0.0)

    def p_value(self, selects: Bits) -> float:
        """Returns the one-sided p-value of Fisher's exact test."""
        from scipy.special import gammaln  # slow to import

        a, b, c, d = map(int, self.table(selects))
        moved = np.arange(min(b, c) + 1)
        cells = np.array([a + moved, b - moved, c - moved, d + moved])
        margins = gammaln(np.array([a + b, c + d, a + c, b + d]) + 1).sum()
        chances = np.exp(margins - gammaln(a + b + c + d + 1) - gammaln(cells + 1).sum(axis=0))
        return min(float(chances.sum()), 1.0)


def _fit(yes: Ints, no: Ints) -> Floats:
    """Returns the log likelihood of these counts at their own rate."""
    terms = [n * np.log(np.maximum(n, 1)) for n in (yes, no, yes + no)]
    likelihood: Floats = terms[0] + terms[1] - terms[2]
    return likelihood


class _Candidates:
    """The conditions of every family in one array, so that all are scored at once."""

    def __init__(self, families: Sequence[Family]) -> None:
        lengths = [len(family.arguments) for family in families]
        self.families, self.starts = families, np.cumsum([0, *lengths])
        self.selects = np.concatenate([family.selects for family in families])
        self.cost = np.repeat([family.cost for family in families], lengths) + np.log(len(families))

    def condition(self, number: int) -> Condition:
        at = int(np.searchsorted(self.starts, number, side="right")) - 1
        family = self.families[at]
        return family.condition(family.arguments[number - self.starts[at]])

    def selection(self, choice: Choice) -> Bits:
        selected: Bits = np.bitwise_and.reduce(self.selects[list(choice)])
        return selected

    def score(self, choice: Choice, cases: _Cases) -> float:
        return float(cases.evidence(self.selection(choice)) - self.cost[list(choice)].sum())

    def proposals(self, cases: _Cases) -> Iterator[Choice]:
        """Yields the best condition, and the best pair among those that begin with a good one."""
        score = cases.evidence(self.selects) - self.cost
        yield (int(score.argmax()),)
        ranked = [
            start + _best(score[start:end], _PARTNERS)
            for start, end in zip(self.starts, self.starts[1:], strict=False)
        ]
        partners, leaders = np.concatenate(ranked), np.array([best[0] for best in ranked])
        beam = {*leaders[_best(score[leaders], _BEAM)], *_best(score, _BEAM // 3)}

        def paired(first: int) -> tuple[float, Choice]:
            both = self.selects[partners] & self.selects[first]
            scores = cases.evidence(both) - self.cost[partners] - self.cost[first]
            return float(scores.max()), (int(first), int(partners[scores.argmax()]))

        _, (_, second) = max(map(paired, beam))
        # The first was the best alone. Beside the second, another threshold may do better.
        yield tuple(sorted(set(paired(second)[1])))


def _best(score: Floats, most: int) -> Ints:
    return np.argsort(-score, kind="stable")[:most]


def search(families: Sequence[Family], disputed: Flags, in_first_half: Flags) -> list[Found]:
    """Returns the strongest situation, then the strongest among the other cases, and so on."""
    if not families:
        return []
    candidates, half = _Candidates(families), packed(in_first_half)
    everything = remaining = _Cases(packed(disputed), packed(~disputed))
    found = []
    for _ in range(MOST_SITUATIONS):
        if not (confirmed := _confirmed(candidates, remaining, half)):
            break
        choice = max(confirmed, key=lambda choice: candidates.score(choice, remaining))
        selects = candidates.selection(choice)
        is_mostly_new = 2 * size(selects & remaining.disputed) > size(selects & everything.disputed)
        if is_mostly_new:
            found.append(Found([candidates.condition(at) for at in choice], confirmed[choice]))
        remaining = remaining.within(~selects)
    return found


def _confirmed(candidates: _Candidates, cases: _Cases, half: Bits) -> dict[Choice, float]:
    confirmed = {}
    for own in (half, ~half):
        for choice in candidates.proposals(cases.within(own)):
            selects = candidates.selection(choice)
            p_value = cases.within(~own).p_value(selects)
            stands_out = size(selects) >= FEWEST_CASES and cases.evidence(selects) > 0
            if stands_out and p_value <= _FALSE_ALARMS / _PROPOSALS:
                confirmed[choice] = p_value
    return confirmed
