"""Erases files and cases from the stored records, and bars them from later deliveries."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from agreement_core.config import Config
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.delivery import QUOTES_FORGOTTEN, names_of
from agreement_core.ingest.erase import blanked, erase_cases
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.mapper import Mapper
from agreement_core.ingest.readers import reader_of
from agreement_core.ingest.sources import recalled
from agreement_core.model.records import RESERVED, Records
from agreement_core.store.catalog import Batch, KnownFile, pack
from agreement_core.store.forgotten import Forgotten, id_rules
from agreement_core.support.text import mention_of


@dataclass
class Erasures:
    """What the erased records held, which other tables may repeat."""

    ids: set[str] = field(default_factory=set)  # as any config has read them
    cells: set[str] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)
    n_others: int = 0  # cases that lost a label because they shared its record


class RecordEraser:
    """Edits the catalog of an intake, which then maps the changed batches again."""

    def __init__(self, intake: Intake, configs: Collection[Config]) -> None:
        self.intake, self.catalog = intake, intake.catalog
        self.forgotten, self.erased = Forgotten(intake.ledger), Erasures()
        self._past_rules = sorted({rule for each in configs for rule in id_rules(each.sources)})

    def forget_file(self, path: str) -> bool:
        """Returns whether the store knew the file."""
        catalog, names = self.catalog, names_of(self.intake.project, path)
        files = [file for file in catalog.files if file.path == path]
        self.erased.paths |= {*names, *(old for file in files for old in file.former_paths)}
        for content in {sha for f in files for sha in (f.sha256, f.good_sha256)} or {None}:
            self.forgotten.add_file(names, content)
        for file in files:
            batches = {holding.batch_id for holding in catalog.holdings.pop(file.file_id, [])}
            catalog.files.remove(file)
            for batch in map(catalog.batches.__getitem__, batches):
                unheld = pl.Series(~catalog.held_mask(batch))
                frame = catalog.records(batch.batch_id).frame
                self._replace(batch, file, blanked(frame, unheld), unheld)
                if unheld.all():  # its header, too, is the file's alone
                    del catalog.batches[batch.batch_id]
        return bool(files)

    def forget_cases(self, ids: Collection[str]) -> set[str]:
        """Returns the ids that the store knew. Bad, withdrawn and excluded rows go too."""
        found, rules = set[str](), id_rules(self.intake.project.config.sources)
        for file, batch, mappers in self._batches():
            rules |= {rule for mapper in mappers if mapper.reads_labels for rule in mapper.id_rules}
            for mapper in mappers:
                found |= self._erase(file, batch, mapper, ids)
        self.forgotten.add_cases(ids, rules)
        # An id that no row has today may be one from before the config changed.
        for rule in (rule for rule in self._past_rules if rule not in rules):
            wanted = set(ids) - found
            for file, batch, mappers in self._batches() if wanted else ():
                found |= self._erase(file, batch, mappers[0].by_rule(rule), wanted)
            self.forgotten.add_cases(wanted & found, [rule])
        self._describe_files(ids)
        return found

    def absent(self, names: Collection[str]) -> set[str]:
        """Returns the names that are part of no cell of any stored record."""
        left = {name.lower(): name for name in names}
        for batch_id in self.catalog.batches:
            for column in self.catalog.records(batch_id).frame.drop(RESERVED, strict=False):
                cells = column.drop_nulls().unique().str.to_lowercase()
                for held in (
                    cells.str.extract_many(list(left), overlapping=True).explode().unique()
                    if left
                    else ()
                ):
                    left.pop(held, None)
        return set(left.values())

    def _batches(self) -> Iterator[tuple[KnownFile, Batch, list[Mapper]]]:
        """Yields each file's batches, with each way in which they are or were last read."""
        for file in self.catalog.files:
            ways: dict[int, list[Mapper]] = {}
            for holding in self.catalog.holdings[file.file_id]:
                last = Mapper.of(self.intake.project, file, recalled(holding.sources))
                mappers = ways.setdefault(holding.batch_id, [])
                for mapper in (self.intake.mappers.get(file.file_id, last), last):
                    if mapper.sources and all(mapper.id_rules != m.id_rules for m in mappers):
                        mappers.append(mapper)
            yield from ((file, self.catalog.batches[n], ms) for n, ms in ways.items() if ms)

    def _erase(
        self, file: KnownFile, batch: Batch, mapper: Mapper, ids: Collection[str]
    ) -> set[str]:
        records, found = self.catalog.records(batch.batch_id), set[str]()
        unread = pl.repeat(True, batch.size, eager=True)
        with suppress(RefusedFileError):
            input_id = reader_of(records).input_id
            erased = erase_cases(records, mapper, lambda case: case in ids or input_id(case) in ids)
            if found := {
                each for case in erased.found for each in (case, input_id(case)) if each in ids
            }:
                self._replace(batch, file, erased.frame, erased.is_gone)
                self.erased.n_others += erased.n_others
                records = self.catalog.records(batch.batch_id)
            if not any(source.query for source in mapper.sources):
                return found
            unread.scatter(mapper.cases(records).drop_nulls()["position"].unique().sort(), False)
        # A query may drop a record, which another query would bring back.
        if (is_gone := unread & _names_any(records, mapper, ids)).any():
            cells = set(
                records.frame.filter(is_gone).drop(RESERVED, strict=False).unpivot()["value"]
            )
            found = found | cells & set(ids)
            self._replace(batch, file, blanked(records.frame, is_gone), is_gone)
        return found

    def _replace(
        self, batch: Batch, file: KnownFile, frame: pl.DataFrame, is_gone: pl.Series
    ) -> None:
        """Stores a batch's edited records, and takes those that are gone from every file."""
        catalog = self.catalog
        self._note_erased(catalog.records(batch.batch_id), frame, file, is_gone)
        batch.name = catalog.ledger.records.save_like(batch.name, frame)
        self.intake.stale.add(batch.batch_id)
        gone = pl.col("position").is_in(is_gone.arg_true().cast(pl.Int32).implode())
        for holder in catalog.files:
            holdings = [h for h in catalog.holdings[holder.file_id] if h.batch_id == batch.batch_id]
            for holding in holdings:
                holding.bits = pack(holding.mask(batch.size) & ~is_gone.to_numpy())
            if holdings:
                holder.set_content(holder.places.remove(gone, batch_id=batch.batch_id))

    def _note_erased(
        self, before: Records, after: pl.DataFrame, file: KnownFile, is_gone: pl.Series
    ) -> None:
        for column in before.frame.drop(RESERVED, strict=False):
            changed = column.filter(column.ne_missing(after[column.name]))
            self.erased.cells.update(changed.drop_nulls().unique())
        gone = Records(before.frame.filter(is_gone), before.format)
        mapper = Mapper.of(self.intake.project, file, recalled(file.sources))
        for rule in {*self._past_rules, *mapper.id_rules}:
            with suppress(RefusedFileError):
                self.erased.ids.update(mapper.by_rule(rule).cases(gone)["case_id"].drop_nulls())

    def _describe_files(self, ids: Collection[str]) -> None:
        mention = mention_of(ids)
        for file in self.catalog.files:
            if file.refusal and mention.search(file.refusal):
                file.refusal = QUOTES_FORGOTTEN  # the case's other cells may be quoted beside it
            if any(h.batch_id in self.intake.stale for h in self.catalog.holdings[file.file_id]):
                self.intake.reassess(file)


def _names_any(records: Records, mapper: Mapper, ids: Collection[str]) -> pl.Series:
    """Marks the records with one of `ids` in a cell. A short one counts only in a column of ids."""
    sure = [case_id for case_id in ids if mention_of([case_id]).search(case_id)]
    of_ids = {n for source in mapper.sources for n in source.columns.get("case_id", ["case_id"])}
    marks = pl.repeat(False, records.frame.height, eager=True)
    for column in records.frame.drop(RESERVED, strict=False):
        wanted = pl.Series(list(ids) if column.name in of_ids else sure, dtype=pl.String)
        marks |= column.str.strip_chars().is_in(wanted.implode()).fill_null(False)
    return marks
