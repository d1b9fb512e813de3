"""Turns a window's counts into the daily rates that are tested for change, on any scale."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.score import headline
from agreement_core.engine.score.grouping import Grouper
from agreement_core.model.scales import Scale
from agreement_core.reviews.marks import disputed_marks
from agreement_core.reviews.review import Subject
from agreement_core.reviews.units import counts_without
from agreement_core.reviews.window import Watched, Window, places
from agreement_core.stats.arrays import Flags, Ints, matches
from agreement_core.stats.counts import CountMatrix
from agreement_core.stats.drift import DailyCounts, Rates, daily_chance
from agreement_core.support.normalize import differing_in_case, fold


class Signals(NamedTuple):
    """The daily rates, each (subjects, days). A rate is empty for subjects it does not apply to."""

    # The mean distance between two labels on a case, or between a rater's and another. For a
    # class, how often a second rater withholds it when one gave it.
    disagreement: Rates
    chance: Rates  # what `disagreement` would be if labels were dealt at random
    disputes: Rates  # like `disagreement`, but for a class out of all compared cases
    variety: Rates  # a slice's `chance` or a class's prevalence: what a shift in the mix lowers
    lone: Rates  # the share of a slice's cases that have a single label

    @classmethod
    def of_misses(cls, misses: Rates, chance: Rates) -> Signals:
        """Builds the signals of a comparison with a standard. All share the whole's `chance`."""
        nothing = misses.emptied()
        return cls(misses, chance.rows([0] * len(misses.n)), misses, nothing, nothing)

    def where(self, keep: Flags, otherwise: Signals | None = None) -> Signals:
        others = otherwise or [None] * len(self)
        return Signals(*(ours.where(keep, other) for ours, other in zip(self, others, strict=True)))


def read_signals(window: Window, without: Collection[Subject]) -> tuple[list[Subject], Signals]:
    """Returns the subjects and their rates, leaving out the cases or labels of those in `without`.

    The list of subjects does not depend on `without`, and begins with the whole question.
    """
    if window.has_marks:
        return _signals_of_marks(window, without)
    reader = _SignalReader(window, without)
    slices = reader.of_slices()
    parts = [slices, reader.of_raters(slices), reader.of_classes(slices)]
    subjects = [*window.watched_slices.subjects, *window.watched_raters.subjects, *reader.classes]
    return subjects, Signals(*(Rates.stack(*rates) for rates in zip(*parts, strict=True)))


def _signals_of_marks(
    window: Window, without: Collection[Subject]
) -> tuple[list[Subject], Signals]:
    slices, classes = window.watched_slices, watched_classes(window.scale)
    parts = disputed_marks(window, without, classes)
    cases = counts_without(window, [each for each in without if each.kind != "class"]).cases
    seen = as_arrays(cases, "slice", slices, window.days, np.zeros(cases.height, np.int64)).cases()
    lone = Rates.stack(Rates.of_counts(seen - parts[0].n, seen), *(p.emptied() for p in parts[1:]))
    rates, subjects = Rates.stack(*parts), [*slices.subjects, *window.watched_raters.subjects]
    return [*subjects, *classes], Signals(rates, rates.constant(1), rates, rates.emptied(), lone)


def watched_classes(scale: Scale) -> list[Subject]:
    """Returns the classes to watch. A numeric scale has none, and two would repeat the whole."""
    if scale.is_numeric or len(scale.classes) < (2 if scale.has_sets or scale.has_marks else 3):
        return []
    cased = differing_in_case(scale.classes)
    return [Subject("class", name, keeps_case=fold(name) in cased) for name in scale.classes]


