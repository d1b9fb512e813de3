"""`Counts`: the summed counts of one question and rubric version, the only input of scoring."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from agreement_core.model.answers import FEW_ROWS
from agreement_core.model.codes import Role
from agreement_core.model.scales import Scale, Settings, scale_for

# With more raters than this, their pairs are counted for the whole population only.
FEW_RATERS = 5
_TIMES_BUSIER = 10


@dataclass(frozen=True)
class Counts:
    """The count tables of one question and rubric version, with names in place of numbers.

    The comment above each frame lists its columns. Every frame of counts ends in `n`, a positive
    Int64, and is in no particular order.

    A pattern is how many raters chose each label on a case. Its number is arbitrary, so no result
    may depend on it. Labels and raters are text in their published spelling, except that the
    members of a set are joined by `MEMBER_SEPARATOR`. `weight` is the cases' sample weight, 1.0
    without one. "Slice" stands for `slice_name, slice_value`; counts for the trend have
    `period_start` beside them. A frame with `weight` may have `cluster`, a number that cases which
    are not independent share, or else 0.
    """

    question: str
    rubric_version: str
    settings: Settings  # with its scale settled
    labels: list[str]  # every label that counts, in any role
    raters: list[str]  # the independent ones

    # pattern, label, k
    patterns: pl.DataFrame
    # comparison (independent, current), slice, pattern, weight, n; with singly labelled cases
    cases: pl.DataFrame
    # comparison (independent, current, reference), slice, rater_a, rater_b, label_a, label_b,
    # weight, n; rater_a < rater_b, or rater_b is `reference`
    pairs: pl.DataFrame
    # comparison (independent, current), rater, label, pattern, weight, n: the patterns that each
    # rater's labels are part of, in the whole population
    by_rater: pl.DataFrame
    # slice, model, calls, pattern, reference, weight, n: the pattern of a model's latest calls,
    # beside the independent pattern and the reference; each of the three may be null
    judged: pl.DataFrame
    # model, calls, rater, rater_label, pattern, n: the same for each rater in the pattern, in the
    # whole population
    judged_by_rater: pl.DataFrame
    # comparison (independent, current), slice: all that need rows, even with nothing to compare
    slices: pl.DataFrame

    stray_raters: frozenset[str] = frozenset()  # those of `raters` that the headline disregards
    # slice, model_a, model_b, calls_a, calls_b, pattern, reference, weight, n: `judged` for two
    # models at once
    judged_pairs: pl.DataFrame = field(default_factory=pl.DataFrame)

    # For spans and boxes, rows of the count table `sums`; see `model/marks.py`. Their `labels` are
    # the marks' classes, their patterns hold stand-ins, and no frame has raters beside labels.
    sums: pl.DataFrame = field(default_factory=pl.DataFrame)

    @cached_property
    def scale(self) -> Scale:
        """The question's scale, set up with its `labels`."""
        return scale_for(self.question, self.settings, self.labels)

    def each_call(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds to rows of a model's counts each `label` among the `calls`. Blanks drop out."""
        return rows.join(self.patterns.select("label", calls="pattern"), on="calls")

    def without_people(self) -> Self:
        """Returns the counts without the three large frames on people, which frees their memory."""
        cases, pairs, by_rater = (rows.clear() for rows in (self.cases, self.pairs, self.by_rater))
        return replace(self, cases=cases, pairs=pairs, by_rater=by_rater)

    @property
    def main_raters(self) -> list[str]:
        """The raters whose number decides the headline."""
        return [name for name in self.raters if name not in self.stray_raters]


def stray_raters(usage: pl.DataFrame) -> frozenset[str]:
    """Returns the names with two labels at most, beside two raters who each have far more.

    Such a name is a typo, or someone who took only the control cases, which are not counted here.
    `usage` has the columns `role`, `rater`, `n` and `n_control`.
    """
    n = (pl.col("n") - pl.col("n_control")).sum()
    totals = usage.filter(role=Role.INDEPENDENT).group_by("rater").agg(n)
    if not 2 < totals.height <= FEW_RATERS:  # among more, pairs are not counted by slice
        return frozenset()
    most = min(FEW_ROWS, totals["n"].sort()[-2] / _TIMES_BUSIER)
    strays = frozenset(totals.filter(pl.col("n") <= most)["rater"])
    return strays if totals.height - len(strays) == 2 else frozenset()
