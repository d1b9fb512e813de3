"""Builds the published count tables, `confusion` and `workings`."""

from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import KeyedCounts
from agreement_core.engine.score.rows import is_weighted
from agreement_core.model.scales import Scale
from agreement_core.stats.arrays import Floats, Ints, distinct, matches, sums
from agreement_core.stats.counts import GroupedCounts


class _LabelPairs(NamedTuple):
    """Each case of cell `cell[i]` holds `times[i]` pairs of the labels `a[i]` and `b[i]`."""

    cell: Ints
    a: Ints
    b: Ints
    times: Floats


def count_tables(keyed: KeyedCounts, scale: Scale) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the rows of `confusion` and of `workings`.

    Only groups with sample weights, unequal panels or repeated calls get `workings`. For the
    others, `confusion` is enough to recompute every number.
    """
    grouped, pairs = keyed.grouped, _label_pairs(keyed.grouped)
    n = grouped.cases.n if keyed.n_calls is None else keyed.n_calls

    def table(pairs: _LabelPairs, **split_by: Ints) -> pl.DataFrame:
        splits = (column[pairs.cell] for column in split_by.values())
        (group, *split, a, b), row = distinct(grouped.group[pairs.cell], *splits, pairs.a, pairs.b)
        columns = {
            **dict(zip(split_by, split, strict=True)),
            "label_a": scale.shown.gather(a),
            "label_b": scale.shown.gather(b),
            "n": sums(row, n[pairs.cell] * pairs.times, len(a)).astype(np.int64),
            "weighted_n": sums(row, grouped.cases.weight[pairs.cell] * pairs.times, len(a)),
        }
        return keyed.keys[group].hstack(pl.DataFrame(columns))

    needed, split_by = is_weighted(grouped) | (grouped.count(n != grouped.cases.n) > 0), {}
    if grouped.own is None:
        split_by = {"panel_size": grouped.size.astype(np.int64)}
        (group, _), _ = distinct(grouped.group, split_by["panel_size"])
        needed |= np.bincount(group, minlength=grouped.n_groups) > 1
    if not needed.any():
        return table(pairs), pl.DataFrame()
    kept = needed[grouped.group[pairs.cell]]
    return table(pairs), table(_LabelPairs._make(column[kept] for column in pairs), **split_by)


def _label_pairs(grouped: GroupedCounts) -> _LabelPairs:
    """Pairs the `own` label with each of the panel's, or else the panel's with each other."""
    panel = grouped.panel
    if grouped.own is not None:
        return _LabelPairs(panel.row, grouped.own[panel.row], panel.label, panel.amount)
    first, second = matches(panel.row, panel.row)
    times = panel.amount[first] * (panel.amount[second] - (first == second))
    first, second, times = first[times > 0], second[times > 0], times[times > 0]
    return _LabelPairs(panel.row[first], panel.label[first], panel.label[second], times)
