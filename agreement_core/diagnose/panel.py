"""One question's first-pass counts, arranged by rater."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.engine.score import Counts
from agreement_core.engine.score.tallies import Tallier, keys_of
from agreement_core.stats.arrays import Floats, distinct, sums
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.distances import Distance
from agreement_core.stats.tally import Cases, GroupedCounts


class Panel:
    """Rater i is `names[i]`. `counts` holds the comparison `independent` in the slice `all`."""

    def __init__(self, counts: Counts) -> None:
        self.counts, self.tallier = counts, Tallier(counts)
        self.scale = self.tallier.scale
        self._keys = keys_of(counts.by_rater, "rater")
        self.names = self._keys["rater"]

    @cached_property
    def distance(self) -> Distance:
        """How much a miss counts when a rater is judged: by its size, where labels have one."""
        by_kind = {"nominal": "nominal", "multilabel": "masi"}
        return self.scale.distance(by_kind.get(self.scale.kind, "quadratic"))

    @cached_property
    def cases(self) -> GroupedCounts:
        """The compared cases, as one group."""
        whole = pl.DataFrame({"slice_name": ["all"]})
        tally = self.tallier.patterns(self.counts.cases, whole).tally
        return tally.where(tally.size > 1)

    @cached_property
    def labelled(self) -> GroupedCounts:
        """A group for each rater: their label, and the whole panel that it is part of."""
        return self.tallier.patterns(self.counts.by_rater, self._keys, own="label").tally

    @cached_property
    def beside_others(self) -> GroupedCounts:
        """A group for each rater: their label, and the others' on the same case."""
        tally = self.labelled.where(self.labelled.size > 1)
        assert tally.own is not None
        panel = tally.panel
        others = replace(panel, amount=panel.amount - (panel.label == tally.own[panel.bag]))
        return replace(tally, panel=others.where(others.amount > 0))

    @cached_property
    def meetings(self) -> pl.DataFrame:
        """`rater` gave `own` on `n` cases to which `partner` gave `other`. Both ways round."""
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

    def tally_of(self, meetings: pl.DataFrame) -> GroupedCounts:
        """A group for each rater. Meetings on one case are not independent, so count as one."""
        keys = (meetings[name].to_numpy() for name in ("rater", "own", "other"))
        (rater, own, other), cell = distinct(*keys)
        n = sums(cell, meetings["n"].to_numpy(), len(rater))
        return GroupedCounts(
            len(self.names),
            rater,
            Cases.each_weighing(n / self._company[rater], np.ones(len(n))),
            CountMatrix.of_one(other),
            own,
        )

    @cached_property
    def _company(self) -> Floats:
        """(raters,): how many others share a case with each, on average."""
        tally = self.beside_others
        met = sums(tally.group, tally.cases.n * tally.size, tally.n_groups)
        return met / np.maximum(tally.per_group.n, 1)
