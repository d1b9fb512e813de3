"""Made-up labelling campaigns in which one or two known things change on the 43rd day.

Twelve raters share the work, two to a case. Each gives a case's true class with some care, and
otherwise guesses, so alpha is the square of the care. Care varies a little from day to day.
"""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

START = dt.date(2026, 1, 1)
CHANGE_DAY = 42
SLICES = {"region": 10, "medium": 4, "item": 50}
CONFIG = f'slices = {list(SLICES)}\n[[sources]]\npath = "exports/*"\n'
RATERS = 12
SHARES = np.array([46, 33, 4, 4, 3, 2.5, 2, 1.5, 1.5, 1, 1, 0.5]) / 100
RARE, MISTAKEN_FOR = 7, 2


@dataclass(frozen=True)
class Scenario:
    changes: tuple[str, ...] = ()
    nights: int = 14  # from the change on
    cases: int = 2_000
    every: int = 1  # days between deliveries. Anything but a daily one has no times.
    daily_noise: float = 0.005


SCENARIOS = {
    "quiet": Scenario(),
    **{name: Scenario((name,)) for name in ("slice", "rare", "mix", "everywhere", "rater")},
    "slide": Scenario(("slide",), nights=42),
    "slice_slide": Scenario(("slice_slide",), nights=42),
    "two": Scenario(("slice", "rater")),
    "two_slices": Scenario(("slice", "medium")),
    "weekly": Scenario(("slice",), nights=21, every=7),
    "large": Scenario(cases=100_000),
    "small": Scenario(nights=42, cases=100),
    "restless": Scenario(nights=42, daily_noise=0.015),
}


def planted(scenario: Scenario, seed: int) -> list[dict[str, str]]:
    """For each change, the columns of `reviews` that would name it."""
    target = _target(seed)
    drop = {"cause": "agreement_drop"}
    whole = {**drop, "slice_name": "all", "class": None}
    causes = {
        "slice": {**drop, "slice_value": f"item_{target}"},
        "medium": {**drop, "slice_value": "medium_0"},
        "rare": {**drop, "class": f"class_{RARE}"},
        "mix": {"cause": "mix_shift", "slice_value": f"region_{target}"},
        "everywhere": whole,
        "rater": {"cause": "rater", "rater": f"rater_{target}"},
        "slide": whole,
        "slice_slide": {**drop, "slice_value": f"region_{target}"},
    }
    return [causes[change] for change in scenario.changes]


def one_day(scenario: Scenario, seed: int, day: int) -> pl.DataFrame:
    rng, n, target = np.random.default_rng([day, seed, 5]), scenario.cases, _target(seed)
    changes = scenario.changes if day >= CHANGE_DAY else ()
    where = {name: rng.integers(size, size=n) for name, size in SLICES.items()}
    slid = 0.8 - 0.2 * (day - CHANGE_DAY + 1) / 42
    alpha = np.full(n, 0.8)
    for change, cases, level in [
        ("everywhere", slice(None), 0.64),
        ("slide", slice(None), slid),
        ("slice_slide", where["region"] == target, slid),
        ("medium", where["medium"] == 0, 0.65),
        ("slice", where["item"] == target, 0.5),
    ]:
        if change in changes:
            alpha[cases] = level

    truth = rng.choice(len(SHARES), n, p=SHARES)
    if "mix" in changes:
        truth[(where["region"] == target) & (rng.random(n) < 0.8)] = 0
    raters = rng.random((n, RATERS)).argsort(axis=1)[:, :2].T
    is_careful = rng.random(raters.shape) < np.sqrt(alpha) + rng.normal(0, scenario.daily_noise)
    labels = np.where(is_careful, truth, rng.choice(len(SHARES), raters.shape, p=SHARES))
    if "rare" in changes:
        labels[(labels == RARE) & (rng.random(raters.shape) < 0.4)] = MISTAKEN_FOR
    if "rater" in changes:
        labels[raters == target] = 0

    numbers = pl.DataFrame(
        {
            "case": np.tile(np.arange(n), 2),
            "rater": raters.ravel(),
            "class": labels.ravel(),
            **{name: np.tile(values, 2) for name, values in where.items()},
        }
    )
    rows = numbers.select(
        *(pl.format(f"{name}_{{}}", name).alias(name) for name in ["rater", *where]),
        case_id=pl.format(f"{day}-{{}}", "case"),
        label=pl.format("class_{}", "class"),
    )
    return rows.with_columns(labelled_at=date(day)) if scenario.every == 1 else rows


def date(day: int) -> dt.date:
    return START + dt.timedelta(days=day)


def _target(seed: int) -> int:
    return seed % 10
