"""The count table `sums`, for answers that hardly ever repeat and so have no useful patterns.

Each case reduces to a few figures, and the table has their sums and the sums of some products of
two. A float is stored as up to three integer digits in base 2**32, each in a row of its own. So
sums are exact in any order, and taking a case out again leaves no trace.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agreement_core.engine.dictionary import EVERYTHING, TERM
from agreement_core.engine.groups import Groups
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.moments import Moments

# A row sums `figure`, times the figure `times` unless that is 0, in units of 2**(32 × `digit`).
SUM_KEYS = ["figure", "times", "digit"]
_BASE = 2.0**32

Figures = Mapping[Any, NDArray[Any]]  # by the figure's number, its value for each case


def sum_figures(
    keys: pl.DataFrame,
    figures: Figures,
    together: Sequence[Sequence[int]] = (),
    slices: Sequence[str] = (),
) -> pl.DataFrame:
    """Adds up cases by `keys`, for everything and for each of the columns `slices` among them.

    The figures in each of `together` form ratios, so their products are added up as well.
    """
    pairs = {pair for each in together for pair in combinations_with_replacement(sorted(each), 2)}
    shared = keys.drop(slices)
    everything = pl.repeat(EVERYTHING, keys.height, dtype=TERM, eager=True)
    cuts = [shared.with_columns(slice=cut) for cut in (everything, *map(keys.get_column, slices))]
    groups = [Groups.by(cut.get_columns()) for cut in cuts]
    names, totals = [], []
    for one, other in [*((figure, 0) for figure in figures), *sorted(pairs)]:
        values = np.multiply(figures[one], figures[other] if other else 1, dtype=np.float64)
        for digit, column in _digits(values):
            names.append((one, other, digit))
            totals.append(np.concatenate([each.sum(pl.Series(column)) for each in groups]))
    labelled = pl.concat(cut[each.members()] for cut, each in zip(cuts, groups, strict=True))
    table = np.array(totals, dtype=np.int64).reshape(len(names), labelled.height)
    name, row = np.nonzero(table)
    named = pl.DataFrame(names, dict.fromkeys(SUM_KEYS, TERM), orient="row")
    return labelled[row].hstack(named[name]).with_columns(n=table[name, row])


def _digits(values: Floats) -> Iterator[tuple[int, Ints]]:
    """Yields each digit that any of the values needs. What is under the last is rounded off."""
    whole = np.floor(values)
    if (whole != values).any():
        yield -1, np.rint((values - whole) * _BASE).astype(np.int64)
    if np.abs(whole).max(initial=0) >= _BASE:
        high, whole = np.divmod(whole, _BASE)
        yield 1, high.astype(np.int64)
    yield 0, whole.astype(np.int64)


def read_moments(rows: pl.DataFrame, group: Ints, n_groups: int) -> Moments:
    """Gathers rows of `sums` into the `group` that each belongs to."""
    weight = rows["weight"].to_numpy()
    value = rows["n"].to_numpy() * _BASE ** rows["digit"].to_numpy().astype(np.float64)
    (one, other), name = distinct(*(rows[key].to_numpy().astype(np.int64) for key in SUM_KEYS[:2]))
    # Floats are added in an order that their values decide, so every run gives the same bits.
    order = np.lexsort((value, weight))
    cell, value, weight = (name * n_groups + group)[order], value[order], weight[order]
    plain, weighted, squared = (
        sums(cell, value * weight**power, len(one) * n_groups).reshape(len(one), n_groups)
        for power in range(3)
    )
    names = list(enumerate(zip(one.tolist(), other.tolist(), strict=True)))
    moments = Moments(
        n_groups,
        plain={a: plain[at] for at, (a, b) in names if not b},
        weighted={a: weighted[at] for at, (a, b) in names if not b},
        products={(a, b): squared[at] for at, (a, b) in names if b},
        is_weighted=sums(group[order], weight != 1, n_groups) > 0,
    )
    is_clustered = (rows["cluster"] != 0).to_numpy()
    return _by_cluster(moments, rows, group) if is_clustered.any() else moments


def _by_cluster(moments: Moments, rows: pl.DataFrame, group: Ints) -> Moments:
    """Takes clusters as the units of the products. A case in cluster 0 stays one by itself."""
    n, is_alone = moments.n_groups, (rows["cluster"] == 0).to_numpy()
    alone = read_moments(rows.filter(is_alone), group[is_alone], n)
    within = rows.with_columns(group=group).filter(~is_alone, times=0)
    clusters = Groups.by([within["group"], within["cluster"]])
    totals = read_moments(within.with_columns(cluster=0), clusters.index, clusters.size)
    owner = within["group"][clusters.members()].to_numpy()
    products = {
        (a, b): sums(owner, totals.total(a) * totals.total(b), n) + alone.product({a: 1}, {b: 1})
        for a, b in moments.products
    }
    units = {f: sums(owner, totals.count(f) > 0, n) + alone.count(f) for f in moments.plain}
    return replace(moments, products=products, clusters=units)
