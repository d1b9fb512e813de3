"""Sorts the files into groups of one shape, and finds the ways to read each as a table."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from agreement_core.config import FileSet, Source
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.ingest.infer.columns import FILE, Profile
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.marks import with_marks_as_sets
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.readers import Reader, Records, read, reader_of
from agreement_core.ingest.readers.columns import Columns
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.ingest.readers.tables import stacked
from agreement_core.model.records import BOOKKEEPING, FAULT, RESERVED, ROW_NUMBER
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import fold
from agreement_core.support.text import as_text

_FEWEST_FILES, _MOST_FILES = 20, 200  # sampled of each group, the latter if they are small
_FEWEST_KEYS = 10  # of a JSON object, before they are more likely cases than columns
_OPTIONS = "`init` takes --encoding and --sheet."
_ROWS_PROFILED = 50_000
_FEWEST_IDS = 500  # in a sample
_CELLS_OPENED = 200  # of a column of JSON objects, to learn their keys


# What is tried if a file is refused: JSON too wide for one row, and the tables that R writes.
_OTHER_READINGS: tuple[Settings, ...] = ({"json_keys": ["case_id"]}, {"delimiter": " "})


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
        # The columns that a source names help to find the header, and the sheets.
        has_header = path.suffix.lower() not in (".json", ".jsonl", ".parquet")
        names = sorted(source.named_columns) if has_header else []
        if (key := (path, f"{source.reading} {names}")) not in self._read:
            written = read(path.read_bytes(), as_text(path.name), source)
            self._read[key] = with_marks_as_sets(written), written
        return self._read[key][as_written]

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
        files = {path: group.records(path, _source(reading, group.header)) for path in group.sample}
        self.reader: Reader = reader_of(next(iter(files.values())))
        step = 1 + sum(records.frame.height for records in files.values()) // _ROWS_PROFILED
        table = stacked(
            [
                _sample(records.frame, step).with_columns(pl.lit(as_text(str(path))).alias(FILE))
                for path, records in files.items()
            ]
        )
        self.exploded = _source(reading).explode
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
        keys, sheets_header, records = _first_table(path, reading)
        frame = records.frame
        names = None if reader_of(records).is_export else frozenset(map(fold, _header(frame)))
        shape = (records.format, names, str(keys), path.suffix, len(path.parts))
        group = groups.setdefault(shape, Group(keys, sheets_header))
        group.paths.append(path)
        rows[shape] += frame.height
        if len(group.sample) < (_MOST_FILES if rows[shape] < _ROWS_PROFILED else _FEWEST_FILES):
            group.sample.append(path)
            group._read[path, f"{_source(keys).reading} []"] = with_marks_as_sets(records), records
    return list(groups.values())


def _source(reading: Settings, header: Sequence[str] = ()) -> Source:
    return Source.model_validate({"path": "", "questions": header, **reading})


def _header(frame: pl.DataFrame) -> tuple[str, ...]:
    """Returns a table's columns but for remarks, which only some raters add."""
    names = (name for name in frame.columns if name not in RESERVED)
    return tuple(n for n in names if is_named(n, "label") or not is_named(n, "remark"))


def _first_table(path: Path, reading: Settings) -> tuple[Settings, list[str], Records]:
    """Reads a file as a table. Returns the keys that this took, `Group.header`, and the records."""
    try:
        data, name = path.read_bytes(), as_text(path.name)
    except OSError as error:
        raise NoInputError(
            f"{as_text(str(path))}: {error.strerror}. Name the files of labels."
        ) from None
    header = [] if reading.get("sheet", "*") != "*" else _header_of_sheets(data, name)
    keys = reading | ({"sheet": "*"} if header else {})
    refusals = []
    for more in ({}, *_OTHER_READINGS):
        try:
            records = read(data, name, _source(keys | more, header))
        except RefusedFileError as error:
            refusals.append(error)
            continue
        # Any text splits at spaces, but a table has no row that is too long.
        if "delimiter" not in more or FAULT not in records.frame:
            keys |= more
            break
    else:
        raise NoInputError(f"{as_text(str(path))}: {refusals[0]} {_OPTIONS}")
    with suppress(RefusedFileError):
        while (
            not reader_of(records).is_export
            and (better := keys | _misread(records.frame, keys)) != keys
        ):
            records, keys = read(data, name, _source(better, header)), better
    return keys, header, records


