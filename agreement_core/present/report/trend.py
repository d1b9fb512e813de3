"""Draws the headline over time as SVG, with its interval and the reviews marked."""

import datetime as dt
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
import polars as pl
from markupsafe import Markup

from agreement_core.present.explain.lookup import Row
from agreement_core.present.report.snapshot import Snapshot

_MOST_PERIODS = 120
_MOST_REVIEWS = 12


class Trend(NamedTuple):
    period: str  # day, week, month, or run
    charts: dict[str, Markup]  # for a wide page and a narrow one; none without two points
    reviews: list[Row]


def trend(snapshot: Snapshot, scope: Row) -> Trend:
    """Returns one question's trend charts and the reviews marked on them.

    Late labels change the table `trend`, so an earlier run's report plots the runs up to it.
    """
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


_INK = "#1f5f99"


def trend_chart(rows: list[Row], reviews: list[Row], width: int, n_ticks: int) -> Markup:
    """Returns the SVG. It holds only days and numbers, no user text, so it needs no escaping."""
    days = [row["day"] for row in rows]
    # A review may begin during the last period, or be opened long after it.
    end = min(max([days[-1], *(r["day"] for r in reviews)]), days[-1] + (days[-1] - days[-2]))
    marks = [(min(r["day"], end), r["review_id"]) for r in reviews if r["day"] >= days[0]]

    chart = leather.Chart()
    chart.set_x_scale(_Days(days[0], end))
    chart.add_x_axis(days[:: -(-len(days) // n_ticks)], lambda day, *_: day.isoformat())
    chart.add_y_scale(max(min(0, *(row["ci_low"] for row in rows)), -1), 1)
    chart.add_y_axis(tick_formatter=lambda value, *_: f"{value:.2f}")
    chart.add_series(leather.Series(rows, "day", "value", name="95% interval"), _Band())
    chart.add_line(rows, "day", "value", name="headline", stroke_color=_INK)
    chart.add_series(leather.Series(rows, "day", "value"), _Points(_INK, radius=2.5))
    if marks:
        chart.add_series(leather.Series(marks, y=lambda *_: 0, name="review"), _Marks())
    svg = Element("svg", viewBox=f"0 0 {width} 280", role="img")
    svg.set("aria-label", f"The headline from {days[0]} to {days[-1]}")
    svg.append(chart.to_svg_group(width, 280))
    return Markup(tostring(svg, encoding="unicode"))


class _Days(leather.Temporal):  # type: ignore[misc]
    """A time axis from the first day to the last. Leather's own rounds out to whole months."""

    def __init__(self, first: dt.date, last: dt.date) -> None:
        self._data_min, self._data_max = first, last

    def project(self, value: dt.date, range_min: float, range_max: float) -> float:
        along = (value - self._data_min) / (self._data_max - self._data_min)
        return range_min + (range_max - range_min) * (0.04 + 0.92 * along)


class _Band(leather.Line):  # type: ignore[misc]
    """The shaded band between the limits of the interval."""

    def __init__(self) -> None:
        super().__init__(stroke_color="#cfe0f0")

    def to_svg(self, width: float, height: float, x: Any, y: Any, series: Any, _: Any) -> Element:
        rows = [datum.row for datum in series.data()]
        upper = [(row["day"], row["ci_high"]) for row in rows]
        lower = [(row["day"], max(row["ci_low"], -1)) for row in reversed(rows)]
        points = (
            f"{x.project(day, 0, width):.1f},{y.project(value, height, 0):.1f}"
            for day, value in upper + lower
        )
        return Element("polygon", points=" ".join(points), fill=self._stroke_color)


class _Points(leather.Dots):  # type: ignore[misc]
    def legend_to_svg(self, *_: Any) -> list[Any]:
        return []  # the line's entry stands for both


class _Marks(leather.Line):  # type: ignore[misc]
    """A vertical line on the first day of each review, with its number at the foot."""

    def __init__(self) -> None:
        super().__init__(stroke_color="#b3441b")

    def to_svg(self, width: float, height: float, x: Any, y: Any, series: Any, _: Any) -> Element:
        group = Element("g", {"class": "reviews"}, fill=self._stroke_color)
        for place, mark in enumerate(series.data()):
            at = f"{x.project(mark.x, 0, width):.1f}"
            SubElement(group, "path", d=f"M{at} 0V{height:.1f}", stroke=self._stroke_color)
            # Staggered, since several may begin on one day.
            label = SubElement(group, "text", x=at, y=f"{height - 6 - 14 * (place % 6):.1f}")
            label.text = f"#{mark.row[1]}"
        return group
