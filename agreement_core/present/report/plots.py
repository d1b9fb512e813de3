"""Computes the report's small plots: the heat map, the class usage bars and the value axis."""

from collections.abc import Iterable
from typing import NamedTuple

import leather
import polars as pl

from agreement_core.present.explain.lookup import Row

_MOST_LABELS = 16


class Cell(NamedTuple):
    n: int
    shade: float  # from 0 to 1


class HeatMap(NamedTuple):
    """The count table of all cases, cut down to its commonest labels and shaded."""

    raters: tuple[str, str] | None  # of the rows and the columns; None for the pooled table
    labels: list[str]
    cells: list[list[Cell]]
    totals: list[int]  # of each row, with the columns that are not shown
    n_labels: int


def heat_map(confusion: pl.DataFrame, classes: list[str]) -> HeatMap | None:
    """Returns the table of the pair of raters in `confusion`, if any, or else the pooled one."""
    if confusion.is_empty():
        return None
    pair = confusion.drop_nulls("rater_a")
    table = pair if pair.height else confusion
    uses = table.unpivot(["label_a", "label_b"], index="n").group_by("value").agg(pl.sum("n"))
    commonest = uses.sort(-pl.col("n"), "value")["value"].head(_MOST_LABELS).to_list()
    place = {name: at for at, name in enumerate(classes)}
    labels = sorted(commonest, key=lambda name: place.get(name, len(place)))

    rows = table.filter(pl.col("label_a").is_in(labels))
    counts = {(a, b): n for a, b, n in rows["label_a", "label_b", "n"].iter_rows()}
    totals = [int(rows.filter(label_a=label)["n"].sum()) for label in labels]
    # Shaded within the row, or a rare class's confusion would be too pale to see.
    cells = [
        [Cell(n := counts.get((a, b), 0), (n / max(total, 1)) ** 0.7) for b in labels]
        for a, total in zip(labels, totals, strict=True)
    ]
    raters = (pair["rater_a"][0], pair["rater_b"][0]) if pair.height else None
    return HeatMap(raters, labels, cells, totals, uses.height)


_COLOURS = 6  # the stylesheet has as many, and grey for the rest


class ClassUsage:
    """Each rater's use of the classes beside the other raters', as two stacked bars."""

    def __init__(self, rater_classes: pl.DataFrame) -> None:
        totals = rater_classes.group_by("class").agg(pl.sum("others_share").round(9))
        commonest = totals.sort(-pl.col("others_share"), "class")["class"]
        self._rows = rater_classes
        self.coloured: list[str] = commonest.head(_COLOURS).to_list()
        self.has_rest = len(commonest) > _COLOURS

    def of(self, rater: str) -> Row:
        """Returns the rater's two `bars`, and as `gap` the class that they overuse most."""
        rows = self._rows.filter(rater=rater).sort("class").to_dicts()
        widest = max(rows, key=lambda row: row["share"] - row["others_share"], default=None)
        return {"bars": [self._bar(rows, "share"), self._bar(rows, "others_share")], "gap": widest}

    def _bar(self, rows: list[Row], side: str) -> list[float]:
        """Returns the width of each colour. Multi-label shares can exceed 1, so are scaled down."""
        shares = {row["class"]: row[side] for row in rows}
        total = max(sum(shares.values()), 1)
        return [shares.get(name, 0) / total for name in self.coloured]


class Ruler:
    """The axis that a question's interval plots share.

    It runs from 0 to 1, or from below 0 if a value does. Intervals that reach further are cut off.
    """

    def __init__(self, values: Iterable[float]) -> None:
        lowest = min(values, default=0)
        self._low = 0 if lowest > -0.005 else -0.5 if lowest >= -0.5 else -1
        self._scale = leather.Linear(self._low, 1)
        self.ticks = [tick for tick in (-1, -0.5, 0, 0.5, 1) if tick >= self._low]

    def at(self, value: float) -> str:
        """Returns a value's position as a percentage of the width, which fits any screen."""
        return f"{self._scale.project(max(value, self._low), 0, 100):.1f}%"
