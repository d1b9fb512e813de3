"""One run's intake: the ledger's labels end up as its files and its config say they should be."""

import datetime as dt
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import polars as pl

from agreement_core.config import Project
from agreement_core.config.addresses import WEB
from agreement_core.engine.dictionary import declare_spellings
from agreement_core.errors import RefusedFileError
from agreement_core.ingest import reading
from agreement_core.ingest.delivery import Content, Delivery, Job, receive
from agreement_core.ingest.locations import Found
from agreement_core.ingest.reading import Mapper
from agreement_core.ingest.remap import remap
from agreement_core.ingest.reused_ids import refuse_reused_ids
from agreement_core.ingest.rewrites import Rewrites
from agreement_core.ingest.sources import Sources, remembered
from agreement_core.ingest.survey import register
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.store.forgotten import Forgotten
from agreement_core.store.labels import LabelWriter, Origin, clear_labels
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import add_rows
from agreement_core.support.progress import Progress

_BYTES_AT_ONCE = 16_000_000
_READERS = 2  # Polars spreads each file over the cores; a second thread fills its gaps


class Intake:
    def __init__(
        self, ledger: Ledger, project: Project, run_id: int, as_of: dt.date, progress: Progress
    ) -> None:
        self.ledger, self.project, self.run_id, self.progress = ledger, project, run_id, progress
        self.catalog = Catalog(ledger)
        self.sources = Sources(project)
        self.writer = LabelWriter(ledger, {run_id: as_of} | ledger.run_days())
        self.mappers: dict[int, Mapper] = {}  # by file id, for the files that count
        self.stale: set[int] = set()  # batches whose labels must be mapped again
        self.rejected: dict[str, pl.DataFrame] = {}  # by name, for the files described anew
        self.rewrites = Rewrites(self.catalog, self.mappers, run_id)
        self.unfinished: list[str] = []  # files that were being written
        self.n_forgotten = 0  # files that are there, and are left out
        self._ahead: list[KnownFile] = []  # changed by later runs; see `rewind`

    def take(
        self, listed: dict[str, Found], named: Collection[str], replaces: bool, full: bool
    ) -> None:
        present = register(self.catalog, self.project, self.sources, listed)
        self.apply_config(full)
        forgotten = Forgotten(self.ledger)
        jobs = list(self._jobs(present, named, replaces))
        read = partial(receive, project=self.project, catalog=self.catalog, forgotten=forgotten)
        pool = ThreadPoolExecutor(_READERS)
        try:
            groups = self.progress.track("Reading", list(_in_groups(jobs)))
            # Taken in pairs, so that the next group is being read while this one is stored.
            begun = (_begin(pool, read, group) for group in groups)
            for deliveries, _ in pairwise(chain(begun, [iter(())])):
                for delivery in refuse_reused_ids(list(deliveries), self.catalog, self.writer):
                    self._settle(delivery)
                self.stale |= self.rewrites.list_restatements(self.writer)
        finally:
            pool.shutdown(cancel_futures=True)
        self.finish()

    def counted(self) -> list[KnownFile]:
        return [file for file in self.catalog.files if file.is_counted]

    def apply_config(self, full: bool = False) -> None:
        """Maps the stored records of each file whose settings changed, or of every file."""
        declare_spellings(self.ledger.dictionary, self.project.config)
        if full:
            clear_labels(self.ledger)
        for file in self.catalog.files:
            sources = self.sources.for_known(file)
            settings = self.sources.settings(file, sources)
            file.is_counted = bool(sources)
            if sources:
                file.sources = remembered(sources)
                self.mappers[file.file_id] = Mapper.of(self.project, file, sources)
            if full or settings != file.settings:
                file.settings, file.multilabel = settings, []
                self.stale |= {held.batch_id for held in self.catalog.holdings[file.file_id]}
                self.reassess(file)
        self._remap()

    def rewind(self) -> None:
        """Maps the records as they stood in this intake's run, which later ones have followed."""
        for file in self.catalog.files:
            for held in self.catalog.holdings[file.file_id]:
                if max(held.from_run, held.to_run or 0) > self.run_id:
                    self.stale.add(held.batch_id)
                    self._ahead.append(file)
        self.apply_config()

    def reassess(self, file: KnownFile) -> None:
        if not file.is_counted or file.content is None:
            return
        try:
            content, day_first = self.catalog.content(file), self.catalog.day_first(file)
            mapped = self.mappers[file.file_id].stored(content, day_first)
            self.rejected[file.name] = reading.describe(file, mapped)
        except RefusedFileError as error:
            self.rejected[file.name] = reading.describe(file, [])
            file.misfit = str(error)

    def finish(self) -> None:
        self._remap()
        for file in self._ahead:
            file.settings = ""  # so that the next run maps all of it again
        self.catalog.save()
        untouched = [file.name for file in self.counted() if file.name not in self.rejected]
        self.ledger.execute(
            "DELETE FROM published.rejected_rows WHERE path NOT IN (FROM untouched)",
            untouched=pl.DataFrame({"path": untouched}, {"path": pl.String}),
        )
        if self.rejected:
            add_rows(self.ledger, "rejected_rows", pl.concat(self.rejected.values()))

    def _remap(self) -> None:
        remap(self.stale, self.catalog, self.mappers, self.writer, self.run_id, self.progress)
        self.stale = set()

    def _jobs(
        self, present: dict[str, Found], named: Collection[str], replace_named: bool
    ) -> Iterator[Job]:
        # Copies, because a file may be delivered again before the one that repeats it is read.
        by_arrival = sorted(self.counted(), key=lambda file: file.delivered_run)
        last_of_series = {_series(file): replace(file) for file in by_arrival if file.content}
        for file in self.counted():
            if (found := present.get(file.path)) is None:
                continue
            mapper = self.mappers[file.file_id]
            is_named = file.path in named
            replaces = (is_named and replace_named) or any(s.replace for s in mapper.sources)
            base = file if file.content else last_of_series.get(_series(file))
            job = Job(file, found, mapper, is_named, replaces, base)
            is_unchanged = found.stamp and (found.stamp, job.reading) == (file.stamp, file.reading)
            if file.refusal or not is_unchanged:
                yield job
            elif replaces:
                self.stale |= self.rewrites.withdraw_superseded(file)

    def _settle(self, delivery: Delivery) -> None:
        job, file = delivery.job, delivery.job.file
        if delivery.is_forgotten:
            self.n_forgotten += 1
            self.catalog.files.remove(file)
            return
        if delivery.sha256 is None and delivery.refusal is None:
            self.unfinished.append(file.name)
            return
        is_reread = delivery.sha256 == file.good_sha256  # under another encoding or format
        file.sha256, file.refusal, file.stamp = delivery.sha256, delivery.refusal, job.found.stamp
        if delivery.content:
            self._accept(job, delivery.content)
        if (job.replaces or (is_reread and delivery.content)) and not delivery.refusal:
            now = delivery.content.mapped if delivery.content else None
            self.stale |= self.rewrites.withdraw_superseded(file, now)

    def _accept(self, job: Job, content: Content) -> None:
        file, catalog = job.file, self.catalog
        is_new = content.matches.is_null()
        before = job.base.places if job.base else file.places
        places = before[content.matches].with_columns(content.records.frame[ROW_NUMBER])
        batch_id = catalog.add_batch(content.batch) if content.batch else None
        if job.base is file:
            self.stale |= self.rewrites.note_losses(job, content, batch_id)
        elif job.base:
            self.stale |= catalog.hold(file, places.filter(~is_new), self.run_id)
        if batch_id:
            position = is_new.cast(pl.Int64).cum_sum() - 1
            places = places.with_columns(
                pl.col("batch_id").fill_null(batch_id), pl.col("position").fill_null(position)
            )
            catalog.hold(file, places.filter(is_new), self.run_id)
            for rows in content.labels:
                self.writer.add(Origin(batch_id, self.run_id, self.run_id), rows)
        file.set_content(places)
        file.good_sha256, file.good_size = file.sha256, content.size
        file.reading, file.format = job.reading, content.records.format
        file.settings = self.sources.settings(file, job.mapper.sources)
        file.delivered_run = self.run_id
        file.ends_mid_line, file.reader_notes = content.ends_mid_line, list(content.records.notes)
        self.rejected[file.name] = reading.describe(file, content.mapped)


def _begin(
    pool: ThreadPoolExecutor, read: Callable[[Job], Delivery], jobs: list[Job]
) -> Iterator[Delivery]:
    """A server's export can take hours, so it is awaited in this thread, which Ctrl-C reaches."""
    pooled = pool.map(read, [job for job in jobs if not job.found.path.startswith(WEB)])
    return (read(job) if job.found.path.startswith(WEB) else next(pooled) for job in jobs)


def _series(file: KnownFile) -> tuple[str, str]:
    """Exports whose names differ only in digits, as dated ones do, may repeat each other."""
    return re.sub(r"\d+", "0", file.name), file.settings


def _in_groups(jobs: list[Job]) -> Iterator[list[Job]]:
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
