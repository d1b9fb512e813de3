"""Flags raters whose labels do not follow the cases: constant, near random or inverted.

Raw agreement alone would flag honest raters on hard cases, and kappa alone those on skewed ones.
A flag needs both, set against how the rater's own partners do with other people.
"""

from collections.abc import Iterator
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.diagnose.panel import Panel
from agreement_core.stats.arrays import Floats, distinct, sums
from agreement_core.stats.coefficients import Ratings, cohen_kappa
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Distance
from agreement_core.stats.margins import Margin

FEWEST_LABELS = 30
FALSE_ALARMS = 0.02  # for each kind of flag, shared among all the raters
NEARLY_ALWAYS = 0.95
_LEAST_PEER_KAPPA = 0.2  # where nobody agrees, nobody stands out
_MOST_ROUNDS = 3


class Flag(NamedTuple):
    kind: str
    evidence: str
    partners: tuple[int, ...] = ()  # of a copy


@np.errstate(divide="ignore", invalid="ignore")
def flag_careless(panel: Panel) -> dict[int, Flag]:
    """Returns the flags by rater index.

    One bad rater can hide another, so the rest are tested again without those already flagged.
    """
    flags: dict[int, Flag] = {}
    meetings = panel.meetings
    for _ in range(_MOST_ROUNDS):
        if meetings.is_empty():
            break
        peers = _PeerComparison(panel, meetings)
        if not (found := dict([*peers.unrelated(), *peers.constant()])):
            break
        flags |= found
        meetings = without(meetings, list(found))
    return flags


def without(meetings: pl.DataFrame, raters: list[int]) -> pl.DataFrame:
    """Drops the rows of `Panel.meetings` that involve any of these raters."""
    return meetings.filter(~pl.col("rater").is_in(raters), ~pl.col("partner").is_in(raters))


class _Figures(NamedTuple):
    """How each rater agrees with their partners, with standard errors."""

    kappa: Floats
    kappa_error: Floats
    apart: Floats  # the mean distance from the rater's label to a partner's
    apart_error: Floats
    chance_among_partners: Floats  # that between two labels that partners gave on the rater's cases


@np.errstate(divide="ignore", invalid="ignore")
def _figures(raters: GroupedCounts, distance: Distance) -> _Figures:
    ratings, theirs = Ratings(raters, distance), Margin.by_label(raters).matrix
    kappa, apart = cohen_kappa(ratings).estimate, ratings.own_disagreement
    return _Figures(
        kappa.value,
        np.sqrt(raters.variance(kappa)),
        apart.value,
        np.sqrt(raters.variance(apart)),
        distance.within(theirs) / theirs.sizes() ** 2,
    )


