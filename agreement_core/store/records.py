"""Where batches of raw records lie.

They are files beside the ledger, not blobs in it: DuckDB rewrites a column of blobs whenever one
is added, which would make a night cost as much as all history.

A batch's name lists its pieces, with spaces between. A piece is a whole file, or as
`FILE:START:ROWS:TOTAL` some rows of a file that small batches share.
"""

import io
import math
import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import polars as pl

from agreement_core.errors import StoreError
from agreement_core.support.atomic import copy_access, flush
from agreement_core.support.paths import RECORDS, is_in_a_store


class RecordsInMemory:
    """Saves and loads batches as Parquet. This class keeps the bytes for a ledger in memory."""

    def __init__(self) -> None:
        self._shared = "", pl.DataFrame()  # the file that was read last
        self._held: dict[str, bytes] = {}

    def save(self, frame: pl.DataFrame) -> str:
        file = f"{uuid.uuid4().hex}.parquet"
        buffer = io.BytesIO()  # so that a full disk raises OSError, not an error of Polars
        frame.write_parquet(buffer, compression="zstd", compression_level=1, statistics=False)
        self._write(file, buffer.getvalue())
        return file

    def save_like(self, name: str, frame: pl.DataFrame) -> str:
        """Saves a batch's edited records in as many pieces as it had."""
        size = math.ceil(frame.height / len(name.split()))
        return " ".join(map(self.save, frame.iter_slices(size)))

    def save_together(self, frames: Sequence[pl.DataFrame]) -> list[str]:
        """Saves batches with the same columns in one file, and returns the name of each."""
        alike, names = defaultdict(list), [""] * len(frames)
        for at, frame in enumerate(frames):
            alike[tuple(frame.columns)].append(at)
        for members in alike.values():
            shared = pl.concat([frames[at] for at in members], rechunk=True)
            file, start = self.save(shared), 0
            for at in members:
                rows = f":{start}:{frames[at].height}:{shared.height}"
                names[at] = file + rows * (len(members) > 1)
                start += frames[at].height
        return names

    def load(self, name: str) -> Iterator[pl.DataFrame]:
        """Yields a batch's records, a piece at a time."""
        for piece in name.split():
            file, *rows = piece.split(":")
            if not rows:
                yield self._read(file)
                continue
            if (shared := self._shared)[0] != file:
                self._shared = shared = file, self._read(file)
            yield shared[1].slice(int(rows[0]), int(rows[1]))

    def keep_only(self, names: Collection[str]) -> None:
        """Does nothing, since a ledger in memory lasts one run."""

    def flush(self) -> None:
        """Does nothing, since there is no disk to wait for."""

    def _write(self, file: str, data: bytes) -> None:
        self._held[file] = data

    def _read(self, file: str) -> pl.DataFrame:
        return pl.read_parquet(self._held[file])


class RecordFiles(RecordsInMemory):
    """Keeps the bytes in files, which never change. One that no batch names is swept away."""

    def __init__(self, ledger: Path) -> None:
        super().__init__()
        self.ledger, self.folder = ledger, ledger.with_name(RECORDS)

    def keep_only(self, names: Collection[str]) -> None:
        kept = {piece.partition(":")[0] for name in names for piece in name.split()}
        for path in self.folder.glob("*.parquet"):
            if path.name not in kept and is_in_a_store(path):
                path.unlink()

    def flush(self) -> None:
        if self.folder.exists():
            flush(self.folder)

    def _write(self, file: str, data: bytes) -> None:
        self.folder.mkdir(exist_ok=True)
        with (path := self.folder / file).open("xb") as stream:
            copy_access(self.ledger, path)
            stream.write(data)
        flush(path)

    def _read(self, file: str) -> pl.DataFrame:
        try:
            return pl.read_parquet((self.folder / file).read_bytes())
        except (FileNotFoundError, pl.exceptions.ComputeError) as error:
            raise StoreError(
                f"{self.folder / file} is missing or damaged. It is part of the ledger: "
                "restore the whole store folder from a backup."
            ) from error


def beside_strays(names: Collection[str]) -> list[list[str]]:
    """Returns, for each shared file that has rows of none of these batches, those that it holds."""
    held, missing = defaultdict(list), Counter[str]()
    for name in filter(lambda name: ":" in name, names):
        file, _, rows, total = name.split(":")
        held[file].append(name)
        missing[file] = missing.get(file, int(total)) - int(rows)
    return [batches for file, batches in held.items() if missing[file]]
