"""A file that is due to be read, and how its reading ended."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from agreement_core.config.addresses import WEB
from agreement_core.ingest.locations import Found
from agreement_core.ingest.mapper import Mapper
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.readers import Records
from agreement_core.store.catalog import Batch, KnownFile
from agreement_core.store.fingerprints import Stale

_BYTES_AT_ONCE = 16_000_000
_BYTES_TOGETHER = 4_000_000
_FILES_TOGETHER = 1_000


@dataclass(frozen=True)
class Job:
    file: KnownFile
    found: Found
    mapper: Mapper
    is_named: bool  # on the command line
    replaces: bool  # its earlier content was wrong
    base: KnownFile | None  # whose content it may repeat: its own, or an earlier export's
    # Why its last good content must be read again although the bytes are the same, if it must.
    reread: Stale | None

    @property
    def is_served(self) -> bool:
        return self.found.path.startswith(WEB)


@dataclass(frozen=True)
class Content:
    records: Records  # with only their row numbers left
    mapped: list[Mapped]
    size: int
    ends_mid_line: bool
    completes_last_line: bool  # the base was cut short in a row that this content has whole
    matches: pl.Series  # each record's index in the base's content, null for a new one
    batch: Batch | None  # the new records, saved but not yet numbered
    labels: Iterable[Mapped]  # theirs
    is_rescoring: bool = False  # a model was run again, so none of its rows repeats an earlier one
    is_in_parts: bool = False  # then `mapped` has only examples of the labels


@dataclass(frozen=True)
class Delivery:
    job: Job
    sha256: str | None  # None if the file was being written, or was not read to its end
    content: Content | None = None  # None unless it is new and good
    refusal: str | None = None
    is_forgotten: bool = False


def in_groups(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Yields as many files at a time as are held in memory until they are stored."""
    group: list[Job] = []
    size = 0
    for job in jobs:
        group.append(job)
        size += job.found.size
        if size >= _BYTES_AT_ONCE:
            yield group
            group, size = [], 0
    if group:
        yield group


def in_bundles(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    """Yields runs of small files, to be mapped together, and each other file by itself."""
    bundle: list[Job] = []
    size = 0
    for job in jobs:
        own = _BYTES_TOGETHER + 1 if job.is_served else job.found.size
        if bundle and (size + own > _BYTES_TOGETHER or len(bundle) == _FILES_TOGETHER):
            yield bundle
            bundle, size = [], 0
        bundle.append(job)
        size += own
    if bundle:
        yield bundle
