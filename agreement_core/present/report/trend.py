"""The points of the trend, and the reviews to mark on it."""

from typing import NamedTuple

import polars as pl
from markupsafe import Markup

from agreement_core.present.explain.wanted import Row
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.report.trend_chart import trend_chart

_MOST_PERIODS = 120
_MOST_REVIEWS = 12


class Trend(NamedTuple):
    period: str  # day, week, month, or run
    charts: dict[str, Markup]  # for a wide page and a narrow one; none without two points
    reviews: list[Row]


def trend(snapshot: Snapshot, scope: Row) -> Trend:
    """Late labels restate the trend, so an earlier run shows the runs up to it instead."""
    if snapshot.is_latest:
        period = snapshot.config.get("trend", "week")
        points = snapshot.table("trend").filter(**scope).rename({"period_start": "day"})
    else:
        period, points = "run", _earlier_runs(snapshot, scope)
    rows = points.filter(status="ok").sort("day").tail(_MOST_PERIODS).to_dicts()
    reviews = snapshot.table("reviews").filter(**scope).sort("review_id").tail(_MOST_REVIEWS)
    marked = reviews.with_columns(day=pl.coalesce("first_day", "opened_on")).to_dicts()
    sizes = {"wide": (900, 6), "narrow": (360, 3)} if len(rows) > 1 else {}
    return Trend(period, {name: trend_chart(rows, marked, *sizes[name]) for name in sizes}, marked)


def _earlier_runs(snapshot: Snapshot, scope: Row) -> pl.DataFrame:
    return snapshot.results.sql(
        """SELECT DISTINCT ON (as_of) as_of AS day, * FROM summary_history
        WHERE question = $question AND rubric_version = $rubric_version AND slice_name = 'all'
            AND class IS NULL AND run_id <= $run AND as_of <= $as_of
        ORDER BY as_of, run_id DESC""",
        run=snapshot.run_id,
        as_of=snapshot.run["as_of"],
        **scope,
    )
