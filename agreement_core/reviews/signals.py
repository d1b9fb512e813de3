"""From a window's counts to the daily rates that are watched, on any scale."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.engine.score import headline
from agreement_core.engine.score.tallies import Tallier
from agreement_core.reviews.rates import Rates
from agreement_core.reviews.review import Subject
from agreement_core.reviews.units import counts_without
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Flags, Floats, Ints, matches, sums
from agreement_core.stats.bags import CountMatrix


class Signals(NamedTuple):
    """Each is (subjects, days), and empty for subjects that it says nothing about."""

    # The mean distance between two labels on a case, or between a rater's and another. For a
    # class, how often a second rater withholds it when one gave it.
    disagreement: Rates
    chance: Rates  # what `disagreement` would be if labels were dealt at random
    disputes: Rates  # like `disagreement`, but for a class out of all compared cases
    variety: Rates  # a slice's `chance` or a class's prevalence: what a shift in the mix lowers
    lone: Rates  # the share of a slice's cases that have a single label

    def where(self, keep: Flags, otherwise: Signals | None = None) -> Signals:
        others = otherwise or [None] * len(self)
        return Signals(*(ours.where(keep, other) for ours, other in zip(self, others, strict=True)))


@dataclass(frozen=True)
class _Rows:
    """Counts as arrays. A cell is a subject's day."""

    shape: tuple[int, int]
    cell: Ints
    pattern: Ints
    weight: Floats
    n: Floats

    def cases(self) -> Floats:
        return sums(self.cell, self.n, self.shape[0] * self.shape[1]).reshape(self.shape)

    def rates(self, x: Floats, m: Floats | float = 1) -> Rates:
        return Rates.add_up(self.cell, self.shape, self.n, self.weight * x, self.weight * m)


def read_signals(window: Window, without: Collection[Subject]) -> tuple[list[Subject], Signals]:
    """The subjects are the same whatever is left out, and the first is the whole."""
    reader = _Reader(window, without)
    slices = reader.of_slices()
    parts = [slices, reader.of_raters(slices), reader.of_classes(slices)]
    subjects = [*window.slices, *window.raters, *reader.classes]
    return subjects, Signals(*(Rates.stack(*rates) for rates in zip(*parts, strict=True)))


