"""`agreement consensus` beside crowd-kit's Dawid-Skene: accuracy, log loss and speed.

    python benchmarks/consensus.py --peer PYTHON [--labels N] [SET]...

PYTHON is the interpreter of an environment that has crowd-kit. A SET is a folder with labels.csv
(case, rater, label) and truth.csv (case, label), each with a header. Both sides are timed in
processor seconds, from a frame of text in memory to each case's label and probability.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from agreement_core.stats.arrays import distinct

COLUMNS = ["case_id", "rater", "label"]
PEER = """
import sys, time
import pandas as pd
from crowdkit.aggregation import DawidSkene

names = ["task", "worker", "label"]
labels = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False, header=0, names=names)
start = time.process_time()
model = DawidSkene().fit(labels)
found = pd.DataFrame({"label": model.labels_, "probability": model.probas_.max(axis=1)})
print(time.process_time() - start)
found.to_csv(sys.argv[2], index_label="case_id")
"""


def made_up_crowd(n_cases, n_raters, n_classes, per_case, seed=0):
    """Returns case, rater, label and each case's truth.

    Raters differ in skill, cases in difficulty and classes in prevalence. Half of the mistakes go
    to a neighbouring class.
    """
    rng, n = np.random.default_rng(seed), n_cases * per_case
    prevalence = 1 / np.arange(1, n_classes + 1)
    truth = rng.choice(n_classes, n_cases, p=prevalence / prevalence.sum())
    case = np.repeat(np.arange(n_cases), per_case)
    steps = rng.integers(1, n_raters // per_case + 1, (n_cases, per_case)).cumsum(axis=1)
    _, rater = distinct(((rng.integers(n_raters, size=(n_cases, 1)) + steps) % n_raters).ravel())
    care = rng.beta(3, 1.5, n_raters)[rater] * rng.beta(6, 1, n_cases)[case]
    near = (truth[case] + rng.integers(1, 3, n)) % n_classes
    wrong = np.where(rng.random(n) < 0.5, near, rng.integers(n_classes, size=n))
    return case, rater, np.where(rng.random(n) < care, truth[case], wrong), truth


def majority_credit(case, label, truth):
    """Returns 1 for each case whose commonest label is the truth. A tie earns its share."""
    (of_case, given), place = distinct(case, label)
    votes, most = np.bincount(place), np.zeros(len(truth), int)
    np.maximum.at(most, of_case, votes)
    is_top = votes == most[of_case]
    return np.bincount(of_case, is_top & (given == truth[of_case])) / np.bincount(of_case, is_top)


def ours(labels):
    from agreement_core.work.consensus import weigh

    start = time.process_time()
    found = weigh(labels.cast(pl.Categorical), "case_id").cast({pl.Categorical: pl.String})
    return found, time.process_time() - start


def theirs(labels, python):
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "labels.csv"), Path(folder, "found.csv")
        labels.write_csv(given)
        seconds = float(subprocess.check_output([python, "-c", PEER, given, found], cwd=folder))
        types = {"case_id": pl.String, "label": pl.String, "probability": pl.Float64}
        return pl.read_csv(found, schema=types), seconds


def scores(found, labels, truth):
    """Returns the points of accuracy over the majority, and the log loss of `probability`."""
    known = labels.join(truth, on="case_id")
    ids, first, case = np.unique(known["case_id"], return_index=True, return_inverse=True)
    _, codes = np.unique(pl.concat([known["label"], known["truth"]]), return_inverse=True)
    label, true = np.split(codes, 2)
    plain = majority_credit(case, label, true[first])
    rows = pl.DataFrame({"case_id": ids, "plain": plain}).join(truth, "case_id")
    rows = rows.join(found, "case_id")
    right = pl.coalesce((pl.col("label") == pl.col("truth")).cast(pl.Float64), "plain")
    p = pl.col("probability").clip(1e-6, 1 - 1e-6)
    loss = -right * p.log() - (1 - right) * (1 - p).log()
    return rows.select(gain=100 * (right - pl.col("plain")).mean(), loss=loss.mean()).row(0)


def accuracy(sets, python):
    figures = {}
    for folder in sets:
        labels = pl.read_csv(folder / "labels.csv", infer_schema=False, new_columns=COLUMNS)
        names = ["case_id", "truth"]
        truth = pl.read_csv(folder / "truth.csv", infer_schema=False, new_columns=names)
        both = (ours(labels), theirs(labels, python))
        figures[folder.name] = np.array([scores(found, labels, truth) for found, _ in both]).T
    every = np.array(list(figures.values()))
    figures |= {"Mean": every.mean(axis=0), "Worst": [every[:, 0].min(0), every[:, 1].max(0)]}
    return [
        [name, *(f"{gain:+.1f}" for gain in gains), *(f"{loss:.3f}" for loss in losses)]
        for name, (gains, losses) in figures.items()
    ]


def speed(n_labels, python):
    *columns, _ = made_up_crowd(n_labels // 4, n_raters=200, n_classes=5, per_case=4)
    labels = pl.DataFrame(columns, COLUMNS).select(
        pl.format(f"{name}-{{}}", name).alias(name) for name in COLUMNS
    )
    own, peer = ours(labels)[1], theirs(labels, python)[1]
    return [[f"{labels.height:,}", f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.0f}"]]


if __name__ == "__main__":
    from simulated import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, metavar="SET")
    parser.add_argument("--peer", required=True, metavar="PYTHON")
    parser.add_argument("--labels", type=int, default=1_000_000, help="0 skips the timing")
    options = parser.parse_args()
    if options.sets:
        header = ["Set", "Gain", "crowd-kit's gain", "Log loss", "crowd-kit's log loss"]
        print_table(header, accuracy(options.sets, options.peer))
    if options.labels:
        header = ["Labels", "Seconds", "crowd-kit's seconds", "Times as fast"]
        print_table(header, speed(options.labels, options.peer))
