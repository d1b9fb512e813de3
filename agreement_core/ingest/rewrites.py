"""What becomes of the rows that a file held once and holds no longer."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.delivery import Content
from agreement_core.ingest.difference import count_edits
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.reading import Mapper
from agreement_core.model.records import ROW_NUMBER, Records
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.store.labels import LabelWriter
from agreement_core.store.restatements import find_restatements


class Rewrites:
    """Methods that change which records count return the batches that must be mapped again."""

    def __init__(self, catalog: Catalog, mappers: Mapping[int, Mapper], run_id: int) -> None:
        self.catalog, self.mappers, self.run_id = catalog, mappers, run_id
        self.edits: dict[str, Counter[str]] = defaultdict(Counter)  # by file name, for the summary
        self._lost: dict[int, pl.DataFrame] = {}  # labels, by the batch that may restate them

    def note_losses(
        self, file: KnownFile, content: Content, new_batch: int | None, is_correction: bool
    ) -> set[int]:
        """Call it while the file's content is still the earlier one."""
        before, stale = file.places, set()
        lost = before.with_row_index().filter(~pl.col("index").is_in(content.matches.implode()))
        if content.completes_last_line:
            is_cut = pl.col(ROW_NUMBER) == before[ROW_NUMBER].max()
            stale = self.catalog.withdraw(file, lost.filter(is_cut), self.run_id)
            self.edits[file.name]["completed"] = len(stale)
            lost = lost.filter(~is_cut)
        if content.earlier is None or lost.is_empty():
            return stale
        brought = {held.batch_id: held.brought_run for held in self.catalog.holdings[file.file_id]}
        with suppress(RefusedFileError):  # under today's config those rows hold no labels
            mapped = [
                (batch_id, each)
                for (batch_id,), part in lost.partition_by("batch_id", as_dict=True).items()
                for each in self._map(
                    file, replace(content.earlier, frame=content.earlier.frame[part["index"]])
                )
            ]
            if new_batch:
                self._lost[new_batch] = pl.concat(
                    each.labels.with_columns(former_batch=batch_id, first_run=brought[batch_id])
                    for batch_id, each in mapped
                )
            if not is_correction:
                edits = count_edits([each for _, each in mapped], content.mapped)
                self.edits[file.name].update(
                    revised=edits.changed, kept=edits.vanished, mixed=edits.attributes
                )
        return stale

    def list_restatements(self, writer: LabelWriter) -> set[int]:
        """Call it once `writer` has the new batches' labels."""
        if self._lost:
            writer.flush()
        ledger = self.catalog.ledger
        found = [find_restatements(ledger, n, self.run_id, lost) for n, lost in self._lost.items()]
        self._lost.clear()
        return set().union(*found)

    def withdraw(
        self, file: KnownFile, superseded: pl.DataFrame, now: list[Mapped] | None = None
    ) -> set[int]:
        """Stops counting some of a file's earlier records. `now` is its content, if mapped."""
        if superseded.is_empty():
            return set()
        with suppress(RefusedFileError):
            now = now or self._map(file, self.catalog.content(file))
            edits = count_edits(self._map(file, self.catalog.gather(superseded)), now)
            self.edits[file.name].update(
                corrected=edits.changed, withdrawn=edits.vanished, described=edits.attributes
            )
        return self.catalog.withdraw(file, superseded, self.run_id)

    def _map(self, file: KnownFile, records: Records | None) -> list[Mapped]:
        return self.mappers[file.file_id].stored(records, self.catalog.day_first(file))
