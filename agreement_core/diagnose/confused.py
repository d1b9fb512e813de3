"""Finds the pairs of labels that raters confuse most often."""

import numpy as np
import polars as pl

from agreement_core.diagnose.panel import Panel
from agreement_core.stats.arrays import distinct, matches, sums

_MOST_PAIRS = 25


def confused_pairs(panel: Panel) -> pl.DataFrame:
    """Returns the rows of `confused_pairs`: label pairs, ranked by the cases that got both."""
    cases, matrix = panel.cases, panel.cases.panel
    first, second = matches(matrix.row, matrix.row)
    first, second = first[first < second], second[first < second]
    (a, b), pair = distinct(matrix.label[first], matrix.label[second])
    n_cases = sums(pair, cases.cases.n[matrix.row[first]], len(a))
    top = np.argsort(-n_cases, kind="stable")[:_MOST_PAIRS]
    return pl.DataFrame(
        {
            "label_a": panel.scale.shown.gather(a[top]),
            "label_b": panel.scale.shown.gather(b[top]),
            "n_cases": n_cases[top],
            "share": n_cases[top] / cases.count(matrix.largest() < cases.size),
        }
    ).with_row_index("rank", 1)
