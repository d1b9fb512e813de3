"""Writes made-up exports: two prompts of a lenient judge, and an expert who checks the first."""

import random
from pathlib import Path

import polars as pl

rng = random.Random(1)
TOPICS = ["billing", "delivery", "legal", "returns"]


def grade(truth: str, lenience: float) -> str:
    if rng.random() < 0.02:
        return ""
    if truth == "fail":
        return "pass" if rng.random() < lenience else "fail"
    return "fail" if rng.random() < 0.04 else "pass"


answers = pl.DataFrame(
    {
        "case_id": [f"A-{number}" for number in range(3000)],
        "topic": rng.choices(TOPICS, k=3000),
        "truth": rng.choices(["pass", "fail"], [7, 3], k=3000),
    }
)
graded = {
    name: answers.with_columns(
        label=pl.Series(
            grade(truth, on_legal if topic == "legal" else elsewhere)
            for truth, topic in answers["truth", "topic"].rows()
        )
    )
    for name, on_legal, elsewhere in [("judge_v1", 0.85, 0.2), ("judge_v2", 0.2, 0.1)]
}
checked = graded["judge_v1"].remove(label="").group_by("label", maintain_order=True).head(250)
graded["expert"] = checked.with_columns(label="truth")

folder = Path(__file__).parent / "exports"
folder.mkdir(exist_ok=True)
for name, rows in graded.items():
    columns = "case_id", "topic", pl.lit(name).alias("rater"), "label"
    rows.select(columns).write_csv(folder / f"{name}.csv", quote_style="never")
