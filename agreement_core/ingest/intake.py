"""One run's intake: the ledger's labels end up as its files and its config say they should be."""

import datetime as dt
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import polars as pl

from agreement_core.config import FileSet, Project
from agreement_core.engine.dictionary import declare_spellings
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.delivery import Receiver
from agreement_core.ingest.jobs import Content, Delivery, Job, in_bundles, in_groups
from agreement_core.ingest.large_files import map_content
from agreement_core.ingest.locations import Found
from agreement_core.ingest.mapper import SMALL_BYTES, Mapper, describe, map_stored_together
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.readers import file_is_rater
from agreement_core.ingest.remap import remap
from agreement_core.ingest.reused_ids import refuse_reused_ids
from agreement_core.ingest.rewrites import Rewrites
from agreement_core.ingest.sources import Sources, remembered
from agreement_core.ingest.survey import register
from agreement_core.model.records import Records
from agreement_core.store.attributes import mark_replaced
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.store.fingerprints import Fingerprint, Fingerprints, Stale, digest
from agreement_core.store.forgotten import Forgotten
from agreement_core.store.labels import LabelWriter, Origin, clear_labels, label_days
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import add_rows, keep_rejected_rows
from agreement_core.support.progress import Progress

_READERS = 2  # Polars spreads each file over the cores; a second thread fills its gaps


