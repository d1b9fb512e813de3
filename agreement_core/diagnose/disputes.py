"""Finds the cases that count as disagreements, and the labels that raters confuse most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from agreement_core.diagnose.panel import Panel
from agreement_core.model.marks import grade_of
from agreement_core.stats.arrays import Flags, Floats, distinct, matches, sums

# With fine scores or large panels, labels differ nearly everywhere, so that says nothing.
_NEARLY_EVERYWHERE = 0.75
_WIDEST = 0.2
MOST_PAIRS = 25  # rows of `confused_pairs`


@dataclass(frozen=True)
class Disputes:
    """How many cases were compared, and which of them count as disagreements."""

    n_compared: int
    n_disputed: int
    widest: pl.DataFrame | None  # the patterns that count; None where any difference does

    @property
    def noun(self) -> str:
        return "disagreement" if self.widest is None else "widest disagreement"


def find_disputes(panel: Panel) -> Disputes:
    """Finds the disagreements among a question's compared cases."""
    rows = panel.counts.cases
    if panel.scale.has_marks:  # a pattern's one label stands for how far apart its answers are
        patterns = panel.counts.patterns.filter(pl.col("k") > 1)
        grades = pl.Series("grade", list(map(grade_of, patterns["label"])), pl.Float64)
        rows = rows.join(patterns.select("pattern", grades), on="pattern")
        return _widest(rows, rows["grade"].to_numpy() > 0, rows["grade"].to_numpy)
    rows = rows.filter(panel.grouper.panel_sizes(rows) > 1)
    matrix, rank = panel.grouper.pattern_labels, panel.grouper.ranks(rows["pattern"])
    r = matrix.sizes()[rank]
    differs = matrix.largest()[rank] < r
    return _widest(rows, differs, lambda: panel.distance.within(matrix)[rank] / (r * (r - 1)))


def _widest(rows: pl.DataFrame, differs: Flags, how_far: Callable[[], Floats]) -> Disputes:
    """Counts any difference in labels, or only the widest if labels differ nearly everywhere."""
    n = rows["n"].to_numpy()
    differing = int(n[differs].sum())
    if differing > _NEARLY_EVERYWHERE * n.sum():
        spread = how_far().round(12)
        is_wide = spread > np.quantile(spread, 1 - _WIDEST, weights=n, method="inverted_cdf")
        if is_wide.any():
            patterns = rows.filter(is_wide).select("pattern")
            return Disputes(int(n.sum()), int(n[is_wide].sum()), patterns)
    return Disputes(int(n.sum()), differing, None)


def confused_pairs(panel: Panel) -> pl.DataFrame:
    """Returns the rows of `confused_pairs`: label pairs, ranked by the cases that got both."""
    cases, matrix = panel.cases, panel.cases.panel
    first, second = matches(matrix.row, matrix.row)
    first, second = first[first < second], second[first < second]
    (a, b), pair = distinct(matrix.label[first], matrix.label[second])
    n_cases = sums(pair, cases.cases.n[matrix.row[first]], len(a))
    top = np.argsort(-n_cases, kind="stable")[:MOST_PAIRS]
    return pl.DataFrame(
        {
            "label_a": panel.scale.shown.gather(a[top]),
            "label_b": panel.scale.shown.gather(b[top]),
            "n_cases": n_cases[top],
            "share": n_cases[top] / cases.count(matrix.largest() < cases.size),
        }
    ).with_row_index("rank", 1)
