"""Pseudo-counts, added for intervals only: one unanimous case and half a disputed one per group.

Without them, a sample with no disagreement, or no agreement on a rare class, would look certain.
"""

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, first_of_group, spans
from agreement_core.stats.counts import Cases, CountMatrix, GroupedCounts

UNANIMOUS_CASES = 1.0
DISPUTED_CASES = 0.5
# Precision and recall each see one kind of mistake. Half a case of each is Jeffreys' prior.
DISPUTED_CASES_FOR_RETRIEVAL = 1.0

_MOST_LABELS = 10_000  # past this, an evenly spaced selection will do


def with_prior(grouped: GroupedCounts, disputed: float = DISPUTED_CASES) -> GroupedCounts:
    """Adds unanimous pseudo-cases and ones with a dissenter, spread evenly over the labels used.

    The dissenter picks the next label, so that the prior grows with the labels, not their square.
    """
    group, label, usual_weight = _labels_to_spread_over(grouped)
    n_labels = np.bincount(group)[group]
    is_last = np.diff(group, append=-1) != 0
    following = np.where(is_last, label[first_of_group(group)], np.roll(label, -1))
    whole = grouped.per_group
    size = np.rint(grouped.count(grouped.size)[group] / whole.n[group])

    def made_up(n: Floats | float, weight: Floats, dissenters: int, own: Ints) -> GroupedCounts:
        votes = np.column_stack([size - dissenters, np.full(len(size), dissenters)])
        return GroupedCounts(
            grouped.n_groups,
            group,
            Cases.each_weighing(n / n_labels, weight),
            CountMatrix.of_two(np.column_stack([label, following]), votes),
            None if grouped.own is None else own,
        )

    # A dispute that the sample missed most likely hides where cases were seldom drawn.
    heavy = whole.squared_weight[group] / whole.weight[group]
    prior = [made_up(UNANIMOUS_CASES, usual_weight, 0, label)]
    if grouped.own is not None:
        prior.append(made_up(disputed, heavy, 0, following))
    if (size > 1).any():
        prior.append(made_up(np.where(size > 1, disputed, 0), heavy, 1, label))
    return grouped.followed_by(*prior)


def _labels_to_spread_over(grouped: GroupedCounts) -> tuple[Ints, Ints, Floats]:
    """Returns two or more (group, label) pairs for each group, with their cases' mean weight."""
    slots, panel = grouped.slots, grouped.panel
    n_used = np.bincount(slots.group)[slots.group]
    place = np.arange(len(n_used)) - first_of_group(slots.group)
    times = np.where(n_used == 1, 2, place % (1 + n_used // _MOST_LABELS) == 0)
    slot, repeat = spans(np.zeros_like(times), times)
    group, label = slots.group[slot], np.abs(slots.label[slot] - repeat)  # a repeat is a neighbour

    n, weight, _ = grouped.cases.take(panel.row).merge(slots.of_panel, len(n_used)).take(slot)
    whole = grouped.per_group
    return group, label, np.where(n > 0, weight / n, (whole.weight / whole.n)[group])
