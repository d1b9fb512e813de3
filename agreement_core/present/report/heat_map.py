"""The count table of the whole population, shaded."""

from typing import NamedTuple

import polars as pl

_MOST_LABELS = 16


class Cell(NamedTuple):
    n: int
    shade: float  # from 0 to 1


class HeatMap(NamedTuple):
    raters: tuple[str, str] | None  # of the rows and the columns; None for the pooled table
    labels: list[str]
    cells: list[list[Cell]]
    totals: list[int]  # of each row, with the columns that are not shown
    n_labels: int


def heat_map(confusion: pl.DataFrame, classes: list[str]) -> HeatMap | None:
    """A pair's table if `confusion` holds one, else the pooled table."""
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
