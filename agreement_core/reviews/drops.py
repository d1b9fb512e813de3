"""Finds raters disagreeing more than they did, and says where."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.special import chdtrc

from agreement_core.reviews.rates import Rates
from agreement_core.reviews.review import Subject
from agreement_core.reviews.scan import Change, Cut, Scan
from agreement_core.stats.arrays import Floats, Ints

# A class's disputes must also have grown among all cases. Otherwise it only got rarer.
_MORE_DISPUTES = 1.5
_LIKELIER = 8  # twice the log of a likelihood ratio of about 50
_MUCH = 1 / 4  # of the whole's new disagreement
_ENOUGH = 1 / 4  # of its cases and of its usual disagreement
_CHANGED, _UNCHANGED = 1e-5, 0.01  # p-values


def local_drops(scan: Scan, min_drop: float, false_alarms: float) -> Iterator[Cut]:
    """Slices, classes and raters that fell, and by more than the others of their family."""
    change, bar = scan.disagreement, scan.bar(false_alarms)
    z = _surprise(scan, min_drop)
    if not (z[1:] > bar[1:]).any():
        return
    outshines_whole = (z[0] > bar[0]) & (z**2 > z[0] ** 2 + _LIKELIER)
    fits = (
        (change.rise >= min_drop * scan.usual_chance)
        & (scan.disputes.surprise() > _MORE_DISPUTES)
        & ~(scan.is_class & scan.is_down_to_mix)
        & (outshines_whole | (_lead_over_family(scan, min_drop) > bar))
    )
    fits[0] = False
    yield from scan.strongest(z, bar, fits)


def general_drop(scan: Scan, min_drop: float, false_alarms: float) -> Cut | None:
    fits = scan.disagreement.rise >= min_drop * scan.usual_chance
    fits[1:] = False
    return next(scan.strongest(_surprise(scan, min_drop), scan.bar(false_alarms), fits), None)


def suspects(scan: Scan, general: Cut) -> Iterator[Cut]:
    """In each family, the subject that adds most to a fall of the whole, if it adds much.

    Among them are those that cannot stand out: a new rater, one of only three, a huge slice.
    """
    change, at = scan.disagreement, general.column
    own, whole = change.baseline.rate[:, at], change.baseline.rate[general]
    excess = change.recent.x[:, at] - change.recent.m[:, at] * np.where(np.isnan(own), whole, own)
    much = _MUCH * change.rise[general] * change.recent.m[general]
    for row in np.argsort(-excess, kind="stable"):
        if row and excess[row] >= max(much, excess[scan.family == scan.family[row]].max()):
            yield Cut(int(row), at)


def left_unexplained(scan: Scan, general: Cut, rest: Scan) -> float:
    """The share of the whole's fall that the `rest` still has; 1 if too little is left to say."""
    whole, left = scan.disagreement, rest.disagreement
    is_enough = (
        left.recent.m[general] >= _ENOUGH * whole.recent.m[general]
        and left.baseline.x[general] >= _ENOUGH * whole.baseline.x[general]
    )
    share = left.rise[general] / whole.rise[general]
    return float(share) if is_enough and np.isfinite(share) else 1


def one_of_two(scan: Scan, cut: Cut, labels: pl.DataFrame) -> Cut:
    """The rater who alone has changed how often they give each label, or else the whole.

    Two raters disagree with each other equally often, so nothing else can tell them apart.
    `labels` has `day`, `rater` (a name), `label` and `n`.
    """
    before, after = scan.stretches(scan.signals.disagreement, cut)
    sides = {
        "before": pl.col("n").filter(pl.col("day").is_in(before)).sum(),
        "after": pl.col("n").filter(pl.col("day").is_in(after)).sum(),
    }
    usage = labels.group_by("rater", "label").agg(**sides).partition_by("rater", as_dict=True)
    (lowest, rater), *others = sorted(
        (_p_of_same_usage(rows["before", "after"].to_numpy()), name)
        for (name,), rows in usage.items()
    )
    if lowest < _CHANGED and all(p > _UNCHANGED for p, _ in others):
        return Cut(scan.subjects.index(Subject("rater", rater)), cut.column)
    return cut


def _p_of_same_usage(table: Ints) -> float:
    """Pearson's chi-squared test on (labels, 2) counts."""
    table = table[table.any(axis=1)]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    p = chdtrc(len(table) - 1, np.sum((table - expected) ** 2 / expected))
    return float(np.nan_to_num(p, nan=1))


def _surprise(scan: Scan, min_drop: float) -> Floats:
    """Against half of `min_drop`, not zero: enough cases would make any wobble significant."""
    return scan.disagreement.surprise(min_drop / 2 * scan.usual_chance)


def _lead_over_family(scan: Scan, min_drop: float) -> Floats:
    """A z for rising more than the rest of the family, both in points and in proportion."""
    change = scan.disagreement

    def of_others(rates: Rates) -> Rates:
        return rates.of_family(scan.family) - rates

    others = Change(of_others(change.baseline), of_others(change.recent), change.wobble)
    in_points = others.rise / of_others(scan.chance.baseline).rate * scan.usual_chance
    in_proportion = others.rise / others.baseline.rate * change.baseline.rate
    shared = np.fmax(in_points, np.where(np.isfinite(in_proportion), in_proportion, 0))
    # A general fall is never quite even, so it earns the same margin as wobble does.
    allowed = np.maximum(shared + np.minimum(shared, min_drop / 2 * scan.usual_chance), 0)
    # The others' rise has an error too, which matters when they are few.
    share_of_others = others.recent.m / (others.recent.m + change.recent.m)
    return np.asarray(change.surprise(allowed) * np.sqrt(share_of_others))
