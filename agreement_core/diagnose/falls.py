"""Finds the situation that holds a fall: the search for situations, set against an earlier time.

A place that was always hard also stands out on the days of a fall. So a situation is named only if
its cases got worse by more than the others did, and hold most of the new trouble.
"""

import math
from typing import NamedTuple

import polars as pl

from agreement_core.diagnose.candidates import FEWEST_CASES
from agreement_core.diagnose.compared import SAMPLE_CASES, ComparedCases
from agreement_core.diagnose.conditions import Condition
from agreement_core.diagnose.privacy import Privacy
from agreement_core.diagnose.situations import find_situations

_MOST = 2 / 3  # of the new trouble at least, and of the cases at most
_SURE = 2  # a z-score


class Fall(NamedTuple):
    conditions: list[Condition]
    rate: float  # the share of its cases that show the trouble
    usual_rate: float


class _Tally(NamedTuple):
    n: int
    bad: int

    @property
    def rate(self) -> float:
        return self.bad / self.n

    def less(self, part: "_Tally") -> "_Tally":
        return _Tally(self.n - part.n, self.bad - part.bad)

    @property
    def log_odds(self) -> float:
        return math.log((self.bad + 0.5) / (self.n - self.bad + 0.5))

    @property
    def variance(self) -> float:
        """That of `log_odds`."""
        return 1 / (self.bad + 0.5) + 1 / (self.n - self.bad + 0.5)


def find_fall(
    recent: ComparedCases, before: ComparedCases, labels: pl.Series, privacy: Privacy
) -> Fall | None:
    """Returns the strongest situation among the `recent` cases that is new since `before`."""
    now, then = (_Tally(c.disputes.n_compared, c.disputes.n_disputed) for c in (recent, before))
    if then.n < FEWEST_CASES:
        return None
    for found in find_situations(recent, labels, SAMPLE_CASES, privacy).found:
        inside, earlier = (_Tally(*each.count(found.conditions)[:2]) for each in (recent, before))
        outside, elsewhere = now.less(inside), then.less(earlier)
        # A kind of case that is new is held to all the earlier ones.
        earlier, elsewhere = (t if t.n >= FEWEST_CASES else then for t in (earlier, elsewhere))
        if not FEWEST_CASES <= inside.n <= _MOST * now.n:
            continue
        new_inside = inside.bad - inside.n * earlier.rate
        new_outside = outside.bad - outside.n * elsewhere.rate
        lead = (inside.log_odds - earlier.log_odds) - (outside.log_odds - elsewhere.log_odds)
        error = math.sqrt(sum(each.variance for each in (inside, earlier, outside, elsewhere)))
        if new_inside >= _MOST * (new_inside + new_outside) and lead > _SURE * error:
            return Fall(found.conditions, inside.rate, earlier.rate)
    return None
