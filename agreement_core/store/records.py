"""Where batches of raw records lie.

They are files beside the ledger, not blobs in it: DuckDB rewrites a column of blobs whenever one
is added, which would make a night cost as much as all history.
"""

import io
import uuid
from collections.abc import Collection
from pathlib import Path

import polars as pl

from agreement_core.errors import StoreError
from agreement_core.support.atomic import copy_access, flush
from agreement_core.support.paths import RECORDS, is_in_a_store


class RecordFiles:
    """Files never change, and one that no committed batch names is swept away."""

    def __init__(self, ledger: Path) -> None:
        self.ledger, self.folder = ledger, ledger.with_name(RECORDS)

    def save(self, frame: pl.DataFrame) -> str:
        self.folder.mkdir(exist_ok=True)
        path = self.folder / f"{uuid.uuid4().hex}.parquet"
        buffer = io.BytesIO()  # so that a full disk raises OSError, not an error of Polars
        frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
        with path.open("xb") as file:
            copy_access(self.ledger, path)
            file.write(buffer.getbuffer())
        flush(path)
        return path.name

    def load(self, name: str) -> pl.DataFrame:
        try:
            return pl.read_parquet((self.folder / name).read_bytes())
        except (FileNotFoundError, pl.exceptions.ComputeError) as error:
            raise StoreError(
                f"{self.folder / name} is missing or damaged. It is part of the ledger: "
                "restore the whole store folder from a backup."
            ) from error

    def keep_only(self, names: Collection[str]) -> None:
        for path in self.folder.glob("*.parquet"):
            if path.name not in names and is_in_a_store(path):
                path.unlink()

    def flush(self) -> None:
        if self.folder.exists():
            flush(self.folder)


class NoRecords:
    """For a ledger in memory. It lasts one run, and only a later run would read records again."""

    def save(self, frame: pl.DataFrame) -> str:
        return ""

    def load(self, name: str) -> pl.DataFrame:
        raise AssertionError("A ledger in memory keeps no records.")

    def keep_only(self, names: Collection[str]) -> None:
        """Does nothing, since there are no files."""

    def flush(self) -> None:
        """Does nothing, since there is no disk to wait for."""
