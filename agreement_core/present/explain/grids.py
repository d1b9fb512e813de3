"""Count tables and weights, laid out as rows of text."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from agreement_core.present.explain.arithmetic import figure
from agreement_core.present.explain.pair_table import PairTable, divisor
from agreement_core.present.explain.wanted import Row
from agreement_core.stats.arrays import Floats, sums

MOST_LABELS_SHOWN = 25


class Grid(NamedTuple):
    """The first row and the first column are headings."""

    title: str
    rows: list[list[str]]


def grids(number: Row, table: PairTable) -> Iterator[Grid]:
    if number["rater_a"] is not None:
        sides = f"rows are {number['rater_a']}, columns are {number['rater_b']}"
        yield _counts(f"Count table: {sides}", table, table.n)
    else:
        for r in np.unique(table.panel_size):
            title = (
                f"Count table of the cases with {r} raters: each ordered pair of raters counts "
                "once, with the first in rows and the second in columns"
            )
            yield _counts(title, table, table.n * (table.panel_size == r))

    if len(set(table.panel_size)) > 1 or (table.counts_for != table.n).any():
        changes = [
            "times its case's sample weight" if number["weighted"] else "",
            divisor(number["metric"], table.panel_size)[1],
        ]
        how = ", ".join(filter(None, changes)) or "counted once"
        yield _counts(f"The table that the formula reads: each pair {how}", table, table.counts_for)
    if number["weights"] != "nominal":
        a, b = np.meshgrid(table.used, table.used, indexing="ij")
        credit = table.credit(a.ravel(), b.ravel()).reshape(a.shape)
        yield _grid(f"Weights: {number['weights']}", table, credit)


def _counts(title: str, table: PairTable, amounts: Floats) -> Grid:
    q = len(table.used)
    a, b = np.searchsorted(table.used, [table.a, table.b])
    cells = sums(a * q + b, amounts, q * q).reshape(q, q)
    cells = np.column_stack([cells, cells.sum(axis=1)])
    return _grid(title, table, np.vstack([cells, cells.sum(axis=0)]))


def _grid(title: str, table: PairTable, cells: Floats) -> Grid:
    names = [*(table.labels[at] or "(empty set)" for at in table.used), "total"][: len(cells)]
    rows = [[name, *map(figure, row)] for name, row in zip(names, cells, strict=True)]
    return Grid(title, [["", *names], *rows])
