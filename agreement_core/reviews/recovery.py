"""Decides whether the daily rate that a review follows is back to usual."""

import datetime as dt
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.reviews.review import WHOLE, Cause, Metric, Review
from agreement_core.reviews.scan import Scan, days_after
from agreement_core.reviews.starts import WEAK_BY
from agreement_core.stats.drift import Rates, z_score

FEWEST_GOOD_DAYS = 3
_SURE = 2.5  # a z-score


class Line(NamedTuple):
    """One subject's daily rate, which rises with its trouble. Its loss is `rate` over `chance`."""

    days: pl.Series
    rate: Rates
    chance: Rates

    @classmethod
    def of(cls, scan: Scan, row: int) -> "Line":
        return cls(
            scan.days, scan.signals.disagreement.rows([row]), scan.signals.chance.rows([row])
        )

    @classmethod
    def of_share(cls, days: pl.Series, share: Rates) -> "Line":
        return cls(days, share, share.constant(1))

    def since(self, day: dt.date) -> tuple[float, int]:
        """Returns the loss from a day on, which is 1 if it is undefined, and its cases."""
        days = np.flatnonzero((self.days >= day).to_numpy())
        rate, chance = self.rate.days(days).total(), self.chance.days(days).total()
        loss = np.nan_to_num(rate.rate / chance.rate, nan=1, posinf=1)
        return float(loss.item()), int(rate.n.item())


def last_bad_day(line: Line, review: Review, min_drop: float) -> dt.date | None:
    """Returns the last day of a review's trouble, or None if its subject has not recovered.

    It has recovered if the later days are near the baseline, and surely nearer to that than to the
    fallen level. The baseline is the one stored in the review, so a long fall never becomes normal.
    """
    assert review.since is not None
    start = np.flatnonzero((line.days >= review.since).to_numpy())
    if not len(start):
        return None
    end = np.full_like(start, len(line.days))
    stretch, chance = line.rate.between(start, end), line.chance.between(start, end).rate
    fall = min(review.loss, 1) - review.usual_loss
    near = _near(review, fall, min_drop)
    halfway = (review.usual_loss + max(near, fall / 2)) * chance
    z = z_score(stretch, Rates(stretch.moments * 1e6), halfway)[0]  # `halfway` has no error
    is_near = (stretch.rate <= (review.usual_loss + max(near, fall / 10)) * chance)[0]
    # All the days under review count at once, however few: their labels may have been corrected.
    is_long = (days_after(line.days, start) >= FEWEST_GOOD_DAYS) | (start == start[0])
    is_good = is_near & is_long & (z < -_SURE)
    if not is_good.any():
        return None
    first_good: dt.date = line.days[int(start[np.where(is_good, z, 0).argmin()])]
    return first_good - dt.timedelta(days=1)


def _near(review: Review, fall: float, min_drop: float) -> float:
    """Returns how far above its usual loss a subject may stay, and still have recovered."""
    if review.cause is Cause.COVERAGE_DROP:
        return (1 - review.usual_loss) / 4
    if review.flag or review.figures.metric == Metric.OF_CASES:
        return fall / 3  # a flagged rater is held to the others, and need not equal them
    if review.cause is Cause.WEAK_START and review.subject != WHOLE:
        return WEAK_BY / 2
    return min_drop
