"""The queries that keep `judge_trend` up to date."""

import datetime as dt
from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.count import LAST_CALLS
from agreement_core.store import published
from agreement_core.store.counts import sum_by_period
from agreement_core.store.ledger import Ledger


def carry_over(ledger: Ledger, scopes: Collection[Scope], run_id: int) -> bool:
    """Gives the rows of the scopes that still exist to a new run. Tells if there were any."""
    if not published.count_rows(ledger, "judge_trend"):
        return False
    published.keep_scopes(ledger, "judge_trend", scopes)
    ledger.execute("UPDATE published.judge_trend SET run_id = $run_id", run_id=run_id)
    return True


def delete_periods(ledger: Ledger, scope: Scope, starts: list[dt.date] | None) -> None:
    """Deletes a scope's rows for the periods that begin on `starts`, or for all."""
    question, rubric = map(ledger.dictionary.spelling, scope)
    ledger.execute(
        """DELETE FROM published.judge_trend WHERE question = $question AND rubric_version = $rubric
            AND ($starts IS NULL OR list_contains($starts, period_start))""",
        question=question,
        rubric=rubric,
        starts=starts,
    )


def load_periods(
    ledger: Ledger, scope: Scope, period: str, starts: list[dt.date] | None, table: str = "judged"
) -> pl.DataFrame:
    """Returns the counts of the last calls on each case in each period, by `period_start`."""
    ends_period = "true" if period == "day" else f"ends_{period}"
    last = f"SELECT * EXCLUDE ({', '.join(LAST_CALLS)}) FROM daily_{table} WHERE {ends_period}"
    return sum_by_period(ledger, last, scope, period, starts).drop("last_day")
