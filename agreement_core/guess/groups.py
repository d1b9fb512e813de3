"""Files of one shape, which one source can describe."""

import codecs
import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agreement_core.config import FileSet
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.readers import Records, read
from agreement_core.spelling import fold

_FILES_SAMPLED = 20  # of each group


@dataclass(frozen=True)
class Group:
    pattern: str  # relative to the config
    excluded: list[str]  # what else it matches now
    files: dict[Path, Records]
    reading: FileSet
    is_encoding_guessed: bool


class _File(NamedTuple):
    path: Path
    encoding: str | None  # None for ASCII, which reads alike in UTF-8 and cp1252


def group_files(files: Sequence[Path], folder: Path, reading: FileSet) -> list[Group]:
    shapes: dict[object, list[_File]] = defaultdict(list)
    sampled: dict[Path, Records] = {}
    for path in dict.fromkeys(Path(os.path.normpath(file.absolute())) for file in files):
        records, encoding = _read(path, reading)
        names = frozenset(map(fold, records.frame.columns)) if records.format == "table" else None
        alike = shapes[records.format, names, path.suffix, len(path.parts)]
        alike.append(_File(path, encoding))
        if len(alike) <= _FILES_SAMPLED or encoding not in (f.encoding for f in alike[:-1]):
            sampled[path] = records
    groups = []
    for encoding, paths in (part for alike in shapes.values() for part in _by_encoding(alike)):
        pattern = _pattern([Path(os.path.relpath(path, folder)) for path in paths])
        matched = sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207  it may be `../*`
        others = [m for m in matched if not any(map((folder / m).samefile, paths))]
        held = {path: sampled[path] for path in paths if path in sampled}
        own = reading.model_copy(update={"encoding": encoding or reading.encoding})
        excluded = [glob.escape(name) for name in others]
        groups.append(Group(pattern, excluded, held, own, own.encoding != reading.encoding))
    return groups


def _read(path: Path, reading: FileSet) -> tuple[Records, str | None]:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise NoInputError(f"{path}: {error.strerror}. Name the files of labels.") from None
    try:
        is_plain = data.isascii() and reading.encoding == "utf-8"
        return read(data, path.name, reading), None if is_plain else reading.encoding
    except RefusedFileError as error:
        if reading.encoding == "utf-8" and (encoding := _excels_encoding(data, path)):
            with suppress(RefusedFileError):
                as_excel = reading.model_copy(update={"encoding": encoding})
                return read(data, path.name, as_excel), encoding
        raise NoInputError(f"{path}: {error} `init` takes --encoding and --sheet.") from None


def _excels_encoding(data: bytes, path: Path) -> str | None:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return None
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # Western text has an accent here and there. Long runs of such bytes are another script.
    return None if re.search(rb"[\x80-\xff]{4}|[\xc2\xc3][\x80-\xbf]", data) else "cp1252"


def _by_encoding(files: list[_File]) -> list[tuple[str | None, list[Path]]]:
    for_ascii = next((f.encoding for f in files if f.encoding not in (None, "utf-16")), None)
    paths = defaultdict(list)
    for file in files:
        paths[file.encoding or for_ascii].append(file.path)
    return list(paths.items())


def _pattern(paths: list[Path]) -> str:
    """A pattern for all of them, and so for the files like them that are yet to come."""
    parts = [
        glob.escape(names[0]) if len(set(names)) == 1 else "*"
        for names in zip(*(path.parts for path in paths), strict=True)
    ]
    if parts[-1] == "*":
        parts[-1] += paths[0].suffix
    return "/".join(parts)