class _SignalReader:
    """Computes the signals of each family of subjects."""

    def __init__(self, window: Window, without: Collection[Subject]) -> None:
        self.window, self.daily = window, counts_without(window, without)
        self.whole = self.daily.cases.filter(slice=EVERYTHING)
        self.patterns = self.whole["pattern"].unique().sort()
        counts = window.counts(self.patterns)
        grouper = Grouper(counts)
        self.scale, self.classes = grouper.scale, watched_classes(grouper.scale)
        self.distance = self.scale.distance(headline(counts).weights)
        self.panels = grouper.panels(self.patterns.to_frame())
        self.size = self.panels.sizes()
        self.others = np.maximum(self.size - 1, 1)  # a lone label has no weight to divide

    def of_slices(self) -> Signals:
        cases = self.daily.cases
        rows = self._rows(cases, "slice", self.window.watched_slices)
        seen, rows = rows.cases(), self._compared(rows)
        apart = self.distance.within(self.panels)
        disagreement = rows.rates((apart / (self.size * self.others))[rows.pattern])
        chance = daily_chance(rows, disagreement, self.panels, self.distance, apart / self.size**2)
        lone = Rates.of_counts(seen - disagreement.n, seen)
        return Signals(disagreement, chance, disagreement, chance, lone)

    def of_raters(self, slices: Signals) -> Signals:
        labels = self.daily.by_rater
        if not self.window.raters:  # the votes have no names
            return Signals(*(rates.rows([]) for rates in slices))
        rows = self._compared(self._rows(labels, "rater", self.window.watched_raters))
        own = self.window.codes(labels["label"])
        # Entries are sorted by pattern and label, so the two make one sorted key.
        entries = self.panels.row * self.distance.n_labels + self.panels.label
        entry = np.searchsorted(entries, rows.pattern * self.distance.n_labels + own)
        apart = self.distance.to_row(self.panels) / self.others[self.panels.row]
        disagreement = rows.rates(apart[entry])
        chance = slices.chance.rows([0] * len(self.window.watched_raters.subjects))
        nothing = disagreement.emptied()
        return Signals(disagreement, chance, disagreement, nothing, nothing)

    def of_classes(self, slices: Signals) -> Signals:
        if not self.classes:
            return Signals(*(rates.rows([]) for rates in slices))
        chosen = self.scale.members.take(self.panels.label)
        pattern, amount = self.panels.row[chosen.row], self.panels.amount[chosen.row]
        votes = CountMatrix.collect(self.panels.n_rows, pattern, chosen.label, amount)

        whole = self._compared(self._rows(self.whole, "slice", self.window.watched_slices))
        row, vote = matches(whole.pattern, votes.row)
        shape = len(self.classes), len(self.window.days)
        cell = votes.label[vote] * shape[1] + whole.cell[row]
        rows = DailyCounts(shape, cell, whole.pattern[row], whole.weight[row], whole.n[row])

        yes, size = votes.amount[vote], self.size[rows.pattern]
        share, withheld = yes / size, (size - yes) / self.others[rows.pattern]
        everyone = slices.disagreement.rows([0])
        prevalence = rows.rates(share).out_of(everyone)
        return Signals(
            disagreement=rows.rates(share * withheld, share),
            chance=prevalence.complement(),
            disputes=rows.rates(share * withheld).out_of(everyone),
            variety=prevalence,
            lone=prevalence.emptied(),
        )

    def _compared(self, rows: DailyCounts) -> DailyCounts:
        """Returns the rows with the cases that have a single label counted as none."""
        return replace(rows, n=rows.n * (self.size > 1)[rows.pattern])

    def _rows(self, counts: pl.DataFrame, column: str, watched: Watched) -> DailyCounts:
        pattern = places(counts["pattern"], self.patterns.to_numpy())
        return as_arrays(counts, column, watched, self.window.days, pattern)


def as_arrays(
    counts: pl.DataFrame, column: str, watched: Watched, days: pl.Series, pattern: Ints
) -> DailyCounts:
    """Converts rows of `day`, `weight` and `n`, whose subject's term is in `column`."""
    day = places(counts["day"].to_physical(), days.to_physical().to_numpy())
    return DailyCounts(
        (len(watched.subjects), len(days)),
        watched.row_of(counts[column]) * len(days) + day,
        pattern,
        counts["weight"].to_numpy(),
        counts["n"].to_numpy().astype(np.float64),
    )
