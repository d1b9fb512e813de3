"""Builds the review for a detected change, with its figures computed as in the result tables."""

import datetime as dt
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.score import score_trend, trend_needs_pairs
from agreement_core.reviews.review import Cause, Figures, Review, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.window import Window


def agreement_review(window: Window, scan: Scan, cut: Cut, cause: Cause) -> Review:
    """Returns the review of a fall in a slice's, a class's or a rater's agreement at `cut`."""
    subject, (baseline, recent, _) = scan.subjects[cut.row], scan.disagreement
    # A newcomer has no past, and is held to everyone's.
    past = cut if baseline.n[cut] else Cut(0, cut.column)
    before, _ = scan.stretches(scan.signals.disputes, past)
    _, after = scan.stretches(scan.signals.disputes, cut)
    usual_loss = np.nan_to_num(baseline.rate[past] / scan.usual_chance[past])
    loss = np.nan_to_num(recent.rate[cut] / scan.chance.recent.rate[cut], nan=1)
    if subject.kind == "rater":
        counts = baseline.n[past], recent.n[cut]
        figures = _from_losses("agreement_with_others", usual_loss, loss, *counts)
    else:
        old = _headline(window, scan.subjects[past.row], before)
        new = _headline(window, subject, after)
        figures = Figures(
            metric=old["metric"],
            weights=old["weights"],
            baseline=old["value"],
            n_baseline=old["n_cases"],
            recent=new["value"],
            at_best=new["ci_high"],
            n_cases=new["n_cases"],
        )
    return _review(window, subject, cause, figures, after, (usual_loss, loss))


def coverage_review(window: Window, scan: Scan, cut: Cut) -> Review:
    """Returns the review of a fall in the share of cases that get a second label."""
    baseline, recent, _ = scan.lone
    losses = baseline.rate[cut], recent.rate[cut]
    figures = _from_losses("share_compared", *losses, baseline.n[cut], recent.n[cut])
    _, after = scan.stretches(scan.signals.lone, cut)
    return _review(window, scan.subjects[cut.row], Cause.COVERAGE_DROP, figures, after, losses)


def _from_losses(metric: str, usual: float, loss: float, n_usual: float, n: float) -> Figures:
    """Returns figures that are 1 minus the given losses, before and after the cut."""
    return Figures(
        metric=metric, baseline=1 - usual, recent=1 - loss, n_baseline=int(n_usual), n_cases=int(n)
    )


def _review(
    window: Window,
    subject: Subject,
    cause: Cause,
    figures: Figures,
    days: list[dt.date],
    losses: tuple[float, float],
) -> Review:
    return Review(
        question=window.question,
        rubric_version=window.rubric_version,
        subject=subject,
        cause=cause,
        figures=figures,
        since=days[0],
        through=days[-1],
        usual_loss=losses[0],
        loss=losses[1],
    )


def _headline(window: Window, subject: Subject, days: list[dt.date]) -> dict[str, Any]:
    """Returns the row of `trend` that a slice or class would have if `days` were one period."""

    def counted(table: str, span: list[dt.date]) -> pl.DataFrame:
        rows = window.stored.counts(table, span, window.slices.get(subject, EVERYTHING))
        rows = rows.filter(pl.col("day").is_in(days)).drop("day")
        return window.named(rows.with_columns(period_start=days[0]))

    cases = counted("cases", days)
    counts = window.counts(cases["pattern"])
    pairs = counted("pairs", days if trend_needs_pairs(counts) else [])
    whole, *classes = score_trend(replace(counts, cases=cases, pairs=pairs)).to_dicts()
    if subject.kind != "class":
        return whole
    key = counts.scale.identity
    unused = {**whole, "weights": "nominal", "value": None, "ci_high": None}
    return next((row for row in classes if key(row["class"]) == key(subject.name)), unused)
