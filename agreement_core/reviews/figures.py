"""Builds the review for a detected change, with its figures computed as in the result tables."""

import datetime as dt
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.score import score_trend, trend_needs_pairs
from agreement_core.reviews.describe import is_share
from agreement_core.reviews.flagged import (
    Flagged,
    RecentWork,
    label_share,
    quiet_runs,
    sameness,
    shared_cases,
)
from agreement_core.reviews.mix import shares
from agreement_core.reviews.recovery import Line
from agreement_core.reviews.review import WHOLE, Cause, Figures, Metric, Review, Subject
from agreement_core.reviews.scan import Cut, Scan
from agreement_core.reviews.starts import WeakStart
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
        figures = _from_losses(Metric.WITH_OTHERS, usual_loss, loss, *counts)
    else:
        old = _headline(window, scan.subjects[past.row], before)
        figures = _from_headline(_headline(window, subject, after), old["value"], old["n_cases"])
    of_mix = np.nan_to_num(scan.explained[cut] / scan.usual_chance[cut])
    is_worth_saying = abs(of_mix) >= window.config.reviews.min_drop / 2
    if cause is Cause.AGREEMENT_DROP and figures.baseline is not None and is_worth_saying:
        figures.at_this_mix, usual_loss = figures.baseline - of_mix, usual_loss + of_mix
    return _review(window, subject, cause, figures, after, (usual_loss, loss))


def standard_review(
    window: Window, scan: Scan, cut: Cut, metric: Metric, model: Subject | None
) -> Review:
    """Returns the review of a fall in people's accuracy, or in one of a model's figures."""
    baseline, recent, _ = scan.disagreement
    past = cut if baseline.n[cut] else Cut(0, cut.column)
    rates, usual_chance = (baseline.rate[past], recent.rate[cut]), scan.usual_chance[past]
    losses = (
        rates[0] / usual_chance,
        rates[1] / np.nan_to_num(scan.chance.recent.rate[cut], nan=usual_chance),
    )
    if not np.isfinite(losses[1]):  # every recent label is the same, the standard's too
        losses = losses[0], 1
    shown = rates if is_share(metric) else losses
    figures = _from_losses(metric, *shown, baseline.n[past], recent.n[cut])
    _, after = scan.stretches(scan.signals.disagreement, cut)
    cause, subject = Cause.JUDGE_DROP if model else Cause.ACCURACY_DROP, scan.subjects[cut.row]
    review = _review(window, model or subject, cause, figures, after, losses)
    review.within = subject if model else WHOLE
    return review


def weak_slice_review(window: Window, scan: Scan, start: WeakStart) -> Review:
    """Returns the review of a new slice value, whose baseline is the other cases of its days."""
    daily, subject = scan.signals.disagreement, scan.subjects[start.row]
    days = scan.days.filter(daily.n[start.row] > 0).to_list()
    n_others = (daily.n[0] - daily.n[start.row])[start.start :].sum()
    figures = _from_headline(_headline(window, subject, days), 1 - start.usual_loss, int(n_others))
    return _review(window, subject, Cause.WEAK_START, figures, days, start[2:])


def weak_rubric_review(
    window: Window, scan: Scan, start: WeakStart, last: Window, last_days: list[dt.date]
) -> Review:
    """Returns the review of a new rubric version, whose baseline is the last one's last level."""
    days = scan.days.filter(scan.signals.disagreement.n[0] > 0).to_list()
    old = _headline(last, WHOLE, last_days)
    figures = _from_headline(_headline(window, WHOLE, days), old["value"], old["n_cases"])
    return _review(window, WHOLE, Cause.WEAK_START, figures, days, start[2:])


def growth_review(window: Window, scan: Scan, cut: Cut) -> Review:
    """Returns the review of a hard slice whose share of the cases has grown."""
    mix, daily = scan.mix, shares(scan)
    before, after = mix.before[cut], mix.after[cut]
    own, rest = mix.baseline, mix.baseline.of_others(scan.family)
    figures = Figures(
        metric=Metric.OF_CASES,
        baseline=before,
        recent=after,
        n_baseline=int(own.n[cut]),
        n_cases=int(scan.disagreement.recent.n[cut]),
        harder=(
            1 - own.rate[cut] / scan.usual_chance[cut],
            1 - rest.rate[cut] / scan.usual_chance[0, cut.column],
        ),
    )
    _, days = scan.stretches(daily, cut)
    return _review(window, scan.subjects[cut.row], Cause.MIX_SHIFT, figures, days, (before, after))


