"""The interface that each format implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import polars as pl

from agreement_core.config.sources import Format
from agreement_core.ingest.readers.objects import Objects, objects_as_frame
from agreement_core.model.records import DATA, Records
from agreement_core.support.normalize import fold

# A task's own data may have a `label` or a `question` that is not the rater's.
_TAKEN = frozenset({"case_id", "rater", "question", "label", "role", "labelled_at"})


@dataclass(frozen=True)
class Content:
    """A file once it is unpacked and decoded, before its format is known."""

    files: Mapping[str, pl.DataFrame | Objects]  # by name; only a zip has several
    # For each column of class numbers in a Hugging Face Parquet file, the classes in order.
    class_names: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def is_one_file(self) -> bool:
        return len(self.files) == 1

    @property
    def objects(self) -> Objects:
        """The JSON objects of a single JSON file. Any other content has none."""
        held = next(iter(self.files.values())) if self.is_one_file else None
        return held if isinstance(held, Objects) else Objects(lambda: iter(()))

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Each file as a table of text. For JSON this costs a pass, and makes each key a column."""
        return {
            name: held if isinstance(held, pl.DataFrame) else objects_as_frame(held)
            for name, held in self.files.items()
        }

    @property
    def table(self) -> pl.DataFrame:
        """The table of a single file. For a zip of several it has no columns."""
        return next(iter(self.tables.values())) if self.is_one_file else pl.DataFrame()


class Reader(ABC):
    """One layout of file: how to recognise and read it, and what mapping and `init` must know."""

    # Stored in the ledger as `Records.format`, so it must never change.
    name: ClassVar[str]
    # The config's `format`. A tool that exports two layouts has two readers with one format.
    format: ClassVar[Format]
    # The tool's own names for the fields, in lower case. A config may use either name.
    field_names: ClassVar[Mapping[str, str]] = {}
    # What the tool puts before the name of a question or attribute. A config may leave it out.
    prefixes: ClassVar[tuple[str, ...]] = ()
    # Lower-case names that show which row is the header, when a title stands above it.
    header_names: ClassVar[tuple[str, ...]] = ()
    # True if `read` finds the fields itself. In a plain table the config has to name them.
    is_export: ClassVar[bool] = True
    # True if each record names its question. Otherwise each question is a column.
    questions_in_rows: ClassVar[bool] = True
    # True if the rater is the file's name, so that a renamed file gives other labels.
    file_is_rater: ClassVar[bool] = False
    # True if the tool writes nothing when no box is ticked. On a multi-label question, a rater's
    # empty label is then the empty set.
    omits_empty_sets: ClassVar[bool] = False
    # True if it reads `Content.objects`. These are tried first, to avoid building the table.
    reads_objects: ClassVar[bool] = False

    @abstractmethod
    def recognises(self, content: Content) -> bool:
        """Tells whether the content has this layout, when the config declares no format."""

    def accepts(self, content: Content) -> bool:
        """Tells whether this reader can read the content, when the config declares its format."""
        return self.recognises(content)

    @abstractmethod
    def read(self, content: Content) -> Records:
        """Returns the content's records, or raises RefusedFileError."""

    def link(self, records: Records, others: Iterable[Records]) -> Records:
        """Corrects what only the project's other files can tell. Most readers need none."""
        return records

    def input_id(self, case_id: str) -> str:
        """Returns the id of a case's input, where a tool makes several cases of one."""
        return case_id

    def field_columns(self, table: pl.DataFrame) -> list[pl.Series]:
        """Returns the columns that `field_names` lists, each renamed to its field."""
        names = self.field_names
        return [c.alias(names[fold(c.name)]) for c in table if fold(c.name) in names]

    def other_columns(self, table: pl.DataFrame) -> list[pl.Series]:
        """Returns the columns that `field_names` does not list."""
        return [column for column in table if fold(column.name) not in self.field_names]


class PlainTable(Reader):
    """Any single table that no tool's reader recognises. Its columns are kept as they are."""

    name = format = "table"
    is_export = False
    questions_in_rows = False

    def recognises(self, content: Content) -> bool:
        return content.is_one_file

    def read(self, content: Content) -> Records:
        return Records(content.table, self.name)


def as_attributes(columns: Iterable[pl.Series]) -> list[pl.Series]:
    """Prefixes with `data.` each column of a task's data that has the name of a field."""
    return [c.alias(DATA + c.name) if fold(c.name) in _TAKEN else c for c in columns]
