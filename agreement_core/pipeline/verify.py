"""Recomputes the latest run from the stored records, and compares it with what readers see."""

from dataclasses import dataclass

import polars as pl

from agreement_core.config import Project
from agreement_core.errors import StoreError
from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.compute import compute
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.run import Request, Run
from agreement_core.publish.cases import CaseTables
from agreement_core.schemas.results import TABLES
from agreement_core.store import cases
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import migrate
from agreement_core.store.published import PastRun, latest_run
from agreement_core.store.results import ResultsFile
from agreement_core.support.paths import RESULTS
from agreement_core.support.progress import Progress
from agreement_core.support.sql import literal

_NUMBERS = [
    "metrics",
    "confusion",
    "workings",
    "coverage",
    "summary_history",
    "trend",
    "judges",
    "judge_tests",
]
_DECIMALS = 9  # another processor or NumPy may round the last bits otherwise


@dataclass(frozen=True)
class Verdict:
    run_id: int
    rows: dict[str, int]  # recomputed, by table
    differences: dict[str, pl.DataFrame]  # some rows that only one side has, where any do
    has_forgotten: bool


def verify(project: Project, progress: Progress) -> Verdict:
    with open_ledger(project.store, migrate=False) as ledger:
        if (latest := latest_run(ledger)) is None:
            raise StoreError(f"The store {project.store} has no run yet. Run `agreement run`.")
        ResultsFile(project.store).close()
        ledger.execute(f"ATTACH {literal(project.store / RESULTS)} AS results (READ_ONLY)")
        with ledger.transaction(keep=False):
            migrate(ledger)  # only in passing, since verifying changes nothing
            queries = _recompute(ledger, project, latest, progress)
            found = {name: _differences(ledger, *pair) for name, pair in queries.items()}
            return Verdict(
                latest.run_id,
                {
                    name: ledger.value(f"SELECT count(*) FROM ({pair[0]})")
                    for name, pair in queries.items()
                },
                {name: rows for name, rows in found.items() if rows.height},
                has_forgotten=bool(ledger.value("SELECT count(*) FROM forgotten")),
            )


def _recompute(
    ledger: Ledger, project: Project, latest: PastRun, progress: Progress
) -> dict[str, tuple[str, str]]:
    """For each table, a query for its recomputed rows and one for its published rows."""
    project = as_in_run(project, ledger, latest)
    run = Run(ledger, project, Request(as_of=latest.as_of), progress)
    run.run_id, run.cutoff = latest.run_id, latest.cutoff
    run.intake = Intake(ledger, project, run.run_id, run.as_of, progress)
    run.intake.apply_config(full=True)
    cases.discard_alignment(ledger)
    run.outline, run.movement = cases.realign(ledger, run.config, run.cutoff, run.run_id, progress)
    of_run = f"WHERE run_id = {run.run_id}"
    for name in _NUMBERS:
        ledger.execute(f"DELETE FROM published.{name} {of_run}")
    compute(run)

    queries = {}
    for name in _NUMBERS:
        columns = ", ".join(
            f"round({column}, {_DECIMALS}) AS {column}" if dtype == pl.Float64 else column
            for column, dtype in TABLES[name].dtypes.items()
        )
        select = f"SELECT {columns} FROM"
        queries[name] = f"{select} published.{name} {of_run}", f"{select} results.{name} {of_run}"
    ledger.execute("CREATE SCHEMA recomputed")
    CaseTables(ledger, run.config, run.cutoff, schema="recomputed").rebuild()
    for name in ("case_labels", "disagreements"):
        queries[name] = f"FROM recomputed.{name}", f"FROM results.{name}"
    return queries


def _differences(ledger: Ledger, recomputed: str, published: str) -> pl.DataFrame:
    # Equal tables, as they nearly always are, show it far sooner by a digest than row by row.
    digest = 'SELECT count(*), sum(hash(hash("#row"))) FROM ({}) AS "#row"'
    if ledger.rows(digest.format(recomputed)) == ledger.rows(digest.format(published)):
        return pl.DataFrame()
    first = "ORDER BY ALL LIMIT 3"
    return ledger.frame(f"""
        (SELECT 'recomputed' AS side, * FROM ({recomputed} EXCEPT ALL {published}) {first})
        UNION ALL
        (SELECT 'published', * FROM ({published} EXCEPT ALL {recomputed}) {first})
    """)
