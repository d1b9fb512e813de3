"""Writes the result tables as Parquet, so that a reader never has to see half a run.

    snapshots/<run>-<id>/<table>.parquet   written first, and never changed
    latest.json                            names the snapshot, once all of it is there
    <table>.parquet                        copies of it, for readers of a single table

A run's snapshots outlast the next run, for those still reading, unless something is forgotten.
"""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated

import duckdb
from pydantic import BaseModel, Field, ValidationError

from agreement_core.config import Project
from agreement_core.errors import AgreementError, LocationError
from agreement_core.publish.targets import Target, open_target
from agreement_core.store.ledger import Ledger
from agreement_core.support.paths import RESULTS
from agreement_core.support.sql import identifier, literal

MANIFEST = "latest.json"
_SNAPSHOTS = "snapshots"
_SNAPSHOT = re.compile(r"snapshots/\d+-[0-9a-f]{12}(/|$)")


class ParquetError(LocationError):
    """All else is published. Only the Parquet tables are behind."""


class Manifest(BaseModel):
    run_id: int
    as_of: date
    status: str
    folder: str
    tables: list[Annotated[str, Field(pattern=r"^\w+$")]]  # read back, to remove those dropped
    n_forgotten: int = 0  # files and cases of which no copy is left in the target

    @property
    def files(self) -> list[str]:
        return [f"{table}.parquet" for table in self.tables]


def publish_parquet(ledger: Ledger, project: Project) -> None:
    assert project.config.publish.parquet is not None
    n_forgotten = ledger.value("SELECT count(*) FROM forgotten")
    try:
        with _staging(project.store) as staging:
            manifest = _export(project.store, staging)
            with open_target(project.config.publish.parquet, project.folder) as target:
                _deliver(staging, manifest, target, n_forgotten)
    except AgreementError as error:
        raise ParquetError(
            f"{error}\n{project.store / RESULTS} is up to date. The Parquet tables are not, "
            "until a run can write them."
        ) from error


@contextmanager
def _staging(store: Path) -> Iterator[Path]:
    """Always the same folder, so that what a killed run left there does not outlive a `forget`."""
    folder = store / ".parquet"
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir()
        yield folder
    except (OSError, duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise LocationError(
            f"The tables cannot be prepared in {folder}: {str(error).splitlines()[0]}\n"
            "Check that disk's space and permissions, and the machine's free memory."
        ) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _export(store: Path, staging: Path) -> Manifest:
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
        manifest = Manifest(
            run_id=run_id,
            as_of=as_of,
            status=status,
            folder=f"{_SNAPSHOTS}/{run_id}-{uuid.uuid4().hex[:12]}",
            tables=[name for (name,) in db.sql("SHOW TABLES").fetchall()],
        )
        for table, file in zip(manifest.tables, manifest.files, strict=True):
            db.execute(f"COPY {identifier(table)} TO {literal(staging / file)} (FORMAT parquet)")
    return manifest


def _deliver(staging: Path, manifest: Manifest, target: Target, n_forgotten: int) -> None:
    def announce(n_forgotten: int) -> None:
        manifest.n_forgotten = n_forgotten
        (staging / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        target.put(staging / MANIFEST, MANIFEST)

    previous = _read_manifest(target) or manifest.model_copy()
    for file in manifest.files:
        target.put(staging / file, f"{manifest.folder}/{file}")
    # The count moves only once the erasing is done, so that a failure in it is made good later.
    announce(previous.n_forgotten)
    for file in manifest.files:
        target.copy(f"{manifest.folder}/{file}", file)
    for file in set(previous.files) - set(manifest.files):
        target.remove(file)

    if previous.n_forgotten != n_forgotten:
        _keep_only(target, manifest.folder)
        tables = {*previous.files, *manifest.files}
        target.erase_old_versions(lambda name: name in tables or bool(_SNAPSHOT.match(name)))
        announce(n_forgotten)
    elif previous.run_id != manifest.run_id:  # a decision on a review publishes a run again
        _keep_only(target, manifest.folder, f"{_SNAPSHOTS}/{previous.run_id}-")


def _read_manifest(target: Target) -> Manifest | None:
    try:
        return Manifest.model_validate_json(target.read(MANIFEST) or b"")
    except ValidationError:
        return None


def _keep_only(target: Target, *kept: str) -> None:
    """`kept` are how names start. Leaves alone whatever else a user keeps there."""
    for folder in (f"{_SNAPSHOTS}/{name}" for name in target.names_in(_SNAPSHOTS)):
        if _SNAPSHOT.match(folder) and not folder.startswith(kept):
            target.remove(folder)
