"""The next `results.duckdb`, attached to the ledger as `results` while it is being written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb

from agreement_core.schemas.runs import STORE_INFO
from agreement_core.store.history import LATEST
from agreement_core.store.ledger import Ledger
from agreement_core.store.result_copies import copy_tables, create_tables
from agreement_core.support.atomic import flush, replacing
from agreement_core.support.paths import LEDGER, RESULTS
from agreement_core.support.sql import literal
from agreement_core.support.threads import meanwhile
from agreement_core.support.versions import FORMAT_VERSION, code_version, refuse_newer, tool_version

_LATEST_RUN = f"SELECT run_id FROM published.runs {LATEST}"


class Base(NamedTuple):
    """Published results that the next ones can be built on."""

    last_run: int
    is_current: bool  # its tables were made by this very code, so they have today's columns


def find_base(ledger: Ledger, store: Path) -> Base | None:
    """Returns None unless the published file holds an earlier state of this very ledger."""
    try:
        with attached(ledger, store / RESULTS):
            generation = ledger.value("SELECT generation FROM results.store_info")
            ((last_run, strangers),) = ledger.rows("""
                SELECT max(run_id), count(*) - count(ours.run_id) FROM results.runs
                LEFT JOIN published.runs AS ours USING (run_id, finished_at)
            """)
    except duckdb.Error:  # deleted or damaged, which costs only the time to rebuild it
        return None
    is_ours = last_run and not strangers and generation.startswith(ledger.meta("generation"))
    is_current = generation.endswith(code_version())
    # An earlier version's case tables can be kept, but not brought up to date.
    is_usable = is_ours and (is_current or last_run >= ledger.value(_LATEST_RUN))
    return Base(last_run, is_current) if is_usable else None


def refuse_newer_results(ledger: Ledger, store: Path) -> None:
    with suppress(duckdb.Error), attached(ledger, store / RESULTS):
        for version in ledger.rows("SELECT format_version, tool_version FROM results.store_info"):
            refuse_newer(store / RESULTS, *version)


@contextmanager
def drafting(ledger: Ledger, store: Path, base: Base | None) -> Iterator[None]:
    """Drafts the results, lets the block write their case tables, and swaps them in."""
    with replacing(store / RESULTS, like=store / LEDGER) as draft:
        if base:
            shutil.copyfile(store / RESULTS, draft)
        with attached(ledger, draft, "STORAGE_VERSION 'v1.0.0'"):
            # The copy reaches the disk during the changes, so the checkpoint need not wait for it.
            with meanwhile(partial(flush, draft)), ledger.transaction():
                if base is None:
                    _write_store_info(ledger)
                # An earlier version's case tables last until a run rebuilds them, but no others do.
                last_run = base.last_run if base and base.is_current else 0
                if not last_run:
                    create_tables(ledger)
                copy_tables(ledger, last_run)
                yield
            ledger.execute("CHECKPOINT results")  # closing would hide a full disk


@contextmanager
def attached(ledger: Ledger, path: Path, options: str = "READ_ONLY") -> Iterator[None]:
    ledger.execute(f"ATTACH {literal(path)} AS results ({options})")
    try:
        yield
    finally:
        ledger.execute("DETACH DATABASE IF EXISTS results")


def _write_store_info(ledger: Ledger) -> None:
    ledger.execute(
        STORE_INFO.ddl("results.main") + STORE_INFO.comments("TABLE", "results.store_info")
    )
    ledger.execute(
        "INSERT INTO results.store_info VALUES ($format, $tool, $generation)",
        format=FORMAT_VERSION,
        tool=tool_version(),
        generation=f"{ledger.meta('generation')} {code_version()}",
    )
