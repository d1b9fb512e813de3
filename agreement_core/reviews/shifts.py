"""Finds changes that are not the raters' doing: in the mix of cases, and in double review."""

from collections.abc import Iterator

import numpy as np

from agreement_core.reviews.scan import Cut, Scan

FEWEST_DRY_DAYS = 3
# A class has few disputes, so over a day or two its confusion can pass for rarity.
_FEWEST_RARE_DAYS = 5
_DRY = 0.5  # of the usual double review


def mix_shifts(scan: Scan, min_drop: float, false_alarms: float) -> Iterator[Cut]:
    """Where labels became so alike that the same disagreement gives a lower coefficient."""
    variety, bar = scan.variety, scan.bar(false_alarms)
    z = -variety.surprise()
    if not (z > bar).any():
        return
    fall = scan.disputes.baseline.rate * (1 / variety.recent.rate - 1 / variety.baseline.rate)
    is_settled = ~scan.is_class | (scan.days_after(scan.bounds[1]) >= _FEWEST_RARE_DAYS)
    is_gone = variety.recent.x == 0
    fits = (is_gone | (fall >= min_drop) & is_settled) & scan.is_down_to_mix
    # A slice's shift moves all of its classes, so it goes before them.
    found = scan.strongest(z, bar, fits)
    yield from sorted(found, key=lambda cut: scan.is_class[cut.row, 0])


def coverage_drops(scan: Scan, false_alarms: float) -> Iterator[Cut]:
    """Where labels still come, but far fewer cases get a second one, in share and in number."""
    daily = scan.signals.lone
    if not daily.x.any():
        return
    lone, (first, start) = scan.lone, scan.bounds
    days = np.pad((daily.n > 0).cumsum(axis=1), [(0, 0), (1, 0)])
    usual_number = (lone.baseline.m - lone.baseline.x) / (days[:, start] - days[:, first])
    number = (lone.recent.m - lone.recent.x) / (days[:, -1:] - days[:, start])
    fits = (
        (1 - lone.recent.rate < _DRY * (1 - lone.baseline.rate))
        & (number < _DRY * usual_number)
        & (scan.days_after(start) >= FEWEST_DRY_DAYS)
    )
    yield from scan.strongest(lone.surprise(), scan.bar(false_alarms), fits)
