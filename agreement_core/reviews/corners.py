"""Finds a drop in the cases that two slices share, which is diluted in each of the two.

The counts are kept by one slice at a time. So a slice that looks as if it fell, but not surely, has
its own cases read and divided by the other slices.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from agreement_core.reviews.detect import drop_z_score, lead_over_family
from agreement_core.reviews.review import WHOLE, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.signals import Signals, as_arrays
from agreement_core.reviews.units import by_slice, select
from agreement_core.reviews.window import Window

_INDEPENDENT = 1.1  # the most overdispersion at which cases count as independent
_NEARLY = 1.5  # how far under its threshold a slice's z-score may be, to be worth a look
_STANDS_OUT = 2.0  # a z-score


def corner_drops(
    window: Window, scan: Scan, without: Collection[Subject], false_alarms: float
) -> Iterator[Cut]:
    """Yields, for each corner that surely fell, the more affected of its two slices.

    The cases of the subjects in `without` are left out.
    """
    min_drop, is_slice = window.config.reviews.min_drop, scan.are("slice") & scan.is_named
    is_slice[0] = False
    if len(np.unique(scan.family[is_slice])) < 2:
        return
    z, threshold = drop_z_score(scan, min_drop), scan.threshold(false_alarms)
    fits = (
        is_slice[:, None]
        & (scan.excess >= min_drop * scan.usual_chance)
        # Where the slice or the mix has plainly changed, each part has too, and one will stand out.
        & (z <= threshold)
        & (scan.explained[0] < min_drop / 2 * scan.usual_chance[0])
        # Where cases come in threads, one hard thread can fill a corner.
        & (scan.disagreement.overdispersion < _INDEPENDENT)
    )
    cut = next(scan.strongest(z, threshold - _NEARLY, fits), None)
    if cut and (parts := _parts(window, scan, cut.row, without)):
        # Any slice could have been looked at, and each corner can be reached from two.
        threshold = parts.threshold(2 * false_alarms / is_slice.sum())
        stands_out = (lead_over_family(parts, min_drop) > _STANDS_OUT) & parts.has_held
        for part in parts.strongest(drop_z_score(parts, min_drop), threshold, stands_out):
            rows = cut.row, scan.subjects.index(parts.subjects[part.row])
            yield Cut(max(rows, key=lambda row: z[row, part.column]), part.column)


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
