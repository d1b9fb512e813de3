"""The store's folder: one writer at a time, no file of the user's touched, and disk errors."""

import datetime as dt
import getpass
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import filelock

from agreement_core.errors import StoreError
from agreement_core.store import migrations
from agreement_core.store.ledger import Ledger
from agreement_core.store.long_texts import make_room
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import LEDGER, LOCK, LOCK_HOLDER, RESULTS, SPILL, STORE_ENTRIES
from agreement_core.support.sql import identifier, literal

PATIENCE_SECONDS = 10
_HOLDS_ERASED_BYTES = "holds_erased_bytes"
_DISK_FAILURES = (
    OSError,
    duckdb.IOException,
    duckdb.FatalException,
    duckdb.TransactionException,
    duckdb.OutOfMemoryException,
)


@contextmanager
def open_ledger(store: Path, *, create: bool = False, migrate: bool = True) -> Iterator[Ledger]:
    """Yields the ledger, for this process alone until the block ends."""
    try:
        _prepare_folder(store, create)
        with _lock(store):
            ledger = _connect(store / LEDGER)
            try:
                migrations.require_readable(ledger)
                if migrate:
                    migrations.migrate(ledger)
                    make_room(ledger)
                tidy(ledger)  # after a command that was killed
                yield ledger
                tidy(ledger)
            finally:
                ledger.db.close()
    except _DISK_FAILURES as error:
        raise StoreError(
            f"The store {store} cannot be used: {str(error).splitlines()[0]}\n"
            "What was published is whole. Check the disk's space and permissions, then run again."
        ) from error


def note_erasure(ledger: Ledger) -> None:
    """Makes the next `tidy` rewrite the ledger, even if this process does not live to call it."""
    ledger.set_meta(_HOLDS_ERASED_BYTES, "yes")


def tidy(ledger: Ledger) -> None:
    """Deletes the record files that no batch names, and the bytes of whatever was erased."""
    ledger.records.keep_only({name for (name,) in ledger.rows("SELECT name FROM batches")})
    if ledger.path and ledger.meta(_HOLDS_ERASED_BYTES):
        _rewrite(ledger, ledger.path)
        ledger.set_meta(_HOLDS_ERASED_BYTES, "")


def _rewrite(ledger: Ledger, path: Path) -> None:
    """Copies the live rows to a new file, since deleted ones linger in free blocks."""
    with replacing(path) as draft:
        source = identifier(ledger.value("SELECT current_database()"))
        ledger.execute(
            f"CHECKPOINT; ATTACH {literal(draft)} AS fresh; COPY FROM DATABASE {source} TO fresh;"
            "CHECKPOINT fresh; DETACH fresh"
        )
        ledger.db.close()
    shutil.rmtree(path.with_name(SPILL), ignore_errors=True)  # a killed run's temporary data
    ledger.db = Ledger(path).db
    make_room(ledger)


def _prepare_folder(store: Path, create: bool) -> None:
    if (store / LEDGER).exists():
        return
    if (store / RESULTS).exists():
        raise StoreError(
            f"{store} has results but no {LEDGER}, so their history cannot be continued. "
            "Restore the whole folder from a backup, or choose another --store."
        )
    if not create:
        raise StoreError(f"There is no store at {store}. Run `agreement run`, or name --store.")
    taken = {name for name in STORE_ENTRIES if (store / name).exists()}
    if LOCK in taken and not (store / LOCK).stat().st_size:
        taken -= {LOCK, LOCK_HOLDER}  # of a first run that was killed, or is under way
    if taken and not (store / LEDGER).exists():
        raise StoreError(
            f"{store} is no store, but has a '{min(taken)}', which a store would overwrite. "
            "Choose another --store, such as a new folder."
        )
    store.mkdir(0o700, parents=True, exist_ok=True)


def _connect(path: Path) -> Ledger:
    if not path.exists():
        # Made aside, because DuckDB cannot open a file whose first write was cut short.
        with replacing(path) as draft, migrations.create(Ledger(draft)).db as db:
            db.execute("CHECKPOINT")
            with suppress(OSError):  # some shares have no modes
                draft.chmod(0o600)  # the store's other files take their access from this one
    return Ledger(path)


@contextmanager
def _lock(store: Path) -> Iterator[None]:
    """Holds the store's lock. The system frees it when its holder dies, so none is ever stale."""
    holder = store / LOCK_HOLDER
    lock = filelock.FileLock(store / LOCK, timeout=PATIENCE_SECONDS)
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
