"""One question's first-pass counts, arranged by rater."""

from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.engine.score import Counts
from agreement_core.engine.score.grouping import Grouper, keys_of
from agreement_core.stats.arrays import Floats, distinct, sums
from agreement_core.stats.counts import Cases, CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance


class Panel:
    """The views of a question's counts that rater statistics and flags are computed from.

    Rater i is `names[i]`. `counts` must hold only the comparison `independent` in the slice `all`.
    """

    def __init__(self, counts: Counts) -> None:
        self.counts, self.grouper = counts, Grouper(counts)
        self.scale = self.grouper.scale
        self._keys = keys_of(counts.by_rater, "rater")
        self.names = self._keys["rater"]

    @cached_property
    def distance(self) -> Distance:
        """The distance by which a rater is judged. It credits near misses, if there are any."""
        return self.scale.distance(self.scale.rater_weights)

    @cached_property
    def cases(self) -> GroupedCounts:
        """The compared cases, as one group."""
        whole = pl.DataFrame({"slice_name": ["all"]})
        grouped = self.grouper.patterns(self.counts.cases, whole).grouped
        return grouped.where(grouped.size > 1)

    @cached_property
    def labelled(self) -> GroupedCounts:
        """A group for each rater, with their label as `own` and a panel that includes it."""
        return self.grouper.patterns(self.counts.by_rater, self._keys, own="label").grouped

    @cached_property
    def compared(self) -> GroupedCounts:
        """`labelled`, on the cases that another rater labelled too."""
        return self.labelled.where(self.labelled.size > 1)

    @cached_property
    def meetings(self) -> pl.DataFrame:
        """The counts of each pair of raters, listed once from each side.

        A row says that `rater` gave `own` on `n` cases to which `partner` gave `other`.
        """
        pairs, raters = self.counts.pairs, pl.Enum(self.names)
        a, b = (pairs[f"rater_{side}"].cast(raters).to_physical() for side in "ab")
        x, y = (self.scale.encode(pairs[f"label_{side}"]) for side in "ab")
        columns = {
            "rater": pl.concat([a, b]),
            "partner": pl.concat([b, a]),
            "own": np.concatenate([x, y]),
            "other": np.concatenate([y, x]),
            "n": pl.concat([pairs["n"], pairs["n"]]),
        }
        return pl.DataFrame(columns).cast(pl.Int64)

    def group_meetings(self, meetings: pl.DataFrame) -> GroupedCounts:
        """Returns some rows of `meetings` as a group for each rater.

        Pairs on one case are not independent, so counts are scaled down to the number of cases.
        """
        keys = (meetings[name].to_numpy() for name in ("rater", "own", "other"))
        (rater, own, other), cell = distinct(*keys)
        n = sums(cell, meetings["n"].to_numpy(), len(rater))
        cases = Cases.each_weighing(n / self._partners_per_case[rater], 1)
        alone = CountMatrix.of_one(np.arange(len(self.scale.labels)))
        return GroupedCounts(len(self.names), rater, cases, alone, own, pattern=other)

    @cached_property
    def _partners_per_case(self) -> Floats:
        """(raters,): how many others share a case with each, on average."""
        grouped = self.compared
        return grouped.count(grouped.size - 1) / np.maximum(grouped.per_group.n, 1)
