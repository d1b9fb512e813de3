"""How often do the 95% intervals on spans and boxes hold the true value?

    python benchmarks/marks_coverage.py [SAMPLES]

Cases differ in how hard they are, so the marks of one case go wrong together. Each sample is a
slice of one large table, whose own value is taken as the truth.
"""

import sys

import numpy as np
import polars as pl
from made_up_marks import made_up_marks
from simulated import print_table

from agreement_core import measure

# The kind, cases, raters, mean marks on a case, and mean share of them that a rater gets wrong.
DESIGNS = [
    ("spans", 20, 2, 3, 0.15),
    ("spans", 50, 2, 1, 0.05),
    ("spans", 30, 2, 15, 0.15),
    ("spans", 50, 3, 3, 0.4),
    ("spans", 200, 2, 3, 0.15),
    ("boxes", 30, 2, 3, 0.15),
    ("boxes", 30, 5, 6, 0.3),
    ("boxes", 100, 2, 3, 0.05),
]


def coverage(seed: int, samples: int) -> list[list[object]]:
    kind, cases, raters, marks, error = design = DESIGNS[seed]
    rng, n = np.random.default_rng(seed), samples * cases
    errors = rng.beta(3 * error, 3 * (1 - error), n)
    table = made_up_marks(kind, rng.poisson(rng.gamma(4, marks / 4, n)), raters, errors, seed)
    table = table.with_columns(sample=pl.col("case") // cases).drop("case")
    rows = measure(table, scale=kind, slices=["sample"]).metrics.filter(pl.col("rater_a").is_null())
    keys = ["metric", "weights", "class"]
    truth = rows.filter(slice_name="all").select(*keys, truth="value")
    found = rows.filter(slice_name="sample", status="ok").join(truth, keys, nulls_equal=True)
    held = found.group_by(keys).agg(
        held=100 * pl.col("truth").is_between("ci_low", "ci_high").mean()
    )
    shares = {(metric, weights, name): share for metric, weights, name, share in held.rows()}
    return [
        [*design, f"{metric} ({weights})"]
        + [f"{shares[metric, weights, name]:.1f}" for name in (None, "LOC", "EVENT")]
        for metric, weights in sorted({key[:2] for key in shares})
    ]


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 1000
    header = ["Kind", "Cases", "Raters", "Marks", "Errors", "Number", "All", "Class", "Rare class"]
    print_table(header, [row for seed in range(len(DESIGNS)) for row in coverage(seed, samples)])
