"""Maps stored records to labels again, after the config or the files that hold them changed."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.reading import Mapper
from agreement_core.ingest.sources import recalled, remembered
from agreement_core.store.catalog import Catalog, Holding, KnownFile
from agreement_core.store.labels import LabelWriter, Origin
from agreement_core.store.restatements import apply_restatements
from agreement_core.support.progress import Progress


def remap(
    batches: Collection[int],
    catalog: Catalog,
    mappers: Mapping[int, Mapper],
    writer: LabelWriter,
    run_id: int,
    progress: Progress,
) -> None:
    """Replaces the labels of `batches`. `mappers` has one for each file that counts, by its id."""
    writer.remove(batches)
    # Files with the same settings give the same labels, so a shared record is mapped once.
    holders: dict[int, dict[str, list[tuple[KnownFile, Holding]]]] = defaultdict(dict)
    for file in catalog.files:
        for holding in catalog.holdings[file.file_id] if file.file_id in mappers else ():
            if holding.batch_id in batches and holding.counts_in(run_id):
                holders[holding.batch_id].setdefault(mappers[file.file_id].settings, []).append(
                    (file, holding)
                )
    for batch_id in progress.track("Mapping", sorted(holders)):
        for alike in holders[batch_id].values():
            holdings = [holding for _, holding in alike]
            mapper = mappers[alike[0][0].file_id]
            fault = _remap_batch(catalog, holdings, mapper, writer)
            if fault and (last_good := recalled(holdings[0].sources)):
                # Such as rows from before a column was renamed: they keep their old meaning.
                mapper = replace(mapper, sources=last_good)
                fault = _remap_batch(catalog, holdings, mapper, writer)
            for holding in holdings:
                holding.fault, holding.sources = fault, remembered(mapper.sources)
    writer.flush()
    apply_restatements(catalog.ledger, batches, run_id, writer.run_days)
    writer.summarise()


def _remap_batch(
    catalog: Catalog, holdings: list[Holding], mapper: Mapper, writer: LabelWriter
) -> str | None:
    batch = catalog.batches[holdings[0].batch_id]
    first_run, last_run, copies = np.zeros((3, batch.size), np.int32)
    for holding in sorted(holdings, key=lambda holding: holding.brought_run):
        mask = holding.mask(batch.size)
        first_run[mask & (copies == 0)] = last_run[mask] = holding.brought_run
        copies += mask
    origins = pl.DataFrame({"first_run": first_run, "last_run": last_run, "copies": copies})
    groups = (
        origins.with_row_index().filter(pl.col("copies") > 0).group_by(origins.columns).agg("index")
    )
    records = mapper.padded(catalog.records(batch.batch_id))
    try:
        mapped = [
            (Origin(batch.batch_id, *origin), each)
            for *origin, rows in groups.sort(origins.columns).iter_rows()
            for each in mapper(replace(records, frame=records.frame[rows]), batch.day_first)
        ]
    except RefusedFileError as error:
        return str(error)
    for origin, each in mapped:
        writer.add(origin, each)
    return None
