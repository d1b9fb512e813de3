"""Sorts the files into groups of one shape, and finds the ways to read each as a table."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from agreement_core.config import FileSet
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.infer.columns import FILE, Profile
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.marks import with_marks_as_sets
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.infer.tables import first_table, header_of, source_of
from agreement_core.ingest.readers import Reader, Records, read, reader_of
from agreement_core.ingest.readers.columns import Columns
from agreement_core.ingest.readers.header import written_name
from agreement_core.ingest.readers.tables import stacked
from agreement_core.model.records import BOOKKEEPING, FAULT, RESERVED
from agreement_core.support.normalize import fold
from agreement_core.support.text import as_text

_FEWEST_FILES, _MOST_FILES = 20, 200  # sampled of each group, the latter if they are small
_ROWS_PROFILED = 50_000
_FEWEST_IDS = 500  # in a sample
_CELLS_OPENED = 200  # of a column of JSON objects, to learn their keys


@dataclass
class Group:
    """Files with the same format, extension and (for plain tables) header."""

    reading: Settings  # the keys without which they are no table
    header: list[str] = field(default_factory=list)  # of the sheets to read, if several are alike
    paths: list[Path] = field(default_factory=list)
    sample: list[Path] = field(default_factory=list)
    _read: dict[tuple[Path, str], tuple[Records, Records]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        more = f" and {len(self.paths) - 1:,} like it" if len(self.paths) > 1 else ""
        return as_text(self.paths[0].name) + more

    def records(self, path: Path, source: FileSet, as_written: bool = False) -> Records:
        """Reads a file as a run would, once for each way of reading. Marks become sets."""
        if (key := _way_of_reading(path, source)) not in self._read:
            self.remember(path, source, read(path.read_bytes(), as_text(path.name), source))
        return self._read[key][as_written]

    def remember(self, path: Path, source: FileSet, written: Records) -> None:
        self._read[_way_of_reading(path, source)] = with_marks_as_sets(written), written

    @cached_property
    def view(self) -> "View":
        return View(self, self.reading)

    def views(self) -> Iterator["View"]:
        """Yields the plain table, and each other table that the files may be meant as."""
        yield self.view
        if not self.view.reader.is_export:
            for keys in _other_tables(self.view.profile):
                with suppress(RefusedFileError):
                    yield View(self, self.reading | keys)


class View:
    """A group's sample as one table, under some keys that say how to read it."""

    def __init__(self, group: Group, reading: Settings) -> None:
        self.group, self.reading = group, reading
        files = {
            path: group.records(path, source_of(reading, group.header)) for path in group.sample
        }
        self.reader: Reader = reader_of(next(iter(files.values())))
        step = 1 + sum(records.frame.height for records in files.values()) // _ROWS_PROFILED
        table = stacked(
            [
                _sample(records.frame, step).with_columns(pl.lit(as_text(str(path))).alias(FILE))
                for path, records in files.items()
            ]
        )
        self.exploded = source_of(reading).explode
        for name in self.exploded:
            table = _with_keys(table, name, self.reader)
        names = [n for n in table.columns if n not in (*RESERVED, FILE) and BOOKKEEPING not in n]
        self.profile = Profile(table, names)

    @property
    def rater_from_path(self) -> Settings:
        """The `set` that names raters by file, or by folder if the files share a name."""
        paths = self.group.paths
        same_name = len({path.stem for path in paths}) < len(paths)
        return {"set": {"rater": "{folder}" if same_name else "{stem}"}}


def group_files(files: Sequence[Path], reading: Settings) -> list[Group]:
    groups: dict[object, Group] = {}
    rows: dict[object, int] = defaultdict(int)
    for path in dict.fromkeys(Path(os.path.normpath(file.absolute())) for file in files):
        keys, sheets_header, records = first_table(path, reading)
        frame = records.frame
        names = None if reader_of(records).is_export else frozenset(map(fold, header_of(frame)))
        shape = (records.format, names, str(keys), path.suffix, len(path.parts))
        group = groups.setdefault(shape, Group(keys, sheets_header))
        group.paths.append(path)
        rows[shape] += frame.height
        if len(group.sample) < (_MOST_FILES if rows[shape] < _ROWS_PROFILED else _FEWEST_FILES):
            group.sample.append(path)
            group.remember(path, source_of(keys), records)
    return list(groups.values())


def _way_of_reading(path: Path, source: FileSet) -> tuple[Path, str]:
    # The columns that a source names help to find the header, and the sheets.
    has_header = path.suffix.lower() not in (".json", ".jsonl", ".parquet")
    return path, f"{source.reading} {sorted(source.named_columns) if has_header else []}"


def _other_tables(profile: Profile) -> Iterator[Settings]:
    """Yields the keys that would give another table: more header rows, or lists taken apart."""
    titles = [written_name(name) for name in profile.table.columns]
    if len(set(titles)) < len(titles) - 1 or titles.count("") > 1:
        yield {"header_rows": 2}
    nested = [name for name in profile.names if profile.is_nested(name)]
    for name in nested[:4]:
        yield {"explode": [name]}
    for raters in (name for name in profile.named("rater", "user") if name not in nested):
        sizes = _list_sizes(profile.table[raters])
        if (sizes > 1).any():
            paired = [n for n in profile.names if _list_sizes(profile.table[n]).equals(sizes)]
            if len(paired) > 1:
                yield {"explode": paired}
                return


def _list_sizes(cells: pl.Series) -> pl.Series:
    return cells.str.count_matches(",", literal=True) + 1


def _sample(frame: pl.DataFrame, step: int) -> pl.DataFrame:
    """Returns a table's sound rows, of about one in `step` of its cases if it has ids."""
    frame = frame.filter(pl.col(FAULT).is_null()) if FAULT in frame else frame
    names = (
        n for n in frame.columns if is_named(n, "case_id") and not is_named(n, "rater", "user")
    )
    sizes = {name: frame[name].n_unique() for name in names if step > 1}
    # By the id with the fewest values that will do, so that all the rows of a case stay together.
    ids = [name for name, size in sizes.items() if size >= _FEWEST_IDS * step]
    if not ids:
        return frame
    return frame.filter(pl.col(min(ids, key=sizes.__getitem__)).hash() % step == 0)


def _with_keys(table: pl.DataFrame, name: str, reader: Reader) -> pl.DataFrame:
    """Adds a column such as `votes.by` for each key of the JSON objects in the column `name`."""
    keys: dict[str, None] = {}
    for cell in table[name].drop_nulls().head(_CELLS_OPENED):
        with suppress(ValueError, RecursionError):
            keys |= dict.fromkeys(_key_paths(json.loads(cell), name))
    columns = Columns(Records(table, reader.name))
    found = (columns.find(key) for key in keys if key not in table)
    return table.with_columns(column for column in found if column is not None)


def _key_paths(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _key_paths(inner, f"{path}.{key}")
    else:
        yield path
