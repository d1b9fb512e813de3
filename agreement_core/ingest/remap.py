"""Maps stored records to labels again, after the config or the files that hold them changed."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.dropped_classes import DroppedClasses
from agreement_core.ingest.large_files import map_content
from agreement_core.ingest.mapper import SMALL_BYTES, Mapper, describe, map_stored_together
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.sources import recalled, remembered
from agreement_core.model.records import Records
from agreement_core.store.catalog import Catalog, Holding, KnownFile
from agreement_core.store.labels import LabelWriter, Origin
from agreement_core.store.restatements import apply_restatements, renew_restatements
from agreement_core.support.progress import Progress


def remap(
    batches: Collection[int],
    catalog: Catalog,
    mappers: Mapping[int, Mapper],
    writer: LabelWriter,
    run_id: int,
    progress: Progress,
) -> dict[str, pl.DataFrame]:
    """Replaces the labels of `batches`. `mappers` has one for each file that counts, by its id.

    Returns the rejected rows of the files that it described anew, by name.
    """
    writer.remove(batches)
    # Files with the same settings give the same labels, so a shared record is mapped once.
    holders: dict[int, dict[str, list[tuple[KnownFile, Holding]]]] = defaultdict(dict)
    for file in catalog.files:
        for holding in catalog.holdings[file.file_id] if file.file_id in mappers else ():
            if holding.batch_id in batches and holding.counts_in(run_id):
                holders[holding.batch_id].setdefault(mappers[file.file_id].settings, []).append(
                    (file, holding)
                )
    ledger, used = catalog.ledger, dict[int, tuple[KnownFile, Mapper]]()
    dropped = DroppedClasses(ledger)
    due = [
        (batch_id, alike) for batch_id in sorted(holders) for alike in holders[batch_id].values()
    ]
    small = ((mappers[alike[0][0].file_id], _if_small(catalog, alike)) for _, alike in due)
    for (batch_id, alike), ready in zip(
        progress.track("Mapping", due), map_stored_together(small), strict=True
    ):
        holdings = [holding for _, holding in alike]
        mapper = mappers[alike[0][0].file_id]
        fault, rejected = _remap_batch(catalog, holdings, mapper, writer, ready)
        if fault and (last_good := recalled(holdings[0].sources)):
            # Such as rows from before a column was renamed: they keep their old meaning.
            mapper = replace(mapper, sources=last_good)
            fault, rejected = _remap_batch(catalog, holdings, mapper, writer)
        used[batch_id] = alike[0][0], mapper
        for holding in holdings:
            holding.fault = fault or dropped.among(rejected, mapper.config, holding.brought_run)
            holding.sources = remembered(mapper.sources)
    writer.flush()
    renew_restatements(ledger, used, run_id, lambda new, old: _labels_of(catalog, old, *used[new]))
    apply_restatements(ledger, batches, run_id, writer.run_days)
    writer.summarise()
    if ledger.dictionary.is_respelled:  # then rows that were published long ago read differently
        ledger.dictionary.is_respelled = False
        ledger.start_generation()
    return _describe_archived(catalog, mappers)


def _if_small(catalog: Catalog, alike: list[tuple[KnownFile, Holding]]) -> Records | None:
    """Returns a batch's records if they are all one small file's, and can be mapped with others."""
    (file, holding), *others = alike
    batch = catalog.batches[holding.batch_id]
    is_small = file.good_size <= SMALL_BYTES and not batch.is_in_pieces
    if others or not is_small or batch.day_first is not None or not holding.mask(batch.size).all():
        return None
    return catalog.records(batch.batch_id)


def _describe_archived(catalog: Catalog, mappers: Mapping[int, Mapper]) -> dict[str, pl.DataFrame]:
    """Judges files that are gone by the last sources that could map them, as their rows are.

    A file that is still there stays refused, since its source may have a typo.
    """
    rejected = {}
    for file in catalog.files:
        if not (file.is_gone and file.misfit and file.file_id in mappers and catalog.held(file)):
            continue
        newest, mapper = max(catalog.held(file), key=lambda h: h.batch_id), mappers[file.file_id]
        if newest.sources != remembered(mapper.sources):
            mapper = replace(mapper, sources=recalled(newest.sources))
            with suppress(RefusedFileError):
                mapped = map_content(catalog, file, mapper)
                rejected[file.name] = describe(file, mapped)
    return rejected


def _labels_of(
    catalog: Catalog, batch_id: int, file: KnownFile, mapper: Mapper
) -> pl.DataFrame | None:
    """Returns all labels of a batch that a file has held, with `former_batch` and `first_run`."""
    runs = [h.brought_run for h in catalog.holdings[file.file_id] if h.batch_id == batch_id]
    if not runs or batch_id not in catalog.batches:
        return None
    try:
        mapped = mapper.stored(catalog.records(batch_id), catalog.batches[batch_id].day_first)
    except RefusedFileError:
        return None
    labels = pl.concat(each.labels for each in mapped)
    return labels.with_columns(former_batch=batch_id, first_run=runs[-1])


def _remap_batch(
    catalog: Catalog,
    holdings: list[Holding],
    mapper: Mapper,
    writer: LabelWriter,
    together: list[Mapped] | None = None,
) -> tuple[str | None, Counter[str]]:
    """Returns why the records cannot be mapped, if so, and the bad rows for each reason."""
    batch = catalog.batches[holdings[0].batch_id]
    file_id, first_run, last_run, copies = np.zeros((4, batch.size), np.int32)
    for holding in sorted(holdings, key=lambda holding: holding.brought_run):
        mask = holding.mask(batch.size)
        is_first = mask & (copies == 0)
        file_id[is_first] = holding.file_id
        first_run[is_first] = last_run[mask] = holding.brought_run
        copies += mask
    columns = {"file_id": file_id, "first_run": first_run, "last_run": last_run, "copies": copies}

    def mapped() -> Iterator[tuple[Origin, Mapped]]:
        if together:  # then all its records have one origin
            origin = [int(column[0]) for column in columns.values()]
            yield from ((Origin(batch.batch_id, *origin), each) for each in together)
            return
        origins = pl.DataFrame(columns)
        for start, piece in catalog.pieces(batch.batch_id):
            records = mapper.padded(piece)
            held = (
                origins.slice(start, records.frame.height)
                .with_row_index()
                .filter(pl.col("copies") > 0)
            )
            groups = held.group_by(origins.columns).agg("index").sort(origins.columns)
            for *origin, rows in groups.iter_rows():
                for each in mapper(replace(records, frame=records.frame[rows]), batch.day_first):
                    yield Origin(batch.batch_id, *origin), each

    try:
        # Nothing may be written if any piece fails, and a large batch is too much to hold.
        ready = deque(mapped(), maxlen=0 if batch.is_in_pieces else None)
    except RefusedFileError as error:
        return str(error), Counter()
    rejected = Counter[str]()
    for origin, each in mapped() if batch.is_in_pieces else ready:
        writer.add(origin, each)
        rejected.update(each.rejected["reason"])
    return None, rejected