def flag_review(
    work: RecentWork, rest: Scan, found: Flagged, is_always: bool
) -> tuple[Review, bool]:
    """Returns a flagged rater's review, and whether the window shows them falling to that.

    `rest` is the scan without careless raters. `is_always` says that all their work is flagged.
    """
    window, scan, row = work.window, work.scan, work.scan.subjects.index(found.rater)
    others, since = Line.of(rest, 0), None
    if found.partners:
        pair = shared_cases(window, found.rater, found.partners[0])
        line, usual = sameness(pair), 1 - work.usual_difference
        runs = quiet_runs(pair, 1 - usual)
        if runs and runs[0].since > pair["day"][0]:
            since = runs[0].since
    else:
        line = Line.of(scan, row)
        if len(falls := np.flatnonzero(scan.steps[row] > 0)):
            since = scan.days[int(falls[-1])]
    has_fallen = since is not None and not found.partners
    if since is None:
        since = window.stored.first_day_of_rater(window.raters[found.rater])
        if not is_always:
            since = max(since, window.since)  # nothing is known against their work before
    since = max(since, work.counts_from(found.rater))
    loss, n_cases = line.since(since)
    if found.partners:
        figures = Figures(metric=Metric.IDENTICAL, baseline=usual, recent=loss, n_cases=n_cases)
    else:
        usual, n_others = others.since(since)
        figures = _from_losses(Metric.WITH_OTHERS, usual, loss, n_others, n_cases)
        if not n_others:  # of two raters, the other has nobody else to agree with
            figures.baseline, usual = None, loss / 2
    days = [since, line.days.filter(line.rate.n[0] > 0)[-1]]
    review = _review(window, found.rater, Cause.RATER, figures, days, (usual, loss))
    review.flag, review.partners = found.flag, found.partners
    review.label_share = label_share(window, review)
    return review, has_fallen


def gold_review(window: Window, rater: Subject, since: dt.date, own: Line, others: Line) -> Review:
    """Returns the review of a rater who is near chance on gold, where the others are not."""
    (loss, n_cases), (usual, n_others) = own.since(since), others.since(since)
    figures = _from_losses(Metric.WITH_REFERENCE, usual, loss, n_others, n_cases)
    review = _review(window, rater, Cause.RATER, figures, [since, own.days[-1]], (usual, loss))
    review.flag = "random"
    return review


def coverage_review(window: Window, scan: Scan, cut: Cut) -> Review:
    """Returns the review of a fall in the share of cases that get a second label."""
    baseline, recent, _ = scan.lone
    losses = baseline.rate[cut], recent.rate[cut]
    figures = _from_losses(Metric.COMPARED, *losses, baseline.n[cut], recent.n[cut])
    _, after = scan.stretches(scan.signals.lone, cut)
    return _review(window, scan.subjects[cut.row], Cause.COVERAGE_DROP, figures, after, losses)


def _from_headline(row: dict[str, Any], baseline: float | None, n_baseline: int) -> Figures:
    """Returns figures whose recent side is a row of `trend`."""
    return Figures(
        metric=row["metric"],
        weights=row["weights"],
        baseline=baseline,
        n_baseline=n_baseline,
        recent=row["value"],
        at_best=row["ci_high"],
        n_cases=row["n_cases"],
    )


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
    figures.is_f1 = window.has_marks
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
    return headlines(window, subject, days, pl.lit(days[0]))[0]


def headlines(
    window: Window, subject: Subject, days: list[dt.date], period_start: pl.Expr
) -> list[dict[str, Any]]:
    """Returns the rows of `trend` that a slice or class would have on `days`, in such periods."""

    def counted(table: str, span: list[dt.date]) -> pl.DataFrame:
        rows = window.stored.counts(table, span, window.slices.get(subject, EVERYTHING))
        rows = rows.filter(pl.col("day").is_in(days)).with_columns(period_start=period_start)
        return window.named(rows.drop("day"))

    cases = counted("cases", days)
    counts = window.counts(cases["pattern"])
    pairs = counted("pairs", days if trend_needs_pairs(counts) else [])
    sums = counted("sums", days) if window.has_marks else counts.sums
    rows = (
        score_trend(replace(counts, cases=cases, pairs=pairs, sums=sums))
        .sort("period_start")
        .to_dicts()
    )
    wholes, key = [row for row in rows if row["class"] is None], counts.scale.identity
    if subject.kind != "class":
        return wholes
    used = {
        row["period_start"]: row
        for row in rows
        if row["class"] is not None and key(row["class"]) == key(subject.name)
    }
    weights = counts.scale.rater_weights if window.has_marks else "nominal"
    unused = {"weights": weights, "value": None, "ci_high": None}
    return [used.get(whole["period_start"], whole | unused) for whole in wholes]
