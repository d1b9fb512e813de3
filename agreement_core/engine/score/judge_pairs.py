"""Every two models, on the cases that both labelled.

That gives `judge_comparisons`. It also shows when the cases that people checked were chosen by one
model's label, which then has to weight the other model's numbers too.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np
import polars as pl

from agreement_core.engine.score.calls import SLICE_KEYS, STANDARDS, Against, judged_cases
from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper, keys_of
from agreement_core.engine.score.judge_tables import beside
from agreement_core.engine.score.rows import is_weighted
from agreement_core.model.scales import Scale
from agreement_core.stats.arrays import Flags, Ints, distinct, sums
from agreement_core.stats.coefficients import cohen_kappa
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.intervals import paired_difference
from agreement_core.stats.judged import JudgedCases, Strata


@dataclass(frozen=True)
class ModelPairs:
    """A group for each two models, in order of name, against one standard."""

    grouper: Grouper
    standard: Against
    keys: pl.DataFrame
    a: JudgedCases
    b: JudgedCases  # with the same rows

    @classmethod
    def of(cls, grouper: Grouper, standard: Against) -> "ModelPairs | None":
        """Returns None unless two models met the standard on one case."""
        rows = grouper.counts.judged_pairs
        if rows.is_empty() or not rows[STANDARDS[standard]].count():
            return None
        rows = _both_ways(rows.filter(WHOLE_POPULATION))
        rows = rows.filter(pl.col("model_a") < pl.col("model_b"))
        keys = keys_of(rows, "model_a", "model_b")
        sides = judged_cases(grouper, rows, keys, standard, "calls_a", "calls_b")
        return cls(grouper, standard, keys, *sides)

    def comparison_rows(self) -> pl.DataFrame:
        """Returns the rows of `judge_comparisons`."""
        scale, a, b = self.grouper.scale, self.a, self.b
        (says_a, says_b), (by_a, by_b) = self._says, self._choose
        strata = _strata(a, says_a * (by_a | ~by_b)[a.group], says_b * by_b[a.group])
        weight = a.weight * strata.factors(self._were_chosen)
        first, second = (
            replace(side, weight=weight).scorable(as_clusters=True).grouped for side in (a, b)
        )
        distance = scale.distance(scale.rater_weights)
        kappa_a, kappa_b, gap = paired_difference(first, second, cohen_kappa, distance)
        was_right, is_right = _is_right(a), _is_right(b)
        return beside(
            self.keys,
            against=self.standard,
            weights=scale.rater_weights,
            kappa_a=kappa_a,
            kappa_b=kappa_b,
            difference=gap.value,
            ci_low=gap.low,
            ci_high=gap.high,
            n_cases=a.count(a.is_checked),
            n_fixed=a.count(is_right & ~was_right),
            n_broken=a.count(was_right & ~is_right),
            weighted=is_weighted(first),
        ).filter(pl.col("n_cases") > 0)

    def reweighted(self, judged: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """Weights the rows of the models whose checked cases were chosen by another one's label.

        Returns all the rows of `judged`, and the names of those models.
        """
        if (choosers := self._choosers()).is_empty():
            return judged, []
        alike = [*SLICE_KEYS, "model", "calls", "pattern", "reference", "weight", "cluster"]
        is_theirs, n = pl.col("model").is_in(choosers["model_a"].implode()), pl.col("n")
        rows = _both_ways(self.grouper.counts.judged_pairs).join(choosers, ["model_a", "model_b"])
        says = _verdicts(self.grouper.scale)[_commonest(self.grouper.pattern_labels)]
        own, other = (says[self.grouper.ranks(rows[name])] for name in ("calls_a", "calls_b"))
        shared = rows.rename({"model_a": "model", "calls_a": "calls"}).select(
            *alike, n, stratum=pl.Series(distinct(other, own * rows["is_joint"].to_numpy())[1])
        )
        # The cases that the other model did not label are a stratum too.
        rest = pl.concat([judged.filter(is_theirs).select(*alike, n), shared.select(*alike, -n)])
        rest = rest.group_by(alike).agg(n.sum()).filter(n > 0)
        is_answered = pl.col("calls").is_not_null()
        is_scored = is_answered & pl.col(STANDARDS[self.standard]).is_not_null()
        n_all, n_checked = (
            (n * flag).sum().over(*SLICE_KEYS, "model", "stratum")
            for flag in (is_answered, is_scored)
        )
        weighted = pl.concat([shared, rest], how="diagonal").with_columns(
            pl.col("weight") * pl.when(is_scored).then(n_all / n_checked).otherwise(1)
        )
        parts = [each.select(*alike, n) for each in (judged.remove(is_theirs), weighted)]
        return pl.concat(parts), choosers["model_a"].to_list()

    def _choosers(self) -> pl.DataFrame:
        """Returns each `model_a` with the `model_b` that chose its cases, maybe jointly with it."""
        by_a, by_b = self._choose
        swapped = self.keys.select(model_a="model_b", model_b="model_a")
        found = pl.concat([self.keys.filter(by_b), swapped.filter(by_a)])
        # Any model that resembles the chooser looks like one. But nothing explains the real one.
        is_joint = pl.col("model_b").is_in(pl.col("model_a").implode())
        found = found.with_columns(is_joint=is_joint).sort("is_joint", "model_b")
        return found.unique("model_a", keep="first", maintain_order=True)

    @cached_property
    def _says(self) -> tuple[Ints, Ints]:
        strata = _verdicts(self.grouper.scale)
        return strata[_commonest(self.a.calls)], strata[_commonest(self.b.calls)]

    @cached_property
    def _were_chosen(self) -> Flags:
        """For each pair, whether the checked cases differ from the rest in either one's label."""
        each, (says_a, says_b) = np.arange(len(self.keys)), self._says
        designs = [says_a], [says_b], [says_a, says_b]
        return reduce(or_, (_strata(self.a, *says).were_chosen(each) for says in designs))

    @cached_property
    def _choose(self) -> tuple[Flags, Flags]:
        """For each pair, whether A's label predicts a check once B's is known, and the reverse."""

        def predicts(says: Ints, known: Ints) -> Flags:
            (pair, _), group = distinct(self.a.group, known)
            strata = _strata(replace(self.a, n_groups=len(pair), group=group), says)
            found = sums(pair, strata.were_chosen(np.arange(len(pair))), len(self.keys))
            return (found > 0) & self._were_chosen

        return predicts(*self._says), predicts(*self._says[::-1])


