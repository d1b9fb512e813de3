"""Reads the count table behind a published number, and lays it out as grids of text."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.config import Question
from agreement_core.model.coefficients import COEFFICIENTS
from agreement_core.model.coefficients.worked import PairTable, figure
from agreement_core.model.scales import SCALES, scale_for
from agreement_core.present.explain.lookup import KEY, Row, related
from agreement_core.stats.arrays import Floats, Ints, sums
from agreement_core.stats.distances import by_midrank
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import MEMBER_SEPARATOR

MOST_LABELS_SHOWN = 25


def _divisor(metric: str, r: Ints) -> tuple[Ints, str]:
    """Returns the coefficient's `pair_divisor`. The table of one pair of raters needs none."""
    return COEFFICIENTS[metric].pair_divisor(r) if r.any() else (np.ones_like(r), "")


def read_table(
    results: ResultsFile, number: Row, question: Row, settings: Question
) -> PairTable | None:
    """Returns the table that the number's formula reads.

    Returns None if nothing was compared, or if the scale or the coefficient has no count table.
    """
    cells = _cells(results, number)
    if cells.is_empty() or COEFFICIENTS[number["metric"]].needs_numbers:
        return None
    kind, a, b = SCALES[question["scale"]], cells["label_a"], cells["label_b"]
    stored = {shown: kind.from_shown(shown, question["classes"]) for shown in {*a, *b}}
    a, b = (side.replace_strict(stored) for side in (a, b))
    if (name := number["class"]) is not None:
        labels = [name, f"not {name}"]
        a, b = (
            side.str.split(MEMBER_SEPARATOR)
            .list.contains(name)
            .replace_strict([True, False], labels)
            for side in (a, b)
        )
        settings = Question(classes=tuple(labels))
    else:
        labels = [] if kind.has_sets else question["classes"]
    scale = scale_for(question["question"], settings, list({*labels, *a, *b}))

    r, weights = cells["panel_size"].fill_null(0).to_numpy(), number["weights"]
    table = PairTable(
        scale.shown.to_list(),
        _n_classes(results, number),
        scale.distance(weights),
        scale.encode(a),
        scale.encode(b),
        r,
        cells["n"].cast(pl.Float64).to_numpy(),
        cells["weighted_n"].to_numpy() / _divisor(number["metric"], r)[0],
    )
    if scale.weightings[weights].by_rank:
        return replace(table, distance=by_midrank(table.margin(table.a)))
    return table


def _n_classes(results: ResultsFile, number: Row) -> int:
    """Returns the number of classes in the run, unused ones included.

    It is read back from the Brennan-Prediger coefficient, whose expected agreement is 1 / classes.
    """
    even = number | {"metric": "brennan_prediger", "weights": "nominal"}
    rows = related(results, "metrics", even, *KEY, "class", "metric", "weights")
    expected = rows.filter(pl.col("status") != "empty")["expected"]
    return round(1 / expected[0]) if len(expected) else 0


def _cells(results: ResultsFile, number: Row) -> pl.DataFrame:
    """Returns the number's rows of `workings`, or of `confusion` with the same columns."""
    columns = (*KEY, "rater_a", "rater_b")
    workings = related(results, "workings", number, *columns)
    if len(workings):
        return workings
    cells = related(results, "confusion", number, *columns)
    # Without workings every case has the same r raters, and so r(r − 1) pairs.
    pairs_on_a_case = int(cells["n"].sum()) // max(number["n_cases"], 1)
    r = 0 if number["rater_a"] is not None else math.isqrt(pairs_on_a_case) + 1
    return cells.with_columns(
        panel_size=pl.lit(r, pl.Int64), weighted_n=pl.col("n").cast(pl.Float64)
    )


class Grid(NamedTuple):
    """A table of text, whose first row and first column are headings."""

    title: str
    rows: list[list[str]]


def grids(number: Row, table: PairTable) -> Iterator[Grid]:
    """Yields the count tables, then the reweighted table and the weights where they matter."""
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
        has_repeats = number["rater_a"] is not None and not number["weighted"]
        changes = [
            "times its case's weight" if number["weighted"] else "",
            "divided by its case's calls" if has_repeats else "",
            _divisor(number["metric"], table.panel_size)[1],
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
