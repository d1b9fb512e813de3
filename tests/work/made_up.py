"""Small made-up teams for the tests of the queue and the consensus."""

import io

import numpy as np
import polars as pl

CARE = {"ann": 0.95, "bo": 0.95, "cy": 0.9, "di": 0.55, "eve": 0.5}


def team(n_cases, per_case=3, first=0, seed=0):
    """Returns labels of the classes a to d, with each case's `truth`, which is to be dropped."""
    rng, rows = np.random.default_rng(seed), []
    for case in range(first, first + n_cases):
        truth = rng.choice([*"abcd"])
        for rater in rng.choice(list(CARE), per_case, replace=False):
            label = truth if rng.random() < CARE[rater] else rng.choice([*"abcd"])
            rows.append((f"T-{case}", str(rater), str(label), str(truth)))
    return pl.DataFrame(rows, ["case_id", "rater", "label", "truth"], orient="row")


def votes(question, **cases):
    """Returns rows in which ann, bo and cy give each case's labels in turn."""
    return [
        {"question": question, "case_id": case, "rater": rater, "label": label}
        for case, labels in cases.items()
        for rater, label in zip(CARE, labels, strict=False)
    ]


def as_frame(csv):
    return pl.read_csv(io.StringIO(csv), infer_schema=False)
