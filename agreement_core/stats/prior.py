"""The case and a half that intervals add to each group. Values never see them.

Without them, a sample with no disagreement, or no agreement on a rare class, would look certain.
"""

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, first_of_group, sums
from agreement_core.stats.bags import Bags
from agreement_core.stats.tally import Cases, Tally

UNANIMOUS_CASES = 1.0
DISPUTED_CASES = 0.5
# Precision and recall each see one kind of mistake. Half a case of each is Jeffreys' prior.
DISPUTED_CASES_FOR_RETRIEVAL = 1.0


def with_prior(tally: Tally, disputed: float = DISPUTED_CASES) -> Tally:
    """Add unanimous cases and cases with one dissenter, spread evenly over the labels used.

    The dissenter picks the next label, so that the prior grows with the labels, not their square.
    """
    group, label = _at_least_two_labels(tally)
    n_labels = np.bincount(group)[group]
    is_last = np.diff(group, append=-1) != 0
    following = np.where(is_last, label[first_of_group(group)], np.roll(label, -1))
    whole = tally.per_group
    size = np.rint(tally.count(tally.size)[group] / whole.n[group])

    def made_up(n: Floats | float, weight: Floats, dissenters: int, own: Ints) -> Tally:
        votes = np.column_stack([size - dissenters, np.full(len(size), dissenters)])
        return Tally(
            tally.n_groups,
            group,
            Cases.each_weighing(n / n_labels, weight),
            Bags.of_two(np.column_stack([label, following]), votes),
            None if tally.own is None else own,
        )

    # A dispute that the sample missed most likely hides where cases were seldom drawn.
    heavy = whole.squared_weight[group] / whole.weight[group]
    prior = made_up(UNANIMOUS_CASES, _usual_weight(tally, group, label), 0, label)
    if tally.own is not None:
        prior = prior.followed_by(made_up(disputed, heavy, 0, following))
    if (size > 1).any():
        prior = prior.followed_by(made_up(np.where(size > 1, disputed, 0), heavy, 1, label))
    return tally.followed_by(prior)


def _at_least_two_labels(tally: Tally) -> tuple[Ints, ...]:
    """Each group's labels, and a neighbour for a label that was the only one used."""
    group, label = tally.slots.group, tally.slots.label
    alone = np.bincount(group)[group] == 1
    if not alone.any():
        return group, label
    neighbour = np.abs(label[alone] - 1)
    return distinct(np.concatenate([group, group[alone]]), np.concatenate([label, neighbour]))[0]


def _usual_weight(tally: Tally, group: Ints, label: Ints) -> Floats:
    """The mean sample weight of the cases on which the panel used each label, else of the group."""
    panel, n_labels = tally.panel, int(label.max(initial=0)) + 1
    slots = tally.slots
    place = np.searchsorted(group * n_labels + label, slots.group * n_labels + slots.label)
    n = sums(place[slots.of_panel], tally.cases.n[panel.bag], len(group))
    weight = sums(place[slots.of_panel], tally.cases.weight[panel.bag], len(group))
    return np.where(n > 0, weight / n, (tally.per_group.weight / tally.per_group.n)[group])
