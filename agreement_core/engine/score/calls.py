"""Turns a model's counts into arrays, against one standard: the people, or the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import (
    WHOLE_POPULATION,
    Grouper,
    KeyedCounts,
    group_of,
    keys_of,
)
from agreement_core.model.scales import Measure, Scale
from agreement_core.stats.arrays import Flags, Ints
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.judged import JudgedCases, Strata

Against = Literal["humans", "reference"]
STANDARDS: dict[Against, str] = {"humans": "pattern", "reference": "reference"}  # and their columns
SLICE_KEYS = ["slice_name", "slice_value"]


def model_kappa(scale: Scale) -> Measure:
    """Returns the coefficient that stands for a model's agreement with a standard."""
    return Measure("cohen_kappa", scale.rater_weights)


def judged_cases(
    grouper: Grouper, rows: pl.DataFrame, keys: pl.DataFrame, standard: Against, *calls: str
) -> list[JudgedCases]:
    """Groups rows of `judged` by `keys`, once for each of the columns of `calls`.

    Rows are put in an order that depends on their content alone, which is the same in each result.
    """
    alike = [*keys.columns, *calls, STANDARDS[standard], "weight"]
    cluster = pl.col("cluster") if "cluster" in rows else pl.lit(0, pl.Int64)
    rows = rows.group_by(*alike, cluster=cluster).agg(pl.sum("n"))
    panel_rank, panels = _ranked(grouper, rows[STANDARDS[standard]])
    ranked = [_ranked(grouper, rows[name]) for name in calls]
    group, weight, clusters = (
        group_of(rows, keys),
        *(rows[n].to_numpy() for n in ("weight", "cluster")),
    )
    order = np.lexsort((weight, clusters, panel_rank, *(rank for rank, _ in ranked), group))
    shared = {
        "group": group[order],
        "n": rows["n"].to_numpy().astype(np.float64)[order],
        "weight": weight[order],
        "cluster": clusters[order],
        "panel_rank": panel_rank[order],
    }
    panel = panels.take(panel_rank[order])
    return [
        JudgedCases(len(keys), calls=labels.take(rank[order]), panel=panel, **shared)
        for rank, labels in ranked
    ]


def _ranked(grouper: Grouper, column: pl.Series) -> tuple[Ints, CountMatrix]:
    """Returns each pattern's or label's row in a matrix of labels. A null gets an empty row."""
    if column.dtype == pl.String:
        labels = CountMatrix.of_one(np.arange(len(grouper.scale.labels)))
        known = grouper.scale.encode(column.drop_nulls())
    else:
        labels, known = grouper.pattern_labels, grouper.ranks(column.drop_nulls())
    rank = np.full(len(column), labels.n_rows)
    rank[column.is_not_null().to_numpy()] = known
    return rank, CountMatrix(labels.n_rows + 1, labels.row, labels.label, labels.amount)


def against(
    grouper: Grouper, rows: pl.DataFrame, keys: pl.DataFrame, standard: Against
) -> KeyedCounts:
    """Groups the rows of `judged` that have calls and this standard, with no reweighting."""
    (cases,) = judged_cases(grouper, rows, keys, standard, "calls")
    return KeyedCounts(keys, *cases.scorable())


@dataclass(frozen=True)
class Standard:
    """Models against one standard, in a group for each model and slice, and maybe period."""

    name: Against
    scale: Scale
    keys: pl.DataFrame
    cases: JudgedCases
    chosen_by_others: Sequence[str] = ()  # the models that are weighted by another one's label

    @classmethod
    def of(cls, grouper: Grouper, rows: pl.DataFrame, name: Against, *by: str) -> "Standard | None":
        """Groups the models that met this standard on any case, or returns None if none did."""
        met = rows.filter(WHOLE_POPULATION).drop_nulls(STANDARDS[name])
        if met.is_empty():
            return None
        rows = rows.join(met, on=["model", *by], how="semi")
        keys = keys_of(rows, "model", *by, *SLICE_KEYS)
        (cases,) = judged_cases(grouper, rows, keys, name, "calls")
        return cls(name, grouper.scale, keys, cases)

    @cached_property
    def whole(self) -> Ints:
        """For each group, the group of all cases that it is a slice of."""
        everything = self.keys.with_columns(**dict.fromkeys(SLICE_KEYS, pl.lit("all")))
        return group_of(everything, self.keys)

    @cached_property
    def by_verdict(self) -> Flags:
        """For each group, whether its checked cases were chosen by a model's verdict."""
        is_weighted: Flags = self.keys["model"].is_in(self.chosen_by_others).to_numpy()
        return self._by_own_verdict | is_weighted

    @cached_property
    def checked(self) -> KeyedCounts:
        """The cases that can be scored, reweighted where they were chosen `by_verdict`."""
        return KeyedCounts(
            self.keys, *self.cases.scorable(self._strata.factors(self._by_own_verdict))
        )

    @cached_property
    def with_two_people(self) -> GroupedCounts:
        """The cases on which the standard can be compared with itself, reweighted likewise."""
        cases = self.cases.with_panels_of(2)
        factors = self._strata_of(cases).factors(self._by_own_verdict)
        return cases.scorable(factors).grouped

    @cached_property
    def n_missing(self) -> Ints:
        """Each group's cases that the standard labelled and the model left blank."""
        return self.cases.count(self.cases.is_checked & ~self.cases.is_answered)

    @cached_property
    def _by_own_verdict(self) -> Flags:
        return self._strata.were_chosen(self.whole)

    @cached_property
    def _strata(self) -> Strata:
        return self._strata_of(self.cases)

    def _strata_of(self, cases: JudgedCases) -> Strata:
        if not self.scale.has_classes:
            return Strata.by_quartile(cases)
        return Strata.by_label(cases, np.arange(len(self.scale.labels)))