class _PeerComparison:
    """Compares each rater with their partners, those who labelled the same cases.

    Arrays have an entry for each rater.
    """

    def __init__(self, panel: Panel, meetings: pl.DataFrame) -> None:
        self.panel, self.meetings, self.n = panel, meetings, panel.compared.per_group.n
        grouped = panel.group_meetings(meetings)
        self.n_met = grouped.per_group.n
        self.has_enough = self.n_met.round() >= FEWEST_LABELS
        self.level = FALSE_ALARMS / max(self.has_enough.sum(), 1)
        self.figures = _Figures(*grouped.in_parts(partial(_figures, distance=panel.distance)))

    def unrelated(self) -> Iterator[tuple[int, Flag]]:
        """Yields the raters who agree no better than chance, while their partners do well."""
        z = NormalDist().inv_cdf(1 - self.level)
        kappa, kappa_error, apart, apart_error, _ = self.figures
        peers_apart, peer_kappa = self._partners_elsewhere()
        at_best = kappa + z * kappa_error
        is_unrelated = (
            self.has_enough
            & (peer_kappa >= _LEAST_PEER_KAPPA)
            & (apart - z * apart_error > peers_apart)
            & (kappa < peer_kappa / 4)
            & (at_best < peer_kappa * 2 / 3)
        )
        for rater in np.flatnonzero(is_unrelated).tolist():
            is_inverted = at_best[rater] < 0
            how = "less often than" if is_inverted else "about as often as"
            evidence = (
                f"Agrees with the others {how} chance would: kappa "
                f"{kappa[rater]:z.2f}, over {self.n[rater]:,.0f} shared cases. Those others "
                f"reach {peer_kappa[rater]:z.2f} with everyone else."
            )
            yield rater, Flag("inverted" if is_inverted else "random", evidence)

    def constant(self) -> Iterator[tuple[int, Flag]]:
        """Yields the raters who nearly always give one label, unlike their partners."""
        from scipy.special import betainc  # slow to import

        for row in self._habits().iter_rows(named=True):
            rater, strays = row["rater"], 1 - row["share"]
            n = self.n_met[rater]
            # On skewed cases everyone is nearly constant, whatever one erratic partner does.
            expected = 1 - max(row["partners_here"], row["typical_partner"])
            as_few = betainc(n - n * strays, n * strays + 1, 1 - expected)
            if self.has_enough[rater] and strays <= expected / 10 and as_few < self.level:
                evidence = (
                    f"Gave '{self.panel.scale.shown[row['own']]}' to {row['share']:.0%} of "
                    f"{self.n[rater]:,.0f} shared cases; the others gave it to "
                    f"{row['partners_here']:.0%} of them."
                )
                yield rater, Flag("constant", evidence)

    def _habits(self) -> pl.DataFrame:
        """Returns the raters who nearly always give one label, and how often their partners do."""
        n = pl.col("n")
        shares = habit_shares(self.meetings, "own").drop("n")
        habits = shares.filter(pl.col("share") >= NEARLY_ALWAYS)
        of_partners = shares.select(partner="rater", own="own", anywhere="share")
        return (
            self.meetings.drop("own")
            .join(habits, on="rater")
            .group_by("rater", "own", "share", "partner")
            .agg(n.sum(), same=n.filter(pl.col("other") == pl.col("own")).sum())
            .join(of_partners, on=["partner", "own"], how="left")
            .group_by("rater", "own", "share")
            .agg(
                partners_here=pl.sum("same") / n.sum(),
                typical_partner=pl.col("anywhere").fill_null(0).quantile(0.5, "higher"),
            )
        )

    def _partners_elsewhere(self) -> tuple[Floats, Floats]:
        """Returns the mean distance and the kappa of each rater's partners with other people."""
        raters, partners, own, other, n = (column.to_numpy() for column in self.meetings)
        (rater, partner), pair = distinct(raters, partners)
        met = sums(pair, n, len(rater))
        apart = sums(pair, n * self.panel.distance.between(own, other), len(rater))

        def by_rater(values: Floats) -> Floats:
            return sums(rater, values, len(self.n))

        elsewhere = by_rater(met)[partner] - met
        apart_elsewhere = (by_rater(apart)[partner] - apart) / np.maximum(elsewhere, 1)
        say = np.minimum(met, elsewhere)  # a partner counts for no more cases than they have
        enough = np.where(by_rater(say) >= FEWEST_LABELS, by_rater(say), np.nan)
        mean_apart = by_rater(say * apart_elsewhere) / enough
        return mean_apart, 1 - mean_apart / self.figures.chance_among_partners


def habit_shares(labels: pl.DataFrame, column: str) -> pl.DataFrame:
    """Returns each rater's `n` and `share` of the labels that any rater nearly always gives.

    `labels` has `rater`, `n` and the label in `column`, all as integers.
    """
    rater, label, n = (labels[name].to_numpy() for name in ("rater", column, "n"))
    used = CountMatrix.collect(int(rater.max(initial=0)) + 1, rater, label, n)
    share = used.amount / used.sizes()[used.row]
    at = np.isin(used.label, used.label[share >= NEARLY_ALWAYS])
    found = {"rater": used.row, column: used.label, "n": used.amount, "share": share}
    return pl.DataFrame({name: values[at] for name, values in found.items()})
