"""The frames that scoring returns. Their columns are those of the result tables in `schemas`."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

import polars as pl

from agreement_core.schemas.results import TABLES

if TYPE_CHECKING:
    from agreement_core.engine.score.among_raters import AmongRaters

SLICE = ("comparison", "slice_name", "slice_value")
RATERS = ("rater_a", "rater_b")
# Scoring sees only counts, so its caller adds these.
_ADDED_LATER = {"run_id", "as_of", "question", "rubric_version", "last_day"}


@dataclass(frozen=True)
class Scores:
    """All that is published about one question under one rubric version."""

    metrics: pl.DataFrame
    confusion: pl.DataFrame
    workings: pl.DataFrame
    summary: pl.DataFrame
    first_pass: "AmongRaters"  # the grouped counts behind them, which the checks read too
    marks: pl.DataFrame | None = None  # only for spans and boxes
    # These stay empty for a question without a model.
    judges: pl.DataFrame = field(default_factory=lambda: conform([], "judges"))
    judge_tests: pl.DataFrame = field(default_factory=lambda: conform([], "judge_tests"))
    of_models: dict[str, pl.DataFrame] = field(default_factory=dict)  # by the table's name


@cache
def scored_columns(table: str) -> pl.Schema:
    """Returns the columns of a result table that scoring fills."""
    dtypes = TABLES[table].dtypes
    return pl.Schema({name: dtypes[name] for name in dtypes if name not in _ADDED_LATER})


def conform(frames: list[pl.DataFrame], table: str) -> pl.DataFrame:
    """Stacks frames under a table's `scored_columns`. Absent ones are null, and extra ones go."""
    empty = _empty(table)
    if not frames:
        return empty.clone()
    return pl.concat([empty, *frames], how="diagonal")[:, : empty.width]


@cache
def _empty(table: str) -> pl.DataFrame:
    return pl.DataFrame(schema=scored_columns(table))
