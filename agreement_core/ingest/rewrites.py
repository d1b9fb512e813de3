"""What becomes of the rows that a file held once and holds no longer."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.difference import count_edits
from agreement_core.ingest.jobs import Content
from agreement_core.ingest.large_files import map_to_compare
from agreement_core.ingest.mapper import Mapper
from agreement_core.ingest.mapping import Mapped
from agreement_core.ingest.rescoring import IS_UNTIMED_CALL
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.store.labels import LabelWriter
from agreement_core.store.rejections import count_withdrawn
from agreement_core.store.restatements import find_restatements


class Rewrites:
    """Methods that change which records count return the batches that must be mapped again."""

    def __init__(self, catalog: Catalog, mappers: Mapping[int, Mapper], run_id: int) -> None:
        self.catalog, self.mappers, self.run_id = catalog, mappers, run_id
        self.edits: dict[str, Counter[str]] = defaultdict(Counter)  # by file name, for the summary
        self._lost: dict[int, pl.DataFrame] = {}  # labels, by the batch that may restate them

    def note_losses(
        self,
        file: KnownFile,
        content: Content,
        places: pl.DataFrame,
        new_batch: int | None,
        is_correction: bool,
    ) -> set[int]:
        """Notes which rows a delivery no longer has. The file is yet to get its `places`."""
        lost, stale = _lost(file, content), self.withdraw_cut_row(file, content)
        if stale:
            lost = lost.filter(pl.col(ROW_NUMBER) != file.places[ROW_NUMBER].max())
        if lost.is_empty():
            return stale
        brought = {held.batch_id: held.brought_run for held in self.catalog.holdings[file.file_id]}
        with suppress(RefusedFileError):  # under today's config those rows hold no labels
            mapped = [
                (batch_id, each)
                for (batch_id,), part in lost.partition_by("batch_id", as_dict=True).items()
                for each in self._map(file, part.drop("index"))
            ]
            if new_batch:
                self._lost[new_batch] = pl.concat(
                    each.labels.with_columns(former_batch=batch_id, first_run=brought[batch_id])
                    for batch_id, each in mapped
                ).remove(IS_UNTIMED_CALL & content.is_rescoring)
            if not is_correction:
                before, now = [each for _, each in mapped], content.mapped
                if content.is_in_parts:
                    now = self._map(file, places, like=before)
                edits = count_edits(before, now, with_rejected=False)
                self.edits[file.name].update(
                    revised=edits.changed, kept=edits.vanished, described=edits.attributes
                )
        return stale

    def withdraw_cut_row(self, base: KnownFile, content: Content) -> set[int]:
        """Withdraws the last row of the content that a delivery repeats, if it was cut short."""
        if not content.completes_last_line:
            return set()
        cut = _lost(base, content).filter(pl.col(ROW_NUMBER) == base.places[ROW_NUMBER].max())
        stale = self.catalog.withdraw(base, cut, self.run_id)
        self.edits[base.name]["completed"] = len(stale)
        return stale

    def note_rejections(self) -> None:
        """Counts the labels that this run's rejections withdrew. Call it once all are mapped."""
        counts = count_withdrawn(self.catalog.ledger, self.run_id)
        for file in self.catalog.files:
            for holding in self.catalog.held(file):
                if n_labels := counts.pop(holding.batch_id, 0):
                    self.edits[file.name]["withdrawn"] += n_labels

    def list_restatements(self, writer: LabelWriter) -> set[int]:
        """Finds the labels that edited rows repeat, once `writer` has the new batches."""
        if self._lost:
            writer.flush()
        ledger = self.catalog.ledger
        found = [find_restatements(ledger, n, self.run_id, lost) for n, lost in self._lost.items()]
        self._lost.clear()
        return set().union(*found)

    def withdraw(
        self, file: KnownFile, superseded: pl.DataFrame, content: Content | None = None
    ) -> set[int]:
        """Stops counting some of a file's earlier records. `content` is its own, if just read."""
        if superseded.is_empty():
            return set()
        with suppress(RefusedFileError):
            before = self._map(file, superseded)
            if content and not content.is_in_parts:
                now = content.mapped
            else:
                now = self._map(file, file.places, like=before)
            edits = count_edits(before, now)
            self.edits[file.name].update(
                corrected=edits.changed, withdrawn=edits.vanished, described=edits.attributes
            )
        return self.catalog.withdraw(file, superseded, self.run_id)

    def _map(
        self, file: KnownFile, places: pl.DataFrame, like: Sequence[Mapped] = ()
    ) -> list[Mapped]:
        mapper, order = self.mappers[file.file_id], self.catalog.day_first(file)
        return map_to_compare(self.catalog, places, mapper, order, like)


def _lost(base: KnownFile, content: Content) -> pl.DataFrame:
    """Returns the `index` and the place of each record of `base` that the content lacks."""
    return base.places.with_row_index().filter(~pl.col("index").is_in(content.matches.implode()))
