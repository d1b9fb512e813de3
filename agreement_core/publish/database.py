"""Writes `results.duckdb`: a copy of the last one, brought up to date and swapped in."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from agreement_core.publish.cases import CaseTables
from agreement_core.schemas.results import TABLES
from agreement_core.schemas.runs import STORE_INFO
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import latest_run
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import RESULTS
from agreement_core.support.sql import literal
from agreement_core.support.versions import FORMAT_VERSION, refuse_newer, tool_version

_LATEST = "SELECT run_id FROM runs ORDER BY as_of DESC, run_id DESC LIMIT 1"


def publish_database(ledger: Ledger, store: Path) -> None:
    latest = latest_run(ledger)
    assert latest is not None
    case_tables = CaseTables(ledger, latest.config, latest.cutoff, schema="results.main")
    shape = latest.config.digest("slices", "show", "derive")
    generation = f"{ledger.meta('generation')} {tool_version()} {shape}"
    known_run = _last_run_published(ledger, store / RESULTS, generation)
    with replacing(store / RESULTS) as draft:
        if known_run:
            shutil.copyfile(store / RESULTS, draft)
        with _attached(ledger, draft, "STORAGE_VERSION 'v1.0.0'"):
            with ledger.transaction():
                if known_run:
                    case_tables.update(known_run)
                else:
                    _create_tables(ledger, generation)
                    case_tables.rebuild()
                    case_tables.describe()
                _copy_tables(ledger, known_run)
            ledger.execute("CHECKPOINT results")  # closing would hide a full disk


def refuse_newer_results(ledger: Ledger, store: Path) -> None:
    with suppress(duckdb.Error), _attached(ledger, store / RESULTS, "READ_ONLY"):
        for version in ledger.rows("SELECT format_version, tool_version FROM results.store_info"):
            refuse_newer(store / RESULTS, *version)


def _last_run_published(ledger: Ledger, path: Path, generation: str) -> int:
    """0 unless `path` holds an earlier state of this very ledger, in today's shape."""
    try:
        with _attached(ledger, path, "READ_ONLY"):
            found = ledger.value("SELECT generation FROM results.store_info")
            last_run, strangers = ledger.rows("""
                SELECT max(run_id), count(*) - count(ours.run_id) FROM results.runs
                LEFT JOIN published.runs AS ours USING (run_id, finished_at)
            """)[0]
    except duckdb.Error:  # deleted or damaged, which costs only the time to rebuild it
        return 0
    return last_run or 0 if found == generation and not strangers else 0


@contextmanager
def _attached(ledger: Ledger, path: Path, options: str) -> Iterator[None]:
    ledger.execute(f"ATTACH {literal(path)} AS results ({options})")
    try:
        yield
    finally:
        ledger.execute("DETACH DATABASE IF EXISTS results")


def _create_tables(ledger: Ledger, generation: str) -> None:
    statements = []
    for table in (*TABLES.values(), STORE_INFO):
        statements += [table.ddl("results.main"), table.comments("TABLE", f"results.{table.name}")]
        if table.latest:
            view = f"results.{table.latest}"
            statements += [
                f"CREATE VIEW {view} AS SELECT * FROM {table.name} WHERE run_id = ({_LATEST});",
                table.comments("VIEW", view, f"The latest run's rows of {table.name}."),
            ]
    ledger.execute("".join(statements))
    ledger.execute(
        "INSERT INTO results.store_info VALUES ($format, $tool, $generation)",
        format=FORMAT_VERSION,
        tool=tool_version(),
        generation=generation,
    )


def _copy_tables(ledger: Ledger, known_run: int) -> None:
    for name, table in TABLES.items():
        if not table.keeps_history:
            ledger.execute(f"DELETE FROM results.{name}")
        new = f"WHERE run_id > {known_run}" if table.keeps_history else ""
        ledger.execute(f"INSERT INTO results.{name} BY NAME FROM published.{name} {new}")
