"""Made-up labels, and what `measure` says of them."""

import random

import polars as pl

from agreement_core import measure

CLASSES = ["refund", "billing", "fraud", "other"]
CROWD = [f"worker {name}" for name in "abcdefghijklmnopqrst"]


def labels(n=200, raters=("ann", "bo"), care=0.8, classes=CLASSES, panel=None, first=0, seed=0):
    """Each rater gives the true class with the chance `care`, else any."""
    rng, rows = random.Random(seed), []
    for case in range(first, first + n):
        truth = rng.choice(classes)
        for rater in rng.sample(raters, panel) if panel else raters:
            rows.append((str(case), rater, truth if rng.random() < care else rng.choice(classes)))
    return pl.DataFrame(rows, ["case_id", "rater", "label"], orient="row")


def changed(rows, where, **columns):
    """Returns the rows with other values in some columns, where a condition holds."""
    return rows.with_columns(
        pl.when(where).then(value).otherwise(name).alias(name) for name, value in columns.items()
    )


def by(*raters):
    return pl.col("rater").is_in(raters)


def said(*frames, severity="blocker", **keywords):
    """Returns the text of each blocker, or of each note, by its topic."""
    notes = measure(pl.concat(frames, how="diagonal"), **keywords).notes
    return dict(notes.filter(severity=severity)["topic", "note"].iter_rows())
