"""Erases files and cases from the records, and keeps them from coming back."""

from collections.abc import Collection
from contextlib import suppress

import polars as pl

from agreement_core.errors import RefusedFileError, UsageError, nearest
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.readers import Records
from agreement_core.ingest.reading import Mapper
from agreement_core.ingest.sources import recalled
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Batch, Catalog, pack
from agreement_core.store.forgotten import Forgotten
from agreement_core.support.text import listed


def forget_files(intake: Intake, paths: Collection[str]) -> None:
    catalog = intake.catalog
    known = {file.path for file in catalog.files}
    for path in sorted(set(paths) - known):
        raise UsageError(f"The store has no file '{path}'. {nearest(path, known)}")
    batches: set[int] = set()
    for file in [file for file in catalog.files if file.path in paths]:
        Forgotten(catalog.ledger).add_file(file.path, file.good_sha256 or file.sha256)
        batches |= {holding.batch_id for holding in catalog.holdings.pop(file.file_id, [])}
        catalog.files.remove(file)
    intake.stale |= batches
    for batch in map(catalog.batches.__getitem__, batches):
        unheld = pl.repeat(True, batch.size, eager=True)
        for holdings in catalog.holdings.values():
            for holding in holdings:
                if holding.batch_id == batch.batch_id:
                    unheld &= pl.Series(~holding.mask(batch.size))
        _erase(catalog, batch, unheld)


def forget_cases(intake: Intake, ids: Collection[str]) -> None:
    """Looks at the records, not the labels, so as to find bad and withdrawn rows too."""
    catalog, found = intake.catalog, set()
    for file in catalog.files:
        for holding in catalog.holdings[file.file_id]:
            mappers = [intake.mappers.get(file.file_id)]
            mappers.append(Mapper.of(intake.project, file, recalled(holding.sources)))
            batch = catalog.batches[holding.batch_id]
            about = _cases_of(catalog.records(batch.batch_id), mappers)
            hits = about.filter(pl.col("case_id").is_in(list(ids)))
            if hits.height:
                found |= set(hits["case_id"])
                is_hit = pl.col(ROW_NUMBER).is_in(hits[ROW_NUMBER].implode())
                _spare_others(
                    set(about.filter(is_hit)["case_id"].drop_nulls()) - set(ids), file.name
                )
                _erase(
                    catalog, batch, catalog.records(batch.batch_id).frame.select(is_hit).to_series()
                )
                intake.stale.add(batch.batch_id)
    forgotten = Forgotten(catalog.ledger)
    for case_id in sorted(set(ids) - found):
        if not forgotten.has_case(case_id):
            raise UsageError(
                f"The store has no case '{case_id}', so nothing was forgotten. "
                "Ids are exact: see case_labels."
            )
    forgotten.add_cases(ids)
    for file in catalog.files:
        if any(holding.batch_id in intake.stale for holding in catalog.holdings[file.file_id]):
            intake.reassess(file)


def _cases_of(records: Records, mappers: list[Mapper | None]) -> pl.DataFrame:
    """By the first mapper that can read the records."""
    for mapper in mappers:
        if mapper and mapper.sources:
            with suppress(RefusedFileError):
                return mapper.case_ids(mapper.padded(records))
    return pl.DataFrame(schema={ROW_NUMBER: pl.Int64, "case_id": pl.String})


def _erase(catalog: Catalog, batch: Batch, doomed: pl.Series) -> None:
    """Blanks records where they lie, so that the others keep their positions."""
    frame = catalog.records(batch.batch_id).frame
    blanked = frame.select(ROW_NUMBER, pl.when(~doomed).then(pl.exclude(ROW_NUMBER)).name.keep())
    batch.name = catalog.ledger.records.save(blanked)
    is_doomed = pl.col("position").is_in(doomed.arg_true().cast(pl.Int64).implode())
    for file in catalog.files:
        holdings = [h for h in catalog.holdings[file.file_id] if h.batch_id == batch.batch_id]
        for holding in holdings:
            holding.bits = pack(holding.mask(batch.size) & ~doomed.to_numpy())
        if holdings:
            file.places = places = file.places.remove(is_doomed, batch_id=batch.batch_id)
            file.n_rows = places[ROW_NUMBER].n_unique()


def _spare_others(others: set[str], name: str) -> None:
    if others:
        raise UsageError(
            f"In {name} the same rows hold {listed(sorted(others), most=20)}, and a row is "
            "erased whole. Nothing was forgotten: name those with --case too, or forget the file."
        )
