"""Made-up spans and boxes: raters who miss, shift and misname the marks that a case really has."""

import json

import numpy as np
import polars as pl

CLASSES = ["LOC", "ORG", "PER", "EVENT"]
SHARES = [0.35, 0.3, 0.3, 0.05]
_WORDS_A_MARK = 6  # each word is four letters and a space


def made_up_marks(
    kind: str, sizes: np.ndarray, raters: int, errors: np.ndarray, seed: int, misses: bool = True
) -> pl.DataFrame:
    """Returns a table of answers. Case i has `sizes[i]` marks, each wrong with `errors[i]`."""
    rng = np.random.default_rng(seed)
    case = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(case)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    word = place * _WORDS_A_MARK + rng.integers(0, 3, len(case))
    length, klass = rng.integers(1, 3, len(case)), rng.choice(len(CLASSES), len(case), p=SHARES)
    top = rng.uniform(0, 400, len(case))
    frames = []
    for rater in range(raters):
        mistake = np.where(
            rng.random(len(case)) < errors[case], rng.integers(1, 3 + misses, len(case)), 0
        )
        names = np.array(CLASSES)[(klass + (mistake == 2)) % len(CLASSES)]
        if kind == "spans":
            region = {"start": 5 * word, "end": 5 * (word + length + (mistake == 1)) - 1}
        else:
            x, y, width, height = rng.normal(0, 2, (4, len(case)))
            sides = (
                20 * word + x,
                top + y,
                30 * length * (1 + 1.5 * (mistake == 1)) + width,
                40 + height,
            )
            region = dict(zip(("x", "y", "width", "height"), np.round(sides, 1), strict=True))
        marks = pl.DataFrame({**region, "label": names}).to_struct().struct.json_encode()
        made = pl.DataFrame({"case": case, "mark": marks}).filter(mistake != 3)
        lists = made.group_by("case").agg(label="[" + pl.col("mark").str.join(",") + "]")
        every = pl.DataFrame({"case": np.arange(len(sizes))}).join(lists, "case", "left")
        frames.append(
            every.with_columns(pl.col("label").fill_null("[]"), rater=pl.lit(f"r{rater}"))
        )
    table = pl.concat(frames).sort("case", "rater")
    if kind == "spans":
        texts = [f"{at:08} {'word ' * (_WORDS_A_MARK * size)}"[4:] for at, size in enumerate(sizes)]
        table = table.with_columns(text=pl.Series(texts).gather(table["case"]))
    return table.with_columns(case_id=pl.format("c{}", "case"))


def as_lists(table: pl.DataFrame, rater: str) -> list[list[dict[str, object]]]:
    return [json.loads(cell) for cell in table.filter(rater=rater)["label"]]
