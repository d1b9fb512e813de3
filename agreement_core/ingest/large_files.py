"""Reads, compares and maps a large file a part at a time, so that it need not fit in memory.

A few numbers are kept for each row, and none of its text. A file whose parts cannot stand for the
whole raises IndivisibleError, and is then read as a small one is.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import IO

import polars as pl

from agreement_core.config import Source
from agreement_core.errors import IndivisibleError, RefusedFileError
from agreement_core.ingest.difference import Comparison
from agreement_core.ingest.jobs import Content
from agreement_core.ingest.locations import Found
from agreement_core.ingest.mapper import Mapper, day_first, refusal
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.mapping.in_parts import PartMapper, copied
from agreement_core.ingest.mapping.last_rows import open_end
from agreement_core.ingest.mapping.times import AmbiguousTimeError
from agreement_core.ingest.readers import Records
from agreement_core.ingest.readers.parts import read_parts
from agreement_core.ingest.readers.registry import TABLE
from agreement_core.ingest.readers.tables import check_size
from agreement_core.model.records import RESERVED, ROW_NUMBER
from agreement_core.store.catalog import Batch, Catalog, KnownFile
from agreement_core.support.normalize import fold

LARGE_BYTES = 100_000_000
_GZIP_RATIO = 8


def is_large(found: Found) -> bool:
    return found.size * (_GZIP_RATIO if found.path.endswith(".gz") else 1) > LARGE_BYTES


class _NewColumnsError(Exception):
    """A part has a column that those above it lacked, as a key of JSON Lines may come late."""


def read_in_parts(
    stream: IO[bytes],
    mapper: Mapper,
    catalog: Catalog,
    prepared: Callable[[Records, bytes, bool], Records],
    compare: Callable[[], Comparison],
    completes: Callable[[Comparison, Records], bool],
) -> Content:
    """Saves a file's new records. Their labels are mapped once more, as they are asked for."""
    columns: list[str] = []
    while True:
        comparison, mappers = compare(), _PartMappers(mapper, day_first=None)
        rows, pieces, notes, is_completed, end = [], [], dict[str, None](), False, b""
        try:
            for part in read_parts(stream, mapper.path.name, mapper.sources[0]):
                end = open_end(part.data) if part.is_last else b""
                try:
                    records = _with_columns(part.records, columns)
                    records, matches, new = comparison.split(
                        prepared(records, end, not part.is_last)
                    )
                    mappers.add(records)
                except RefusedFileError as error:
                    # A later row may settle the order of day and month, or bring a missing key.
                    if isinstance(error, AmbiguousTimeError) or not part.has_header:
                        raise IndivisibleError from error
                    raise
                rows.append(
                    pl.DataFrame([records.frame[ROW_NUMBER].cast(pl.Int32), matches.alias("match")])
                )
                notes |= dict.fromkeys(records.notes)
                is_completed = is_completed or completes(comparison, new)
                if new.frame.height:
                    pieces.append(catalog.ledger.records.save(new.frame))
            break
        except _NewColumnsError:
            continue
    numbers, mapped = pl.concat(rows, rechunk=True), mappers.summaries()
    check_size(numbers.height, len(columns))
    if reason := refusal(mapped):
        raise RefusedFileError(reason)
    name, order = " ".join(pieces), day_first(mapped)
    return Content(
        records=Records(numbers[[ROW_NUMBER]], TABLE.name, tuple(notes)),
        mapped=mapped,
        size=stream.seek(0, 2),
        ends_mid_line=bool(end),
        completes_last_line=is_completed,
        matches=numbers["match"],
        batch=Batch(0, name, TABLE.name, numbers["match"].null_count(), order) if pieces else None,
        labels=(
            each
            for frame in catalog.ledger.records.load(name)
            for each in mapper(Records(frame, TABLE.name), order)
        ),
        is_in_parts=True,
    )


def _with_columns(records: Records, columns: list[str]) -> Records:
    """Gives a part all the file's `columns`, and adds its own to that list."""
    frame, is_first = records.frame, not columns
    columns += (new := [name for name in frame.columns if name not in (*columns, *RESERVED)])
    if len(set(map(fold, columns))) < len(columns):
        raise IndivisibleError  # such keys are told apart by their place among all
    if new and not is_first:
        raise _NewColumnsError
    absent = {name: pl.lit(None, pl.String) for name in columns if name not in frame.columns}
    reserved = [name for name in frame.columns if name in RESERVED and name != ROW_NUMBER]
    return replace(records, frame=frame.with_columns(**absent)[[ROW_NUMBER, *columns, *reserved]])


class _PartMappers:
    """A PartMapper for each source of a file."""

    def __init__(self, mapper: Mapper, day_first: bool | None) -> None:
        self._mapper, self._refusal = mapper, dict[int, str]()
        self._each = [PartMapper(s, mapper.config, mapper.path, day_first) for s in mapper.sources]

    def add(self, records: Records) -> None:
        for at, each in enumerate(self._each):
            if reason := self._mapper.within_limits(each.add(records)).refusal:
                self._refusal.setdefault(at, reason)

    def summaries(self) -> list[Mapped]:
        return [
            replace(summary, refusal=summary.refusal or self._refusal.get(at))
            for at, summary in enumerate(each.summary() for each in self._each)
        ]


def _is_stored_in_parts(catalog: Catalog, file: KnownFile) -> bool:
    batches = (catalog.batches[held.batch_id] for held in catalog.holdings[file.file_id])
    is_big = file.good_size > LARGE_BYTES or any(batch.is_in_pieces for batch in batches)
    return is_big and file.format == TABLE.name and file.n_rows > 0


def map_content(catalog: Catalog, file: KnownFile, mapper: Mapper) -> list[Mapped]:
    """Maps a file's last good content. Of a large one, only examples of the labels are kept."""
    order = catalog.day_first(file)
    if _is_stored_in_parts(catalog, file):
        mappers = _PartMappers(mapper, order)
        try:
            for _, records in catalog.parts(file.places):
                mappers.add(mapper.padded(records))
            return mappers.summaries()
        except (IndivisibleError, AmbiguousTimeError):
            pass
    return mapper.stored(catalog.content(file), order)


def map_to_compare(
    catalog: Catalog,
    places: pl.DataFrame,
    mapper: Mapper,
    order: bool | None,
    like: Sequence[Mapped] = (),
) -> list[Mapped]:
    """Maps some stored records for `count_edits`. With `like`, it keeps only the cases in that."""
    is_wanted = pl.lit(True)
    if like:
        ids = pl.concat(each.case_attributes["case_id"] for each in like).unique()
        is_wanted = pl.col("case_id").is_in(ids.implode())
    by_source: list[list[Mapped]] = [[] for _ in mapper.sources]
    for _, records in catalog.parts(places):
        mapped = mapper.stored(records, order)
        for source, parts, each in zip(mapper.sources, by_source, mapped, strict=True):
            attributes = each.case_attributes
            if isinstance(source, Source):  # beside labels, a note or a duration changes often
                attributes = attributes[["case_id"]].unique()
            labels, attributes = (copied(r.filter(is_wanted)) for r in (each.labels, attributes))
            parts.append(replace(each, labels=labels, case_attributes=attributes))
    return [
        replace(
            parts[0],
            labels=pl.concat(each.labels for each in parts),
            case_attributes=pl.concat((each.case_attributes for each in parts), how="diagonal"),
            rejections=pl.concat(each.rejections for each in parts),
        )
        for parts in by_source
        if parts
    ]
