"""A rater's use of the classes beside the others', as two stacked bars and one comparison."""

import polars as pl

from agreement_core.present.explain.wanted import Row

_COLOURS = 6  # the stylesheet has as many, and grey for the rest


class ClassUsage:
    def __init__(self, rater_classes: pl.DataFrame) -> None:
        totals = rater_classes.group_by("class").agg(pl.sum("others_share").round(9))
        commonest = totals.sort(-pl.col("others_share"), "class")["class"]
        self._rows = rater_classes
        self.coloured: list[str] = commonest.head(_COLOURS).to_list()
        self.has_rest = len(commonest) > _COLOURS

    def of(self, rater: str) -> Row:
        rows = self._rows.filter(rater=rater).sort("class").to_dicts()
        widest = max(rows, key=lambda row: row["share"] - row["others_share"], default=None)
        return {"bars": [self._bar(rows, "share"), self._bar(rows, "others_share")], "gap": widest}

    def _bar(self, rows: list[Row], side: str) -> list[float]:
        """The width of each colour. Shares of a multi-label question add up to more than 1."""
        shares = {row["class"]: row[side] for row in rows}
        total = max(sum(shares.values()), 1)
        return [shares.get(name, 0) / total for name in self.coloured]
