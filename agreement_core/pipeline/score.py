"""The stage that turns summed counts into result rows, for the questions that are stale."""

import datetime as dt
from collections import defaultdict
from dataclasses import replace

import polars as pl

from agreement_core.checks.evidence import named_usage
from agreement_core.config.project import PERIOD_LENGTHS
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import decode, name_terms, respell_sets
from agreement_core.engine.score import Counts, headline, score_trend, trend_needs_pairs
from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.judge_trend import JudgeTrend
from agreement_core.pipeline.run import Run, Work, title
from agreement_core.pipeline.scope_tables import keyed, scope_tables
from agreement_core.schemas.results import TABLES
from agreement_core.store import published
from agreement_core.store.alignment import ScopeState
from agreement_core.store.counts import load_periods, load_totals
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, Stale, digest
from agreement_core.support.normalize import fold
from agreement_core.support.threads import two_at_a_time

_ROWS_AT_ONCE = 230_000  # written while the next questions are scored


def score(run: Run, intake: Intake, recount: Recount) -> Work:
    """Scores each stale question from its counts, and repeats the last numbers of the others."""
    ledger, state = run.ledger, recount.state
    multilabel = {name for file in intake.counted() for name in file.multilabel}
    stale = _stale_scopes(run, recount, multilabel)
    still = [scope for scope in state.scopes if scope not in stale]
    if run.previous:
        # Temporary counts, of an earlier day, last only from one day of a backfill to the next.
        source = run.previous.run_id if run.is_latest else run.run_id - 1
        published.carry_over(ledger, still, run.run_id, run.as_of, source)
    trend = _Trend(run, recount) if run.is_latest else None
    totals = load_totals(ledger, stale, state.crowded)
    context = run.config, run.run_id, run.as_of

    def scored(each: ScopeState) -> dict[str, pl.DataFrame]:
        tables = totals.pop(each.scope)
        counts, coverage = decode(each.scope, tables, ledger.dictionary, run.config, multilabel)
        usage = named_usage(tables["usage"], ledger.dictionary)
        described = _description(recount, each, counts)
        rows = scope_tables(counts, coverage, usage, *context)
        rows["questions"] = keyed("questions", described, counts, run.run_id, run.as_of)
        if trend:
            rows["trend"] = trend.restate(each.scope, counts, tables["usage"])
        return rows

    due = run.progress.track("Scoring", [each for each in state.states if each.scope in stale])
    waiting = defaultdict(list)
    for tables in two_at_a_time(scored, due):
        for name, frame in tables.items():
            waiting[name].append(frame)
            if name != "trend" and sum(map(len, waiting[name])) >= _ROWS_AT_ONCE:
                published.add_rows(ledger, name, pl.concat(waiting.pop(name)))
    if trend:
        published.delete_periods(ledger, trend.restated)
    for name, frames in waiting.items():
        published.add_rows(ledger, name, pl.concat(frames))
    if trend:
        trend.fingerprints.save(state.scopes)
    reasons = {title(ledger, scope): reason for scope, reason in stale.items()}
    return Work("Scored", "question", reasons, len(state.scopes))


def _stale_scopes(run: Run, recount: Recount, multilabel: set[str]) -> dict[Scope, Stale]:
    fingerprints, config, stale = Fingerprints(run.ledger, "score"), run.config.digest(), {}
    newest = recount.state.newest_rubrics
    for each in recount.state.states:
        question, rubric = each.scope
        has_sets = fold(run.ledger.dictionary.spelling(question)) in multilabel
        inputs = digest(each.model_dump(exclude={"version"}), newest[question] == rubric, has_sets)
        if reason := fingerprints.renew(each.scope, Fingerprint(config, inputs)):
            stale[each.scope] = recount.restart or reason
    fingerprints.save(recount.state.scopes)
    return stale


def _description(recount: Recount, each: ScopeState, counts: Counts) -> pl.DataFrame:
    question = {
        "scale": counts.scale.name,
        "classes": counts.scale.classes.to_list(),
        "raters": counts.raters,
        "is_newest_rubric": recount.state.newest_rubrics[each.scope[0]] == each.scope[1],
        "newest_label_on": each.newest_label_on,
    }
    schema = {name: TABLES["questions"].dtypes[name] for name in question}
    return pl.DataFrame([question], schema)


class _Trend:
    """Keeps `trend` up to date: only periods whose counts changed are scored again."""

    def __init__(self, run: Run, recount: Recount) -> None:
        self.run, self.recount = run, recount
        self.fingerprints = Fingerprints(run.ledger, "trend")
        published.carry_over_trend(run.ledger, recount.state.scopes, run.run_id)
        self.restated: dict[Scope, list[dt.date] | None] = {}
        self.of_models = JudgeTrend(run, recount.state.scopes)

    def restate(self, scope: Scope, counts: Counts, usage: pl.DataFrame) -> pl.DataFrame:
        """Returns the new rows of a scope's stale periods, and notes those in `restated`."""
        run, starts = self.run, self._stale_periods(scope, counts)
        self.restated[scope] = starts
        respelled = respell_sets(usage["label"], run.ledger.dictionary)
        self.of_models.restate(scope, counts, starts, respelled)

        def periods(name: str, starts: list[dt.date] | None) -> pl.DataFrame:
            rows = load_periods(run.ledger, name, scope, run.config.trend, starts)
            return name_terms(rows, run.ledger.dictionary, respelled)

        cases = periods("cases", starts)
        pairs = periods("pairs", starts if trend_needs_pairs(counts) else [])
        group = ["slice_name", "slice_value", "period_start"]
        sums = periods("sums", starts) if counts.scale.has_marks else counts.sums
        rows = score_trend(replace(counts, cases=cases, pairs=pairs, sums=sums)).join(
            cases.group_by(group).agg(pl.max("last_day")), on=group, maintain_order="left"
        )
        return keyed("trend", rows, counts, run.run_id, run.as_of)

    def _stale_periods(self, scope: Scope, counts: Counts) -> list[dt.date] | None:
        """Returns the first days of those periods, or None for all of them."""
        # New classes, a third rater or another headline change how every period is scored.
        pair = counts.raters if len(counts.raters) <= 2 else None
        method = counts.scale.name, counts.scale.classes.to_list(), pair, headline(counts)

        def of_counts(versions: dict[Scope, str]) -> Fingerprint:
            return Fingerprint(self.run.config.digest(), digest(method, versions.get(scope)))

        # This run's changes are known by day. Any other since the last scoring is not.
        reason = self.fingerprints.why_stale(scope, of_counts(self.recount.earlier_counts_versions))
        self.fingerprints.record(scope, of_counts(self.recount.state.counts_versions))
        days = pl.Series(sorted(self.recount.days.get(scope, ())), dtype=pl.Date)
        starts = days.dt.truncate(PERIOD_LENGTHS[self.run.config.trend]).unique()
        return None if reason else starts.to_list()
