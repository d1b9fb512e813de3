"""Finds raters disagreeing more than they did, and says where."""

from collections.abc import Callable, Iterator

import numpy as np

from agreement_core.reviews.rates import Rates
from agreement_core.reviews.review import Subject
from agreement_core.reviews.scan import Change, Cut, Scan
from agreement_core.stats.arrays import Floats

# A class's disputes must also have grown among all cases. Otherwise it only got rarer.
_MORE_DISPUTES = 1.5
# To be the cause of a fall in the whole, a subject must take this much of it along when it goes,
_EXPLAINED = 2 / 3
# and leave this much to judge by.
_LEFT = 1 / 4


def local_drops(scan: Scan, min_drop: float, false_alarms: float) -> Iterator[Cut]:
    """Slices, classes and raters that fell, and by more than the others of their family."""
    change, bar = scan.disagreement, scan.bar(false_alarms)
    z = _surprise(scan, min_drop)
    if not (z[1:] > bar[1:]).any():
        return
    fits = (
        (change.rise >= min_drop * scan.usual_chance)
        & (scan.disputes.surprise() > _MORE_DISPUTES)
        & (_lead_over_family(scan) > bar)
    )
    fits[0] = False
    yield from scan.strongest(z, bar, fits)


def general_drop(scan: Scan, min_drop: float, false_alarms: float) -> Cut | None:
    fits = scan.disagreement.rise >= min_drop * scan.usual_chance
    fits[1:] = False
    return next(scan.strongest(_surprise(scan, min_drop), scan.bar(false_alarms), fits), None)


def culprit(scan: Scan, cut: Cut, without: Callable[[Subject], Scan]) -> Cut:
    """The one subject without which the whole has hardly fallen, or else the whole.

    This finds what cannot stand out by itself: a new rater, one of only three, a huge slice.
    """
    change, at = scan.disagreement, cut.column
    own, whole = change.baseline.rate[:, at], change.baseline.rate[cut]
    excess = change.recent.x[:, at] - change.recent.m[:, at] * np.where(np.isnan(own), whole, own)
    found, least = cut, change.rise[cut] * (1 - _EXPLAINED)
    for family in range(1, scan.family.max() + 1):
        row = int(np.where(scan.family == family, excess, -np.inf).argmax())
        if excess[row] < change.rise[cut] * change.recent.m[cut] * _LEFT:
            continue
        rest = without(scan.subjects[row]).disagreement
        is_enough = rest.recent.m[cut] >= _LEFT * change.recent.m[cut]
        is_typical = rest.baseline.x[cut] >= _LEFT * change.baseline.x[cut]
        if is_enough and is_typical and rest.rise[cut] < least:
            found, least = Cut(row, at), rest.rise[cut]
    return found


def _surprise(scan: Scan, min_drop: float) -> Floats:
    """Against half of `min_drop`, not zero: enough cases would make any wobble significant."""
    return scan.disagreement.surprise(min_drop / 2 * scan.usual_chance)


def _lead_over_family(scan: Scan) -> Floats:
    """A z for rising more than the rest of the family, both in points and in proportion."""
    change = scan.disagreement

    def of_others(rates: Rates) -> Rates:
        return rates.of_family(scan.family) - rates

    others = Change(of_others(change.baseline), of_others(change.recent), change.wobble)
    in_points = others.rise / of_others(scan.chance.baseline).rate * scan.usual_chance
    in_proportion = others.rise / others.baseline.rate * change.baseline.rate
    shared = np.fmax(in_points, np.where(np.isfinite(in_proportion), in_proportion, 0))
    # The others' rise has an error too, which matters when they are few.
    share_of_others = others.recent.m / (others.recent.m + change.recent.m)
    return np.asarray(change.surprise(np.maximum(shared, 0)) * np.sqrt(share_of_others))
