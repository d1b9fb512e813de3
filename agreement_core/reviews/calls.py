"""Turns one model's counts into daily rates, by the day of the call, for each slice."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from agreement_core.engine.count import NONE
from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.reviews.review import Metric, Subject
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.signals import Signals, as_arrays
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Ints, distinct
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.drift import (
    DailyCounts,
    Rates,
    as_shares,
    daily_chance_across,
    distance_across,
)


class Calls:
    """One model's rows of `DailyQueries.calls`, from which each scan of it is made."""

    def __init__(self, window: Window, counts: pl.DataFrame) -> None:
        self.window, self.counts = window, counts
        self.answered = counts.filter(pl.col("calls") != NONE)

    def scan(self, metric: str) -> Scan | None:
        """Returns the scan behind one of the model's metrics, or None with under two days of it."""
        if metric == Metric.ANSWERED:
            return self._blanks
        return self._with_people if metric == Metric.WITH_PEOPLE else self._with_reference

    @cached_property
    def _blanks(self) -> Scan | None:
        if self.answered.height == self.counts.height:
            return None
        is_blank = (self.counts["calls"] == NONE).cast(pl.Int64).to_numpy()
        days, subjects, rows = self._arrays(self.counts, is_blank)
        blanks = rows.rates(is_blank.astype(np.float64))
        signals = Signals.of_misses(blanks, blanks.constant(1))
        return Scan(days, subjects, signals) if len(days) > 1 else None

    @cached_property
    def _with_people(self) -> Scan | None:
        return self._against(self.answered.filter(pl.col("pattern") != NONE), "pattern")

    @cached_property
    def _with_reference(self) -> Scan | None:
        """Leaves out disputed cases, whose references may have been given for being hard."""
        rows = self.answered.filter(pl.col("reference") != NONE)
        patterns = rows["pattern"].filter(rows["pattern"] != NONE).unique()
        is_disputed = self.window.spread(self.window.panels(patterns)) > self.window.closest
        disputed = patterns.filter(is_disputed).implode()
        return self._against(rows.filter(~pl.col("pattern").is_in(disputed)), "reference")

    def _against(self, counts: pl.DataFrame, standard: str) -> Scan | None:
        """Returns the scan of the distance from the model's calls to the column `standard`."""
        if counts["day"].n_unique() < 2:
            return None
        window, distance = self.window, self.window.distance
        (calls, terms), kind = distinct(counts["calls"].to_numpy(), counts[standard].to_numpy())
        own = as_shares(window.panels(pl.Series(calls)))
        if standard == "pattern":
            theirs = window.panels(pl.Series(terms))
        else:
            theirs = CountMatrix.of_one(window.codes(pl.Series(terms)))
        days, subjects, rows = self._arrays(counts, kind)
        misses = rows.rates(distance_across(own, as_shares(theirs), distance)[kind])
        is_whole = (counts["slice"] == EVERYTHING).to_numpy()
        whole = self._arrays(counts.filter(is_whole), kind[is_whole])[2]
        chance = daily_chance_across(whole, misses.rows([0]), own, as_shares(theirs), distance)
        spread = window.spread(theirs)[kind]
        people = replace(rows, n=rows.n * np.isfinite(spread)).rates(np.nan_to_num(spread))
        return Scan(days, subjects, Signals.of_misses(misses, chance), (people,))

    def _arrays(
        self, counts: pl.DataFrame, kind: Ints
    ) -> tuple[pl.Series, list[Subject], DailyCounts]:
        days, slices = counts["day"].unique().sort(), self.window.slices_in(counts)
        return days, slices.subjects, as_arrays(counts, "slice", slices, days, kind)


def without_slices(scan: Scan, slices: Collection[Subject]) -> Scan:
    """Takes some slices' cases out of the whole.

    Counts do not say how the slices of two attributes overlap, so the others are emptied.
    """
    rows = [row for row, subject in enumerate(scan.subjects) if subject in slices]
    if not rows:
        return scan
    is_kept = np.isin(scan.family, scan.family[rows])
    is_kept[rows] = False

    def rest(daily: Rates) -> Rates:
        whole = daily.rows([0]) - Rates(daily.rows(rows).moments.sum(axis=1, keepdims=True))
        return Rates.stack(whole, daily.where(is_kept[:, None]).rows(np.arange(1, len(is_kept))))

    signals = Signals.of_misses(rest(scan.signals.disagreement), scan.signals.chance)
    return replace(scan, signals=signals, people=tuple(map(rest, scan.people)))