def _verdicts(scale: Scale) -> Ints:
    """Returns each label's stratum: itself, or for continuous scores its quarter of them all."""
    return np.arange(len(scale.labels)) if scale.has_classes else scale.strata()[1].label


def _both_ways(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds to rows of `judged_pairs` the same rows with their sides swapped."""
    sides = {"model_a": "model_b", "model_b": "model_a", "calls_a": "calls_b", "calls_b": "calls_a"}
    return pl.concat([rows, rows.with_columns(**sides)])


def _strata(cases: JudgedCases, *says: Ints) -> Strata:
    """Puts each row, whole, in the stratum of all that the models said."""
    rows = np.arange(len(cases.group))
    return Strata(cases, rows, distinct(*says)[1], np.ones(len(rows)))


def _commonest(labels: CountMatrix) -> Ints:
    """Returns each row's commonest label, the last of any that tie, or 0 for an empty row."""
    top = labels.where(labels.amount == labels.largest()[labels.row])
    found = np.zeros(labels.n_rows, dtype=np.int64)
    np.maximum.at(found, top.row, top.label)
    return found


def _is_right(cases: JudgedCases) -> Flags:
    """Marks the rows on which most of the calls give the label that most of the standard gives."""
    calls, panel = cases.calls, cases.panel
    has_majorities = (2 * calls.largest() > calls.sizes()) & (2 * panel.largest() > panel.sizes())
    return has_majorities & np.equal(_commonest(calls), _commonest(panel))
