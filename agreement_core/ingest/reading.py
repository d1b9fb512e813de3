"""Maps one file's records under every source that applies to it."""

import posixpath
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import polars as pl

from agreement_core.config import Config, FileSet, Project, Source
from agreement_core.ingest.mapping import Mapped, case_rows, to_labels
from agreement_core.ingest.oversize import broken_limits
from agreement_core.ingest.readers import Records
from agreement_core.model.labels import REJECTED_COLUMNS
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import KnownFile
from agreement_core.store.forgotten import id_rules
from agreement_core.support.normalize import fold

_ENOUGH_LABELS = 20


@dataclass(frozen=True)
class Mapper:
    config: Config
    sources: list[FileSet]
    path: PurePosixPath  # absolute, so that {folder} is known for a file beside the config
    settings: str = ""  # mappers with the same digest here give the same labels for a record

    @classmethod
    def of(
        cls, project: Project, file: KnownFile, sources: list[FileSet], settings: str = ""
    ) -> "Mapper":
        absolute = posixpath.normpath((project.folder / file.path).as_posix())
        return cls(project.config, sources, PurePosixPath(absolute), settings)

    def __call__(self, records: Records, day_first: bool | None = None) -> list[Mapped]:
        return [
            self._within_limits(
                to_labels(records, source, self.config, self.path, day_first=day_first)
            )
            for source in self.sources
        ]

    def _within_limits(self, mapped: Mapped) -> Mapped:
        # A file of attributes may describe many cases that nobody labels.
        if mapped.refusal or mapped.labels.is_empty():
            return mapped
        return replace(mapped, refusal=next(broken_limits(mapped, self.config), None))

    @property
    def id_rules(self) -> set[str]:
        return id_rules(self.sources)

    def stored(self, records: Records | None, day_first: bool | None) -> list[Mapped]:
        """Maps records from the ledger, which may be older than some of the config."""
        return self(self.padded(records), day_first) if records else []

    @property
    def reads_labels(self) -> bool:
        return any(isinstance(source, Source) for source in self.sources)

    def by_rule(self, id_rule: str) -> "Mapper":
        """Returns a mapper for the same file that reads ids by one of `forgotten.id_rules`."""
        return replace(self, sources=[Source.model_validate_json(id_rule)])

    def cases(self, records: Records, with_content: bool = False) -> pl.DataFrame:
        """Returns each record's `position` with each `case_id` in it, bad rows included.

        `with_content` adds a hash of that case's `labels`, and one of its `attributes`.
        """
        # Row numbers repeat across sheets, and among the labels of a tool's task.
        padded = self.padded(records)
        frame = padded.frame.with_columns(pl.int_range(pl.len()).alias(ROW_NUMBER))
        rows = (
            case_rows(replace(padded, frame=frame), source, self.path, with_content)
            for source in self.sources
        )
        return pl.concat(rows).rename({ROW_NUMBER: "position"})

    def padded(self, records: Records) -> Records:
        """Adds to earlier records an empty column for each rater or question that came later."""
        present = set(map(fold, records.frame.columns))
        added = []
        for source in self.sources:
            for names in (getattr(source, key, ()) for key in ("raters", "questions")):
                if present & set(map(fold, names)):
                    added += [name for name in names if fold(name) not in present]
        empty = {name: pl.lit(None, pl.String) for name in added}
        return Records(records.frame.with_columns(**empty), records.format)


def refusal(mapped: list[Mapped]) -> str | None:
    return next((each.refusal for each in mapped if each.refusal), None)


def day_first(mapped: list[Mapped]) -> bool | None:
    return next((each.day_first for each in mapped if each.day_first is not None), None)


def describe(file: KnownFile, mapped: list[Mapped]) -> pl.DataFrame:
    """Notes on `file` what its whole content is like. Returns its rejected rows."""
    file.misfit = refusal(mapped)
    file.notes = [note for each in mapped for note in each.notes]
    # A list in a table of a few rows is weighed later, against the labels of all files.
    with_sets = (
        fold(name)
        for each in mapped
        for name in each.multilabel
        if file.format != "table"
        or (each.labels["label"].filter(each.labels["question"] == name).count() >= _ENOUGH_LABELS)
    )
    file.multilabel = sorted({*file.multilabel, *with_sets})
    independent = pl.col("rater").filter(role="independent").unique().drop_nulls()
    raters = {fold(name) for each in mapped for name in each.labels.select(independent)["rater"]}
    file.sole_rater = raters.pop() if len(raters) == 1 else None
    rejected = pl.concat([REJECTED_COLUMNS.to_frame(), *(each.rejected for each in mapped)])
    return rejected.with_columns(path=pl.lit(file.name))
