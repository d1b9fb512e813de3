"""Cuts count tables down to the labels that matter, and shades them."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from agreement_core.present.summary import SCOPE, QuestionSummary, Scope, by_scope

_MOST_LABELS = 14
_WIDEST_HEADINGS = 72  # in characters, beyond which columns are numbered instead of named


class Cell(NamedTuple):
    n: int
    shade: float  # from 0 to 1


class HeatMap(NamedTuple):
    raters: tuple[str, str] | None  # of the rows and the columns; None for the pooled table
    labels: list[str]
    cells: list[list[Cell]]
    totals: list[int]  # of each row, with the columns that are not shown
    n_labels: int
    n_pairs: int  # in the whole table

    @property
    def commonest(self) -> dict[str, object]:
        """The commonest label of the rows, and its share."""
        total, label = max(zip(self.totals, self.labels, strict=True))
        return {"label": label, "share": total / self.n_pairs}

    @property
    def is_numbered(self) -> bool:
        return sum(max(len(label), 4) for label in self.labels) > _WIDEST_HEADINGS


def heat_maps(
    confusion: pl.DataFrame, questions: Sequence[QuestionSummary]
) -> dict[Scope, HeatMap]:
    """Returns a table for each question, given one table's rows of `confusion` for each.

    A large one keeps its weak classes, however rare, and then its commonest labels.
    """
    weak = pl.DataFrame(
        [
            (*question.scope, row["class"], place)
            for question in questions
            for place, row in enumerate(question.weak_classes[: _MOST_LABELS // 2])
        ],
        dict.fromkeys([*SCOPE, "label"], pl.String) | {"weakness": pl.Int64},
        orient="row",
    )
    uses = (
        confusion.unpivot(["label_a", "label_b"], index=[*SCOPE, "n"], value_name="label")
        .group_by(*SCOPE, "label")
        .agg(pl.sum("n"), total=pl.col("n").filter(variable="label_a").sum())
        .join(weak, on=[*SCOPE, "label"], how="left")
        .with_columns(n_labels=pl.len().over(SCOPE), n_pairs=pl.sum("total").over(SCOPE))
        .sort("weakness", "n", "label", descending=[False, True, False], nulls_last=True)
        .group_by(SCOPE, maintain_order=True)
        .head(_MOST_LABELS)
    )
    for side in ("label_a", "label_b"):
        kept = uses.select(*SCOPE, pl.col("label").alias(side))
        confusion = confusion.join(kept, on=[*SCOPE, side], how="semi")
    labels_of = by_scope(uses)
    cells_of = by_scope(confusion.select(*SCOPE, "rater_a", "rater_b", "label_a", "label_b", "n"))
    maps = {}
    for question in questions:
        if rows := cells_of[question.scope]:
            place = {name: at for at, name in enumerate(question.about["classes"])}
            used = sorted(
                labels_of[question.scope], key=lambda r: place.get(r["label"], len(place))
            )
            counts = {(row["label_a"], row["label_b"]): row["n"] for row in rows}
            # Shaded within the row, or a rare class's confusion would be too pale to see.
            cells = [
                [
                    Cell(
                        n := counts.get((a["label"], b["label"]), 0),
                        (n / max(a["total"], 1)) ** 0.7,
                    )
                    for b in used
                ]
                for a in used
            ]
            raters = rows[0]["rater_a"] and (rows[0]["rater_a"], rows[0]["rater_b"])
            labels, totals = ([row[name] for row in used] for name in ("label", "total"))
            maps[question.scope] = HeatMap(
                raters, labels, cells, totals, used[0]["n_labels"], used[0]["n_pairs"]
            )
    return maps
