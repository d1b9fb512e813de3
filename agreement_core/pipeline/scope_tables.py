"""The result rows of one question under one rubric version."""

import datetime as dt

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.score import Counts, score
from agreement_core.pipeline.check import question_notes
from agreement_core.schemas.results import TABLES


def scope_tables(
    counts: Counts,
    coverage: pl.DataFrame,
    usage: pl.DataFrame,
    config: Config,
    run_id: int,
    as_of: dt.date,
) -> dict[str, pl.DataFrame]:
    """Scores and checks a question. Returns its rows by the name of the result table."""
    scores = score(counts)
    frames = {name: rows for name, rows in vars(scores).items() if isinstance(rows, pl.DataFrame)}
    frames |= scores.of_models
    frames["summary_history"] = frames.pop("summary")
    frames["coverage"] = coverage.sort("slice_name", "slice_value")
    frames["notes"] = question_notes(counts, coverage, usage, scores, config)
    return {name: keyed(name, rows, counts, run_id, as_of) for name, rows in frames.items()}


def keyed(
    table: str, rows: pl.DataFrame, counts: Counts, run_id: int, as_of: dt.date
) -> pl.DataFrame:
    if rows.is_empty():
        return TABLES[table].empty.clone()
    return rows.with_columns(
        run_id=pl.lit(run_id, pl.Int64),
        as_of=pl.lit(as_of),
        question=pl.lit(counts.question),
        rubric_version=pl.lit(counts.rubric_version),
    ).select(*TABLES[table].columns)
