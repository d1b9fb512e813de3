"""How often each label is used, and the disagreement that this alone would produce."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.distances import Distance
from agreement_core.stats.estimate import Estimate
from agreement_core.stats.tally import GroupedCounts


@dataclass(frozen=True)
class Margin:
    """Each case of cell `cell[i]` casts `votes[i]` for the label in slot `slot[i]`."""

    tally: GroupedCounts
    cell: Ints
    slot: Ints
    votes: Floats

    @classmethod
    def by_label(cls, tally: GroupedCounts) -> Margin:
        """Each of the panel's labels has one vote."""
        return cls(tally, tally.panel.bag, tally.slots.of_panel, tally.panel.amount)

    @classmethod
    def by_case(cls, tally: GroupedCounts) -> Margin:
        """Each case has one vote, which its panel shares."""
        panel = tally.panel
        return cls(tally, panel.bag, tally.slots.of_panel, panel.amount / tally.size[panel.bag])

    @classmethod
    def of_own(cls, tally: GroupedCounts) -> Margin:
        """The lone rater has a vote against each member of the panel."""
        return cls(tally, np.arange(len(tally.group)), tally.slots.of_own, tally.size)

    @cached_property
    def bags(self) -> CountMatrix:
        """The votes of each group, with an entry for each slot."""
        tally, slots = self.tally, self.tally.slots
        votes = sums(self.slot, tally.cases.weight[self.cell] * self.votes, len(slots.label))
        return CountMatrix(tally.n_groups, slots.group, slots.label, votes)

    @cached_property
    def total(self) -> Estimate:
        return self.tally.total(sums(self.cell, self.votes, len(self.tally.group)))

    def per_case(self, per_slot: Floats) -> Floats:
        """(slots,) -> (cells,): the sum over the votes of one case."""
        return sums(self.cell, self.votes * per_slot[self.slot], len(self.tally.group))


def chance_disagreement(first: Margin, second: Margin, distance: Distance) -> Estimate:
    """The mean distance between a label drawn from one margin and a label drawn from the other."""
    to_second = distance.to_bag(second.bags)
    to_first = to_second if first is second else distance.to_bag(first.bags)

    def influence(slope: Floats) -> Floats:
        return slope[first.tally.group] * (first.per_case(to_second) + second.per_case(to_first))

    all_pairs = Estimate(first.bags.sum(first.bags.amount * to_second), influence)
    return all_pairs / first.total / second.total


def commonest_share(*margins: Margin) -> Floats:
    """(groups,): the share of the commonest label in the margins of one tally, taken together."""
    both = replace(margins[0].bags, amount=np.sum([each.bags.amount for each in margins], axis=0))
    return both.largest() / both.sizes()
