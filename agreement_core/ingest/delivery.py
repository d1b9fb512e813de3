"""Reads the files that may have changed. This touches no table, so several threads can do it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import IO

import polars as pl

from agreement_core.config import Project
from agreement_core.config.addresses import WEB, is_remote
from agreement_core.errors import IndivisibleError, RefusedFileError, UnfinishedError
from agreement_core.ingest import large_files, readers
from agreement_core.ingest.difference import Comparison, Earlier
from agreement_core.ingest.erase import erase_cases
from agreement_core.ingest.jobs import Content, Delivery, Job
from agreement_core.ingest.locations import digest_of, fetch, opened
from agreement_core.ingest.mapper import Mapper, day_first, footless, map_together, refusal
from agreement_core.ingest.mapping import Mapped, as_delivered
from agreement_core.ingest.mapping.last_rows import CUT_SHORT, completes, cut_row, open_end
from agreement_core.ingest.readers import Records
from agreement_core.ingest.readers.files import refuse_binary
from agreement_core.ingest.readers.tables import with_bad_rows
from agreement_core.ingest.rename import renamed_records
from agreement_core.ingest.rescoring import IS_UNTIMED_CALL, is_rescoring
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Batch, Catalog
from agreement_core.store.forgotten import Forgotten
from agreement_core.support.text import counted

QUOTES_FORGOTTEN = "The reason would quote a forgotten case. `agreement check FILE` gives it."
_LINES_OF_TEXT = (".csv", ".tsv", ".txt")  # other files cannot be read at all once they are cut
_PEEKED_FROM_BYTES = 4_000_000  # a larger file is looked at before it is loaded


@dataclass
class _Read:
    """A changed file that was read whole, on its way to becoming a Delivery."""

    job: Job
    sha256: str
    size: int
    has_grown: bool  # its bytes begin with those that it had
    end: bytes  # its last bytes, unless those are a line break
    records: Records


class Receiver:
    """Fetches, reads and maps files, unless their bytes are unchanged or they were forgotten."""

    def __init__(
        self, project: Project, catalog: Catalog, forgotten: Forgotten, jobs: Sequence[Job]
    ) -> None:
        self.project, self.catalog, self.forgotten = project, catalog, forgotten
        self._due = {job.file.file_id: job for job in jobs}

    def receive(self, jobs: Sequence[Job]) -> list[Delivery]:
        """Returns a delivery for each job. Files that are alike are mapped and saved together."""
        outcomes = list(map(self._open, jobs))
        read = [each for each in outcomes if isinstance(each, _Read)]
        ended = [each for each in outcomes if isinstance(each, Delivery)] + self._take(read)
        by_file = {delivery.job.file.file_id: delivery for delivery in ended}
        return [by_file[job.file.file_id] for job in jobs]

    def _open(self, job: Job) -> Delivery | _Read:
        file, mapper, sha256 = job.file, job.mapper, None
        may_be_barred = file.content is None and not job.is_named and bool(self.forgotten)
        paths = (
            n
            for path in {file.path, job.found.address}
            if path
            for n in names_of(self.project, path)
        )
        if may_be_barred and self.forgotten.has_name(paths):
            return Delivery(job, None, is_forgotten=True)
        try:
            with opened(self.project, job.found) as stream:
                if job.found.size > _PEEKED_FROM_BYTES:
                    refuse_binary(stream, mapper.path.name, mapper.sources[0])
                sha256 = digest_of(stream)
                if may_be_barred and self.forgotten.has_content(sha256):
                    return Delivery(job, sha256, is_forgotten=True)
                if sha256 == file.good_sha256 and not job.reread:
                    return Delivery(job, sha256)
                has_grown = _has_grown(job, stream)
                if large_files.is_large(job.found):
                    with suppress(IndivisibleError):
                        return Delivery(job, sha256, self._in_parts(job, sha256, has_grown, stream))
                stream.seek(0)
                data = stream.read()
            others = self._other_records(job)
            records = readers.read(data, mapper.path.name, mapper.sources[0], others)
            return _Read(job, sha256, len(data), has_grown, open_end(data), records)
        except UnfinishedError:
            return Delivery(job, None)
        except RefusedFileError as error:
            return self._refused(job, sha256, error)

    def _take(self, files: list[_Read]) -> list[Delivery]:
        deliveries, compared = [], []
        bases = {file.job.base.file_id: file.job.base for file in files if file.job.base}
        earlier = cache(lambda file_id: Earlier.of(self.catalog, bases[file_id]))
        are_footless = footless([(file.job.mapper, file.records) for file in files])
        for file, is_footless in zip(files, are_footless, strict=True):
            job = file.job
            try:
                records = self._prepared(job, file.records, file.end, is_footless)
            except RefusedFileError as error:
                deliveries.append(self._refused(job, file.sha256, error))
                continue
            before = earlier(job.base.file_id) if job.base else None
            comparison = _comparison(job, file.sha256, before)
            file.records, matches, new = comparison.split(records)
            compared.append((file, comparison, matches, new))

        unsaved: list[tuple[Batch, pl.DataFrame]] = []
        together = map_together([(file.job.mapper, file.records) for file, *_ in compared])
        for (file, comparison, matches, new), mapped in zip(compared, together, strict=True):
            try:
                content = self._content(file, comparison, matches, new, mapped)
            except RefusedFileError as error:
                deliveries.append(self._refused(file.job, file.sha256, error))
                continue
            deliveries.append(Delivery(file.job, file.sha256, content))
            if content.batch:
                is_all = content.batch.size == file.records.frame.height
                unsaved.append((content.batch, (file.records if is_all else new).frame))
        names = self.catalog.ledger.records.save_together([frame for _, frame in unsaved])
        for (batch, _), name in zip(unsaved, names, strict=True):
            batch.name = name
        return deliveries

    def _content(
        self,
        file: _Read,
        comparison: Comparison,
        matches: pl.Series,
        new: Records,
        mapped: list[Mapped] | None,
    ) -> Content:
        job, records = file.job, file.records
        mapped = mapped or job.mapper(records)
        if reason := refusal(mapped):
            raise RefusedFileError(reason)
        rescores = _may_rescore(job, file.sha256, matches, comparison.earlier) and is_rescoring(
            mapped, partial(self._mapped_base, job)
        )
        if rescores:
            matches, new = matches.clear(len(matches)), records
        batch, labels = None, []
        if n_new := new.frame.height:
            batch = Batch(0, "", new.format, n_new, day_first(mapped))
            labels = mapped if n_new == records.frame.height else job.mapper(new, batch.day_first)
        return Content(
            records=replace(records, frame=records.frame[[ROW_NUMBER]]),
            mapped=mapped,
            size=file.size,
            ends_mid_line=bool(file.end),
            completes_last_line=file.has_grown or _completes_last_line(job, comparison, new),
            matches=matches,
            batch=batch,
            labels=labels,
            is_rescoring=rescores,
        )

    def _mapped_base(self, job: Job) -> list[Mapped]:
        assert job.base is not None
        return job.mapper.stored(self.catalog.content(job.base), self.catalog.day_first(job.base))

    def _in_parts(self, job: Job, sha256: str, has_grown: bool, stream: IO[bytes]) -> Content:
        earlier = Earlier.of(self.catalog, job.base) if job.base else None
        content = large_files.read_in_parts(
            stream,
            job.mapper,
            self.catalog,
            partial(self._prepared, job),
            partial(_comparison, job, sha256, earlier),
            partial(_completes_last_line, job),
        )
        has_calls = any(each.labels.filter(IS_UNTIMED_CALL).height for each in content.mapped)
        if has_calls and _may_rescore(job, sha256, content.matches, earlier):
            raise IndivisibleError  # only all its labels can tell
        return replace(content, completes_last_line=has_grown or content.completes_last_line)

    def _prepared(self, job: Job, records: Records, end: bytes, is_footless: bool) -> Records:
        """Marks the rows at a file's end that are no data, and leaves out what was forgotten."""
        mapper = job.mapper
        if self.forgotten.raters:
            records = renamed_records(records, mapper, self.forgotten.raters)
        records = as_delivered(records, mapper.sources[0], mapper.config, mapper.path, is_footless)
        if end:
            cut = cut_row(records, end, mapper.config)
            records = replace(records, frame=with_bad_rows(records.frame, cut, CUT_SHORT))
        if self.forgotten.has_cases:
            records = _without_forgotten(records, mapper, self.forgotten)
        return records

    def _other_records(self, job: Job) -> Iterator[Records]:
        """Yields the records of the other files with this extension, if the reader asks."""
        for file in list(self.catalog.files):
            if file is job.file or not file.is_counted or file.path.startswith(WEB):
                continue
            if not file.path.endswith(job.mapper.path.suffix):
                continue
            if other := self._due.get(file.file_id):  # not stored yet
                with suppress(RefusedFileError):
                    if (data := fetch(self.project, other.found)) is not None:
                        yield readers.read(data, other.mapper.path.name, other.mapper.sources[0])
            elif stored := self.catalog.content(file):
                yield stored

    def _refused(self, job: Job, sha256: str | None, error: RefusedFileError) -> Delivery:
        """Withholds a refusal that quotes a forgotten case, as that of a headless file may."""
        reason, forgotten = str(error), self.forgotten
        if any(map(forgotten.has_case, re.findall(r"(?<=')[^']+(?=')", reason))):
            reason = QUOTES_FORGOTTEN
        elif forgotten.raters:
            reason = forgotten.raters.in_prose(reason)
        return Delivery(job, sha256, refusal=reason)


def _comparison(job: Job, sha256: str, earlier: Earlier | None) -> Comparison:
    return Comparison(earlier, is_reread=bool(job.reread) and sha256 == job.file.good_sha256)


def _may_rescore(job: Job, sha256: str, matches: pl.Series, earlier: Earlier | None) -> bool:
    has_lost_rows = earlier is not None and matches.count() < len(earlier.first_read)
    return has_lost_rows and sha256 != job.file.good_sha256


def _has_grown(job: Job, stream: IO[bytes]) -> bool:
    """Tells whether a file that stopped in the middle of a line has the same bytes, and more."""
    file = job.file
    if job.base is not file or not file.ends_mid_line:
        return False
    return digest_of(stream, file.good_size) == file.good_sha256 and bool(stream.read(1))


def _completes_last_line(job: Job, comparison: Comparison, new: Records) -> bool:
    """Tells whether one of the new rows carries on where the base stopped."""
    base, earlier = job.base, comparison.earlier
    if not (base and earlier and base.ends_mid_line):
        return False
    return base.path.lower().endswith(_LINES_OF_TEXT) and completes(new.frame, earlier.last_row)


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
