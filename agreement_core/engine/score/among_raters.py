"""Scores raters against each other, for the comparisons `independent` and `current`."""

from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper, KeyedCounts, keys_of
from agreement_core.engine.score.rows import Scored, measured
from agreement_core.engine.score.tables import RATERS
from agreement_core.model.coefficients import Rows
from agreement_core.model.counts import FEW_RATERS
from agreement_core.stats.arrays import matches
from agreement_core.stats.one_vs_rest import Targets, classes_used

# Among many raters, a pair that shares fewer cases than this gets no kappa of its own.
FEWEST_SHARED_CASES = 20


class AmongRaters:
    """The grouped counts of one comparison, each built on first use. `keys` lists its slices."""

    def __init__(
        self, grouper: Grouper, keys: pl.DataFrame, cases: pl.DataFrame, pairs: pl.DataFrame
    ) -> None:
        self.grouper, self.scale, self.keys = grouper, grouper.scale, keys
        self._cases, self._pairs = cases, pairs
        self.few_raters = len(grouper.counts.raters) <= FEW_RATERS

    @cached_property
    def labelled(self) -> KeyedCounts:
        """A group for each slice, with all its cases, even those with a single label."""
        return self.grouper.patterns(self._cases, self.keys)

    @cached_property
    def pooled(self) -> KeyedCounts:
        """A group for each slice, with the cases that have two labels or more."""
        grouped = self.labelled.grouped
        return KeyedCounts(self.keys, grouped.where(grouped.size > 1))

    @cached_property
    def whole_at(self) -> int:
        """The index in `keys` of the slice of all cases."""
        return self.keys["slice_name", "slice_value"].rows().index(("all", "all"))

    @cached_property
    def whole(self) -> KeyedCounts:
        """The compared cases of the whole population, as one group."""
        return KeyedCounts(
            self.keys.slice(self.whole_at, 1), self.pooled.grouped.only(self.whole_at)
        )

    @cached_property
    def pooled_by_class(self) -> KeyedCounts:
        """A yes-or-no group for each slice and each class used in it."""
        return self.grouper.by_class(self.pooled, self._classes)

    @cached_property
    def paired(self) -> KeyedCounts:
        """A group for each slice and pair of raters, in that order.

        With many raters, only the slice of all cases has groups, for pairs that share enough cases.
        """
        if self.few_raters:
            return self.grouper.pairs(self._pairs, self._every_pair())
        shared = pl.col("n").sum().over(*RATERS) >= FEWEST_SHARED_CASES
        rows = self._pairs.filter(WHOLE_POPULATION).filter(shared)
        return self.grouper.pairs(rows, keys_of(rows, *self.keys.columns, *RATERS))

    @cached_property
    def paired_by_class(self) -> KeyedCounts:
        """A yes-or-no group for each of `paired` and each class that anyone used in its slice."""
        n_pairs = len(self.paired.keys) // max(len(self.keys), 1)
        pair, used = matches(np.repeat(np.arange(len(self.keys)), n_pairs), self._classes.group)
        return self.grouper.by_class(self.paired, Targets(pair, self._classes.klass[used]))

    def counts_for(self, rows: Rows) -> KeyedCounts:
        """Returns the counts behind one kind of row."""
        if rows in Rows.BY_CLASS:
            return self.paired_by_class if rows is Rows.PAIRS_BY_CLASS else self.pooled_by_class
        return self.paired if rows is Rows.PAIRS else self.pooled

    def scored(self) -> dict[Rows, Scored]:
        """Returns every pooled and pairwise number that the scale publishes, by kind of row."""
        kinds = [Rows.POOLED, Rows.PAIRS, Rows.POOLED_BY_CLASS]
        kinds += [Rows.PAIRS_BY_CLASS] * self.few_raters
        return {
            rows: measured(self.counts_for(rows), self.scale, measures)
            for rows in kinds
            if (measures := self.scale.measures(rows))
        }

    @cached_property
    def _classes(self) -> Targets:
        return classes_used(self.pooled.grouped, self.scale.members)

    def _every_pair(self) -> pl.DataFrame:
        """Returns the keys of every slice with every pair of raters."""
        # Someone who only joined the discussion is not among the independent raters.
        raters = set(self.grouper.counts.raters).union(*(self._pairs[r].unique() for r in RATERS))
        pairs = pl.DataFrame(
            list(combinations(sorted(raters), 2)), dict.fromkeys(RATERS, pl.String), orient="row"
        )
        return self.keys.join(pairs, how="cross", maintain_order="left_right")
