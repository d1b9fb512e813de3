"""A made-up labelling campaign for the benchmarks: one CSV export a day."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

FIRST_DAY = dt.datetime(2026, 1, 1)


@dataclass(frozen=True)
class Shape:
    """By default: 12 classes, two of them common; 3 of 20 raters a case; 200 slices."""

    classes: int = 12
    raters: int = 20
    panel: int = 3
    products: int = 175
    questions: int = 1
    words: int = 0  # of each case's text
    lag_days: int = 0  # a case's labels are spread over this many exports
    scale: str = "nominal"
    random_ids: bool = False  # else they begin with their day


def write_campaign(folder: Path, shape: Shape, labels_a_day: int, days: range) -> None:
    (folder / "exports").mkdir(parents=True, exist_ok=True)
    scale = f'[questions.label]\nscale = "{shape.scale}"\n' if shape.scale != "nominal" else ""
    (folder / "agreement.toml").write_text(
        f'slices = ["locale", "channel", "product"]\n[[sources]]\npath = "exports/*.csv"\n{scale}'
    )
    for day in days:
        write_export(export(shape, labels_a_day, day), folder / "exports" / f"day-{day:05}.csv")


def write_export(labels: pl.DataFrame, path: Path) -> None:
    labels.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def export(shape: Shape, labels: int, day: int) -> pl.DataFrame:
    """Each place on a panel labels the cases of one day, a fixed number of days late."""
    cases = max(labels // shape.panel // shape.questions, 1)
    lags = np.linspace(0, shape.lag_days, shape.panel).astype(int)
    parts = [
        _labels(shape, cases, day - lag, place, question)
        for place, lag in enumerate(lags)
        for question in range(shape.questions)
        if day >= lag
    ]
    rows = pl.concat(parts).sample(fraction=1, shuffle=True, seed=day)
    seconds = np.random.default_rng(day).integers(0, 86_400, rows.height) + day % 365 * 86_400
    rows = rows.with_columns(labelled_at=FIRST_DAY + pl.duration(seconds=pl.Series(seconds)))
    return rows if shape.questions > 1 else rows.drop("question")


def _labels(shape: Shape, cases: int, day: int, place: int, question: int) -> pl.DataFrame:
    about = np.random.default_rng([0, day])
    locale, channel, product = (about.integers(0, n, cases) for n in (20, 5, shape.products))
    turns, first_rater = about.integers(1, 60, cases), about.integers(0, shape.raters, cases)
    gap = about.integers(1, max(shape.raters // shape.panel, 1) + 1, cases)
    shares = 1 / np.arange(1, shape.classes + 1) ** 1.7
    shares /= shares.sum()
    truth = np.random.default_rng([1, day, question]).choice(shape.classes, cases, p=shares)

    own = np.random.default_rng([2, day, question, place])
    is_careful = own.random(cases) < np.where(locale < 2, 0.6, 0.9)
    label = np.where(is_careful, truth, own.choice(shape.classes, cases, p=shares))
    spelled = {
        "nominal": _named("class_", label),
        "ordinal": pl.Series(label),
        "interval": pl.Series(label + own.normal(0, 0.3, cases)).round(4),
        "multilabel": _named("class_", label) + "|" + _named("class_", truth * 7 % shape.classes),
    }
    columns = {
        "case_id": _named(f"T-{day}-", np.arange(cases)),
        "case_version": np.ones(cases, int),
        "question": _named("q", np.full(cases, question)),
        "rater": _named("rater_", (first_rater + place * gap) % shape.raters),
        "label": spelled[shape.scale].scatter(np.flatnonzero(own.random(cases) < 0.02), None),
        "locale": _named("locale_", locale),
        "channel": _named("channel_", channel),
        "product": _named("product_", product),
        "turns": turns,
    }
    if shape.random_ids:
        columns["case_id"] = _named("", np.random.default_rng([3, day]).integers(2**62, size=cases))
    if shape.words:
        words = _named("word", about.zipf(1.3, cases * shape.words) % 20_000)
        columns["text"] = words.reshape((cases, shape.words)).arr.join(" ")
    return pl.DataFrame(columns)


def _named(prefix: str, numbers: np.ndarray) -> pl.Series:
    return prefix + pl.Series(numbers).cast(pl.String)
