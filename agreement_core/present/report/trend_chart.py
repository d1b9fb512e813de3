"""Draws the headline over time as SVG, with its interval and the reviews marked."""

import datetime as dt
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import leather
from markupsafe import Markup

from agreement_core.present.explain.wanted import Row

_INK = "#1f5f99"


def trend_chart(rows: list[Row], reviews: list[Row], width: int, n_ticks: int) -> Markup:
    """Only days and numbers go in: no text of the user's."""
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
    """Runs from the first day to the last, where leather's would round out to whole months."""

    def __init__(self, first: dt.date, last: dt.date) -> None:
        self._data_min, self._data_max = first, last

    def project(self, value: dt.date, range_min: float, range_max: float) -> float:
        along = (value - self._data_min) / (self._data_max - self._data_min)
        return range_min + (range_max - range_min) * (0.04 + 0.92 * along)


class _Band(leather.Line):  # type: ignore[misc]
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
    """A rule on each day of a review, with its number at the foot."""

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
