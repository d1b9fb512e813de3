"""Keeps `trend` and `judge_trend` up to date, by scoring again only the periods that changed."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from agreement_core.config.project import PERIOD_LENGTHS
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import name_terms, respell_sets
from agreement_core.engine.score import Counts, headline, score_trend, trend_needs_pairs
from agreement_core.engine.score.judge_tables import score_judge_trend
from agreement_core.engine.score.marks_scores import judge_trend_rows
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.run import Run
from agreement_core.pipeline.scope_tables import keyed
from agreement_core.store import published
from agreement_core.store.counts import load_last_calls, load_periods
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, digest

TRENDS = ("trend", "judge_trend")
Periods = Callable[[str], pl.DataFrame]  # returns a count table's named rows for the stale periods


class Trend:
    def __init__(self, run: Run, recount: Recount) -> None:
        self.run, self.recount = run, recount
        self._fingerprints = Fingerprints(run.ledger, "trend")
        self._restated: dict[Scope, list[dt.date] | None] = {}

    def restate(self, scope: Scope, counts: Counts, usage: pl.DataFrame) -> dict[str, pl.DataFrame]:
        """Returns each table's new rows for a scope's stale periods."""
        run, dictionary = self.run, self.run.ledger.dictionary
        starts = self._restated[scope] = self._stale_periods(scope, counts)
        respelled = respell_sets(usage["label"], dictionary)

        def periods(load: Callable[..., pl.DataFrame]) -> Periods:
            return lambda name: name_terms(
                load(run.ledger, name, scope, run.config.trend, starts), dictionary, respelled
            )

        rows = {"trend": _of_people(counts, periods(load_periods))}
        if counts.judged.height:
            rows["judge_trend"] = _of_models(counts, periods(load_last_calls))
        return {name: keyed(name, rows[name], counts, run.run_id, run.as_of) for name in rows}

    def delete_restated(self) -> None:
        """Makes room for the new rows, and gives the others to this run."""
        ledger, scopes = self.run.ledger, self.recount.state.scopes
        for name in TRENDS:
            if published.count_rows(ledger, name):
                published.delete_periods(ledger, name, self._restated)
                published.carry_over_trend(ledger, name, scopes, self.run.run_id)
        self._fingerprints.save(scopes)

    def _stale_periods(self, scope: Scope, counts: Counts) -> list[dt.date] | None:
        """Returns the first days of those periods, or None for all of them."""
        # New classes, a third rater or another headline change how every period is scored.
        pair = counts.raters if len(counts.raters) <= 2 else None
        method = counts.scale.name, counts.scale.classes.to_list(), pair, headline(counts)

        def of_counts(versions: dict[Scope, str]) -> Fingerprint:
            return Fingerprint(self.run.config.digest(), digest(method, versions.get(scope)))

        # This run's changes are known by day. Any other since the last scoring is not.
        before, now = self.recount.earlier_counts_versions, self.recount.state.counts_versions
        reason = self._fingerprints.why_stale(scope, of_counts(before))
        self._fingerprints.record(scope, of_counts(now))
        days = pl.Series(sorted(self.recount.days.get(scope, ())), dtype=pl.Date)
        starts = days.dt.truncate(PERIOD_LENGTHS[self.run.config.trend]).unique()
        return None if reason else starts.to_list()


def _of_people(counts: Counts, periods: Periods) -> pl.DataFrame:
    cases, group = periods("cases"), ["slice_name", "slice_value", "period_start"]
    pairs = periods("pairs") if trend_needs_pairs(counts) else counts.pairs.clear()
    sums = periods("sums") if counts.scale.has_marks else counts.sums
    return score_trend(replace(counts, cases=cases, pairs=pairs, sums=sums)).join(
        cases.group_by(group).agg(pl.max("last_day")), on=group, maintain_order="left"
    )


def _of_models(counts: Counts, periods: Periods) -> pl.DataFrame:
    counts = replace(counts, judged=periods("judged"))
    if counts.scale.has_marks:
        sums = periods("sums").filter(comparison="independent")
        return judge_trend_rows(replace(counts, sums=sums))
    return score_judge_trend(counts)