def _header_of_sheets(data: bytes, name: str) -> list[str]:
    """Returns the header that most of a workbook's sheets have, if several do."""
    headers: Counter[tuple[str, ...]] = Counter()
    if Path(name).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        with suppress(RefusedFileError):
            import fastexcel

            read(data, name, _source({"sheet": "*"}))  # refuses what is unsafe to open
            for sheet in fastexcel.read_excel(data).sheet_names:
                with suppress(RefusedFileError):
                    frame = read(data, name, _source({"sheet": sheet})).frame
                    headers[_header(frame)] += 1
    return next(([*header] for header, sheets in headers.most_common(1) if sheets > 1), [])


def _more_keys(frame: pl.DataFrame) -> Settings:
    """Returns `json_keys` for two levels, if the inner keys are no columns but cases or raters."""
    names = [name for name in frame.columns if name not in (*RESERVED, "case_id")]
    if len(names) > max(frame.height, _FEWEST_KEYS):
        return {"json_keys": ["rater", "case_id"]}
    profile = Profile(frame, names)
    is_nested = len(names) > 1 and all(map(profile.is_nested, profile.names))
    return {"json_keys": ["case_id", "rater"]} if is_nested else {}


def _misread(frame: pl.DataFrame, keys: Settings) -> Settings:
    """Returns the keys to read a table again with, if its header is evidently data."""
    if "json_keys" in keys:
        return _more_keys(frame) if keys["json_keys"] == ["case_id"] else {}
    cells = frame.drop(RESERVED, strict=False).head(1_000)
    names = [written_name(name) for name in cells.columns]
    is_nested = cells.height == 1 and all((c or "")[:1] in ("{", "[") for c in cells.row(0))
    if is_nested or (cells.height == 1 and len(names) > _FEWEST_KEYS):
        return {"json_keys": ["case_id"]}
    if len(names) == 1 and len(words := names[0].split()) > 1:
        is_even = (cells.to_series().str.count_matches(r"\S+") == len(words)).all()
        no_header: Settings = {"header_rows": 0} if any(map(as_number, words)) else {}
        return {"delimiter": " ", **no_header} if is_even else {}
    return {"header_rows": 0} if _has_no_header(frame.head(1_000), names) else {}


def _has_no_header(frame: pl.DataFrame, names: list[str]) -> bool:
    """Tells whether most of the names of a table's columns are like the values below them."""
    if not (names and names[0]):  # an empty corner stands above an index
        return False
    if len({*names}) < len(names) and all(map(as_number, names)):
        return True
    last = [as_number(name) for name in names[-3:]]
    if len({*names}) == len(names) and any(
        last == [*map(str, range(n, n + 3))] for n in range(len(names))
    ):
        return False  # columns that are numbered 1, 2, 3
    # The reader drops each row that repeats the header.
    is_repeated = frame.height > 0 and frame[ROW_NUMBER][-1] > 1.1 * frame.height + 3
    are_data = []
    for name, cells in zip(names, frame.drop(RESERVED, strict=False), strict=True):
        recurs = fold(name) in map(fold, cells.drop_nulls())
        is_title = is_named(name, "case_id", "rater", "label") and not re.search(r"\d", name)
        if (is_title or field_named(name)) and not recurs:
            return False
        are_data.append(recurs or _is_near(name, cells) or (is_repeated and len(names) == 1))
    return 3 * sum(are_data) >= 2 * len(names)


def _is_near(name: str, cells: pl.Series) -> bool:
    """Tells whether a name is a number of about the size of a column's."""
    number, numbers = as_number(name), cells.cast(pl.Float64, strict=False).drop_nulls().to_list()
    if not (number and numbers):
        return False
    low, high = min(numbers), max(numbers)
    return bool(abs(float(number) - (low + high) / 2) <= high - low + 1)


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
