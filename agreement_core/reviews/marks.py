"""Turns the sums of spans or boxes into the daily rates that are tested for change.

The rate is the share of marks that are not agreed, so its rise is the fall in F1. Nothing is
corrected for chance, and so there is no mix of labels to shift.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.marks.count import MarksCounter
from agreement_core.engine.sums import read_moments
from agreement_core.model.marks import Figure as F
from agreement_core.model.marks import Share, View
from agreement_core.reviews.review import Subject
from agreement_core.reviews.units import units_of
from agreement_core.reviews.window import Watched, Window, places
from agreement_core.stats.arrays import Ints
from agreement_core.stats.drift import Rates


def disputed_marks(
    window: Window, without: Collection[Subject], classes: list[Subject]
) -> tuple[Rates, Rates, Rates]:
    """Returns the rates of the watched slices, of the watched raters, and of `classes`."""
    rows, days = _sums_without(window, without), window.days
    pooled = rows.filter(view=View.POOLED)
    of_raters = rows.filter(view=View.RATER) if window.raters else rows.clear()
    of_classes = pooled.filter(share=Share.CLASS, slice=EVERYTHING)
    key, terms = window.scale.identity, of_classes["label_a"].unique()
    place = {key(each.name): at for at, each in enumerate(classes)}
    row = [place.get(key(name)) for name in window.dictionary.decode(terms)]
    of_classes = of_classes.join(
        pl.DataFrame([terms, pl.Series("row", row, pl.Int64)]).drop_nulls(), "label_a"
    )
    return (
        rates_by(pooled.filter(share=Share.ALL), "slice", window.watched_slices, days),
        rates_by(of_raters, "rater", window.watched_raters, days),
        _rates(of_classes, of_classes["row"].to_numpy(), len(classes), days, F.MARKED),
    )


def rates_by(
    rows: pl.DataFrame, column: str, watched: Watched, days: pl.Series, of_peers: bool = False
) -> Rates:
    """Returns the rates in rows of `sums`, whose subject's term is in `column`."""
    subject = watched.row_of(rows[column])
    return _rates(rows, subject, len(watched.subjects), days, F.CASES, of_peers)


def _rates(
    rows: pl.DataFrame, subject: Ints, n: int, days: pl.Series, cases: F, of_peers: bool = False
) -> Rates:
    day = places(rows["day"].to_physical(), days.to_physical().to_numpy())
    sums = read_moments(rows.with_columns(cluster=0), subject * len(days) + day, n * len(days))
    marks, agreed = (F.PEERS_MARKS, F.PEERS_AGREED) if of_peers else (F.MARKS, F.AGREED)
    x: dict[int, float] = {marks: 1, agreed: -1}
    m: dict[int, float] = {marks: 1}
    products = (sums.product(*pair) for pair in ((x, x), (x, m), (m, m)))
    moments = np.array([sums.count(cases), sums.total(x), sums.total(m), *products])
    return Rates(np.maximum(moments, 0).reshape(len(moments), n, len(days)))


def _sums_without(window: Window, subjects: Collection[Subject]) -> pl.DataFrame:
    """Returns the sums less the cases of some slices, and the marks of some raters and classes.

    Rows that take cases back are appended, so the work grows with what is left out.
    """
    if not subjects or (units := units_of(window, subjects)).is_empty():
        return window.sums
    units = units.sort("unit").with_columns(cluster=pl.lit(0, pl.Int64))
    labels = window.stored.labels_of(units)
    labels = labels.with_columns(unit=units["unit"].search_sorted(labels["unit"]))
    labels = labels.with_columns(given_on=units["day"][labels["unit"]])
    raters = [term for subject, term in window.raters.items() if subject in subjects]
    left = labels.filter(~pl.col("rater").is_in(raters), units["stays"][labels["unit"]])
    classes = frozenset(each.name for each in subjects if each.kind == "class")
    comparers = window.comparer, replace(window.comparer, without=classes)
    changes = [
        rows.with_columns(pl.col("n") * sign)
        for comparer, answers, sign in zip(comparers, (labels, left), (-1, 1), strict=True)
        for rows in MarksCounter(comparer, units).among(answers)
    ]
    both = pl.concat([window.sums, *changes], how="diagonal")[window.sums.columns]
    # Integers cancel exactly, which the floats that are made of them might not.
    return both.group_by(pl.exclude("n")).agg(pl.sum("n"))
