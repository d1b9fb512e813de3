"""The store's folder: one writer at a time, and failures of the disk in plain words."""

import datetime as dt
import getpass
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import filelock

from agreement_core.errors import StoreError
from agreement_core.store.ledger import Ledger
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import LEDGER, RESULTS
from agreement_core.support.sql import identifier, literal

PATIENCE_SECONDS = 10

_DISK_FAILURES = (
    OSError,
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
)


@contextmanager
def open_ledger(store: Path, *, create: bool = False) -> Iterator[Ledger]:
    """The ledger, for this process alone until the block ends."""
    _check_folder(store, create)
    try:
        store.mkdir(parents=True, exist_ok=True)
        with _lock(store):
            ledger = _open(store / LEDGER)
            try:
                _sweep(ledger)  # after a run that was killed
                yield ledger
                _sweep(ledger)
            finally:
                ledger.db.close()
    except _DISK_FAILURES as error:
        raise StoreError(
            f"The store {store} cannot be used: {str(error).splitlines()[0]}\n"
            "What was published is whole. Check the disk's space and permissions, then run again."
        ) from error


def rewrite_ledger(ledger: Ledger, store: Path) -> None:
    """Copies the live rows to a new file, since deleted ones linger in free blocks."""
    _sweep(ledger)
    with replacing(store / LEDGER) as draft:
        source = identifier(ledger.value("SELECT current_database()"))
        ledger.execute(
            f"CHECKPOINT; ATTACH {literal(draft)} AS fresh; COPY FROM DATABASE {source} TO fresh;"
            "CHECKPOINT fresh; DETACH fresh"
        )
        ledger.db.close()
    ledger.db = Ledger(store / LEDGER).db


def _check_folder(store: Path, create: bool) -> None:
    if (store / LEDGER).exists():
        return
    if (store / RESULTS).exists():
        raise StoreError(
            f"{store} has results but no {LEDGER}, so their history cannot be continued. "
            "Restore the whole folder from a backup, or choose another --store."
        )
    if not create:
        raise StoreError(f"There is no store at {store}. Run `agreement run`, or name --store.")


def _open(path: Path) -> Ledger:
    if not path.exists():
        # Made aside, because DuckDB cannot open a file whose first write was cut short.
        with replacing(path) as draft, Ledger(draft).db as db:
            db.execute("CHECKPOINT")
    return Ledger(path)


def _sweep(ledger: Ledger) -> None:
    ledger.records.keep_only({name for (name,) in ledger.rows("SELECT name FROM batches")})


@contextmanager
def _lock(store: Path) -> Iterator[None]:
    """The system lets go of the lock when its holder dies, so none is ever stale."""
    holder = store / "lock.holder"
    lock = filelock.FileLock(store / "lock", timeout=PATIENCE_SECONDS)
    try:
        lock.acquire()
    except filelock.Timeout:
        who = "another process"
        with suppress(FileNotFoundError):
            who = holder.read_text(encoding="utf-8")
        raise StoreError(f"The store {store} is busy: held by {who}. Try again later.") from None
    try:
        now = dt.datetime.now(dt.UTC)
        who = f"process {os.getpid()} of {user()} on {socket.gethostname()}"
        holder.write_text(f"{who} since {now:%Y-%m-%d %H:%M:%S} UTC", encoding="utf-8")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()


def user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
