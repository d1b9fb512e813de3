"""Times `measure` beside nervaluate, on two raters who each mark three spans a case.

    uv venv PEERS && uv pip install --python PEERS nervaluate
    python benchmarks/marks_speed.py PEERS/bin/python [CASES]

Both start from answers in memory, after their imports, and must give the same F1. nervaluate reads
no text, so `measure` is timed without it, and then with it, which adds trimming and alpha.
"""

import json
import subprocess
import sys
import time

import numpy as np
import polars as pl
from made_up_marks import CLASSES, as_lists, made_up_marks
from simulated import print_table

from agreement_core import measure

REPEATS = 3
# nervaluate's ends are inclusive, which exact matches do not notice.
PEER = """
import json, sys, time
from nervaluate import Evaluator
one, other, classes = json.load(sys.stdin)
start = time.perf_counter()
f1 = Evaluator(one, other, tags=classes, loader="dict").evaluate()["overall"]["strict"].f1
print(json.dumps([time.perf_counter() - start, f1]))
"""


def ours(table: pl.DataFrame, kind: str) -> tuple[float, float]:
    start = time.perf_counter()
    summary = measure(table, scale=kind).summary
    return time.perf_counter() - start, summary.filter(pl.col("class").is_null())["value"].item()


def theirs(python: str, table: pl.DataFrame) -> tuple[float, float]:
    answers = json.dumps([as_lists(table, "r0"), as_lists(table, "r1"), CLASSES])
    done = subprocess.run(
        [python, "-c", PEER], input=answers, text=True, capture_output=True, check=True
    )
    return tuple(json.loads(done.stdout))


def main(python: str, cases: int) -> None:
    spans, boxes = (
        made_up_marks(kind, np.full(cases, 3), 2, np.full(cases, 0.15), seed=0, misses=False).drop(
            "case"
        )
        for kind in ("spans", "boxes")
    )
    ours(spans.head(100), "spans")  # loads what `measure` imports on first use
    jobs = {
        "nervaluate": lambda: theirs(python, spans),
        "measure": lambda: ours(spans.drop("text"), "spans"),
        "measure, with the text": lambda: ours(spans, "spans"),
        "measure, on boxes": lambda: ours(boxes, "boxes"),
    }
    rounds = [[job() for job in jobs.values()] for _ in range(REPEATS)]
    seconds, f1 = np.median(rounds, axis=0).T
    assert np.allclose(f1[:3], f1[0], rtol=0, atol=1e-12), f1
    rows = zip(jobs, seconds, f1, strict=True)
    header = ["Job", "Seconds", "Times as fast", "F1"]
    print_table(
        header, [[name, f"{s:.2f}", f"{seconds[0] / s:.1f}", f"{f:.4f}"] for name, s, f in rows]
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 100_000)
