"""A made-up project with one of each trouble that the report has to show."""

import datetime as dt

import numpy as np
import polars as pl

FIRST_DAY, N_DAYS = dt.date(2025, 3, 3), 28
LAST_DAY = FIRST_DAY + dt.timedelta(days=N_DAYS - 1)
FALL_BEGINS = 21
ARABIC = "العربية"
PEOPLE = [f"person{number:02}" for number in range(40)]
CHECKS = [f"check{number}" for number in range(7)]
LONG = "the customer asks about a refund for an order that was cancelled before it was shipped, "
LONG_LABELS = [
    f"{LONG}by card",
    f"{LONG}by voucher",
    f"{LONG * 4}a{LONG * 4}",
    f"{LONG * 4}b{LONG * 4}",
]
FLOORS = [
    f'{{ question = "{name}", {subject}at_least = 0.9 }}'
    for name in CHECKS
    for subject in ("", 'class = "yes", ')
]
CONFIG = f"""
slices = ["locale", "product"]
roles = {{ model = ["grader"], reference = ["gold"] }}
questions.tags.scale = "multilabel"
questions.score.scale = "interval"
reviews.floors = [{", ".join(FLOORS)}]
"""


def text_of(case):
    return f"Chat {case} begins. {'The parcel is late again. ' * 30}Chat {case} ends."


def rows(question, labels, raters, **attributes):
    """Takes a label and a rater for each seat on each case."""
    case = np.arange(len(labels[0]))
    cases = pl.DataFrame({"case_id": [f"{question}-{n}" for n in case], **attributes})
    days = np.datetime64(FIRST_DAY) + (case * N_DAYS // len(case)).astype("timedelta64[D]")
    return pl.concat(
        cases.with_columns(
            question=pl.lit(question),
            labelled_at=days,
            rater=pl.lit(who) if isinstance(who, str) else pl.Series(who),
            label=pl.Series(given).cast(pl.String),
        )
        for given, who in zip(labels, raters, strict=True)
    )


def intent(rng):
    """Forty people and a judge. One locale falls in the last week, and one rare class is weak.

    One of the three people on a case takes `returns` for `billing`, and never the reverse.
    """
    n, classes = 4200, np.array(["returns", "billing", *(f"topic{n}" for n in range(18)), "rare"])
    case = np.arange(n)
    truth = rng.choice(20, n, p=[0.2, 0.08, *[0.04] * 18])
    truth[case % 140 == 1] = 20
    locale = np.array(["en", "en", "ja", "de", ARABIC])[rng.integers(0, 5, n)]
    has_fallen = (locale == "ja") & (case * N_DAYS // n >= FALL_BEGINS)

    def given(slips):
        return np.where(rng.random(n) < slips, rng.integers(2, 20, n), truth)

    labels = [given(np.where(has_fallen, 0.4, 0.02)) for _ in range(3)]
    labels[2] = np.where((truth == 0) & (case % 4 == 0), 1, labels[2])
    labels[1] = np.where((truth == 20) & (case > 500), 5, labels[1])
    seats = np.array(PEOPLE)[np.argsort(rng.random((n, 40)), axis=1)[:, :3].T]
    every = rows(
        "intent",
        [classes[each] for each in (*labels, given(np.where(locale == ARABIC, 0.7, 0.02)), truth)],
        [*seats, "grader", "gold"],
        locale=locale,
        product=[f"product{number % 200}" for number in case],
        text=list(map(text_of, case)),
    )
    return every.filter((pl.col("rater") != "gold") | pl.col("case_id").str.ends_with("7"))


def check(rng, name):
    """Four raters, of whom `spammer` always says yes."""
    truth = rng.integers(0, 2, 140)
    careful = [truth ^ (rng.random(140) < 0.03) for _ in range(3)]
    labels = [np.array(["no", "yes"])[each] for each in (*careful, truth | 1)]
    return rows(name, labels, ["ann", "bo", "cy", "spammer"])


def tags():
    """On 125 cases `cy` gives `late` for `lost`, beside three different other tags."""
    beside = ["angry", "polite", "urgent"]
    agreed = [f"{beside[n % 3]}|{'lost' if n % 4 < 2 else 'late'}" for n in range(500)]
    swapped = [
        each.replace("lost", "late") if n % 4 == 0 else each for n, each in enumerate(agreed)
    ]
    return rows("tags", [agreed, agreed, swapped], ["ann", "bo", "cy"])


def score(rng):
    truth = rng.normal(50, 15, 200)
    return rows("score", [(truth + rng.normal(0, 2, 200)).round(3) for _ in "ab"], ["ann", "bo"])


def wordy():
    first = [LONG_LABELS[n % 4] for n in range(120)]
    second = [LONG_LABELS[n % 4 ^ (n % 9 == 0)] for n in range(120)]
    return rows("wordy", [first, second], ["ann", "bo"])


def labels():
    rng = np.random.default_rng(0)
    parts = [intent(rng), *(check(rng, name) for name in CHECKS), tags(), score(rng), wordy()]
    return pl.concat(parts, how="diagonal")
