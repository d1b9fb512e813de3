"""A subject's headline coefficient before and after a change, as the results would give it."""

import datetime as dt
from dataclasses import replace
from typing import Any

import polars as pl

from agreement_core.pairing.terms import EVERYTHING
from agreement_core.reviews.review import Subject
from agreement_core.reviews.window import Window
from agreement_core.scoring import headline, score_trend
from agreement_core.spelling import fold

_UNSEEN: dict[str, Any] = {"value": None, "ci_high": None, "n_cases": 0}


def headlines(window: Window, subject: Subject, *stretches: list[dt.date]) -> list[dict[str, Any]]:
    """A row like those of `trend` for each stretch of days. The subject is a slice or a class."""
    starts = {day: days[0] for days in stretches for day in days}

    def by_stretch(table: str, condition: str) -> pl.DataFrame:
        rows = window.counted(table, "*", condition).filter(pl.col("day").is_in(list(starts)))
        start = pl.col("day").replace_strict(starts, return_dtype=pl.Date)
        return window.named(rows.with_columns(period_start=start).drop("day"))

    in_slice = f"slice = {window.slices.get(subject, EVERYTHING)}"
    cases = by_stretch("cases", in_slice)
    counts = window.counts(cases["pattern"])
    measure = headline(counts)
    pairs = by_stretch("pairs", in_slice if measure.metric == "cohen_kappa" else "false")
    rows = score_trend(replace(counts, cases=cases, pairs=pairs)).to_dicts()

    def find(days: list[dt.date], klass: str | None) -> dict[str, Any]:
        for row in rows:
            if (row["period_start"], row["class"] and fold(row["class"])) == (days[0], klass):
                return row
        # Nobody gave the class in these days.
        n_cases = find(days, None)["n_cases"] if klass else 0
        return {**_UNSEEN, **measure._asdict(), "n_cases": n_cases}

    return [find(days, subject.key[1] if subject.kind == "class" else None) for days in stretches]
