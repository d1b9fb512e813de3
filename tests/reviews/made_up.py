"""Made-up days of labelling, in which a test says who is careless about what."""

import datetime as dt

import numpy as np
import polars as pl

START = dt.date(2026, 1, 1)
CLASSES = ["a", "b", "c", "d"]
LOCALES = ["de", "en", "fr", "ja", "pt", "sv"]
SLICES = 'slices = ["locale", "channel"]'


def date(day):
    return START + dt.timedelta(days=day)


def labelled(days, *, careless=None, care=0.5, cases=300, pool=8, panel=2, truth=None, also=()):
    """Raters give the `truth` with a care of 0.92, or `care` where `careless`; else they guess.

    Those in `also` label every case as well. `expert` and `honeypot` always give the truth.
    """
    rng = np.random.default_rng([days[0], len(days)])
    n = len(days) * cases
    draw = truth or (lambda rng, locales: rng.choice(CLASSES, len(locales)))
    locales = rng.choice(LOCALES, n)
    about = pl.DataFrame(
        {
            "case_id": [f"{day}-{case}" for day in days for case in range(cases)],
            "labelled_at": [date(day) for day in days for _ in range(cases)],
            "locale": locales,
            "channel": rng.choice(["chat", "mail"], n),
            "truth": draw(rng, locales),
        }
    )
    raters = rng.random((n, pool)).argsort(axis=1)[:, :panel].T.ravel()
    names = [*(f"r{number}" for number in raters), *(name for name in also for _ in range(n))]
    panel += len(also)
    rows = pl.concat([about] * panel).with_columns(
        rater=pl.Series(names),
        guess=pl.concat(about["truth"].shuffle(days[0] + seat) for seat in range(panel)),
        luck=rng.random(n * panel),
    )
    level = pl.when(False if careless is None else careless).then(care).otherwise(0.92)
    knows = (pl.col("luck") < level) | pl.col("rater").is_in(["expert", "honeypot"])
    label = pl.when(knows).then("truth").otherwise("guess")
    return rows.with_columns(label=label).drop("truth", "guess", "luck")


def night(campaign, rows, *arguments, code=0):
    """Delivers the rows, and runs for their last day."""
    last = rows["labelled_at"].max()
    campaign.write(f"{last}.csv", rows)
    return campaign.run("--as-of", last, *arguments, code=code)


def reviews(campaign):
    return campaign.sql(
        """SELECT cause, coalesce(class, rater, slice_value), state FROM reviews
        ORDER BY review_id"""
    )


IN_JAPANESE = pl.col("locale") == "ja"
EVERYWHERE = pl.lit(True)


def with_a_drop(**settings):
    """Ten good days, then three bad ones in one locale."""
    bad = labelled(range(10, 13), careless=IN_JAPANESE, **settings)
    return pl.concat([labelled(range(10), **settings), bad])