class Intake:
    """Brings the catalog and the labels in line with the files and the config, for one run."""

    def __init__(
        self, ledger: Ledger, project: Project, run_id: int, as_of: dt.date, progress: Progress
    ) -> None:
        self.ledger, self.project, self.run_id, self.progress = ledger, project, run_id, progress
        self.catalog = Catalog(ledger)
        self.sources = Sources(project)
        past = ledger.run_days()
        days, days_before = label_days({run_id: as_of} | past), label_days(past)
        self.writer = LabelWriter(ledger, days)
        self.mappers: dict[int, Mapper] = {}  # by file id, for the files that count
        # Batches whose labels must be mapped again: at first, those that this run dates anew.
        self.stale = self.catalog.brought_by({run for run in past if days[run] != days_before[run]})
        self.rejected: dict[str, pl.DataFrame] = {}  # by name, for the files described anew
        self.rewrites = Rewrites(self.catalog, self.mappers, run_id)
        self.unfinished: list[str] = []  # files that were being written
        self.n_forgotten = 0  # files that are there, and are left out
        self.reasons: dict[str, Stale] = {}  # why each file was read, or mapped again
        self._reads, self._mappings = Fingerprints(ledger, "read"), Fingerprints(ledger, "map")
        self._ahead: list[KnownFile] = []  # changed by later runs; see `rewind`

    def take(
        self, listed: dict[str, Found], named: Collection[str], replaces: bool, full: bool
    ) -> None:
        """Reads the `listed` files that changed. `replaces` is about the `named` ones."""
        present = register(self.catalog, self.project, self.sources, listed)
        self.apply_config(full)
        forgotten = Forgotten(self.ledger)
        jobs = list(self._jobs(present, named, replaces))
        read = Receiver(self.project, self.catalog, forgotten, jobs).receive
        pool = ThreadPoolExecutor(_READERS)
        try:
            groups = self.progress.track("Reading", list(in_groups(jobs)))
            # Taken in pairs, so that the next group is being read while this one is stored.
            begun = (_begin(pool, read, group) for group in groups)
            for deliveries, _ in pairwise(chain(begun, [iter(())])):
                for delivery in refuse_reused_ids(list(deliveries), self.catalog, self.writer):
                    self._settle(delivery)
                self.stale |= self.rewrites.list_restatements(self.writer)
        finally:
            pool.shutdown(cancel_futures=True)
        self.finish()
        self.rewrites.note_rejections()

    def counted(self) -> list[KnownFile]:
        return [file for file in self.catalog.files if file.is_counted]

    def apply_config(self, full: bool = False) -> None:
        """Maps the stored records of each file whose settings changed, or of every file."""
        declare_spellings(self.ledger.dictionary, self.project.config)
        if full:
            clear_labels(self.ledger)
        changed = []
        for file in self.catalog.files:
            sources = self.sources.for_known(file)
            file.is_counted = bool(sources)
            if sources:
                file.sources = remembered(sources)
            if reason := self._renew_mapper(file, sources) or (Stale.NEW if full else None):
                file.multilabel = []
                if file.content:
                    self.reasons[file.name] = reason
                self.stale |= {held.batch_id for held in self.catalog.holdings[file.file_id]}
                changed += [file] if file.is_counted and file.content is not None else []
        contents = ((self.mappers[file.file_id], self._small_content(file)) for file in changed)
        for file, mapped in zip(changed, map_stored_together(contents), strict=True):
            self.reassess(file, mapped)
        self._remap()

    def _small_content(self, file: KnownFile) -> Records | None:
        is_small = file.good_size <= SMALL_BYTES and self.catalog.day_first(file) is None
        return self.catalog.content(file) if is_small else None

    def _renew_mapper(self, file: KnownFile, sources: list[FileSet]) -> Stale | None:
        settings = self.sources.settings(file, sources)
        if sources:
            self.mappers[file.file_id] = Mapper.of(self.project, file, sources, settings)
        return self._mappings.renew(file.file_id, Fingerprint(settings, digest(file.path)))

    def rewind(self, full: bool) -> None:
        """Maps the records as they stood in this intake's run, which later ones have followed."""
        for file in self.catalog.files:
            for held in self.catalog.holdings[file.file_id]:
                if max(held.from_run, held.to_run or 0) > self.run_id:
                    self.stale.add(held.batch_id)
                    self._ahead.append(file)
        self.apply_config(full)

    def reassess(self, file: KnownFile, mapped: list[Mapped] | None = None) -> None:
        """Describes a file anew from its stored content, which may be `mapped` already."""
        if not file.is_counted or file.content is None:
            return
        try:
            mapped = mapped or map_content(self.catalog, file, self.mappers[file.file_id])
            self.rejected[file.name] = describe(file, mapped)
        except RefusedFileError as error:
            self.rejected[file.name] = describe(file, [])
            file.misfit = str(error)

    def finish(self) -> None:
        self._remap()
        for file in self._ahead:
            self._mappings.discard(file.file_id)  # so that the next run maps all of it again
        for fingerprints in (self._reads, self._mappings):
            fingerprints.save(file.file_id for file in self.catalog.files)
        self.catalog.save()
        untouched = [file.name for file in self.counted() if file.name not in self.rejected]
        keep_rejected_rows(self.ledger, untouched)
        if self.rejected:
            add_rows(self.ledger, "rejected_rows", pl.concat(self.rejected.values()))

    def _remap(self) -> None:
        self.rejected |= remap(
            self.stale, self.catalog, self.mappers, self.writer, self.run_id, self.progress
        )
        mark_replaced(self.ledger, self.catalog.lineages())
        self.stale = set()

    def _jobs(
        self, present: dict[str, Found], named: Collection[str], replace_named: bool
    ) -> Iterator[Job]:
        # Copies, because a file may be delivered again before the one that repeats it is read.
        by_arrival = sorted(self.counted(), key=lambda file: file.delivered_run)
        last_of_series = {self._series(file): replace(file) for file in by_arrival if file.content}
        for file in self.counted():
            if (found := present.get(file.path)) is None:
                continue
            mapper = self.mappers[file.file_id]
            is_named = file.path in named
            replaces = (is_named and replace_named) or any(s.replace for s in mapper.sources)
            base = file if file.content else last_of_series.get(self._series(file))
            reread = self._reads.why_stale(file.file_id, _as_read(file, mapper))
            # The stamp only spares hashing the bytes.
            if reread or file.refusal or not found.stamp or found.stamp != file.stamp:
                yield Job(file, found, mapper, is_named, replaces, base, reread)
            elif replaces:
                self.stale |= self.rewrites.withdraw(file, self.catalog.superseded(file))

    def _series(self, file: KnownFile) -> tuple[str, str]:
        """Exports whose names differ only in digits, as dated ones do, may repeat each other."""
        return re.sub(r"\d+", "0", file.name), self.mappers[file.file_id].settings

    def _settle(self, delivery: Delivery) -> None:
        """Notes in the catalog how a file's reading ended, and withdraws what it corrects."""
        job, file = delivery.job, delivery.job.file
        if delivery.is_forgotten:
            self.n_forgotten += 1
            self.catalog.files.remove(file)
            return
        if delivery.sha256 is None and delivery.refusal is None:
            self.unfinished.append(file.name)
            return
        is_same = delivery.sha256 == file.good_sha256
        file.sha256, file.refusal, file.stamp = delivery.sha256, delivery.refusal, job.found.stamp
        wrong, content = None, delivery.content
        if content and not is_same:
            self.reasons[file.name] = Stale.INPUTS if file.content else Stale.NEW
            file.delivered_run = self.run_id
        elif content and job.reread:
            # The same bytes are no revision: rows that they no longer give were misread.
            self.reasons[file.name] = job.reread
            wrong = file.places.filter(~pl.int_range(pl.len()).is_in(content.matches.implode()))
        if content and (batch_id := self._accept(job, content, job.replaces or is_same)):
            for rows in content.labels:
                self.writer.add(Origin(batch_id, file.file_id, self.run_id, self.run_id), rows)
        if not delivery.refusal and (job.replaces or (is_same and job.reread is Stale.CONFIG)):
            wrong = self.catalog.superseded(file)  # under another encoding, all of it was misread
        if wrong is not None:
            self.stale |= self.rewrites.withdraw(file, wrong, content)

    def _accept(self, job: Job, content: Content, is_correction: bool) -> int | None:
        """Makes new content the file's own. Returns the batch of its new records, if it has any."""
        file, catalog = job.file, self.catalog
        batch_id = catalog.add_batch(content.batch) if content.batch else None
        places = _places(content, job.base, batch_id)
        if job.base is file:
            self.stale |= self.rewrites.note_losses(file, content, places, batch_id, is_correction)
        elif job.base:
            self.stale |= catalog.hold(
                file, places.filter(content.matches.is_not_null()), self.run_id
            )
            self.stale |= self.rewrites.withdraw_cut_row(job.base, content)
        if batch_id:
            new = places.filter(content.matches.is_null()) if job.base else places
            catalog.hold(file, new, self.run_id)
        file.set_content(places)
        file.good_sha256, file.good_size = file.sha256, content.size
        earlier_format, file.format = file.format, content.records.format
        self._reads.record(file.file_id, _as_read(file, job.mapper))
        if file_is_rater(file.format) or file_is_rater(earlier_format):  # part of its settings
            self._renew_mapper(file, job.mapper.sources)
        file.ends_mid_line, file.reader_notes = content.ends_mid_line, list(content.records.notes)
        self.rejected[file.name] = describe(file, content.mapped)
        return batch_id


