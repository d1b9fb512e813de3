"""Made-up campaigns as untidy as real ones, in which at most one thing changes on the 43rd day.

Cases differ in difficulty, raters in skill and workload, and slices in size. Weekends are thin, one
region has always been hard, a model labels every case, and one case in ten gets a reference.
"""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl
from drift_campaigns import CHANGE_DAY, date

CONFIG = """slices = ["region", "medium", "item", "batch"]
[[sources]]
path = "exports/*"
[roles]
model = ["model"]
reference = ["expert"]
gold = ["honeypot"]
"""
SHARES = np.array([34, 26, 18, 12, 6, 4]) / 100
REGIONS, HARD_REGION = np.array([40, 22, 14, 10, 8, 6]) / 100, 5
ITEMS = np.arange(12, 0, -1) / 78
TEAM, NEWCOMER, CONTROL_CASES = 12, 199, 400

# What is untidy, and is no reason for a review.
QUIET = {
    "steady": "Nothing else",
    "restless": "Each day and each batch is easier or harder",
    "crews": "A weaker crew works the weekends",
    "turnover": "Raters are replaced by others as good",
    "threads": "Cases come in threads, with one pair and one difficulty",
    "topics": "Each batch has its own mix of classes",
    "learning": "The raters improve for a month",
    "expansion": "A new region, rubric version and slightly weaker rater",
    "audit": "Disputes begin to be adjudicated, and gold to be mixed in",
}
_DROP, _ALL = {"cause": "agreement_drop"}, {"slice_name": "all", "class": None}
# What goes wrong, and the columns of the review that must open.
PLANTED = {
    "item": ("A slice with a tenth of the cases falls", _DROP | {"slice_value": "item_4"}),
    "corner": ("One region falls, in one medium", _DROP),
    "relapse": ("The raters improve, then fall halfway back", _DROP | _ALL),
    "masked": ("Raters fall as a hard region shrinks", _DROP | _ALL),
    "tired": ("Everyone falls, beside a weekend crew", _DROP | _ALL),
    "growth": ("The hard region grows, all in one medium", {"cause": "mix_shift"}),
    "launch": ("A weak new region", {"cause": "weak_start", "slice_value": "region_6"}),
    "rubric": ("A harder rubric version", {"cause": "weak_start"} | _ALL),
    "guesser": ("A new rater guesses", {"cause": "rater", "rater": f"rater_{NEWCOMER}"}),
    "copies": ("Two raters share answers", {"cause": "rater"}),
    "model": ("The model gets worse", {"cause": "judge_drop"}),
    "blanks": ("The model leaves 15% blank", {"cause": "judge_drop"}),
    "drift": ("All raters call one class another", {"cause": "accuracy_drop"}),
    "gold": ("The same, seen on reused gold cases", {"cause": "accuracy_drop"}),
}


@dataclass(frozen=True)
class Campaign:
    scenario: str
    seed: int
    cases: int = 600  # on a weekday
    panel: int = 2  # raters on a case

    def labels(self, n_days: int) -> pl.DataFrame:
        return pl.concat([_Day(self, day).rows() for day in range(n_days)], how="diagonal")


