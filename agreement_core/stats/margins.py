"""How often each label is used, and the disagreement that this alone would produce."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance
from agreement_core.stats.estimate import Estimate


@dataclass(frozen=True)
class Margin:
    """How often each group uses each label: the marginal totals of its count table.

    Each case of cell `cell[i]` casts `votes[i]` for the group and label of slot `slot[i]`. The
    constructors differ in how many votes a case has.
    """

    grouped: GroupedCounts
    cell: Ints
    slot: Ints
    votes: Floats
    total: Estimate  # the number of votes in each group

    @classmethod
    def by_label(cls, grouped: GroupedCounts) -> Margin:
        """Gives each of the panel's labels one vote."""
        panel = grouped.panel
        return cls(grouped, panel.row, grouped.slots.of_panel, panel.amount, grouped.n_labels)

    @classmethod
    def by_case(cls, grouped: GroupedCounts) -> Margin:
        """Gives each case one vote, shared among the panel's labels."""
        panel = grouped.panel
        votes = panel.amount / grouped.size[panel.row]
        total = grouped.total(panel.sum(votes))
        return cls(grouped, panel.row, grouped.slots.of_panel, votes, total)

    @classmethod
    def of_own(cls, grouped: GroupedCounts) -> Margin:
        """Gives the `own` rater's label one vote for each member of the panel."""
        cells = np.arange(len(grouped.group))
        return cls(grouped, cells, grouped.slots.of_own, grouped.size, grouped.n_labels)

    @cached_property
    def matrix(self) -> CountMatrix:
        """The votes, with a row for each group and an entry for each slot."""
        grouped, slots = self.grouped, self.grouped.slots
        votes = sums(self.slot, grouped.cases.weight[self.cell] * self.votes, len(slots.label))
        return CountMatrix(grouped.n_groups, slots.group, slots.label, votes)

    def per_case(self, per_slot: Floats) -> Floats:
        """Returns (cells,): the sum of a value of each slot over the votes of one case."""
        return sums(self.cell, self.votes * per_slot[self.slot], len(self.grouped.group))


def chance_disagreement(first: Margin, second: Margin, distance: Distance) -> Estimate:
    """Returns the mean distance between a label drawn from `first` and one drawn from `second`."""
    to_second = distance.to_row(second.matrix)
    to_first = to_second if first is second else distance.to_row(first.matrix)

    def influence(slope: Floats) -> Floats:
        as_first = first.per_case(to_second)
        as_second = as_first if first is second else second.per_case(to_first)
        return slope[first.grouped.group] * (as_first + as_second)

    all_pairs = Estimate(first.matrix.sum(first.matrix.amount * to_second), influence)
    return all_pairs / first.total / second.total


def commonest_share(*margins: Margin) -> Floats:
    """Returns each group's share of its commonest label, over margins of the same counts."""
    both = replace(
        margins[0].matrix, amount=np.sum([each.matrix.amount for each in margins], axis=0)
    )
    return both.largest() / both.sizes()
