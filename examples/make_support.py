"""Writes the made-up campaign in examples/support. No person gave any of these labels.

Two raters sort support chats by intent. They agree well overall, but they confuse the rare
fraud reports with billing, and they struggle with one locale, whose chats are translated. That
trouble begins in the second week, as if the translation had broken, and opens a review.
"""

import datetime as dt
from pathlib import Path

import numpy as np
import polars as pl

OPENINGS = {
    "order_status": ["Where is my parcel", "My order has not shipped", "Tracking shows nothing"],
    "returns": ["I want to send this back", "The size is wrong", "How do I get a return label"],
    "billing": ["I was charged twice", "My invoice is wrong", "There is a charge on my card"],
    "account": ["I cannot log in", "Please change my address", "The reset link has expired"],
    "fraud_report": ["There is a charge on my card", "I did not place this order"],
}
CLOSINGS = ["Thanks.", "Please help.", "It is urgent.", "I wrote last week.", "Any news?"]
INTENTS = list(OPENINGS)
SHARES = [0.42, 0.27, 0.17, 0.11, 0.03]
LOCALES = {"en-US": 0.45, "en-GB": 0.2, "de-DE": 0.17, "fr-FR": 0.12, "ja-JP": 0.06}
FIRST_DAY, WEEKS, CASES_A_WEEK = dt.date(2026, 3, 2), 4, 300
TRANSLATION_BROKE = dt.date(2026, 3, 12)


def label(rng: np.random.Generator, truth: str, locale: str) -> str | None:
    if rng.random() < 0.01:
        return None if rng.random() < 0.5 else "skip"
    if truth == "fraud_report" and rng.random() < 0.6:
        return "billing"
    is_careful = rng.random() < (0.5 if locale == "ja-JP" else 0.97)
    return truth if is_careful else str(rng.choice(INTENTS, p=SHARES))


def week(rng: np.random.Generator, number: int) -> pl.DataFrame:
    rows = []
    for case in range(CASES_A_WEEK):
        truth = str(rng.choice(INTENTS, p=SHARES))
        chat = {
            "locale": str(rng.choice(list(LOCALES), p=list(LOCALES.values()))),
            "turns": int(rng.integers(2, 30)),
            "text": f"{rng.choice(OPENINGS[truth])}. {rng.choice(CLOSINGS)}",
        }
        rows += [
            {
                "ticket": f"T-{1000 + number * CASES_A_WEEK + case}",
                "agent": rater,
                "intent": label(rng, truth, str(chat["locale"])),
                "labelled_at": FIRST_DAY
                + dt.timedelta(weeks=number, days=case * 5 // CASES_A_WEEK),
                **chat,
            }
            for rater in ("rater_1", "rater_2")
        ]
    return pl.DataFrame(rows)


def with_a_fall(rng: np.random.Generator, rows: pl.DataFrame) -> pl.DataFrame:
    """Reorders the Japanese chats, so that nearly all their disputes come after the break."""
    chats = (
        rows.filter(locale="ja-JP")
        .group_by("ticket", "labelled_at", maintain_order=True)
        .agg(is_disputed=pl.col("intent").n_unique() > 1)
    )
    n_before = (chats["labelled_at"] < TRANSLATION_BROKE).sum()
    order = np.argsort(rng.random(chats.height) + 0.55 * chats["is_disputed"].to_numpy())
    rng.shuffle(order[:n_before])
    rng.shuffle(order[n_before:])
    moved = chats.select("ticket", "labelled_at", was=pl.col("ticket").gather(order))
    japanese = rows.drop("labelled_at").rename({"ticket": "was"}).join(moved, on="was")
    both = [rows.remove(locale="ja-JP"), japanese.select(rows.columns)]
    return pl.concat(both).sort("ticket", "agent")


if __name__ == "__main__":
    exports = Path(__file__).parent / "support" / "exports"
    exports.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(1)
    drawn = pl.concat([week(generator, number) for number in range(WEEKS)])
    for number, part in enumerate(with_a_fall(generator, drawn).iter_slices(2 * CASES_A_WEEK), 1):
        part.write_csv(exports / f"week-{number}.csv")
