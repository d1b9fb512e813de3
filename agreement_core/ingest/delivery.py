"""Reads one file that may have changed. This touches no table, so several run at once."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from agreement_core.config import Project
from agreement_core.config.addresses import WEB, is_remote
from agreement_core.errors import RefusedFileError
from agreement_core.ingest import readers
from agreement_core.ingest.difference import match_rows
from agreement_core.ingest.erase import erase_cases
from agreement_core.ingest.locations import Found, fetch
from agreement_core.ingest.mapping import Mapped, as_delivered
from agreement_core.ingest.mapping.last_rows import CUT_SHORT, completes, cut_row, with_fault
from agreement_core.ingest.readers import Records
from agreement_core.ingest.reading import Mapper, day_first, refusal
from agreement_core.ingest.rename import renamed_records
from agreement_core.ingest.rescoring import is_rescoring
from agreement_core.ingest.survey import digest
from agreement_core.model.records import READ_AT, ROW_NUMBER
from agreement_core.store.catalog import Batch, Catalog, KnownFile
from agreement_core.store.fingerprints import Stale
from agreement_core.store.forgotten import Forgotten
from agreement_core.support.text import counted

QUOTES_FORGOTTEN = "The reason would quote a forgotten case. `agreement check FILE` gives it."
_LINES_OF_TEXT = (".csv", ".tsv", ".txt")  # other files cannot be read at all once they are cut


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


@dataclass(frozen=True)
class Content:
    records: Records  # with only their row numbers left
    mapped: list[Mapped]
    size: int
    ends_mid_line: bool
    completes_last_line: bool  # the base was cut short in a row that this content has whole
    earlier: Records | None  # the base's content
    matches: pl.Series  # each record's index in `earlier`, null for a new one
    batch: Batch | None  # the new records, saved but not yet numbered
    labels: list[Mapped]  # theirs
    is_rescoring: bool  # a model was run again, so none of its rows repeats an earlier one


@dataclass(frozen=True)
class Delivery:
    job: Job
    sha256: str | None  # None if the file was being written, or could not be opened
    content: Content | None = None  # None unless it is new and good
    refusal: str | None = None
    is_forgotten: bool = False


def receive(
    job: Job, project: Project, catalog: Catalog, forgotten: Forgotten, jobs: Sequence[Job]
) -> Delivery:
    """Fetches, reads and maps a file, unless its bytes are unchanged or it was forgotten."""
    sha256, is_unknown = None, job.file.content is None and not job.is_named
    paths = (
        n for path in {job.file.path, job.found.address} if path for n in names_of(project, path)
    )
    if is_unknown and forgotten and forgotten.has_name(paths):
        return Delivery(job, None, is_forgotten=True)
    try:
        if (data := fetch(project, job.found)) is None:
            return Delivery(job, None)
        sha256 = digest(data)
        if is_unknown and forgotten.has_content(sha256):
            return Delivery(job, sha256, is_forgotten=True)
        if sha256 == job.file.good_sha256 and not job.reread:
            return Delivery(job, sha256)
        others = _other_records(job, jobs, project, catalog)
        return Delivery(job, sha256, _read(job, data, others, catalog, forgotten))
    except RefusedFileError as error:
        return Delivery(job, sha256, refusal=_discreet(str(error), forgotten))


def _other_records(
    job: Job, jobs: Sequence[Job], project: Project, catalog: Catalog
) -> Iterator[Records]:
    """Yields the records of the other files with this extension, if the reader asks for them."""
    due = {other.file.file_id: other for other in jobs}
    for file in list(catalog.files):
        if file is job.file or not file.is_counted or file.path.startswith(WEB):
            continue
        if not file.path.endswith(job.mapper.path.suffix):
            continue
        if other := due.get(file.file_id):  # not stored yet
            with suppress(RefusedFileError):
                if (data := fetch(project, other.found)) is not None:
                    yield readers.read(data, other.mapper.path.name, other.mapper.sources[0])
        elif stored := catalog.content(file):
            yield stored


def _read(
    job: Job, data: bytes, others: Iterator[Records], catalog: Catalog, forgotten: Forgotten
) -> Content:
    file, mapper = job.file, job.mapper
    records = readers.read(data, mapper.path.name, mapper.sources[0], others)
    if forgotten.raters:
        records = renamed_records(records, mapper, forgotten.raters)
    records = as_delivered(records, mapper.sources[0], mapper.config, mapper.path)
    records = with_fault(records, cut_row(records, data, mapper.config), CUT_SHORT)
    if forgotten.has_cases:
        records = _without_forgotten(records, mapper, forgotten)
    earlier = catalog.content(job.base) if job.base else None
    matches = pl.repeat(None, records.frame.height, dtype=pl.UInt32, eager=True)
    new = records
    if earlier and earlier.format == records.format:
        matches = match_rows(records.frame, earlier.frame)
        first_read = earlier.frame[READ_AT]
        is_same = job.reread and digest(data) == file.good_sha256
        read_at = first_read[matches].fill_null(
            first_read.max() if is_same else records.frame[READ_AT]
        )
        records = replace(records, frame=records.frame.with_columns(read_at))
        new = replace(records, frame=records.frame.filter(matches.is_null()))
    mapped = mapper(records)
    if reason := refusal(mapped):
        raise RefusedFileError(reason)
    rescores = False
    if job.base and earlier and matches.count() < earlier.frame.height:
        before = partial(mapper.stored, earlier, catalog.day_first(job.base))
        if rescores := is_rescoring(mapped, before) and digest(data) != file.good_sha256:
            matches, new = matches.clear(len(matches)), records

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
        completes_last_line=_completes_last_line(job, data, earlier, new),
        earlier=earlier,
        matches=matches,
        batch=batch,
        labels=labels,
        is_rescoring=rescores,
    )


def _completes_last_line(job: Job, data: bytes, earlier: Records | None, new: Records) -> bool:
    """Tells whether the bytes, or one of the new rows, carry on where the base stopped."""
    base = job.base
    if not (base and earlier and base.ends_mid_line):
        return False
    has_grown = base is job.file and len(data) > base.good_size
    if has_grown and digest(memoryview(data)[: base.good_size]) == base.good_sha256:
        return True
    return base.path.lower().endswith(_LINES_OF_TEXT) and completes(new.frame, earlier.frame)


def names_of(project: Project, path: str) -> list[str]:
    """Returns the paths under which a file is barred: one moves with the project, one does not."""
    return [path] if is_remote(path) else [path, os.path.normpath(project.folder / path)]


def _without_forgotten(records: Records, mapper: Mapper, forgotten: Forgotten) -> Records:
    """Leaves out forgotten cases, also where the config now builds their ids in another way."""
    input_id = readers.reader_of(records).input_id

    def is_forgotten(case_id: str, rule: str | None) -> bool:
        return any(forgotten.has_case(each, rule) for each in {case_id, input_id(case_id)})

    for rule in [None, *(rule for rule in forgotten.rules if rule not in mapper.id_rules)]:
        reader = mapper.by_rule(rule) if rule else mapper
        with suppress(RefusedFileError):  # under today's config, mapping will say why
            erased = erase_cases(records, reader, partial(is_forgotten, rule=rule))
            notes = records.notes
            if erased.n_others:
                others = counted(erased.n_others, "other case")
                notes += (f"Rows with forgotten cases are left out, with {others}.",)
            records = Records(erased.frame.filter(~erased.is_gone), records.format, notes)
    return records


def _discreet(refusal: str, forgotten: Forgotten) -> str:
    """Withholds a refusal that quotes a forgotten case, as that of a headless file may."""
    quotes = re.findall(r"(?<=')[^']+(?=')", refusal)
    if any(map(forgotten.has_case, quotes)):
        return QUOTES_FORGOTTEN
    return forgotten.raters.in_prose(refusal) if forgotten.raters else refusal
