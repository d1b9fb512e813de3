"""The queries that keep `judge_trend` up to date."""

import datetime as dt
from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.count import LAST_CALLS
from agreement_core.store import published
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
    return ledger.frame(
        f"""SELECT * EXCLUDE (day, n, {", ".join(LAST_CALLS)}),
            date_trunc($period, day)::DATE AS period_start, sum(n)::BIGINT AS n
        FROM daily_{table}
        WHERE question = $question AND rubric_version = $rubric AND day >= $earliest
            AND {ends_period}
            AND ($starts IS NULL OR list_contains($starts, date_trunc($period, day)::DATE))
        GROUP BY ALL""",
        question=scope[0],
        rubric=scope[1],
        period=period,
        starts=starts,
        earliest=min(starts or [dt.date.min]),
    )
