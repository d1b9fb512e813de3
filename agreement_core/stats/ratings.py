"""How one rater's ratings stand to a panel's, where labels lie on a line.

Kappa falls both when the rater orders the cases otherwise and when it only rates them all higher.
These two numbers tell those apart. Both read the rater's tables with each of the panel, summed.
"""

import numpy as np

from agreement_core.stats.arrays import Floats, running_sums, sums
from agreement_core.stats.counts import GroupedCounts
from agreement_core.stats.estimate import Estimate, Z
from agreement_core.stats.intervals import Numbers
from agreement_core.stats.margins import Margin
from agreement_core.stats.prior import with_prior


@np.errstate(divide="ignore", invalid="ignore")
def mean_offset(grouped: GroupedCounts, values: Floats) -> Numbers:
    """Returns the `own` rating less the panel's, on average. `values` has each label's position."""

    def offset(counts: GroupedCounts) -> Estimate:
        assert counts.own is not None
        panel = counts.panel
        # Pseudo-counts use a second label, even if the question has only one.
        own, others = (values[label % len(values)] for label in (counts.own, panel.label))
        above = panel.sum(panel.amount * (own[panel.row] - others))
        return counts.total(above) / counts.n_labels

    smoothed, value = with_prior(grouped), offset(grouped).value
    reach = np.minimum(Z * np.sqrt(smoothed.variance(offset(smoothed))), np.ptp(values))
    return Numbers.around(value, value - reach, value + reach)


@np.errstate(divide="ignore", invalid="ignore")
def rank_correlation(grouped: GroupedCounts) -> Numbers:
    """Returns Spearman's correlation, with an interval on Fisher's z. Label codes are in order."""
    smoothed = with_prior(grouped)
    likely = _spearman(smoothed)
    z = np.arctanh(likely.value)
    reach = Z * np.sqrt(smoothed.variance(likely)) / (1 - likely.value**2)
    return Numbers.around(_spearman(grouped).value, np.tanh(z - reach), np.tanh(z + reach))


def _spearman(grouped: GroupedCounts) -> Estimate:
    """Returns Pearson's correlation of the mid-ranks. A case also moves the ranks of the others."""
    slots, panel = grouped.slots, grouped.panel
    group, n_slots = grouped.group[panel.row], len(slots.label)
    total = grouped.n_labels.value
    share = grouped.cases.weight[panel.row] * panel.amount / total[group]
    own, other = slots.of_own[panel.row], slots.of_panel

    def above(per_slot: Floats) -> Floats:
        """Sums a value over the slots above each one, and half of its own."""
        whole = sums(slots.group, per_slot, grouped.n_groups)[slots.group]
        return whole - running_sums(slots.group, per_slot) + per_slot / 2

    def centred_ranks(margin: Margin) -> Floats:
        votes = margin.matrix
        ranks = 0.5 - above(votes.amount) / votes.sizes()[slots.group]
        return ranks * (votes.largest() < votes.sizes())[slots.group]  # exactly 0 for one label

    x = centred_ranks(Margin.of_own(grouped))[own]
    y = centred_ranks(Margin.by_label(grouped))[other]
    xx, yy, xy = (sums(group, share * each, grouped.n_groups) for each in (x * x, y * y, x * y))
    scale = np.sqrt(xx * yy)
    value = np.clip(xy / scale, -1, 1)
    by_x = y / scale[group] - x * (value / xx)[group]
    by_y = x / scale[group] - y * (value / yy)[group]
    pull = (x * by_x + y * by_y) / 2
    pull += above(sums(own, share * by_x, n_slots))[own]
    pull += above(sums(other, share * by_y, n_slots))[other]
    pull -= sums(group, share * pull, grouped.n_groups)[group]
    influence = panel.sum(panel.amount * pull) / total[grouped.group]
    return Estimate(value, lambda slope: slope[grouped.group] * influence)
