"""Reads one file that may have changed. This touches no table, so several run at once."""

from dataclasses import dataclass, replace

import polars as pl

from agreement_core.config import Project
from agreement_core.errors import RefusedFileError
from agreement_core.ingest import readers
from agreement_core.ingest.difference import match_rows
from agreement_core.ingest.locations import Found, fetch
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.readers import Records
from agreement_core.ingest.reading import Mapper, day_first, refusal
from agreement_core.ingest.survey import digest
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Batch, Catalog, KnownFile
from agreement_core.store.forgotten import Forgotten
from agreement_core.support.text import counted


@dataclass(frozen=True)
class Job:
    file: KnownFile
    found: Found
    mapper: Mapper
    is_named: bool  # on the command line
    replaces: bool  # its earlier content was wrong
    base: KnownFile | None  # whose content it may repeat: its own, or an earlier export's

    @property
    def reading(self) -> str:
        return self.mapper.sources[0].reading


@dataclass(frozen=True)
class Content:
    records: Records  # with only their row numbers left
    mapped: list[Mapped]
    size: int
    ends_mid_line: bool
    completes_last_line: bool  # the last content was this one, caught while it was being written
    earlier: Records | None  # the base's content
    matches: pl.Series  # each record's index in `earlier`, null for a new one
    batch: Batch | None  # the new records, saved but not yet numbered
    labels: list[Mapped]  # theirs


@dataclass(frozen=True)
class Delivery:
    job: Job
    sha256: str | None  # None if the file was being written, or could not be opened
    content: Content | None = None  # None unless it is new and good
    refusal: str | None = None
    is_forgotten: bool = False


def receive(job: Job, project: Project, catalog: Catalog, forgotten: Forgotten) -> Delivery:
    sha256 = None
    try:
        if (data := fetch(project, job.found)) is None:
            return Delivery(job, None)
        sha256 = digest(data)
        is_stranger = job.file.content is None and not job.is_named
        if is_stranger and forgotten.has_file(job.file.path, sha256):
            return Delivery(job, sha256, is_forgotten=True)
        if (sha256, job.reading) == (job.file.good_sha256, job.file.reading):
            return Delivery(job, sha256)
        return Delivery(job, sha256, _read(job, data, catalog, forgotten))
    except RefusedFileError as error:
        return Delivery(job, sha256, refusal=str(error))


def _read(job: Job, data: bytes, catalog: Catalog, forgotten: Forgotten) -> Content:
    file, mapper = job.file, job.mapper
    records = readers.read(data, mapper.path.name, mapper.sources[0])
    if forgotten.has_cases:
        records = _without_forgotten(records, mapper, forgotten)
    mapped = mapper(records)
    if reason := refusal(mapped):
        raise RefusedFileError(reason)

    earlier = catalog.content(job.base) if job.base else None
    matches = pl.repeat(None, records.frame.height, dtype=pl.UInt32, eager=True)
    new = records
    if earlier and earlier.format == records.format:
        matches = match_rows(records.frame, earlier.frame)
        new = replace(records, frame=records.frame.filter(matches.is_null()))
    was_cut = file.ends_mid_line and digest(memoryview(data)[: file.good_size]) == file.good_sha256
    batch, labels = None, []
    if new.frame.height:
        saved_as = catalog.ledger.records.save(new.frame)
        batch = Batch(0, saved_as, new.format, new.frame.height, day_first(mapped))
        is_all = new.frame.height == records.frame.height
        labels = mapped if is_all else mapper(new, batch.day_first)
    return Content(
        records=replace(records, frame=records.frame.select(ROW_NUMBER)),
        mapped=mapped,
        size=len(data),
        ends_mid_line=not data.endswith((b"\n", b"\r")),
        completes_last_line=was_cut,
        earlier=earlier,
        matches=matches,
        batch=batch,
        labels=labels,
    )


def _without_forgotten(records: Records, mapper: Mapper, forgotten: Forgotten) -> Records:
    cases = mapper.case_ids(records).drop_nulls()
    ids = list(filter(forgotten.has_case, cases["case_id"].unique()))
    is_barred = pl.col("case_id").is_in(ids)
    is_dropped = pl.col(ROW_NUMBER).is_in(cases.filter(is_barred)[ROW_NUMBER].implode())
    notes = records.notes
    if others := cases.filter(is_dropped, ~is_barred)["case_id"].n_unique():
        notes += (f"Rows with forgotten cases are left out, with {counted(others, 'other case')}.",)
    return Records(records.frame.filter(~is_dropped), records.format, notes)
