"""The ledger's originals of the result tables. Nothing enters them unchecked."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.config.loading import stored_config
from agreement_core.schemas.results import TABLES
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import fold


def add_rows(ledger: Ledger, name: str, rows: pl.DataFrame | list[dict[str, Any]]) -> None:
    table = TABLES[name]
    frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, table.dtypes)
    if not frame.is_empty():
        ledger.insert(f"published.{name}", table.checked(frame))


def replace_rows(ledger: Ledger, name: str, rows: pl.DataFrame | list[dict[str, Any]]) -> None:
    ledger.execute(f"DELETE FROM published.{name}")
    add_rows(ledger, name, rows)


@dataclass(frozen=True)
class PastRun:
    run_id: int
    as_of: dt.date
    cutoff: dt.date
    config: Config


def latest_run(ledger: Ledger) -> PastRun | None:
    rows = ledger.rows("""
        SELECT run_id, as_of, labels_until, config FROM published.runs
        ORDER BY as_of DESC, run_id DESC LIMIT 1
    """)
    if not rows:
        return None
    run_id, as_of, cutoff, config = rows[0]
    return PastRun(run_id, as_of, cutoff or dt.date.max, stored_config(run_id, config))


def past_configs(ledger: Ledger) -> list[Config]:
    """Returns each distinct config that a run has had, the newest first."""
    rows = ledger.rows(
        "SELECT max(run_id), config FROM published.runs GROUP BY ALL ORDER BY 1 DESC"
    )
    return [stored_config(*row) for row in rows]


def newest_case_day(ledger: Ledger, question: str) -> dt.date | None:
    days = ledger.rows("SELECT question, max(last_day) FROM published.trend GROUP BY ALL")
    return next((day for name, day in days if fold(name) == fold(question)), None)
