"""Finds raters who match the gold answers hardly better than chance.

Flags compare raters with each other. Where work is labelled once and gold is mixed in, a careless
rater meets nobody, and only the gold can tell.
"""

import datetime as dt
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.reviews.figures import gold_review
from agreement_core.reviews.flagged import label_share
from agreement_core.reviews.marks_standards import marks_missed
from agreement_core.reviews.recovery import Line
from agreement_core.reviews.review import Cause, Review, Subject
from agreement_core.reviews.window import Window
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.drift import Rates, distance_across

_FEWEST_LABELS = 20
_MOST_CASES = 20_000
_MOST_ANSWERS = 50  # drawn from the gold, to stand for chance
_NEAR_CHANCE = 0.25  # of the others' agreement beyond chance
_HARDEST = 0.5  # gold on which the others lose more than this tells nothing about one rater
_SURE = 4  # a z-score, which allows for trying every rater and every first day
_MISS, _CHANCE = pl.col("miss"), pl.col("chance")


class Gold:
    """The labels that people gave on one window's gold cases."""

    def __init__(self, window: Window) -> None:
        self.window = window

    def careless_raters(self, known: list[Review]) -> Iterator[Review]:
        """Yields a review of each rater who is near chance, unless a `known` review has them."""
        window = self.window
        if not (window.config.roles.gold and len(window.days)):
            return
        labels = self._labels
        for review in known:
            if review.cause is Cause.RATER and review.subject in window.raters:
                until = dt.date.max if review.is_live_or_dismissed else review.until or dt.date.min
                labels = labels.remove(pl.col("day") <= until, rater=window.raters[review.subject])
        raters = {term: rater for rater, term in window.raters.items()}
        for term, since, is_first in _stretches_near_chance(labels) if raters else ():
            recent, is_theirs = labels.filter(pl.col("day") >= since), pl.col("rater") == term
            own, others = _line(recent.filter(is_theirs)), _line(recent.remove(is_theirs))
            if is_first and not any(review.subject == raters[term] for review in known):
                since = min(since, max(window.stored.first_day_of_rater(term), window.since))
            review = gold_review(window, raters[term], since, own, others)
            review.label_share = label_share(window, review)
            if review.label_share:  # a candidate who took only the gold has spoiled no label
                yield review

    def line(self, rater: Subject) -> Line | None:
        """Returns a rater's daily distance to the gold, or None if they have no label on it."""
        own = self._labels.filter(rater=self.window.raters.get(rater, -1))
        return _line(own) if own.height else None

    @cached_property
    def _labels(self) -> pl.DataFrame:
        """Each label's `miss`, its distance to the answer, and the `chance` one to any answer."""
        window = self.window
        labels = window.stored.beside_references(window.since, _MOST_CASES)
        labels = labels.filter("is_control", pl.col("day") <= window.until)
        if labels.is_empty():
            return labels.with_columns(miss=0.0, chance=0.0)
        if window.has_marks:  # by chance every mark is missed
            marks, missed = marks_missed(window, labels)
            return labels.with_columns(miss=missed / marks.clip(1), chance=marks.clip(max=1))
        given, answers = window.codes(labels["label"]), window.codes(labels["reference"])
        kinds, kind = np.unique(given, return_inverse=True)
        places = (np.arange(_MOST_ANSWERS) + 0.5) * len(answers) / _MOST_ANSWERS
        drawn = np.sort(answers)[places.astype(int)]
        sides = np.r_[given, kinds.repeat(len(drawn))], np.r_[answers, np.tile(drawn, len(kinds))]
        ours, theirs = map(CountMatrix.of_one, sides)
        miss, to_drawn = np.split(distance_across(ours, theirs, window.distance), [len(given)])
        return labels.with_columns(miss=miss, chance=to_drawn.reshape(len(kinds), -1).mean(1)[kind])


def _stretches_near_chance(labels: pl.DataFrame) -> list[tuple[int, dt.date, bool]]:
    """Returns each rater who is surely near chance, since what day, and if that is their first."""
    totals = {
        "n": pl.len(),
        "miss": _MISS.sum(),
        "square": (_MISS**2).sum(),
        "chance": _CHANCE.sum(),
    }
    onwards = pl.col(list(totals)).cum_sum(reverse=True)
    everyone = labels.group_by("day").agg(**totals).sort("day").with_columns(onwards)
    each = labels.group_by("rater", "day").agg(**totals).sort("day")
    each = each.with_columns(onwards.over("rater")).join(everyone, "day", suffix="_all")

    n, n_all = pl.col("n"), pl.col("n_all")
    n_others, miss_others = n_all - n, pl.col("miss_all") - _MISS
    usual = miss_others / (pl.col("chance_all") - _CHANCE)
    variance = pl.max_horizontal(  # everyone's alone would make too much of a short unlucky run
        pl.col("square") / n - (_MISS / n) ** 2,
        pl.col("square_all") / n_all - (pl.col("miss_all") / n_all) ** 2,
    )
    z = (_MISS / n - miss_others / n_others) / (variance * (1 / n + 1 / n_others)).sqrt()
    # A stretch begins where the misses most exceed those of a rater halfway to chance.
    excess = (_MISS - _CHANCE * (1 + usual) / 2).fill_nan(None)
    each = each.with_columns(is_first=pl.col("day") == pl.min("day").over("rater"))
    found = each.filter(excess == excess.max().over("rater")).filter(
        pl.min_horizontal(n, n_others) >= _FEWEST_LABELS,
        usual <= _HARDEST,
        _NEAR_CHANCE * (1 - usual) > 1 - _MISS / _CHANCE,
        z.fill_nan(0) >= _SURE,
    )
    earliest = found.sort("rater", "day").unique("rater", keep="first", maintain_order=True)
    return earliest["rater", "day", "is_first"].rows()


def _line(labels: pl.DataFrame) -> Line:
    days = labels["day"].unique().sort()
    day = days.search_sorted(labels["day"]).to_numpy().astype(np.int64)
    miss, chance = (
        Rates.add_up(day, (1, len(days)), np.ones(len(day)), labels[name].to_numpy(), 1.0)
        for name in ("miss", "chance")
    )
    return Line(days, miss, chance)