class _Reader:
    def __init__(self, window: Window, without: Collection[Subject]) -> None:
        self.window, self.daily = window, counts_without(window, without)
        self.whole = self.daily.cases.filter(slice=EVERYTHING)
        self.patterns = self.whole["pattern"].unique().sort()
        counts = window.counts(self.patterns)
        tallier = Tallier(counts)
        self.scale = tallier.scale
        self.distance = self.scale.distance(headline(counts).weights)
        self.panels = tallier.panels(self.patterns.to_frame())
        self.size = self.panels.sizes()
        self.others = np.maximum(self.size - 1, 1)  # a lone label has no weight to divide

    @cached_property
    def classes(self) -> list[Subject]:
        """Two exclusive classes would each repeat the whole."""
        fewest = 2 if self.scale.kind == "multilabel" else 3
        if self.scale.numeric or len(self.scale.classes) < fewest:
            return []
        return [Subject("class", name) for name in self.scale.classes]

    def of_slices(self) -> Signals:
        cases = self.daily.cases
        rows = self._rows(cases, cases["slice"], self.window.slices.values())
        seen, rows = rows.cases(), self._compared(rows)
        apart = self.distance.within(self.panels)
        disagreement = rows.rates((apart / (self.size * self.others))[rows.pattern])
        chance = self._chance(rows, disagreement, apart / self.size**2)
        lone = Rates.of_counts(seen - disagreement.n, seen)
        return Signals(disagreement, chance, disagreement, chance, lone)

    def of_raters(self, slices: Signals) -> Signals:
        labels = self.daily.by_rater
        rows = self._compared(self._rows(labels, labels["rater"], self.window.raters.values()))
        terms, names = self.window.labels
        own = self.scale.encode(names)[_places(labels["label"], terms.to_numpy())]
        # Entries are sorted by pattern and label, so the two make one sorted key.
        entries = self.panels.bag * self.distance.n_labels + self.panels.label
        entry = np.searchsorted(entries, rows.pattern * self.distance.n_labels + own)
        apart = self.distance.to_bag(self.panels) / self.others[self.panels.bag]
        disagreement = rows.rates(apart[entry])
        chance = slices.chance.rows([0] * len(self.window.raters))
        nothing = Rates(np.zeros_like(disagreement.moments))
        return Signals(disagreement, chance, disagreement, nothing, nothing)

    def of_classes(self, slices: Signals) -> Signals:
        if not self.classes:
            return Signals(*(rates.rows([]) for rates in slices))
        chosen = self.scale.members.take(self.panels.label)
        pattern, amount = self.panels.bag[chosen.bag], self.panels.amount[chosen.bag]
        votes = CountMatrix.collect(self.panels.n_bags, pattern, chosen.label, amount)

        whole = self._compared(self._rows(self.whole, self.whole["slice"], [EVERYTHING]))
        row, vote = matches(whole.pattern, votes.bag)
        shape = len(self.classes), len(self.window.days)
        cell = votes.label[vote] * shape[1] + whole.cell[row]
        rows = _Rows(shape, cell, whole.pattern[row], whole.weight[row], whole.n[row])

        yes, size = votes.amount[vote], self.size[rows.pattern]
        share, withheld = yes / size, (size - yes) / self.others[rows.pattern]
        everyone = slices.disagreement.rows([0])
        prevalence = rows.rates(share).out_of(everyone)
        return Signals(
            disagreement=rows.rates(share * withheld, share),
            chance=prevalence.complement(),
            disputes=rows.rates(share * withheld).out_of(everyone),
            variety=prevalence,
            lone=Rates(np.zeros_like(prevalence.moments)),
        )

    def _chance(self, rows: _Rows, cases: Rates, to_itself: Floats) -> Rates:
        """The mean distance between labels on different cases of a day, which has no bias."""
        n, _, total, _, _, squares = cases.moments.reshape(len(cases.moments), -1)
        row, entry = matches(rows.pattern, self.panels.bag)
        share = self.panels.amount / self.size[self.panels.bag]
        votes = (rows.n * rows.weight)[row] * share[entry]
        bags = CountMatrix.collect(len(n), rows.cell[row], self.panels.label[entry], votes)
        bags = bags.where((bags.amount > 1e-9) & (n[bags.bag] > 1))
        apart = self.distance.to_bag(bags)
        all_pairs = bags.sum(bags.amount * apart)
        same_case = sums(rows.cell, rows.n * rows.weight**2 * to_itself[rows.pattern], len(n))
        chance = np.maximum(all_pairs - same_case, 0) / (total**2 - squares)
        # The two terms in the variance of a U-statistic (Hoeffding, 1948).
        spread = bags.sum(bags.amount * apart**2) / total**3 - (all_pairs / total**2) ** 2
        variance = 4 * spread + 2 * chance**2 / n
        return cases.with_mean(chance, variance).where(cases.n > 1)

    def _compared(self, rows: _Rows) -> _Rows:
        return replace(rows, n=rows.n * (self.size > 1)[rows.pattern])

    def _rows(self, counts: pl.DataFrame, subject: pl.Series, terms: Collection[int]) -> _Rows:
        days = self.window.days
        day = _places(counts["day"].to_physical(), days.to_physical().to_numpy())
        return _Rows(
            (len(terms), len(days)),
            _places(subject, np.array(list(terms), dtype=np.int64)) * len(days) + day,
            _places(counts["pattern"], self.patterns.to_numpy()),
            counts["weight"].to_numpy(),
            counts["n"].to_numpy().astype(np.float64),
        )


def _places(wanted: pl.Series, keys: Ints) -> Ints:
    """Where each wanted number is among the sorted `keys`. A table beats a search here."""
    if not len(keys):
        return np.zeros(0, dtype=np.int64)
    table = np.zeros(keys[-1] - keys[0] + 1, dtype=np.int64)
    table[keys - keys[0]] = np.arange(len(keys))
    return np.asarray(table[wanted.to_numpy() - keys[0]])
