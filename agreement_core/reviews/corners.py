"""Finds a drop in the cases that two slices share, which is diluted in each of the two.

The counts are kept by one slice at a time. So a slice that looks as if it fell, but not surely, has
its own cases read and divided by the other slices.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from agreement_core.reviews.detect import drop_z_score, local_drops
from agreement_core.reviews.review import WHOLE, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.signals import Signals, as_arrays
from agreement_core.reviews.units import by_slice, select
from agreement_core.reviews.window import Window

_WORTH_A_LOOK = 2.0  # a z-score
_MOST_LOOKS = 2


def corner_drops(
    window: Window, scan: Scan, without: Collection[Subject], false_alarms: float
) -> Iterator[Cut]:
    """Yields the slices with a part that surely fell, leaving out the cases of `without`."""
    min_drop, is_slice = window.config.reviews.min_drop, scan.are("slice") & scan.is_named
    is_slice[0] = False
    if len(np.unique(scan.family[is_slice])) < 2:
        return
    fits = is_slice[:, None] & (scan.excess >= min_drop * scan.usual_chance)
    suspects = scan.strongest(
        drop_z_score(scan, min_drop), np.full((len(fits), 1), _WORTH_A_LOOK), fits
    )
    for cut in list(suspects)[:_MOST_LOOKS]:
        parts = _parts(window, scan, cut.row, without)
        # Any slice could have been the one to look at, so they share the false alarms.
        for found in local_drops(parts, min_drop, false_alarms / is_slice.sum()) if parts else ():
            yield Cut(cut.row, found.column)


def _parts(window: Window, scan: Scan, row: int, without: Collection[Subject]) -> Scan | None:
    """Returns a scan of one slice's cases, as if they were the whole question."""
    subject = scan.subjects[row]
    others = select(window, set(without) - {subject, WHOLE})
    units = window.stored.units(scan.days.to_list(), select(window, [subject]), others)
    if (counts := by_slice(window, units.remove("is_marked"))).is_empty():
        return None
    watched, spread = window.slices_in(counts), window.spread(window.panels(counts["pattern"]))
    rows = as_arrays(counts, "slice", watched, scan.days, np.arange(counts.height))
    rates = replace(rows, n=rows.n * np.isfinite(spread)).rates(np.nan_to_num(spread))
    is_watched = scan.signals.disagreement.n[[row]] > 0  # not on the days of a closed review
    signals = Signals.of_misses(rates.where(is_watched), scan.signals.chance.rows([row]))
    return Scan(scan.days, watched.subjects, signals)
