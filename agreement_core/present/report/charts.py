"""Lays out line charts and interval plots. The templates draw them as SVG.

Every position is a percentage of the plot, so one drawing fits a phone, a desktop and a page.
"""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

_MOST_POINTS = 120
_MOST_DOTS = 45
_DATE_TICKS = 5


class Point(NamedTuple):
    day: dt.date
    value: float
    low: float | None = None  # the ends of its interval
    high: float | None = None
    n_cases: int | None = None


class Level(NamedTuple):
    """A dashed horizontal line, and what it stands for."""

    value: float
    title: str


class Event(NamedTuple):
    """A vertical line on a day, and its short label."""

    day: dt.date
    title: str


class Placed(NamedTuple):
    at: float
    text: str


class Dot(NamedTuple):
    x: float
    y: float
    text: str


class LineChart(NamedTuple):
    description: str  # for a screen reader
    line: str  # as the `points` of an SVG polyline
    band: str
    beside: str  # a second line, for comparison
    dots: list[Dot]
    values: list[Placed]  # the ticks of each axis
    days: list[Placed]
    level: Placed | None
    events: list[Placed]
    shaded: tuple[float, float] | None  # its left edge and its width


def points_of(rows: Iterable[Mapping[str, Any]], day: str = "period_start") -> list[Point]:
    """Returns the rows of a result table that have a value, as points in order of time."""
    return sorted(
        (
            Point(row[day], row["value"], row.get("ci_low"), row.get("ci_high"), row.get("n_cases"))
            for row in rows
            if row["value"] is not None
        ),
        key=lambda point: point.day,
    )


def line_chart(
    points: Sequence[Point],
    *,
    is_share: bool = False,
    level: Level | None = None,
    beside: Sequence[Point] = (),
    events: Sequence[Event] = (),
    shaded: tuple[dt.date, dt.date] | None = None,
) -> LineChart | None:
    """Lays out the newest points, which are in order of time. A line needs two of them."""
    points = points[-_MOST_POINTS:]
    if len(points) < 2 or points[0].day == points[-1].day:
        return None
    first, last = points[0].day, points[-1].day
    beside = [point for point in beside if first <= point.day <= last]
    ruler = Ruler([*(point.value for point in (*points, *beside)), level.value if level else 0])

    def x(day: dt.date) -> float:
        return round(2 + 96 * min(max((day - first) / (last - first), 0), 1), 1)

    def start(day: dt.date) -> float:
        """Returns the position of the point whose period holds a day."""
        return x(max((point.day for point in points if point.day <= day), default=first))

    def y(value: float) -> float:
        return round(100 - ruler.at(value), 1)

    def path(pairs: Iterable[tuple[dt.date, float | None]]) -> str:
        return " ".join(f"{x(day)},{y(value)}" for day, value in pairs if value is not None)

    def figure(value: float) -> str:
        return f"{value:.0%}" if is_share else f"{value:z.2f}"

    def told(point: Point) -> str:
        cases = "" if point.n_cases is None else f", n = {point.n_cases:,}"
        return f"{point.day}: {figure(point.value)}{cases}"

    n_gaps = min(len(points), _DATE_TICKS) - 1
    ticks = [points[round(at * (len(points) - 1) / n_gaps)] for at in range(n_gaps + 1)]
    return LineChart(
        description=f"A line from {told(points[0])} to {told(points[-1])}",
        line=path((point.day, point.value) for point in points),
        band=path([*((p.day, p.high) for p in points), *((p.day, p.low) for p in points[::-1])]),
        beside=path((point.day, point.value) for point in beside),
        dots=[
            Dot(x(point.day), y(point.value), told(point))
            for point in (points if len(points) <= _MOST_DOTS else points[-1:])
        ],
        values=[
            Placed(y(tick), f"{tick:.0%}" if is_share else f"{tick:g}") for tick in ruler.ticks
        ],
        days=_spaced([Placed(x(point.day), str(point.day)) for point in ticks], 20),
        level=Placed(y(level.value), f"{level.title} {figure(level.value)}") if level else None,
        events=_joined(
            [Placed(start(day), title) for day, title in sorted(events) if day >= first]
        ),
        shaded=(start(shaded[0]), round(x(shaded[1]) - start(shaded[0]), 1)) if shaded else None,
    )


def _spaced(ticks: list[Placed], gap: float) -> list[Placed]:
    """Drops the ticks that would overprint a later one."""
    kept: list[Placed] = []
    for tick in reversed(ticks):
        if not kept or kept[-1].at - tick.at >= gap:
            kept.append(tick)
    return kept


def _joined(events: list[Placed]) -> list[Placed]:
    """Labels each run of neighbouring events once, so that their labels do not overprint."""
    joined: list[Placed] = []
    labelled, n_more = -1, 0
    for event in events:
        if joined and event.at - events[labelled].at < 14:
            n_more += 1
            joined[labelled] = joined[labelled]._replace(text=f"{events[labelled].text} +{n_more}")
            joined.append(event._replace(text=""))
        else:
            labelled, n_more = len(joined), 0
            joined.append(event)
    return joined


class Ruler:
    """An axis from 0 to 1, or from below 0 if a value is. Whatever reaches further is cut off."""

    def __init__(self, values: Iterable[float]) -> None:
        lowest = min(values, default=0)
        self._low = 0 if lowest > -0.005 else -0.5 if lowest >= -0.5 else -1
        self.ticks = [tick for tick in (-1, -0.5, 0, 0.5, 1) if tick >= self._low]

    def at(self, value: float) -> float:
        """Returns a value's position as a percentage of the axis."""
        return round(100 * (min(max(value, self._low), 1) - self._low) / (1 - self._low), 1)
