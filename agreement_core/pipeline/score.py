"""The stage that turns summed counts into result rows, for the questions that are stale."""

from collections import defaultdict

import polars as pl

from agreement_core.checks.evidence import named_usage
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import decode
from agreement_core.engine.score import Counts
from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.run import Run, Work, title
from agreement_core.pipeline.scope_tables import keyed, scope_tables
from agreement_core.pipeline.trend import TRENDS, Trend
from agreement_core.schemas.results import TABLES
from agreement_core.store import published
from agreement_core.store.alignment import ScopeState
from agreement_core.store.counts import load_totals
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
    trend = Trend(run, recount) if run.is_latest else None
    totals = load_totals(ledger, stale, state.crowded)
    context = run.config, run.run_id, run.as_of

    def scored(each: ScopeState) -> dict[str, pl.DataFrame]:
        terms = totals[each.scope]["usage"]
        counts, coverage = decode(
            each.scope, totals.pop(each.scope), ledger.dictionary, run.config, multilabel
        )
        usage = named_usage(terms, ledger.dictionary)
        described = _description(recount, each, counts)
        rows = scope_tables(counts, coverage, usage, *context)
        rows["questions"] = keyed("questions", described, counts, run.run_id, run.as_of)
        if trend:
            counts = counts.without_people()  # the trend loads as many rows again
            rows |= trend.restate(each.scope, counts, terms)
        return rows

    due = run.progress.track("Scoring", [each for each in state.states if each.scope in stale])
    waiting = defaultdict(list)
    for tables in two_at_a_time(scored, due):
        for name, frame in tables.items():
            waiting[name].append(frame)
            if name not in TRENDS and sum(map(len, waiting[name])) >= _ROWS_AT_ONCE:
                published.add_rows(ledger, name, pl.concat(waiting.pop(name)))
    if trend:
        trend.delete_restated()
    for name, frames in waiting.items():
        published.add_rows(ledger, name, pl.concat(frames))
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
