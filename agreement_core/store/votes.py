"""The periods of work whose votes reviews have taken, as the aligned cases now reflect them."""

from collections.abc import Collection

from pydantic import TypeAdapter

from agreement_core.engine.align.roster import Period, as_frame
from agreement_core.store.cases import IS_TOUCHED, touched_span
from agreement_core.store.ledger import Ledger

_KEY = "reviewed_work"
_PERIODS = TypeAdapter(list[Period])


def reviewed_work(ledger: Ledger) -> list[Period]:
    """Returns the periods as the latest run left them. A decision since then waits for a run."""
    return _PERIODS.validate_json(ledger.meta(_KEY) or "[]")


def save_reviewed_work(ledger: Ledger, periods: list[Period]) -> None:
    ledger.set_meta(_KEY, _PERIODS.dump_json(periods).decode())


def touch_work(ledger: Ledger, periods: Collection[Period]) -> None:
    """Touches the cases with a label in any of the periods."""
    if not periods:
        return
    ledger.execute(
        """INSERT INTO touched SELECT DISTINCT case_no FROM labels AS l
        SEMI JOIN periods AS p ON l.rater = p.rater AND l.day BETWEEN p.since AND p.until
            AND l.question = coalesce(p.of_question, l.question)
        WHERE day >= $earliest""",
        periods=as_frame(periods),
        earliest=min(each.since for each in periods),
    )


def undo_label_history(ledger: Ledger, run_id: int) -> None:
    """Takes back what a run has so far recorded of the touched cases' labels."""
    inputs = {"run_id": run_id, **touched_span(ledger)}
    ledger.execute(f"DELETE FROM label_history WHERE {IS_TOUCHED} AND from_run = $run_id", **inputs)
    ledger.execute(
        f"UPDATE label_history SET to_run = NULL WHERE {IS_TOUCHED} AND to_run = $run_id", **inputs
    )
