"""The table that says how raters' spans or boxes differ."""

import polars as pl

from agreement_core.schemas.columns import KEY
from agreement_core.schemas.table import COUNT, TEXT, Column, Table, optional

_OUTCOMES = {
    "n_agreed": Column(COUNT, "Those paired with a mark of the same class and region."),
    "n_boundary": Column(COUNT, "Those paired with a mark of the same class that only overlaps."),
    "n_class": Column(COUNT, "Those paired with an overlapping mark of another class."),
    "n_missed": Column(COUNT, "Those that the other answer has no mark left for."),
}

MARKS = Table(
    "marks",
    "One row per run, slice and class of a question on spans or boxes: how the marks paired up.",
    {
        **KEY,
        "class": optional(TEXT, "The marks of this class; NULL for all classes together."),
        "n_marks": Column(COUNT, "Marks, each counted once for every other answer on its case."),
        **_OUTCOMES,
    },
    rules={
        "no count is negative": pl.min_horizontal(*_OUTCOMES) >= 0,
        "every mark has one outcome": pl.sum_horizontal(*_OUTCOMES) == pl.col("n_marks"),
    },
    key=[*KEY, "class"],
    latest="latest_marks",
)
