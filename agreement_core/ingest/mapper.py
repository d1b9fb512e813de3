"""Maps one file's records under every source that applies to it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import cast

import polars as pl

from agreement_core.config import Config, FileSet, Project, Source
from agreement_core.ingest.mapping import Mapped, case_rows, to_labels
from agreement_core.ingest.mapping.together import can_be_stacked, lack_footers, to_labels_together
from agreement_core.ingest.oversize import broken_limits
from agreement_core.ingest.readers import TABLE, Records
from agreement_core.model.labels import REJECTED_COLUMNS
from agreement_core.model.records import ROW_NUMBER
from agreement_core.store.catalog import KnownFile
from agreement_core.store.forgotten import id_rules
from agreement_core.support.normalize import fold

SMALL_BYTES = 200_000  # a stored file up to this size is mapped again together with others
_STORED_AT_ONCE = 100
_ENOUGH_LABELS = 20
_NONE_REJECTED = REJECTED_COLUMNS.to_frame().with_columns(path=pl.lit(""))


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
            self.within_limits(
                to_labels(records, source, self.config, self.path, day_first=day_first)
            )
            for source in self.sources
        ]

    def within_limits(self, mapped: Mapped) -> Mapped:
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
        return Records(
            records.frame.with_columns(**empty) if empty else records.frame, records.format
        )


def footless(files: Sequence[tuple[Mapper, Records]]) -> list[bool]:
    """Tells which of some files surely have no footer. Those that are alike take one look."""
    found = [False] * len(files)
    for members, mapper, records, paths in _alike(files):
        source = cast(Source, mapper.sources[0])
        for at, lacks in zip(
            members, lack_footers(records, source, mapper.config, paths), strict=True
        ):
            found[at] = lacks
    return found


def map_together(files: Sequence[tuple[Mapper, Records]]) -> list[list[Mapped] | None]:
    """Returns what each file's mapper would, or None for a file that has to be mapped alone."""
    found: list[list[Mapped] | None] = [None] * len(files)
    for members, mapper, records, paths in _alike(files):
        by_source = (
            to_labels_together(records, cast(Source, source), mapper.config, paths)
            for source in mapper.sources
        )
        for at, *mapped in zip(members, *by_source, strict=True):
            found[at] = list(map(mapper.within_limits, mapped)) if all(mapped) else None
    return found


def map_stored_together(
    files: Iterable[tuple[Mapper, Records | None]],
) -> Iterator[list[Mapped] | None]:
    """Like `map_together`, for any number of stored contents. Those given as None are left out."""
    rest = iter(files)
    while bundle := list(islice(rest, _STORED_AT_ONCE)):
        given = [(mapper, mapper.padded(records)) for mapper, records in bundle if records]
        mapped = iter(map_together(given))
        yield from (next(mapped) if records else None for _, records in bundle)


def _alike(
    files: Sequence[tuple[Mapper, Records]],
) -> Iterator[tuple[list[int], Mapper, list[Records], list[PurePosixPath]]]:
    """Yields the indices, a mapper, the records and the paths of files that can be one table."""
    alike = defaultdict(list)
    for at, (mapper, records) in enumerate(files):
        if all(isinstance(s, Source) and can_be_stacked(records, s) for s in mapper.sources):
            alike[records.format, *records.frame.columns, *map(id, mapper.sources)].append(at)
    for members in (members for members in alike.values() if len(members) > 1):
        mappers, stack = zip(*(files[at] for at in members), strict=True)
        yield members, mappers[0], list(stack), [mapper.path for mapper in mappers]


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
        if file.format != TABLE.name
        or (each.labels["label"].filter(each.labels["question"] == name).count() >= _ENOUGH_LABELS)
    )
    file.multilabel = sorted({*file.multilabel, *with_sets})
    raters = {name for each in mapped for name in _independent_raters(each.labels)}
    file.sole_rater = raters.pop() if len(raters) == 1 else None
    if not (rejected := [each.rejected for each in mapped if each.rejected.height]):
        return _NONE_REJECTED
    return pl.concat(rejected).with_columns(path=pl.lit(file.name))


def _independent_raters(labels: pl.DataFrame) -> set[str]:
    """Returns the folded names of the raters, or of some if there are several."""
    first = zip(*(labels[name].head(5).to_list() for name in ("rater", "role")), strict=True)
    if len(found := {fold(name) for name, role in first if name and role == "independent"}) > 1:
        return found
    names = labels["rater"].filter(labels["role"] == "independent").unique().to_list()
    return {fold(name) for name in names if name is not None}
