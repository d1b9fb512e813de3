"""Finds the raters who earn a flag on their recent work, which needs no past to fall from.

The flags are those of the diagnosis. Its tests need every pair of labels, so they run only when
cheap daily counts give a suspect.
"""

import datetime as dt
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import betainc

from agreement_core.diagnose.copies import LEAST_FACTOR, flag_copies
from agreement_core.diagnose.flags import (
    FEWEST_LABELS,
    NEARLY_ALWAYS,
    flag_careless,
    habit_shares,
    without,
)
from agreement_core.diagnose.marks import rater_rows_on_marks
from agreement_core.diagnose.panel import Panel
from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.reviews.recovery import Line
from agreement_core.reviews.review import Cause, Review, State, Subject
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.window import Window
from agreement_core.stats.arrays import Floats, distinct, sums
from agreement_core.stats.drift import Rates

_MOST_PAIRS = 300_000  # of labels, read on a night with no suspect
_SUSPECT = 0.6  # of the agreement that the better raters reach
_MOST_ONSETS = 5
_CAUTION = 10  # a false alarm here accuses two people, and takes their votes
_PAIR = ["rater_a", "rater_b"]


class Flagged(NamedTuple):
    rater: Subject
    flag: str
    partners: list[str]


class RecentWork:
    """The raters' work on a window's recent days, less what their reviews have dealt with."""

    def __init__(self, window: Window, scan: Scan, earlier: list[Review]) -> None:
        self.window, self.scan, self.days = window, scan, window.recent_days
        self.reviews = [r for r in earlier if r.cause is Cause.RATER and r.subject in window.raters]
        # The share of unflagged pairs' labels that differ. `flagged` sets it.
        self.usual_difference = 0.0

    def flagged(self, suspects: Collection[str], false_alarms: float) -> Iterator[Flagged]:
        """Yields each rater with a flag and no review of it. `suspects` have one on all work."""
        if self.window.has_marks:
            yield from self._flags_on_marks()
            return
        named = {Subject("rater", name) for name in suspects} | self._far_below()
        terms = {self.window.raters[rater] for rater in named if rater in self.window.raters}
        terms = (terms | self._constant()) - self._settled
        onsets = self._copy_onsets(false_alarms)
        if not (terms or onsets):
            return
        share = _MOST_PAIRS / max(self._pairs_a_day.sum(), 1)
        copiers = [term for raters in onsets.values() for term in raters]
        pairs = self.window.stored.pairs(self.days.to_list(), share, [*terms, *copiers], True)
        others = pairs.remove(pl.all_horizontal(pl.col(_PAIR).is_in([*terms, *copiers])))
        self.usual_difference = _share_differing(others)
        found: set[Subject] = set()
        for since in sorted({self.days[0], *onsets}):
            for each in self._flags_since(since, pairs, false_alarms):
                if each.rater not in found and not self._is_known(each):
                    found.add(each.rater)
                    yield each

    def counts_from(self, rater: Subject) -> dt.date:
        """Returns the first day of a rater's work that no closed review has covered."""
        ends = [r.until for r in self.reviews if r.subject == rater and r.until]
        return max(ends) + dt.timedelta(days=1) if ends else dt.date.min

    def _flags_on_marks(self) -> Iterator[Flagged]:
        rows = self._counted(self.window.sums.filter(pl.col("day") >= self.days[0]), ["rater"])
        rated = rater_rows_on_marks(
            self.window.scale, self.window.named(rows.with_columns(cluster=0))
        )
        for name, flag in rated.drop_nulls("flag")["rater", "flag"].iter_rows():
            yield Flagged(Subject("rater", name), flag, [])

    def _flags_since(
        self, since: dt.date, pairs: pl.DataFrame, false_alarms: float
    ) -> list[Flagged]:
        labels = self._labels.filter(pl.col("day") >= since)
        pairs = self._counted(pairs, _PAIR).filter(pl.col("day") >= since)
        if pairs.is_empty():
            return []
        counts = self.window.counts(labels["pattern"])
        panel = Panel(
            replace(counts, by_rater=self.window.named(labels), pairs=self.window.named(pairs))
        )
        careless = flag_careless(panel)
        flags = flag_copies(panel, without(panel.meetings, list(careless)), false_alarms)
        if since == self.days[0]:  # a rater who has only lately become careless has a fall
            flags |= careless
        names = panel.names.to_list()
        return [
            Flagged(Subject("rater", names[rater]), flag.kind, [names[at] for at in flag.partners])
            for rater, flag in sorted(flags.items())
        ]

    def _is_known(self, found: Flagged) -> bool:
        """Returns whether the flag is a copy that is under review, or that a person accepted."""
        told = {
            Subject("rater", name)
            for review in self.reviews
            if review.subject == found.rater and review.state is State.DISMISSED
            for name in review.partners
        }
        is_live = any(r.subject == found.rater and r.is_live and r.partners for r in self.reviews)
        partners = {Subject("rater", name) for name in found.partners}
        return bool(partners) and (is_live or partners <= told)

    @cached_property
    def _standing(self) -> list[Review]:
        return [r for r in self.reviews if r.is_live_or_dismissed]

    @cached_property
    def _settled(self) -> set[int]:
        """The raters who are under review, or whose level a person has accepted."""
        return {self.window.raters[review.subject] for review in self._standing}

    def _counted(self, rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
        """Drops the rows of the raters, and the days, that a review has dealt with."""
        first = {self.window.raters[r.subject]: self.counts_from(r.subject) for r in self.reviews}
        first |= {
            self.window.raters[r.subject]: dt.date.max for r in self._standing if not r.partners
        }
        for name in columns if first else ():
            since = pl.col(name).replace_strict(first, default=dt.date.min, return_dtype=pl.Date)
            rows = rows.filter(pl.col("day") >= since)
        return rows

    @cached_property
    def _labels(self) -> pl.DataFrame:
        rows = self.window.daily.by_rater.filter(pl.col("day") >= self.days[0])
        return self._counted(rows, ["rater"])

    def _far_below(self) -> set[Subject]:
        """Returns the raters whose agreement with the others is far below the better raters'."""
        scan, recent = self.scan, np.arange(len(self.scan.days))[-len(self.days) :]
        own = scan.signals.disagreement.days(recent).total()
        value = 1 - (own.rate / scan.signals.chance.days(recent).total().rate)[:, 0]
        is_tested = scan.are("rater") & scan.is_named & (own.n[:, 0] >= FEWEST_LABELS)
        if not is_tested.any():
            return set()
        is_low = is_tested & (value < _SUSPECT * np.quantile(value[is_tested], 0.75))
        return {scan.subjects[row] for row in np.flatnonzero(is_low)}

    def _constant(self) -> set[int]:
        """Returns the raters who give one label nearly always, and more than the rest do."""
        n, own = pl.col("n"), pl.col("share")
        used = habit_shares(self._labels, "label")
        by_all = n.sum().over("label") / self._labels["n"].sum()
        is_constant = (n >= FEWEST_LABELS) & (own >= NEARLY_ALWAYS) & (1 - own < (1 - by_all) / 2)
        return set(used.filter(is_constant)["rater"])

    @cached_property
    def _pairs_a_day(self) -> Floats:
        """An estimate of the pairs of labels on each recent day."""
        daily, recent = self.scan.signals.disagreement.n, slice(-len(self.days), None)
        labels, cases = daily[self.scan.are("rater")].sum(axis=0)[recent], daily[0, recent]
        return np.asarray(np.nan_to_num(labels * (labels / cases - 1) / 2))

    def _copy_onsets(self, false_alarms: float) -> dict[dt.date, list[int]]:
        """Returns the days since which some raters have hardly differed, each with those raters."""
        needed = self._pairs_a_day[::-1].cumsum()
        if len(self.window.raters) < 3 or needed[-1] < 2 * FEWEST_LABELS:
            return {}
        days = self.days[-max(int((needed <= _MOST_PAIRS).sum()), 1) :].to_list()
        pairs = self.window.stored.pairs(days, _MOST_PAIRS / max(needed[0], 1), [])
        onsets: dict[dt.date, list[int]] = {}
        for run in quiet_runs(self._counted(pairs, _PAIR)):
            is_new = run.p < false_alarms / _CAUTION and not self._settled.issuperset(run.raters)
            if is_new and len(onsets) < _MOST_ONSETS:
                onsets.setdefault(run.since, []).extend(run.raters)
        return onsets


def _share_differing(pairs: pl.DataFrame) -> float:
    return int(pairs["differ"].sum()) / max(int(pairs["n"].sum()), 1)


class QuietRun(NamedTuple):
    """The last days of two raters' shared cases, on which they have hardly differed."""

    p: float  # the chance that any of the pairs has such a run by luck
    since: dt.date
    raters: tuple[int, int]


def quiet_runs(pairs: pl.DataFrame, usual: float | None = None) -> list[QuietRun]:
    """Returns the least likely run of each pair that has one, the least likely first.

    `usual` is the share of cases on which two raters differ, by default that of all `pairs`.
    """
    usual = _share_differing(pairs) if usual is None else usual
    (a, b), pair = distinct(*(pairs[name].to_numpy() for name in _PAIR))
    is_tested = sums(pair, pairs["n"].to_numpy(), len(a)) >= FEWEST_LABELS
    if not is_tested.any():
        return []
    own, a, b = pairs.filter(is_tested[pair]), a[is_tested], b[is_tested]
    days, day = np.unique(own["day"].to_numpy(), return_inverse=True)
    cell = (is_tested.cumsum() - 1)[pair[is_tested[pair]]] * len(days) + day
    n, differ = (
        sums(cell, own[name].to_numpy(), len(a) * len(days)).reshape(len(a), -1)
        for name in ("n", "differ")
    )
    clustering, has_cases = _clustering(n, differ), n > 0
    n, differ = (daily[:, ::-1].cumsum(axis=1)[:, ::-1] for daily in (n, differ))
    is_quiet = has_cases & (n >= FEWEST_LABELS) & (differ * LEAST_FACTOR <= n * usual)
    p = np.full_like(n, np.inf)
    n, differ = n[is_quiet] / clustering, differ[is_quiet] / clustering
    p[is_quiet] = len(a) * betainc(n - differ, differ + 1, 1 - usual)  # a binomial tail
    return sorted(
        QuietRun(p[row].min(), days[p[row].argmin()].item(), (int(a[row]), int(b[row])))
        for row in np.flatnonzero(is_quiet.any(axis=1))
    )


def _clustering(n: Floats, differ: Floats) -> float:
    """Returns how many times more the pairs' days vary than independent cases would, at least 1.

    Cases that come in threads are easy or hard together, which makes long runs without a dispute.
    """
    rate = differ.sum(axis=1, keepdims=True) / n.sum(axis=1, keepdims=True)
    pearson = (differ - n * rate) ** 2 / (n * rate * (1 - rate))
    is_counted = np.isfinite(pearson)
    freedom = is_counted.sum() - is_counted.any(axis=1).sum()
    return float(max(pearson[is_counted].sum() / max(freedom, 1), 1))


def shared_cases(window: Window, rater: Subject, partner: str) -> pl.DataFrame:
    """Returns two raters' daily counts of shared cases, and of those on which they differ."""
    terms = sorted(window.raters.get(s, EVERYTHING) for s in (rater, Subject("rater", partner)))
    pairs = window.stored.pairs(window.days.to_list(), 0, terms[:1])
    return pairs.filter(rater_a=terms[0], rater_b=terms[1])


def sameness(pair: pl.DataFrame) -> Line:
    """Returns the daily share of a pair's `shared_cases` to which both gave the same label."""
    n, differ = (pair[name].to_numpy()[None].astype(np.float64) for name in ("n", "differ"))
    return Line.of_share(pair["day"], Rates.of_counts(n - differ, n))


def label_share(window: Window, review: Review) -> float:
    """Returns a flagged rater's share of the recent labels, counted from their first day."""
    assert review.since is not None
    rows = window.daily.by_rater.filter(pl.col("day") >= max(review.since, window.recent_days[0]))
    own = rows.filter(rater=window.raters.get(review.subject, EVERYTHING))
    return int(own["n"].sum()) / max(int(rows["n"].sum()), 1)