class _Day:
    """One day's cases. Skill and difficulty are on the logit of knowing a case's class."""

    def __init__(self, campaign: Campaign, day: int) -> None:
        self.campaign, self.day, self.name = campaign, day, campaign.scenario
        self.change = self.name if day >= CHANGE_DAY else ""
        self.rng = rng = np.random.default_rng([campaign.seed, day, 1])
        self.batch = np.random.default_rng([campaign.seed, day // 7, 2])
        self.is_weekend = date(day).weekday() >= 5
        self.n = int(campaign.cases * (0.4 if self.is_weekend else 1) * rng.uniform(0.75, 1.25))
        self.thread = np.arange(self.n) // (6 if self.name == "threads" else 1)
        self.region = rng.choice(7, self.n, p=self._regions())[self.thread]
        self.medium = rng.integers(3, size=self.n)[self.thread]
        if self.name == "growth":
            self.medium[self.region == HARD_REGION] = 0
        self.item = rng.choice(len(ITEMS), self.n, p=ITEMS)[self.thread]
        shares = self.batch.dirichlet(40 * SHARES) if self.name == "topics" else SHARES
        self.truth = rng.choice(len(SHARES), self.n, p=shares)
        self.ids = np.array([f"{day}-{case}" for case in range(self.n)], dtype=object)
        self.is_gold = rng.random(self.n) < 0.1 * (self.name == "gold" or self.change == "audit")

    def rows(self) -> pl.DataFrame:
        hard, (raters, skill) = self._difficulty(), self._raters()
        control = self.rng.permutation(CONTROL_CASES)[np.arange(self.n) % CONTROL_CASES]
        answers = np.random.default_rng(self.campaign.seed).choice(6, CONTROL_CASES, p=SHARES)
        self.truth[self.is_gold] = answers[control[self.is_gold]]
        self.ids[self.is_gold] = [f"gold-{number}" for number in control[self.is_gold]]
        labels = self._answers(skill[raters] - hard)
        if self.change in ("drift", "gold"):
            labels[(labels == 2) & (self.rng.random(self.n) < 0.6)] = 0
        if self.change == "copies":
            first = labels[(raters == 0).argmax(axis=0), np.arange(self.n)]
            labels = np.where((raters == 1) & (raters == 0).any(axis=0), first, labels)
        parts = [
            self._frame(pl.format("rater_{}", pl.Series(who)), said)
            for who, said in zip(raters, labels, strict=True)
        ]
        calls = self._answers((1.1 if self.change == "model" else 2.5) - hard)
        is_blank = self.rng.random(self.n) < (0.15 if self.change == "blanks" else 0.01)
        model = self._frame(pl.lit("model"), calls)
        is_checked = self.rng.random(self.n) < 0.1 * (self.name != "gold")
        is_checked |= (labels != labels[0]).any(axis=0) & (self.change == "audit")
        return pl.concat(
            [
                *parts,
                model.with_columns(pl.when(pl.Series(~is_blank)).then("label")),
                self._frame(pl.lit("expert"), self.truth).filter(is_checked & ~self.is_gold),
                self._frame(pl.lit("honeypot"), self.truth).filter(self.is_gold),
            ]
        )

    def _regions(self) -> np.ndarray:
        shares = np.append(REGIONS, 0.05 * (self.change in ("launch", "expansion")))
        if self.change == "growth" or (self.name == "masked" and not self.change):
            shares[HARD_REGION] = 0.6
        return shares / shares.sum()

    def _difficulty(self) -> np.ndarray:
        hard = self.rng.normal(0, 1.1, self.n)[self.thread] + 1.9 * (self.region == HARD_REGION)
        if self.name == "restless":
            hard += self.rng.normal(0, 0.2) + self.batch.normal(0, 0.08)
        if self.name in ("learning", "relapse"):
            hard += 2.0 * max(1 - self.day / 32, 0)
        extra = {
            "item": 1.8 * (self.item == 4),
            "corner": 2.5 * ((self.region == 1) & (self.medium == 1)),
            "launch": 3.0 * (self.region == 6),
            **dict.fromkeys(["relapse", "masked", "tired"], 0.9),
            "rubric": 1.4,
        }
        return hard + extra.get(self.change, 0)

    def _raters(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns (panel, cases): who labels each case; and each rater's skill."""
        team = np.random.default_rng([self.campaign.seed, 3])
        skill, load = team.normal(2.8, 0.3, NEWCOMER + 1), team.lognormal(0, 0.35, NEWCOMER + 1)
        crew = np.arange(TEAM) + (self.day // 4 if self.name == "turnover" else 0)
        if self.name in ("crews", "tired") and self.is_weekend:
            crew, skill = np.arange(TEAM, TEAM + 5), skill - 0.8
        if self.change in ("guesser", "expansion"):
            crew, load[NEWCOMER] = np.append(crew, NEWCOMER), 0.35
            skill[NEWCOMER] = -2.2 if self.change == "guesser" else 1.8
        load[:2] = 1.8
        turn = self.rng.exponential(size=(self.n, len(crew))) / load[crew]
        return crew[turn.argsort(axis=1)[:, : self.campaign.panel]][self.thread].T, skill

    def _answers(self, logit: np.ndarray) -> np.ndarray:
        knows = self.rng.random(logit.shape) * (1 + np.exp(-logit)) < 1
        return np.where(knows, self.truth, self.rng.choice(len(SHARES), logit.shape, p=SHARES))

    def _frame(self, rater: pl.Expr, labels: np.ndarray) -> pl.DataFrame:
        slices = {"region": self.region, "medium": self.medium, "item": self.item}
        numbers = pl.DataFrame({"case_id": list(self.ids), "label": labels, **slices})
        is_work = pl.lit(pl.Series(~self.is_gold))
        return numbers.with_columns(
            *(
                pl.when(is_work).then(pl.format(f"{name}_{{}}", name)).alias(name)
                for name in slices
            ),
            batch=pl.when(is_work).then(pl.lit(f"batch_{self.day // 7}")),
            label=pl.format("class_{}", "label"),
            rater=rater,
            rubric_version=2 if self.change in ("rubric", "expansion") else 1,
            labelled_at=dt.datetime.combine(date(self.day), dt.time(12)),
        )
