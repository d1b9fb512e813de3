"""Keeps the ledger's diagnosis tables in step with its cases and counts."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import polars as pl

from agreement_core.config import Config
from agreement_core.diagnose.compared import (
    SAMPLE_CASES,
    SMALLEST_SAMPLE,
    ComparedCases,
    count_values,
)
from agreement_core.diagnose.disputes import confused_pairs, find_disputes
from agreement_core.diagnose.panel import Panel
from agreement_core.diagnose.privacy import Privacy
from agreement_core.diagnose.raters import class_rows, rater_rows
from agreement_core.diagnose.situations import situation_rows
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.count import COUNT_TABLES
from agreement_core.engine.decode import decode, no_counts
from agreement_core.engine.dictionary import EVERYTHING
from agreement_core.model.codes import Comparison
from agreement_core.schemas.diagnosis import DIAGNOSIS
from agreement_core.schemas.results import TABLES
from agreement_core.store.ledger import Ledger
from agreement_core.store.outline import AlignmentState
from agreement_core.store.published import replace_rows
from agreement_core.support.normalize import fold
from agreement_core.support.versions import tool_version

_MADE_BY = "diagnosed_by"
_FULL_SAMPLES = 4  # more questions than this share as many cases between them
_FIRST_PASS = f"comparison = {Comparison.INDEPENDENT.value}"
_NEEDED = {
    "cases": f"{_FIRST_PASS} AND slice = {EVERYTHING}",
    "pairs": f"{_FIRST_PASS} AND slice = {EVERYTHING}",
    "by_rater": _FIRST_PASS,
    "usage": "true",
}


def outdate_diagnosis(ledger: Ledger) -> None:
    ledger.set_meta(_MADE_BY, "")


def refresh_diagnosis(ledger: Ledger, config: Config, cutoff: dt.date, run_id: int) -> None:
    """Diagnoses every question again if the last diagnosis is outdated or had other settings."""
    # Cases with no label outdate nothing, yet their values count towards what is withheld.
    method = f"{tool_version()} {config.digest()} {ledger.value('SELECT count(*) FROM facts')}"
    if ledger.meta(_MADE_BY) == method:
        return
    outline = AlignmentState.stored(ledger)
    scopes = list(outline.newest_rubrics.items()) if outline else []
    sample_size = max(SAMPLE_CASES * _FULL_SAMPLES // max(len(scopes), 1), SMALLEST_SAMPLE)
    privacy = Privacy(config, partial(count_values, ledger))
    tables = defaultdict(list)
    for scope in scopes:
        panel = _load_panel(ledger, scope, config, run_id)
        question, rubric_version = (pl.lit(ledger.dictionary.spelling(term)) for term in scope)
        compared = ComparedCases(ledger, scope, cutoff, find_disputes(panel))
        for name, rows in _diagnose(panel, compared, sample_size, privacy):
            keyed = rows.with_columns(question=question, rubric_version=rubric_version)
            tables[name].append(keyed.select(*TABLES[name].columns).cast(TABLES[name].dtypes))
    for table in DIAGNOSIS:
        frames = tables[table.name]
        replace_rows(ledger, table.name, pl.concat(frames) if frames else [])
    ledger.set_meta(_MADE_BY, method)


def _diagnose(
    panel: Panel, compared: ComparedCases, sample_size: int, privacy: Privacy
) -> Iterator[tuple[str, pl.DataFrame]]:
    yield from situation_rows(compared, panel.scale.shown, sample_size, privacy)
    if len(panel.names):
        yield "raters", rater_rows(panel)
    if compared.disputes.n_compared and panel.scale.has_classes:
        yield "rater_classes", class_rows(panel)
        yield "confused_pairs", confused_pairs(panel)


def _load_panel(ledger: Ledger, scope: Scope, config: Config, run_id: int) -> Panel:
    tables = {name: no_counts(name) for name in COUNT_TABLES}
    for name, condition in _NEEDED.items():
        tables[name] = ledger.frame(
            f"""FROM total_{name}
            WHERE question = {scope[0]} AND rubric_version = {scope[1]} AND {condition}"""
        )
    with_sets = ledger.rows(
        "SELECT question FROM published.questions WHERE run_id = $run AND scale = 'multilabel'",
        run=run_id,
    )
    counts, _ = decode(
        scope, tables, ledger.dictionary, config, {fold(name) for (name,) in with_sets}
    )
    return Panel(counts)
