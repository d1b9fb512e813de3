"""The count tables behind the numbers."""

from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.rows import is_weighted
from agreement_core.engine.score.scale import Scale
from agreement_core.engine.score.tallies import Groups
from agreement_core.stats.arrays import Floats, Ints, distinct, matches, sums
from agreement_core.stats.tally import GroupedCounts


class _LabelPairs(NamedTuple):
    """Each case of cell `cell[i]` holds `times[i]` pairs of the labels `a[i]` and `b[i]`."""

    cell: Ints
    a: Ints
    b: Ints
    times: Floats


def count_tables(groups: Groups, scale: Scale) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows of `confusion`, and of `workings` for the groups whose numbers need more than that."""
    tally, pairs = groups.tally, _label_pairs(groups.tally)

    def table(pairs: _LabelPairs, **split_by: Ints) -> pl.DataFrame:
        splits = (column[pairs.cell] for column in split_by.values())
        (group, *split, a, b), row = distinct(tally.group[pairs.cell], *splits, pairs.a, pairs.b)
        columns = {
            **dict(zip(split_by, split, strict=True)),
            "label_a": scale.shown.gather(a),
            "label_b": scale.shown.gather(b),
            "n": sums(row, tally.cases.n[pairs.cell] * pairs.times, len(a)).astype(np.int64),
            "weighted_n": sums(row, tally.cases.weight[pairs.cell] * pairs.times, len(a)),
        }
        return groups.keys[group].hstack(pl.DataFrame(columns))

    needed, split_by = is_weighted(tally), {}
    if tally.own is None:
        split_by = {"panel_size": tally.size.astype(np.int64)}
        (group, _), _ = distinct(tally.group, split_by["panel_size"])
        needed |= np.bincount(group, minlength=tally.n_groups) > 1
    if not needed.any():
        return table(pairs), pl.DataFrame()
    kept = needed[tally.group[pairs.cell]]
    return table(pairs), table(_LabelPairs._make(column[kept] for column in pairs), **split_by)


def _label_pairs(tally: GroupedCounts) -> _LabelPairs:
    """The lone rater with each of the panel, or else each ordered pair of raters on the panel."""
    panel = tally.panel
    if tally.own is not None:
        return _LabelPairs(panel.bag, tally.own[panel.bag], panel.label, panel.amount)
    first, second = matches(panel.bag, panel.bag)
    times = panel.amount[first] * (panel.amount[second] - (first == second))
    first, second, times = first[times > 0], second[times > 0], times[times > 0]
    return _LabelPairs(panel.bag[first], panel.label[first], panel.label[second], times)
