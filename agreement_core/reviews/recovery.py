"""Tells when a subject is back at the level that it had before its review."""

import datetime as dt

import numpy as np

from agreement_core.reviews.rates import Rates, surprise
from agreement_core.reviews.review import Cause, Review
from agreement_core.reviews.scan import Scan

FEWEST_GOOD_DAYS = 3
_SURE = 2.5  # a z


def last_bad_day(scan: Scan, review: Review, min_drop: float) -> dt.date | None:
    """None unless the days after it are near the baseline, and surely nearer than to the fall.

    The baseline is the one kept in the review, so no length of trouble makes trouble normal.
    """
    assert review.since is not None
    if review.subject not in scan.subjects:
        return None
    row = [scan.subjects.index(review.subject)]
    start = np.flatnonzero((scan.days >= review.since).to_numpy())
    if not len(start):
        return None

    def latest(daily: Rates) -> Rates:
        return daily.rows(row).between(start, np.full_like(start, len(scan.days)))

    if review.cause is Cause.COVERAGE_DROP:
        stretch, chance = latest(scan.signals.lone), np.ones((1, 1))
        near = (1 - review.usual_loss) / 4
    else:
        stretch, chance = latest(scan.signals.disagreement), latest(scan.signals.chance).rate
        near = min_drop
    fall = min(review.loss, 1) - review.usual_loss
    halfway = (review.usual_loss + max(near, fall / 2)) * chance
    z = surprise(stretch, Rates(stretch.moments * 1e6), halfway)[0]  # `halfway` has no error
    is_near = (stretch.rate <= (review.usual_loss + max(near, fall / 10)) * chance)[0]
    # All the days under review count at once, however few: their labels may have been corrected.
    is_long = (scan.days_after(start) >= FEWEST_GOOD_DAYS) | (start == start[0])
    is_good = is_near & is_long & (z < -_SURE)
    if not is_good.any():
        return None
    first_good: dt.date = scan.days[int(start[np.where(is_good, z, 0).argmin()])]
    return first_good - dt.timedelta(days=1)
