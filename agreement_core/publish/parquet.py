"""Writes the result tables as Parquet, so that a reader never has to see half a run.

    snapshots/<run>-<id>/<table>.parquet   written first, and never changed
    latest.json                            names the snapshot, once all of it is there
    <table>.parquet                        copies of it, for readers of a single table

A run's snapshots outlast the next run, for those still reading, unless something is forgotten.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl

from agreement_core.config import Project
from agreement_core.errors import AgreementError, ConfigError, LocationError
from agreement_core.schemas.cases import LABELS
from agreement_core.store.fingerprints import digest
from agreement_core.store.forgotten import last_erasure
from agreement_core.store.ledger import Ledger
from agreement_core.store.parquet_target import (
    MANIFEST,
    SNAPSHOTS,
    Manifest,
    Target,
    is_snapshot,
    open_target,
    read_manifest,
)
from agreement_core.support.paths import RESULTS, STAGING
from agreement_core.support.sql import identifier, literal


class ParquetError(LocationError):
    """All else is published. Only the Parquet tables are behind."""


def write_parquet(ledger: Ledger, project: Project) -> Manifest:
    assert project.config.publish.parquet is not None
    try:
        with _staging(project.store) as staging:
            manifest = _export(project.store, staging, project.config.publish.labels)
            with open_target(project.config.publish.parquet, project.folder) as target:
                previous = _claim(target, staging, manifest, project.config.publish.parquet)
                _deliver(staging, manifest, previous, target, last_erasure(ledger))
        return manifest
    except AgreementError as error:
        raise ParquetError(
            f"{error}\n{project.store / RESULTS} is up to date. The Parquet tables are not, "
            "until a run can write them."
        ) from error


@contextmanager
def _staging(store: Path) -> Iterator[Path]:
    """Always the same folder, so that what a killed run left there does not outlive a `forget`."""
    folder = store / STAGING
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(0o700)
        yield folder
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise LocationError(
            f"The tables cannot be prepared in {folder}: {str(error).splitlines()[0]}\n"
            "Check that disk's space and permissions, and the machine's free memory."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _export(store: Path, staging: Path, with_labels: bool) -> Manifest:
    with duckdb.connect() as db:
        db.execute(f"""
            SET enable_progress_bar = false;
            SET temp_directory = {literal(staging / "spill")};
            ATTACH {literal(store / RESULTS)} AS results (READ_ONLY);
            USE results;
        """)
        ((run_id, as_of, status),) = db.sql(
            "SELECT run_id, as_of, status FROM latest_run"
        ).fetchall()
        tables = [name for (name,) in db.sql("SHOW TABLES").fetchall() if not name.startswith("_")]
        manifest = Manifest(
            run_id=run_id,
            as_of=as_of,
            status=status,
            store=digest(store),
            folder=f"{SNAPSHOTS}/{run_id}-{uuid.uuid4().hex[:12]}",
            tables=[name for name in tables if with_labels or name != LABELS.name],
        )
        for table, file in zip(manifest.tables, manifest.files, strict=True):
            db.execute(f"COPY {identifier(table)} TO {literal(staging / file)} (FORMAT parquet)")
    return manifest


def _claim(target: Target, staging: Path, manifest: Manifest, address: str) -> Manifest | None:
    """Refuses a target in which publishing would replace another's file. Returns its manifest."""
    previous = read_manifest(target)
    remedy = "Set `parquet` under [publish] to a folder of its own."
    if previous and (stranger := _other_project(target, previous, manifest, staging)):
        raise ConfigError(
            f"{address} holds the tables of another store, of the project '{stranger}'. {remedy} "
            "If that store is gone for good, delete its tables."
        )
    ours = {MANIFEST, *previous.files} if previous else set()
    for name in sorted({MANIFEST, *manifest.files} - ours):
        if target.has(name):
            raise ConfigError(f"{address} has a {name} that this store did not write. {remedy}")
    return previous


def _other_project(
    target: Target, previous: Manifest, manifest: Manifest, staging: Path
) -> str | None:
    """Returns the project that wrote the target, unless its `runs` show that this store did."""
    data = target.read("runs.parquet") or target.read(f"{previous.folder}/runs.parquet")
    try:
        theirs = pl.read_parquet(data or b"", columns=["finished_at", "project"]).sort(
            "finished_at"
        )
    except pl.exceptions.PolarsError:
        return "unknown"
    ours = pl.read_parquet((staging / "runs.parquet").read_bytes()).sort("finished_at")
    is_known = theirs["finished_at"].is_in(ours["finished_at"].implode())
    # A copy of a store has its runs too, so it must also have kept its place or its name.
    has_its_place = previous.store == manifest.store if previous.store else is_known[-1]
    is_ours = is_known[0] and (has_its_place or theirs["project"][-1] == ours["project"][-1])
    return None if is_ours else str(theirs["project"][-1])


def _deliver(
    staging: Path,
    manifest: Manifest,
    previous: Manifest | None,
    target: Target,
    erasure: str | None,
) -> None:
    def announce(erasure: str | None) -> None:
        manifest.erasure = erasure
        (staging / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        target.put(staging / MANIFEST, MANIFEST)

    previous = previous or manifest.model_copy()
    for file in manifest.files:
        target.put(staging / file, f"{manifest.folder}/{file}")
    # An erasure is announced only once it is done, so that a failure in it is made good later.
    announce(previous.erasure)
    for file in manifest.files:
        target.copy(f"{manifest.folder}/{file}", file)
    for file in set(previous.files) - set(manifest.files):
        target.remove(file)
    if previous.erasure != erasure:
        _keep_only(target, manifest.folder)
        tables = {*previous.files, *manifest.files}
        target.erase_old_versions(lambda name: name in tables or is_snapshot(name))
        announce(erasure)
    elif previous.run_id != manifest.run_id:  # a decision on a review publishes a run again
        _keep_only(target, manifest.folder, f"{SNAPSHOTS}/{previous.run_id}-")


def _keep_only(target: Target, *kept: str) -> None:
    """Removes the snapshots whose names start with none of `kept`, and nothing of the user's."""
    for folder in (f"{SNAPSHOTS}/{name}" for name in target.names_in(SNAPSHOTS)):
        if is_snapshot(folder) and not folder.startswith(kept):
            target.remove(folder)
