"""The comparisons `independent` and `current`: raters against each other."""

from functools import cached_property
from itertools import combinations, product

import numpy as np
import polars as pl

from agreement_core.engine.score.rows import Measure, Scored, measured
from agreement_core.engine.score.tables import RATERS
from agreement_core.engine.score.tallies import WHOLE_POPULATION, Groups, Tallier, keys_of
from agreement_core.model.counts import FEW_RATERS
from agreement_core.stats.arrays import matches
from agreement_core.stats.one_vs_rest import Targets, classes_used

# Among many raters, a pair that shares fewer cases than this gets no kappa of its own.
FEWEST_SHARED_CASES = 20

_POOLED = ["percent_agreement", "krippendorff_alpha", "fleiss_kappa", "gwet_ac", "brennan_prediger"]
_PER_CLASS = [*_POOLED, "specific_agreement", "prevalence"]


class AmongRaters:
    """The tallies of one comparison, built as they are asked for. `keys` names its slices."""

    def __init__(
        self, tallier: Tallier, keys: pl.DataFrame, cases: pl.DataFrame, pairs: pl.DataFrame
    ) -> None:
        self.tallier, self.scale, self.keys = tallier, tallier.scale, keys
        self._cases, self._pairs = cases, pairs
        self.few_raters = len(tallier.counts.raters) <= FEW_RATERS

    @cached_property
    def labelled(self) -> Groups:
        """Every case, compared or not."""
        return self.tallier.patterns(self._cases, self.keys)

    @cached_property
    def pooled(self) -> Groups:
        tally = self.labelled.tally
        return Groups(self.keys, tally.where(tally.size > 1))

    @cached_property
    def whole_at(self) -> int:
        return self.keys["slice_name", "slice_value"].rows().index(("all", "all"))

    @cached_property
    def whole(self) -> Groups:
        """The compared cases of the whole population, as one group."""
        return Groups(self.keys.slice(self.whole_at, 1), self.pooled.tally.only(self.whole_at))

    @cached_property
    def pooled_by_class(self) -> Groups:
        return self.tallier.by_class(self.pooled, self._classes)

    @cached_property
    def paired(self) -> Groups:
        """With few raters, every pair in every slice, in that order."""
        if self.few_raters:
            return self.tallier.pairs(self._pairs, self._every_pair())
        shared = pl.col("n").sum().over(*RATERS) >= FEWEST_SHARED_CASES
        rows = self._pairs.filter(WHOLE_POPULATION).filter(shared)
        return self.tallier.pairs(rows, keys_of(rows, *self.keys.columns, *RATERS))

    @cached_property
    def paired_by_class(self) -> Groups:
        """Each pair has the classes of its slice, whether or not it used them."""
        n_pairs = len(self.paired.keys) // max(len(self.keys), 1)
        pair, used = matches(np.repeat(np.arange(len(self.keys)), n_pairs), self._classes.group)
        return self.tallier.by_class(self.paired, Targets(pair, self._classes.klass[used]))

    def scored(self) -> dict[str, Scored]:
        """Every pooled and pairwise number, under the name of the tally that it came from."""
        scale = self.scale
        pooled = [Measure("krippendorff_alpha", level) for level in scale.levels]
        if not scale.continuous:
            pooled = [*map(Measure._make, product(_POOLED, scale.weights)), *pooled]
        kappas = [Measure("cohen_kappa", weights) for weights in scale.weights]
        found = {
            "pooled": measured(self.pooled, scale, pooled),
            "paired": measured(self.paired, scale, kappas),
        }
        if not scale.continuous:
            per_class = map(Measure, _PER_CLASS)
            found["pooled_by_class"] = measured(self.pooled_by_class, scale, per_class)
            if self.few_raters:
                found["paired_by_class"] = measured(self.paired_by_class, scale, kappas[:1])
        return found

    @cached_property
    def _classes(self) -> Targets:
        return classes_used(self.pooled.tally, self.scale.members)

    def _every_pair(self) -> pl.DataFrame:
        # Someone who only joined the discussion is not among the independent raters.
        raters = set(self.tallier.counts.raters).union(*(self._pairs[r].unique() for r in RATERS))
        pairs = pl.DataFrame(list(combinations(sorted(raters), 2)), RATERS, orient="row")
        return self.keys.join(pairs, how="cross", maintain_order="left_right")
