"""Recomputes every number from the summed counts, and the trend where its counts moved."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.decode import decode, name_terms, respell_sets
from agreement_core.engine.score import Counts, score_trend, trend_needs_pairs
from agreement_core.pipeline.cautions import cautions
from agreement_core.pipeline.run import Run
from agreement_core.pipeline.scope_tables import keyed, scope_tables
from agreement_core.schemas.results import TABLES
from agreement_core.store.counts import load_periods, load_totals
from agreement_core.store.published import add_rows
from agreement_core.support.threads import one_ahead
from agreement_core.support.versions import tool_version

_SCOPED = [t for t in TABLES.values() if t.keeps_history and "question" in t.columns]
_IN_SCOPES = "(question, rubric_version) IN (SELECT question, rubric_version FROM scopes)"
_PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}


def compute(run: Run) -> None:
    ledger = run.ledger
    builds_on_last = _builds_on_last_run(run)
    moved = [s for s in run.outline.rubrics if not builds_on_last or run.movement.reaches(s)]
    still = _names(run, [scope for scope in run.outline.rubrics if scope not in moved])
    if run.is_latest:
        _keep_trend(run, _names(run, run.outline.rubrics if builds_on_last else []))
    if still.height:
        _carry_over(run, still)

    multilabel = {name for file in run.intake.counted() for name in file.multilabel}
    totals = load_totals(ledger, moved, run.outline.crowded)
    rows = defaultdict(list)

    def decoded(scope: Scope) -> tuple[Counts, pl.DataFrame]:
        """Also makes the rows that need the ledger, while the last scope is being scored."""
        usage = totals[scope]["usage"]
        counts, coverage = decode(
            scope, totals.pop(scope), ledger.dictionary, run.config, multilabel
        )
        for name, frame in _descriptions(run, scope, counts, coverage, usage):
            rows[name].append(frame)
        if run.is_latest:
            is_comparable = builds_on_last and _scored_alike(run, rows["questions"][-1])
            starts = _period_starts(run, scope) if is_comparable else None
            rows["trend"].append(_trend(run, scope, counts, usage, starts))
        return counts, coverage

    scopes = map(decoded, run.progress.track("Scoring", moved))
    for tables in one_ahead(lambda each: scope_tables(*each, run.run_id, run.as_of), scopes):
        for name, frame in tables.items():
            rows[name].append(frame)
    for name, frames in rows.items():
        add_rows(ledger, name, pl.concat(frames))
    if run.is_latest:
        ledger.set_meta("scored_by", _method(run))


def _method(run: Run) -> str:
    return f"{tool_version()} {run.config.digest()} {run.outline.newest_rubrics}"


def _builds_on_last_run(run: Run) -> bool:
    """Whether counts that did not move would get the very numbers that they got last time."""
    is_same = run.ledger.meta("scored_by") == _method(run)
    return run.is_latest and is_same and not run.movement.everything


def _names(run: Run, scopes: list[Scope]) -> pl.DataFrame:
    names = [tuple(map(run.ledger.dictionary.spelling, scope)) for scope in scopes]
    return pl.DataFrame(names, {"question": pl.String, "rubric_version": pl.String}, orient="row")


def _carry_over(run: Run, scopes: pl.DataFrame) -> None:
    assert run.previous is not None
    for table in _SCOPED:
        day = f", DATE '{run.as_of}' AS as_of" if "as_of" in table.columns else ""
        run.ledger.execute(
            f"""INSERT INTO published.{table.name}
            SELECT * REPLACE ($run_id AS run_id{day}) FROM published.{table.name}
            WHERE run_id = $previous AND {_IN_SCOPES}""",
            run_id=run.run_id,
            previous=run.previous.run_id,
            scopes=scopes,
        )


def _descriptions(
    run: Run, scope: Scope, counts: Counts, coverage: pl.DataFrame, usage: pl.DataFrame
) -> Iterator[tuple[str, pl.DataFrame]]:
    scale = counts.scale
    question = {
        "scale": scale.name,
        "classes": scale.classes.to_list(),
        "raters": counts.raters,
        "is_newest_rubric": run.outline.newest_rubrics[scope[0]] == scope[1],
        "newest_label_on": run.outline.last_days[run.outline.rubrics.index(scope)],
    }
    schema = {name: TABLES["questions"].dtypes[name] for name in question}
    notes = list(cautions(run, scope, counts, coverage, usage))
    own = {
        "questions": pl.DataFrame([question], schema),
        "notes": pl.DataFrame(notes, {"topic": pl.String, "note": pl.String}, orient="row"),
    }
    for name, frame in own.items():
        yield name, keyed(name, frame, counts, run.run_id, run.as_of)


def _keep_trend(run: Run, scopes: pl.DataFrame) -> None:
    run.ledger.execute(f"DELETE FROM published.trend WHERE NOT {_IN_SCOPES}", scopes=scopes)
    run.ledger.execute("UPDATE published.trend SET run_id = $run_id", run_id=run.run_id)


def _scored_alike(run: Run, question: pl.DataFrame) -> bool:
    """New classes or a third rater change how every period is scored, not only the latest."""
    assert run.previous is not None
    same = run.ledger.value(
        """SELECT count(*) FROM published.questions AS q JOIN new USING (question, rubric_version)
        WHERE q.run_id = $previous AND (q.scale, q.classes) = (new.scale, new.classes)
            AND (q.raters = new.raters OR least(len(q.raters), len(new.raters)) > 2)""",
        new=question,
        previous=run.previous.run_id,
    )
    return bool(same)


def _period_starts(run: Run, scope: Scope) -> list[dt.date]:
    days = pl.Series(sorted(run.movement.days[scope]), dtype=pl.Date)
    return days.dt.truncate(_PERIODS[run.config.trend]).unique().to_list()


def _trend(
    run: Run, scope: Scope, counts: Counts, usage: pl.DataFrame, starts: list[dt.date] | None
) -> pl.DataFrame:
    """Drops the old rows of the periods that begin on `starts`, or of all, and scores them anew."""
    ledger = run.ledger
    ledger.execute(
        f"""DELETE FROM published.trend
        WHERE {_IN_SCOPES} AND ($starts IS NULL OR list_contains($starts, period_start))""",
        scopes=_names(run, [scope]),
        starts=starts,
    )
    respelled = respell_sets(usage["label"], ledger.dictionary)

    def periods(name: str, starts: list[dt.date] | None) -> pl.DataFrame:
        rows = load_periods(ledger, name, scope, run.config.trend, starts)
        return name_terms(rows, ledger.dictionary, respelled)

    cases = periods("cases", starts)
    pairs = periods("pairs", starts if trend_needs_pairs(counts) else [])
    group = ["slice_name", "slice_value", "period_start"]
    rows = score_trend(replace(counts, cases=cases, pairs=pairs)).join(
        cases.group_by(group).agg(pl.max("last_day")), on=group, maintain_order="left"
    )
    return keyed("trend", rows, counts, run.run_id, run.as_of)
