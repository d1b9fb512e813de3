"""The rules that find a change in the mix of cases, which lowers agreement with no rater worse."""

from collections.abc import Iterator

import numpy as np

from agreement_core.reviews.scan import Cut, Scan
from agreement_core.stats.drift import FEWEST_BASELINE_CASES, Rates
from agreement_core.stats.levels import stabilized, usual_swing

# A class has few disputes, so over a day or two its confusion can pass for rarity.
_FEWEST_RARE_DAYS = 5
_UNUSUAL = 3  # times the usual swing


def grown_slices(scan: Scan, min_drop: float, false_alarms: float) -> list[Cut]:
    """Returns the slices that were already hard, and whose growth costs the whole `min_drop`."""
    mix = scan.mix
    harder_by = mix.levels - mix.baseline.of_others(scan.family).rate
    cost = (mix.after - mix.before) * harder_by
    fits = (harder_by > 0) & (cost >= min_drop * scan.usual_chance[0]) & scan.are("slice")[:, None]
    if not fits.any():
        return []
    daily = shares(scan)
    found = scan.strongest(scan.change(daily).z_score(), scan.threshold(false_alarms), fits)
    return [cut for cut in found if _is_unusual(scan, daily, cut)]


def shares(scan: Scan) -> Rates:
    """Returns each slice's daily share of the compared cases."""
    daily = scan.signals.disagreement
    return daily.share_of(daily.rows([0])).where(scan.are("slice")[:, None])


def less_variety(scan: Scan, min_drop: float, false_alarms: float) -> Iterator[Cut]:
    """Yields the slices whose labels vary far less than they did, and the classes that got rare."""
    variety, threshold = scan.variety, scan.threshold(false_alarms)
    z = -variety.z_score()
    if not (z > threshold).any():
        return
    fall = scan.disputes.baseline.rate * (1 / variety.recent.rate - 1 / variety.baseline.rate)
    is_settled = ~scan.is_class | (scan.days_after(scan.start) >= _FEWEST_RARE_DAYS)
    is_gone = variety.recent.x == 0
    fits = (is_gone | (fall >= min_drop) & is_settled) & scan.is_down_to_mix
    found = scan.strongest(z, threshold, fits & (variety.recent.n >= FEWEST_BASELINE_CASES))
    # A slice's shift moves all of its classes, so it goes before them.
    for cut in sorted(found, key=lambda cut: scan.is_class[cut.row, 0]):
        if _is_unusual(scan, scan.signals.variety, cut):
            yield cut


def _is_unusual(scan: Scan, daily: Rates, cut: Cut) -> bool:
    """Returns whether a share has moved further than it is used to moving in this campaign."""
    start = scan.start[cut.column]
    before, after = daily.days(np.arange(start)), daily.days(np.arange(start, len(scan.days)))
    moved = stabilized(after.total().rate[cut.row]) - stabilized(before.total().rate[cut.row])
    # After a short baseline, the days since say more about what is usual.
    sides = [before, after] if 2 * start < len(scan.days) else [before]
    return all(abs(moved[0]) > _UNUSUAL * usual_swing(s, scan.family)[cut.row] for s in sides)
