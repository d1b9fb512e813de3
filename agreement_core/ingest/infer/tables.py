"""Finds the keys under which a file reads as a table, such as `sheet` and `header_rows`."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from agreement_core.config import Source
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.ingest.infer.columns import Profile
from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.names import is_named
from agreement_core.ingest.readers import Records, read, reader_of
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.ingest.readers.workbook import EVERY_SHEET
from agreement_core.model.records import FAULT, RESERVED, ROW_NUMBER
from agreement_core.support.cells import as_number
from agreement_core.support.normalize import fold
from agreement_core.support.text import as_text

_FEWEST_KEYS = 10  # of a JSON object, before they are more likely cases than columns
_OPTIONS = "`init` takes --encoding and --sheet."
# What is tried if a file is refused: JSON too wide for one row, and the tables that R writes.
_OTHER_READINGS: tuple[Settings, ...] = ({"json_keys": ["case_id"]}, {"delimiter": " "})


def source_of(reading: Settings, header: Sequence[str] = ()) -> Source:
    """Returns a source with those keys, which looks for the columns in `header`."""
    return Source.model_validate({"path": "", "questions": header, **reading})


def header_of(frame: pl.DataFrame) -> tuple[str, ...]:
    """Returns a table's columns but for remarks, which only some raters add."""
    names = (name for name in frame.columns if name not in RESERVED)
    return tuple(n for n in names if is_named(n, "label") or not is_named(n, "remark"))


def first_table(path: Path, reading: Settings) -> tuple[Settings, list[str], Records]:
    """Reads a file as a table. Returns the keys that this took, `Group.header`, and the records."""
    try:
        data, name = path.read_bytes(), as_text(path.name)
    except OSError as error:
        raise NoInputError(
            f"{as_text(str(path))}: {error.strerror}. Name the files of labels."
        ) from None
    header = (
        [] if reading.get("sheet", EVERY_SHEET) != EVERY_SHEET else _header_of_sheets(data, name)
    )
    keys = reading | ({"sheet": EVERY_SHEET} if header else {})
    refusals = []
    for more in ({}, *_OTHER_READINGS):
        try:
            records = read(data, name, source_of(keys | more, header))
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
            records, keys = read(data, name, source_of(better, header)), better
    return keys, header, records


def _header_of_sheets(data: bytes, name: str) -> list[str]:
    """Returns the header that most of a workbook's sheets have, if several do."""
    headers: Counter[tuple[str, ...]] = Counter()
    if Path(name).suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        with suppress(RefusedFileError):
            import fastexcel

            read(data, name, source_of({"sheet": EVERY_SHEET}))  # refuses what is unsafe to open
            for sheet in fastexcel.read_excel(data).sheet_names:
                with suppress(RefusedFileError):
                    frame = read(data, name, source_of({"sheet": sheet})).frame
                    headers[header_of(frame)] += 1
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
