"""Writes `results.duckdb`: a copy of the last one, brought up to date and swapped in."""

from pathlib import Path

from agreement_core.publish.case_tables import CaseTables
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun
from agreement_core.store.results_draft import Base, drafting


def write_database(ledger: Ledger, store: Path, latest: PastRun, base: Base | None) -> None:
    """Publishes on top of `base`, or from nothing if there is none."""
    case_tables = CaseTables(ledger, latest.config, latest.cutoff, schema="results.main")
    with drafting(ledger, store, base):
        if base is None:
            case_tables.rebuild()
        elif base.is_current:
            case_tables.update(base.last_run)
