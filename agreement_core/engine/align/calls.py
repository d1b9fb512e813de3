"""A model's calls on each unit, day by day.

A model has no first pass to protect, so its latest calls count. Several calls on one day are kept
as a pattern, the bag of their labels, which lets a case count once and keeps every count whole.
"""

import polars as pl

from agreement_core.engine.dictionary import CONFLICT, TERM, Dictionary
from agreement_core.engine.groups import Groups
from agreement_core.engine.patterns import find_patterns
from agreement_core.model.codes import LabelState, Role

# The ledger's `calls`; `cases.sql` describes the columns.
NO_CALLS = pl.DataFrame(
    schema={
        "unit": pl.Int64,
        "model": TERM,
        "day": pl.Date,
        "label": TERM,
        "k": pl.Int32,
        "calls": TERM,
        "next_day": pl.Date,
        "agrees": pl.Boolean,
    }
)
_DAY = ["unit", "rater", "day"]


def settle_calls(rows: pl.DataFrame, dictionary: Dictionary) -> pl.DataFrame:
    """Reduces the rows of models, among label rows of any role, to the columns of NO_CALLS."""
    if not (is_model := rows["role"] == Role.MODEL).any():
        return NO_CALLS
    rows = rows.filter(is_model, pl.col("state") != LabelState.UNLABELLED)
    rows = rows.filter(_are_standing(rows))
    days = Groups.by([rows[key] for key in _DAY])
    is_same = pl.all_horizontal(pl.col(key) == pl.col(key).shift(-1) for key in ("unit", "rater"))
    of_days = rows[_DAY][days.members()].select(
        calls=find_patterns(rows["label"], days, dictionary),
        next_day=pl.when(is_same).then(pl.col("day").shift(-1)),
    )
    alike = Groups.by([pl.Series(days.index), rows["label"]])
    first = alike.members()
    labels = rows.select("unit", pl.col("rater").alias("model"), "day", "label")[first]
    labels = labels.with_columns(k=pl.Series(alike.count(), dtype=pl.Int32))
    calls = labels.hstack(of_days[days.index[first.to_numpy()]])
    calls = calls.with_columns(agrees=pl.lit(None, pl.Boolean))
    return calls.filter(pl.col("label").is_not_null() | pl.col("calls").is_null())


def are_latest(rows: pl.DataFrame) -> pl.Series:
    """Tells, for each label row of a model, whether it is one of its latest calls on its unit."""
    stands, ratings = _are_standing(rows), Groups.by([rows["unit"], rows["rater"]])
    return stands & (rows["day"] == ratings.max(rows["day"].set(~stands, None))[ratings.index])


def _are_standing(rows: pl.DataFrame) -> pl.Series:
    """Marks the calls that stand for their day: all, or without times the latest run's.

    A row that `is_copy` of one in another file is no call of its own.
    """
    is_call = ~rows.get_column("is_copy", default=pl.repeat(False, rows.height, eager=True))
    if not rows["labelled_at"].has_nulls():
        return is_call
    days, run = Groups.by([rows[key] for key in _DAY]), rows["first_run"].set(~is_call, None)
    all_timed = days.sum(rows["labelled_at"].is_null() & is_call) == 0
    return is_call & (all_timed[days.index] | (run == days.max(run)[days.index]))


def model_ratings(calls: pl.DataFrame) -> pl.DataFrame:
    """Returns `unit, rater, day, first, last`: what most latest calls say, or else CONFLICT."""
    latest = calls.filter(pl.col("next_day").is_null(), pl.col("label").is_not_null())
    ratings = Groups.by([latest["unit"], latest["model"]])
    is_most = 2 * latest["k"] > ratings.sum(latest["k"])[ratings.index]
    label = ratings.max(latest["label"].set(~is_most, None)).fill_null(CONFLICT)
    return latest[ratings.members()].select("unit", "day", rater="model", first=label, last=label)
