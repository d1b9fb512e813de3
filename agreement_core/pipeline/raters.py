"""The stage that keeps `rater_trend` and `rater_groups` up to date, from their counts."""

import datetime as dt
from dataclasses import replace

import polars as pl

from agreement_core.config.project import PERIOD_LENGTHS
from agreement_core.engine.align.scopes import SCOPE, Scope
from agreement_core.engine.count import COUNT_TABLES
from agreement_core.engine.decode import decode, name_terms, no_counts, respell_sets
from agreement_core.engine.dictionary import TERM
from agreement_core.engine.patterns import pattern_members
from agreement_core.engine.score.marks import f1_of_pairs
from agreement_core.engine.score.rater_groups import score_groups
from agreement_core.engine.score.tables import SLICE
from agreement_core.model.records import ANONYMOUS
from agreement_core.model.scales import SCALES
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.run import Run, Work, title
from agreement_core.store import published, rater_counts
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, digest
from agreement_core.store.ledger import Ledger

_PERIODS = pl.Schema({"question": TERM, "rubric_version": TERM, "period_start": pl.Date})


def score_raters(run: Run, recount: Recount) -> Work:
    """Scores the groups of each question that changed, and its raters in the periods that did."""
    ledger, scopes, config = run.ledger, recount.state.scopes, run.config.digest()
    questions = published.read_rows(ledger, "questions", run_id=run.run_id)
    has_classes = {
        (question, rubric): SCALES[scale].has_classes and bool(classes)
        for question, rubric, scale, classes in questions[*SCOPE, "scale", "classes"].rows()
    }
    fingerprints, reasons, versions = Fingerprints(ledger, "raters"), {}, recount.state.versions
    periods: list[tuple[int, int, dt.date | None]] = []
    by_class = {scope for scope in scopes if has_classes[_names(ledger, scope)]}
    for scope in scopes:
        was = digest(scope in by_class, recount.earlier_versions.get(scope))
        now = digest(scope in by_class, versions[scope])
        # This run's changes are known by day. Any other since the last scoring is not.
        is_behind = fingerprints.why_stale(scope, Fingerprint(config, was))
        if reason := fingerprints.renew(scope, Fingerprint(config, now)):
            reasons[scope] = reason
            periods += [(*scope, day) for day in ([None] if is_behind else recount.days[scope])]
    fingerprints.save(scopes)

    published.keep_scopes(ledger, "rater_trend", scopes)
    if periods:
        _restate_trend(run, pl.DataFrame(periods, _PERIODS, orient="row"), by_class)
    published.keep_scopes(ledger, "rater_groups", [each for each in scopes if each not in reasons])
    if run.config.has_groups:
        with_sets = published.questions_with_sets(ledger, run.run_id)
        frames = [_group_rows(run, scope, with_sets) for scope in reasons]
        if frames := [rows for rows in frames if rows.height]:
            published.add_rows(ledger, "rater_groups", pl.concat(frames, how="diagonal"))
    titles = {title(ledger, scope): reason for scope, reason in reasons.items()}
    return Work("Scored the raters of", "question", titles, len(scopes))


def _names(ledger: Ledger, scope: Scope) -> tuple[str, str]:
    return ledger.dictionary.spelling(scope[0]), ledger.dictionary.spelling(scope[1])


def _restate_trend(run: Run, days: pl.DataFrame, by_class: set[Scope]) -> None:
    """Replaces the periods that hold `days`. Equal answers mean agreement only `by_class`."""
    ledger, decode = run.ledger, run.ledger.dictionary.decode
    stale = days.with_columns(
        pl.col("period_start").dt.truncate(PERIOD_LENGTHS[run.config.trend])
    ).unique()
    rater_counts.delete_rater_periods(ledger, stale.with_columns(map(decode, stale[SCOPE])))
    sums = rater_counts.load_rater_periods(ledger, stale, run.config.trend)
    scored = pl.DataFrame(list(by_class), dict.fromkeys(SCOPE, TERM), orient="row")
    is_scored = pl.struct(SCOPE).is_in(scored.to_struct().implode())
    rows = sums.with_columns(
        agreement_with_others=pl.when(is_scored).then(pl.col("n_agreed") / pl.col("n_pairs")),
        accuracy=pl.when(is_scored).then(pl.col("n_correct") / pl.col("n_reference")),
    ).fill_nan(None)
    if len(ledger.dictionary.answers):
        on_marks = rater_counts.load_f1_by_period(ledger, stale, run.config.trend)
        rows = rows.update(on_marks, on=[*SCOPE, "rater", "period_start"])
    named = rows.with_columns(map(decode, rows[*SCOPE, "rater"]))
    named = named.remove(pl.col("rater").str.starts_with(ANONYMOUS))
    published.add_rows(ledger, "rater_trend", named.sort(*SCOPE, "period_start", "rater"))


def _group_rows(run: Run, scope: Scope, with_sets: set[str]) -> pl.DataFrame:
    dictionary = run.ledger.dictionary
    pairs, usage = rater_counts.load_group_counts(run.ledger, scope)
    if pairs.is_empty():
        return pairs
    tables = {name: no_counts(name) for name in COUNT_TABLES} | {"usage": usage}
    counts, _ = decode(scope, tables, dictionary, run.config, with_sets)
    members = pattern_members(pl.concat([pairs["pattern_a"], pairs["pattern_b"]]), dictionary)
    patterns = name_terms(members, dictionary, respell_sets(usage["label"], dictionary))
    named = pairs.with_columns(map(dictionary.decode, pairs["group_a", "group_b"]))
    if counts.scale.has_marks:
        sums = name_terms(rater_counts.load_group_sums(run.ledger, scope), dictionary)
        rows = f1_of_pairs(counts.scale, sums, ("group_a", "group_b")).drop(SLICE)
    else:
        rows = score_groups(replace(counts, patterns=patterns), named)
    if rows.is_empty():
        return rows
    return rows.with_columns(
        question=pl.lit(counts.question), rubric_version=pl.lit(counts.rubric_version)
    )
