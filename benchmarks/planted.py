"""Made-up cases with a planted situation, and made-up panels with planted raters."""

import numpy as np
import polars as pl

from agreement_core.config import Question
from agreement_core.diagnose.panel import Panel
from agreement_core.engine.decode import name_terms, no_counts
from agreement_core.engine.dictionary import Dictionary
from agreement_core.engine.score import Counts

WORDS = np.array([f"w{number}" for number in range(1500)])
ZIPF = 1 / np.arange(1, len(WORDS) + 1) / (1 / np.arange(1, len(WORDS) + 1)).sum()


def chats(rng, n):
    """Attributes as text, and two masks of about 6%: a locale's long chats, and a word."""
    locale = rng.choice(["en", "de", "fr", "es", "ja"], n, p=[0.4, 0.2, 0.15, 0.15, 0.1])
    turns = rng.integers(1, 30, n)
    forwarded = rng.random(n) < 0.06
    words = rng.choice(WORDS, (n, 15), p=ZIPF).astype("U9")
    words[forwarded, rng.integers(0, 15, forwarded.sum())] = "forwarded"
    attributes = {
        "locale": locale,
        "turns": turns,
        "channel": rng.choice(["web", "mail", "app"], n),
        "product": [f"p{number}" for number in rng.integers(0, 60, n)],
        "minutes": rng.lognormal(2, 1, n).round(2),
        "text": [" ".join(row) for row in words.tolist()],
    }
    masks = {"long_de": (locale == "de") & (turns > 20), "word": forwarded}
    return pl.DataFrame(attributes).cast(pl.String), masks


def rated(rng, n, accuracies, shares, per_case, habits=()):
    """(cases, raters), with -1 for no label. The first raters have the `habits`."""
    q, r = len(shares), len(accuracies)
    truth = rng.choice(q, (n, 1), p=shares)
    # Some cases are hard for everyone, so honest raters' mistakes are not independent.
    errors = (1 - np.asarray(accuracies)) * rng.choice([0.5, 3], (n, 1), p=[0.8, 0.2])
    labels = np.where(rng.random((n, r)) < errors, rng.choice(q, (n, r), p=shares), truth)
    for rater, habit in enumerate(habits):
        labels[:, rater] = {
            "constant": 0,
            "random": rng.integers(0, q, n),
            "inverted": (labels[:, rater] + 1) % q,
            "copy": labels[:, -1],
        }[habit]
    return np.where(rng.random((n, r)).argsort(axis=1) < per_case, labels, -1)


def panel_of(labels):
    """Rater i of the panel is column i."""
    case, rater = np.nonzero(labels >= 0)
    names = [f"r{number:05}" for number in range(labels.shape[1])]
    rows = pl.DataFrame(
        {"pattern": case, "rater": pl.Series(names).gather(rater), "label": labels[case, rater]}
    ).with_columns(pl.col("label").cast(pl.String), weight=1.0, n=1)
    sides = [
        rows.select("pattern", pl.col("rater", "label").name.suffix(side)) for side in ("_a", "_b")
    ]
    pairs = sides[0].join(sides[1], on="pattern").filter(pl.col("rater_a") < pl.col("rater_b"))
    unused = name_terms(no_counts("judged"), Dictionary())
    counts = Counts(
        question="label",
        rubric_version="",
        settings=Question(),
        labels=rows["label"].unique().to_list(),
        raters=names,
        patterns=rows.group_by("pattern", "label").len("k"),
        cases=rows.select("pattern", "weight", "n").unique(),
        pairs=pairs.with_columns(n=1),
        by_rater=rows,
        judged=unused,
        judged_by_rater=unused,
        slices=unused,
    )
    return Panel(counts)