def _begin(
    pool: ThreadPoolExecutor, read: Callable[[list[Job]], list[Delivery]], jobs: list[Job]
) -> Iterator[Delivery]:
    """Starts reading files in the pool. A server's export waits here, where Ctrl-C works."""
    bundles = list(in_bundles(jobs))
    pooled = pool.map(read, [each for each in bundles if not each[0].is_served])
    return chain.from_iterable(
        read(each) if each[0].is_served else next(pooled) for each in bundles
    )


def _places(content: Content, base: KnownFile | None, new_batch: int | None) -> pl.DataFrame:
    """Returns where each record lies: where the base has it, or else in the new batch."""
    matches = content.matches
    is_new = matches.is_null().to_numpy() if matches.count() else np.ones(len(matches), bool)
    places = {
        "batch_id": np.full(len(is_new), new_batch or 0, np.int32),
        "position": is_new.cumsum(dtype=np.int32) - 1,
    }
    if base and not is_new.all():
        matched = base.places[matches.drop_nulls()]
        for name, column in places.items():
            column[~is_new] = matched[name].to_numpy()
    return content.records.frame.hstack([pl.Series(*column) for column in places.items()])


def _as_read(file: KnownFile, mapper: Mapper) -> Fingerprint:
    return Fingerprint(mapper.sources[0].reading, file.good_sha256 or "")
