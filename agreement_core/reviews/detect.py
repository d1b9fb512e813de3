"""The rules that find a drop in a scan: of agreement, of accuracy, or of double review."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.reviews.review import Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.stats.arrays import Floats
from agreement_core.stats.contingency import homogeneity_p_value
from agreement_core.stats.drift import Rates

# A class's disputes must also have grown among all cases. Otherwise it only got rarer.
_MORE_DISPUTES = 1.5
_LIKELIER = 8  # twice the log of a likelihood ratio of about 50
_SOME_LEAD = 1.5  # a z-score
_MUCH = 1 / 4  # of the whole's new disagreement
_ENOUGH = 1 / 4  # of its cases and of its usual disagreement
_CHANGED, _UNCHANGED = 1e-5, 0.01  # p-values
_DRY = 0.5  # of the usual double review: a slice with less has run dry
FEWEST_DRY_DAYS = 3


def local_drops(
    scan: Scan, min_drop: float, false_alarms: float, has_fallen: bool = False
) -> Iterator[Cut]:
    """Yields the slices, classes and raters whose agreement fell by more than their family's.

    Unless the whole is known to have fallen, it is enough to be the likelier place of its fall.
    """
    z, threshold = drop_z_score(scan, min_drop), scan.threshold(false_alarms)
    if not (z[1:] > threshold[1:]).any():
        return
    lead = lead_over_family(scan, min_drop)
    is_likelier = (z[0] > threshold[0]) & (z**2 > z[0] ** 2 + _LIKELIER) & (lead > _SOME_LEAD)
    fits = (
        (scan.excess >= min_drop * scan.usual_chance)
        & scan.has_held
        & (scan.disputes.z_score() > _MORE_DISPUTES)
        & ~(scan.is_class & scan.is_down_to_mix)
        & ((lead > threshold) | (is_likelier & (not has_fallen)))
    )
    fits[0] = False
    yield from scan.strongest(z, threshold, fits)


def general_drop(scan: Scan, min_drop: float, false_alarms: float) -> Cut | None:
    """Returns the cut at which agreement fell in the whole question, if it did."""
    fits = scan.excess >= min_drop * scan.usual_chance
    fits[1:] = False
    return next(
        scan.strongest(drop_z_score(scan, min_drop), scan.threshold(false_alarms), fits), None
    )


def suspects(scan: Scan, general: Cut) -> Iterator[Cut]:
    """Yields the subject of each family that adds most to a general drop, if it adds much.

    This finds causes that `local_drops` cannot single out: a new rater, one of only three raters,
    or a slice that holds most cases.
    """
    change, at = scan.disagreement, general.column
    own, whole = change.baseline.rate[:, at], change.baseline.rate[general]
    excess = change.recent.x[:, at] - change.recent.m[:, at] * np.where(np.isnan(own), whole, own)
    excess = np.where(scan.is_named, excess - change.recent.m[:, at] * scan.explained[:, at], 0)
    much = _MUCH * scan.excess[general] * change.recent.m[general]
    for row in np.argsort(-excess, kind="stable"):
        if row and excess[row] >= max(much, excess[scan.family == scan.family[row]].max()):
            yield Cut(int(row), at)


def left_unexplained(scan: Scan, general: Cut, rest: Scan) -> float:
    """Returns the share of a general drop that remains in `rest`, the scan without a suspect.

    Returns 1 if too few cases remain to tell.
    """
    whole, left = scan.disagreement, rest.disagreement
    is_enough = (
        left.recent.m[general] >= _ENOUGH * whole.recent.m[general]
        and left.baseline.x[general] >= _ENOUGH * whole.baseline.x[general]
    )
    share = rest.excess[general] / scan.excess[general]
    return float(share) if is_enough and np.isfinite(share) else 1


def one_of_two(scan: Scan, cut: Cut, labels: pl.DataFrame) -> Cut:
    """Returns the cut of the one rater whose use of the labels changed, or else `cut` itself.

    Two raters disagree with each other equally often, so nothing else can tell them apart. `labels`
    has `day`, `rater` (a name), `label` and `n`.
    """
    before, after = scan.stretches(scan.signals.disagreement, cut)
    sides = {
        "before": pl.col("n").filter(pl.col("day").is_in(before)).sum(),
        "after": pl.col("n").filter(pl.col("day").is_in(after)).sum(),
    }
    usage = labels.group_by("rater", "label").agg(**sides).partition_by("rater", as_dict=True)
    (lowest, rater), *others = sorted(
        (homogeneity_p_value(rows["before", "after"].to_numpy()), name)
        for (name,), rows in usage.items()
    )
    subject = Subject("rater", rater)
    if lowest < _CHANGED and all(p > _UNCHANGED for p, _ in others) and subject in scan.subjects:
        return Cut(scan.subjects.index(subject), cut.column)
    return cut


def drop_z_score(scan: Scan, min_drop: float) -> Floats:
    """Returns the z-score of a fall beyond half of `min_drop`.

    Tested against zero, any small fluctuation would be significant on enough cases.
    """
    return scan.disagreement.z_score(scan.explained + min_drop / 2 * scan.usual_chance)


def lead_over_family(scan: Scan, min_drop: float) -> Floats:
    """Returns the z-score of disagreement rising more than in the rest of the subject's family.

    The rise must exceed theirs both in points and in proportion.
    """
    change = scan.disagreement

    def of_others(rates: Rates) -> Rates:
        return rates.of_others(scan.family)

    # Other slices are each held to their own past, so that new shares among them are no change.
    is_slice = scan.are("slice")[:, None]
    recent = change.recent.where(~is_slice | (change.baseline.n > 0))
    level = np.nan_to_num(change.baseline.rate)
    at_own_levels = of_others(recent.with_mean(level, np.zeros_like(level))).rate
    usual = np.where(is_slice, at_own_levels, of_others(change.baseline).rate)
    others = of_others(recent)
    in_points = (others.rate - usual) / of_others(scan.chance.baseline).rate * scan.usual_chance
    in_proportion = (others.rate - usual) / usual * change.baseline.rate
    shared = np.fmax(in_points, np.where(np.isfinite(in_proportion), in_proportion, 0))
    # A general fall is never quite even, so it earns the same margin as noise does.
    allowed = np.maximum(shared + np.minimum(shared, min_drop / 2 * scan.usual_chance), 0)
    # The others' rise has an error too, which matters when they are few.
    share_of_others = others.m / (others.m + change.recent.m)
    return np.asarray(change.z_score(allowed) * np.sqrt(share_of_others))


def coverage_drops(scan: Scan, false_alarms: float) -> Iterator[Cut]:
    """Yields the slices that are still labelled, but where far fewer cases get a second label."""
    daily = scan.signals.lone
    if not daily.x.any():
        return
    lone, start = scan.lone, scan.start
    days = np.pad((daily.n > 0).cumsum(axis=1), [(0, 0), (1, 0)])
    usual_number = (lone.baseline.m - lone.baseline.x) / scan.baseline_days(daily)
    number = (lone.recent.m - lone.recent.x) / (days[:, -1:] - days[:, start])
    fits = (
        (1 - lone.recent.rate < _DRY * (1 - lone.baseline.rate))
        & (number < _DRY * usual_number)
        & (scan.days_after(start) >= FEWEST_DRY_DAYS)
    )
    yield from scan.strongest(lone.z_score(), scan.threshold(false_alarms), fits)
