"""A model's cases beside a standard: its calls, the standard's labels, and how they were sampled.

Where the checked cases were chosen by the model's verdict, they are post-stratified by it.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, distinct, running_sums, sums
from agreement_core.stats.clusters import Clusters
from agreement_core.stats.contingency import FALSE_ALARM_RATE, likelihood_ratio
from agreement_core.stats.counts import Cases, CountMatrix, GroupedCounts

_SMALLEST_ODDS_RATIO = 1.2  # among many cases any gap is significant; this little changes nothing


class Scorable(NamedTuple):
    """The cases that have a call and the standard's label, with the model's label as `own`."""

    grouped: GroupedCounts
    n_calls: Floats  # (cells,)


@dataclass(frozen=True)
class JudgedCases:
    """Rows of like cases in many groups. Row i stands for `n[i]` cases of group `group[i]`."""

    n_groups: int
    group: Ints
    n: Floats
    weight: Floats  # the sample weight of each of them
    cluster: Ints  # 0 for cases that are independent
    calls: CountMatrix  # the model's labels; an empty row where it gave only blanks
    panel: CountMatrix  # the standard's labels; an empty row for cases that nobody checked
    panel_rank: Ints  # equal for equal rows of `panel`

    @cached_property
    def is_answered(self) -> Flags:
        return self.calls.sizes() > 0

    @cached_property
    def is_checked(self) -> Flags:
        return self.panel.sizes() > 0

    @cached_property
    def shares(self) -> Floats:
        """(entries of `calls`,): the share of a case that each label takes."""
        return self.calls.amount / self.calls.sizes()[self.calls.row]

    def count(self, chosen: Flags) -> Ints:
        """Returns each group's number of cases in the chosen rows."""
        return sums(self.group, self.n * chosen, self.n_groups).astype(np.int64)

    def with_panels_of(self, fewest: int) -> JudgedCases:
        """Takes the cases with a smaller panel as unchecked."""
        return replace(self, panel=self.panel.where(self.panel.sizes()[self.panel.row] >= fewest))

    def scorable(self, factor: Floats | None = None, as_clusters: bool = False) -> Scorable:
        """Returns the checked cases, each shared equally among its calls.

        `factor` multiplies the weight of each entry of `calls`. With `as_clusters` every group gets
        clusters, and not just those that need them.
        """
        entry = np.flatnonzero(self.is_checked[self.calls.row])
        row, share = self.calls.row[entry], self.shares[entry]
        raised = np.ones(len(entry)) if factor is None else factor[entry]
        (group, _, own), cell = distinct(
            self.group[row], self.panel_rank[row], self.calls.label[entry]
        )
        example = np.zeros(len(group), dtype=np.int64)
        example[cell] = row
        cases = Cases.each_weighing(self.n[row] * share, self.weight[row] * raised)

        is_spread = (share < 1) | (self.cluster[row] != 0) | as_clusters
        spread = sums(self.group[row], is_spread, self.n_groups)[self.group[row]] > 0
        clusters = None
        if spread.any():
            rows, place = np.unique(row[spread], return_inverse=True)
            clusters = Clusters.of_rows(
                self.group[rows], self.cluster[rows], self.n[rows], self.weight[rows]
            ).moved(place, cell[spread], (share * raised)[spread])
        merged, panel = cases.merge(cell, len(group)), self.panel.take(example)
        return Scorable(
            GroupedCounts(self.n_groups, group, merged, panel, own, clusters),
            sums(cell, self.n[row] * self.calls.amount[entry], len(group)),
        )


class Strata:
    """The cases of each group by what the model said: all of them, and those that were checked."""

    def __init__(self, cases: JudgedCases, row: Ints, verdict: Ints, share: Floats) -> None:
        """Entry i puts a `share` of the cases of `row[i]` under `verdict[i]`."""
        self.cases = cases
        (self.group, self.verdict), self.of_entry = distinct(cases.group[row], verdict)
        n = cases.n[row] * share
        self.n_all = sums(self.of_entry, n, len(self.group))
        self.n_checked = sums(self.of_entry, n * cases.is_checked[row], len(self.group))

    @classmethod
    def by_label(cls, cases: JudgedCases, verdicts: Ints) -> Strata:
        """`verdicts` has the stratum of each label."""
        return cls(cases, cases.calls.row, verdicts[cases.calls.label], cases.shares)

    @classmethod
    def by_quartile(cls, cases: JudgedCases) -> Strata:
        """Cuts each group's scores, which hardly repeat, into four parts of equal size."""
        row = cases.calls.row
        (group, _), score = distinct(cases.group[row], cases.calls.label)
        n = sums(score, cases.n[row] * cases.shares, len(group))
        rank = (running_sums(group, n) - n / 2) / sums(group, n, cases.n_groups)[group]
        return cls(cases, row, (4 * rank).astype(np.int64)[score], cases.shares)

    def were_chosen(self, whole: Ints) -> Flags:
        """Tells, for each group, whether its checked cases were chosen by the model's verdict.

        The sign is that they differ from the unchecked ones in what the model said, in the group or
        in the `whole` that it is a slice of. Sample weights already say how cases were chosen.
        """
        from scipy.special import chdtrc

        cases, group = self.cases, self.group
        having = np.stack([self.n_checked, np.maximum(self.n_all - self.n_checked, 0)])
        totals = np.stack([sums(group, each, cases.n_groups)[group] for each in having])
        g, (low_odds, high_odds) = likelihood_ratio(having, totals)
        p_value = chdtrc(1, np.maximum(g, 0))
        # Bonferroni's correction, for the verdicts of a group and for the slices of a whole.
        is_slice = whole != np.arange(cases.n_groups)
        n_slices = np.where(is_slice, np.bincount(whole, minlength=cases.n_groups)[whole], 1)
        n_tests = np.maximum(np.bincount(group)[group] - 1, 1) * n_slices[group]
        is_large = high_odds > _SMALLEST_ODDS_RATIO * low_odds
        differs = (p_value * n_tests < FALSE_ALARM_RATE) & is_large
        found = sums(group, differs, cases.n_groups) > 0
        has_weights = cases.count(cases.is_checked & (cases.weight != 1)) > 0
        return (found | found[whole]) & ~has_weights[whole]

    def factors(self, chosen: Flags) -> Floats:
        """Returns, for each entry, the cases that a checked one stands for in a `chosen` group."""
        applies = chosen[self.group] & (self.n_checked > 0)
        ratio = np.divide(self.n_all, self.n_checked, out=np.ones(len(applies)), where=applies)
        return ratio[self.of_entry]
