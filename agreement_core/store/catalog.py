"""Which files are known, and which records each of them holds.

A batch is the records that one delivery was the first to bring. A file holds records of one or
more batches, and re-exports of the same rows hold the same ones, so a record is stored once.
"""

import shlex
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agreement_core.model.records import READ_AT, ROW_NUMBER, Records
from agreement_core.store.ledger import Ledger
from agreement_core.store.records import beside_strays

Mask = NDArray[np.bool_]
# Where each row of a file lies in the ledger.
PLACES = pl.Schema({"batch_id": pl.Int32, "position": pl.Int32, ROW_NUMBER: pl.Int32})


@dataclass
class KnownFile:
    file_id: int
    path: str
    sheet: str | None
    sources: str = "[]"  # those that it was last read under, as JSON
    is_counted: bool = True  # False while it is excluded
    is_gone: bool = False
    stamp: str | None = None  # its size and times, when those can be trusted to show a change
    sha256: str | None = None
    refusal: str | None = None  # why the content with that digest was not taken
    # The rest describes its last good content.
    good_sha256: str | None = None
    good_size: int = 0
    ends_mid_line: bool = False
    format: str = ""
    delivered_run: int = 0
    content: bytes | None = None  # PLACES, packed
    n_rows: int = 0
    misfit: str | None = None  # why it would be refused under today's config
    reader_notes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    multilabel: list[str] = field(default_factory=list)
    sole_rater: str | None = None
    former_paths: list[str] = field(default_factory=list)  # which old notes may name

    def move(self, path: str) -> None:
        self.former_paths.append(self.path)
        self.path, self.stamp = path, None

    @property
    def name(self) -> str:
        return f"{self.path} [{self.sheet}]" if self.sheet else self.path

    @property
    def places(self) -> pl.DataFrame:
        steps = np.frombuffer(zlib.decompress(self.content) if self.content else b"", np.int32)
        columns = steps.reshape(len(PLACES), len(steps) // len(PLACES)).cumsum(1, np.int32)
        return pl.DataFrame(list(columns), PLACES, orient="col")

    def set_content(self, places: pl.DataFrame) -> None:
        self.n_rows = places[ROW_NUMBER].n_unique()
        # Neighbouring rows nearly always lie side by side, so the steps compress to nothing.
        steps = np.empty((len(PLACES), places.height), np.int32)
        for row, name in zip(steps, PLACES, strict=True):
            row[:] = places[name].to_numpy()
            row[1:] -= row[:-1]
        self.content = zlib.compress(steps.ravel().data, 1)


@dataclass
class Batch:
    batch_id: int
    name: str
    format: str
    size: int
    day_first: bool | None  # how its whole file settled dates like 03/04

    @property
    def is_in_pieces(self) -> bool:
        return " " in self.name


@dataclass
class Holding:
    """The records of a batch that count for a file, from one run until another withdrew some."""

    file_id: int
    batch_id: int
    brought_run: int
    from_run: int
    to_run: int | None
    bits: bytes
    sources: str  # the last that could map them, as JSON
    fault: str | None = None  # why not even those can any more

    def mask(self, size: int) -> Mask:
        packed = np.frombuffer(zlib.decompress(self.bits), np.uint8)
        return np.unpackbits(packed, count=size).astype(bool)

    def counts_in(self, run_id: int) -> bool:
        return self.from_run <= run_id and (self.to_run is None or run_id < self.to_run)


def pack(mask: Mask) -> bytes:
    return zlib.compress(np.packbits(mask).tobytes(), 1)


def _at(frame: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    """Spares the copy where the distinct `positions` are all of them, in order."""
    return frame if len(positions) == frame.height and positions.is_sorted() else frame[positions]


class Catalog:
    """Small enough to hold in memory and write back whole."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.files = [KnownFile(*row) for row in ledger.rows("FROM known_files ORDER BY file_id")]
        self.batches = {row[0]: Batch(*row) for row in ledger.rows("FROM batches")}
        self.holdings: dict[int, list[Holding]] = defaultdict(list)
        for row in ledger.rows("FROM holdings"):
            self.holdings[row[0]].append(Holding(*row))
        self._last_file = max((file.file_id for file in self.files), default=0)
        self._last_batch = max(self.batches, default=0)
        self._first_read = dict(
            ledger.rows("""
                SELECT batch_id, min(finished_at)
                FROM holdings JOIN published.runs ON run_id = brought_run GROUP BY ALL
            """)
        )

    def save(self) -> None:
        self._drop_stray_records()
        self.ledger.records.flush()
        holdings = [holding for held in self.holdings.values() for holding in held]
        self._write("known_files", self.files)
        self._write("batches", self.batches.values())
        self._write("holdings", holdings)

    def _drop_stray_records(self) -> None:
        """Saves anew the batches whose file also holds records that were erased or refused."""
        named, records = {each.name: each for each in self.batches.values()}, self.ledger.records
        for names in beside_strays(named):
            saved = records.save_together([next(records.load(name)) for name in names])
            for old, new in zip(names, saved, strict=True):
                named[old].name = new

    def _write(self, table: str, rows: Iterable[Any]) -> None:
        schema = self.ledger.frame(f"FROM {table} LIMIT 0").schema
        self.ledger.execute(f"DELETE FROM {table}")
        self.ledger.insert(table, pl.DataFrame([vars(row) for row in rows], schema))

    def add_file(self, path: str, sheet: str | None) -> KnownFile:
        self._last_file += 1
        self.files.append(KnownFile(self._last_file, path, sheet))
        return self.files[-1]

    def add_batch(self, batch: Batch) -> int:
        self._last_batch = number = self._last_batch + 1
        self.batches[number] = replace(batch, batch_id=number)
        return number

    def records(self, batch_id: int) -> Records:
        pieces = [records.frame for _, records in self.pieces(batch_id)]
        return Records(pl.concat(pieces, how="diagonal"), self.batches[batch_id].format)

    def pieces(self, batch_id: int) -> Iterator[tuple[int, Records]]:
        """Yields a batch's records a piece at a time, each with the position of its first."""
        batch, start = self.batches[batch_id], 0
        for frame in self.ledger.records.load(batch.name):
            if READ_AT not in frame:  # format 1 did not note it
                read_at = pl.lit(self._first_read.get(batch_id), pl.Datetime("us"))
                frame = frame.with_columns(read_at.alias(READ_AT))
            yield start, Records(frame, batch.format)
            start += frame.height

    def brought_by(self, runs: Collection[int]) -> set[int]:
        """Returns the batches of which those runs brought any record."""
        holdings = (holding for held in self.holdings.values() for holding in held)
        return {holding.batch_id for holding in holdings if holding.brought_run in runs}

    def lineages(self) -> dict[int, int]:
        """Maps each batch that continues a file, or an earlier export of it, to the first one."""
        earlier: dict[int, int] = {}
        for held in self.holdings.values():
            first, *later = sorted({holding.batch_id for holding in held}) or [0]
            earlier |= {batch: min(first, earlier.get(batch, first)) for batch in later}
        for batch in sorted(earlier):
            earlier[batch] = earlier.get(earlier[batch], earlier[batch])
        return earlier

    def content(self, file: KnownFile) -> Records | None:
        """Returns a file's last good content, in its own order and with its own row numbers."""
        return self.gather(file.places)

    def gather(self, places: pl.DataFrame) -> Records | None:
        if not (parts := list(self.parts(places))):
            return None
        frame = pl.concat((records.frame for _, records in parts), how="diagonal")
        order = pl.concat(index for index, _ in parts).arg_sort()
        return Records(_at(frame, order), self.batches[places["batch_id"][0]].format)

    def parts(self, places: pl.DataFrame) -> Iterator[tuple[pl.Series, Records]]:
        """Yields the records at some places a stored piece at a time, with the index of each."""
        for (batch_id,), own in (
            places.with_row_index().partition_by("batch_id", as_dict=True).items()
        ):
            positions = own["position"].to_numpy()
            for start, records in self.pieces(batch_id):
                is_here = (start <= positions) & (positions < start + records.frame.height)
                if (here := own.filter(is_here)).height:
                    frame = _at(records.frame, here["position"] - start)
                    if ROW_NUMBER in here:
                        frame = frame.with_columns(here[ROW_NUMBER].cast(pl.Int64))
                    yield here["index"], Records(frame, records.format)

    def day_first(self, file: KnownFile) -> bool | None:
        settled = (self.batches[held.batch_id].day_first for held in self.holdings[file.file_id])
        return next((order for order in reversed(list(settled)) if order is not None), None)

    def held(self, file: KnownFile) -> list[Holding]:
        return [holding for holding in self.holdings[file.file_id] if holding.to_run is None]

    def held_mask(self, batch: Batch) -> Mask:
        """Marks the records of a batch that any file holds, or once held."""
        holdings = (h for held in self.holdings.values() for h in held)
        masks = [h.mask(batch.size) for h in holdings if h.batch_id == batch.batch_id]
        return reduce(np.logical_or, masks, np.zeros(batch.size, bool))

    def hold(self, file: KnownFile, places: pl.DataFrame, run_id: int) -> set[int]:
        """Starts to count some records for a file. Returns their batches."""
        masks = self._masks(places)
        self.holdings[file.file_id] += [
            Holding(file.file_id, batch_id, run_id, run_id, None, pack(mask), file.sources)
            for batch_id, mask in masks.items()
        ]
        return set(masks)

    def withdraw(self, file: KnownFile, places: pl.DataFrame, run_id: int) -> set[int]:
        """Stops counting some records for a file. Returns their batches."""
        masks = self._masks(places)
        for holding in self.held(file):
            if (gone := masks.get(holding.batch_id)) is None:
                continue
            holding.to_run = run_id
            if (rest := holding.mask(len(gone)) & ~gone).any():
                kept = replace(holding, from_run=run_id, to_run=None, bits=pack(rest))
                self.holdings[file.file_id].append(kept)
        return set(masks)

    def superseded(self, file: KnownFile) -> pl.DataFrame:
        """Returns where the records lie that count for a file but have left its content."""
        present = self._masks(file.places)
        parts = [PLACES.to_frame().drop(ROW_NUMBER)]
        for holding in self.held(file):
            mask = holding.mask(self.batches[holding.batch_id].size)
            positions = np.flatnonzero(mask & ~present.get(holding.batch_id, np.False_))
            batches = np.full_like(positions, holding.batch_id)
            parts.append(pl.DataFrame([batches, positions], parts[0].schema, orient="col"))
        return pl.concat(parts)

    def _masks(self, places: pl.DataFrame) -> dict[int, Mask]:
        masks = {}
        batches, positions = places["batch_id"].to_numpy(), places["position"].to_numpy()
        lowest = batches.min() if len(batches) else 0
        for batch_id in (np.flatnonzero(np.bincount(batches - lowest)) + lowest).tolist():
            masks[batch_id] = np.zeros(self.batches[batch_id].size, bool)
            masks[batch_id][positions[batches == batch_id]] = True
        return masks

    def problem(self, file: KnownFile) -> str | None:
        """Returns why this file makes a run partial, if it does."""
        fault = next((held.fault for held in self.held(file) if held.fault), None)
        again = f"agreement run --replace {shlex.quote(file.path)}"
        earlier = fault and (
            f"Its earlier content cannot be read under this config. {fault} "
            f"If that content was wrong, drop it with `{again}`."
        )
        return file.refusal or file.misfit or earlier
