"""Finds weak starts: a new slice value or rubric version has no past to fall from."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from agreement_core.reviews.review import Subject
from agreement_core.reviews.scan import BASELINE_DAYS, MOST_RECENT_DAYS, Scan
from agreement_core.stats.arrays import Flags, Floats, Ints
from agreement_core.stats.drift import FEWEST_BASELINE_CASES, Rates, overdispersion, z_score
from agreement_core.stats.levels import held_since

WEAK_BY = 0.2
_ERROR = 0.025  # the chance that a start exactly at the limit is taken to be below it
_MISSED = 10  # cases that a value would have had, for its absence to be no accident
_MANY_ENDED, _MUCH_ENDED = 3, 1 / 3  # values, or their share of the earlier cases


class WeakStart(NamedTuple):
    row: int
    start: int  # the index of its first day
    usual_loss: float  # disagreement as a share of chance, among what it is compared with
    loss: float


def weak_slices(scan: Scan, watched: Collection[Subject]) -> Iterator[WeakStart]:
    """Yields the new slice values that are surely far below the rest, the surest first.

    The `watched` count as new, from their first day in the scan, whatever came before.
    """
    daily, n_days = scan.signals.disagreement, len(scan.days)
    seen = scan.signals.lone.n
    start = (seen > 0).argmax(axis=1)
    is_new = _is_new(scan, start) | np.array([subject in watched for subject in scan.subjects])
    is_new &= scan.are("slice") & scan.is_named & (daily.n.sum(axis=1) >= FEWEST_BASELINE_CASES)
    is_new[0] = False
    if not is_new.any():
        return

    def since(rates: Rates) -> Rates:
        return rates.between(start[:, None], np.array([n_days]))

    own, rest = since(daily), since(daily.of_others(scan.family))
    chance = since(scan.signals.chance).rate
    usual_loss = rest.rate / since(scan.signals.chance.of_others(scan.family)).rate
    spread = overdispersion(daily, scan.family)
    z = np.minimum(
        z_score(own, rest, (usual_loss + WEAK_BY) * chance, spread),
        z_score(own, rest, rest.rate, spread),  # where labels hardly vary, any error costs much
    )[:, 0]
    is_weak = is_new & (z > -ndtri(_ERROR / is_new.sum())) & (rest.n[:, 0] >= FEWEST_BASELINE_CASES)
    for row in sorted(np.flatnonzero(is_weak).tolist(), key=lambda row: -z[row]):
        if not _turns_over(seen, (scan.family == scan.family[row]) & scan.is_named, start[row]):
            loss = (own.rate / chance)[row, 0]
            yield WeakStart(row, int(start[row]), float(usual_loss[row, 0]), float(loss))


def _is_new(scan: Scan, start: Ints) -> Flags:
    """Returns (subjects,): whether each began lately, after the question had a baseline."""
    seen, everyone = scan.signals.lone.n, scan.signals.lone.n[0]
    earlier = np.append(0, everyone.cumsum())[start]
    compared = np.append(0, scan.signals.disagreement.n[0].cumsum())[start]
    expected = earlier * seen.sum(axis=1) / (everyone.sum() - earlier)
    is_late = start >= len(scan.days) - MOST_RECENT_DAYS
    return np.asarray(is_late & (compared >= FEWEST_BASELINE_CASES) & (expected >= _MISSED))


def _turns_over(seen: Floats, members: Flags, start: int) -> bool:
    """Returns whether an attribute's values routinely come and go, as batch numbers do."""
    own, everyone = seen[members], np.append(0, seen[0].cumsum())
    first, end = (own > 0).argmax(axis=1), own.shape[1] - (own[:, ::-1] > 0).argmax(axis=1)
    share = own.sum(axis=1) / (everyone[end] - everyone[first])
    has_ended = share * (everyone[-1] - everyone[end]) >= _MISSED
    of_earlier = own[has_ended, :start].sum() / everyone[start]
    return bool(has_ended.sum() >= _MANY_ENDED or of_earlier > _MUCH_ENDED)


def has_begun_lately(scan: Scan) -> bool:
    """Returns whether a rubric version has compared cases, and none from long ago."""
    has_cases = scan.signals.disagreement.n[0] > 0
    return bool(has_cases.any() and not has_cases[:-MOST_RECENT_DAYS].any())


def last_level(scan: Scan) -> Ints:
    """Returns the indices of the last days on which the whole question held one level."""
    end = len(scan.days)
    held = held_since(scan.steps[:1] != 0, np.array([end]))[0, 0]
    return np.arange(max(held, end - BASELINE_DAYS), end)


def weak_rubric(scan: Scan, last: Scan, min_drop: float) -> WeakStart | None:
    """Returns the start of a rubric version if it is surely twice `min_drop` below the `last`."""
    days = last_level(last)
    old = last.signals.disagreement.rows([0]).days(days).total()
    usual_loss = old.rate / last.signals.chance.rows([0]).days(days).total().rate
    usual_loss = np.nan_to_num(usual_loss)  # raters who all gave one label agreed perfectly
    daily = scan.signals.disagreement.rows([0])
    new, chance = daily.total(), scan.signals.chance.rows([0]).total().rate
    spread = max(
        overdispersion(each.signals.disagreement.rows([0]), each.family[:1]).item()
        for each in (scan, last)
    )
    z = z_score(new, old, (usual_loss + 2 * min_drop) * chance, spread).item()
    start = int((daily.n[0] > 0).argmax())
    if min(old.n.item(), new.n.item()) < FEWEST_BASELINE_CASES or z < -ndtri(_ERROR):
        return None
    return WeakStart(0, start, usual_loss.item(), (new.rate / chance).item())
