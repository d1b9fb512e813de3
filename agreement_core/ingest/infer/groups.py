"""Sorts the files into groups of one shape, each of which one source can describe."""

import glob
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agreement_core.config import FileSet
from agreement_core.errors import NoInputError, RefusedFileError
from agreement_core.ingest.readers import Records, read, reader_of
from agreement_core.support.normalize import fold

_FILES_SAMPLED = 20  # of each group


@dataclass(frozen=True)
class Group:
    """Files with the same format, extension and (for plain tables) header."""

    pattern: str  # relative to the config
    excluded: list[str]  # other files that the pattern matches
    files: dict[Path, Records]  # a sample
    reading: FileSet  # the encoding and the sheet


def group_files(files: Sequence[Path], folder: Path, reading: FileSet) -> list[Group]:
    shapes: dict[object, list[Path]] = defaultdict(list)
    sampled: dict[Path, Records] = {}
    for path in dict.fromkeys(Path(os.path.normpath(file.absolute())) for file in files):
        records = _read(path, reading)
        names = (
            None if reader_of(records).is_export else frozenset(map(fold, records.frame.columns))
        )
        alike = shapes[records.format, names, path.suffix, len(path.parts)]
        alike.append(path)
        if len(alike) <= _FILES_SAMPLED:
            sampled[path] = records
    groups = []
    for paths in shapes.values():
        pattern = _pattern([Path(os.path.relpath(path, folder)) for path in paths])
        matched = sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207  it may be `../*`
        others = [m for m in matched if not any(map((folder / m).samefile, paths))]
        held = {path: sampled[path] for path in paths[:_FILES_SAMPLED]}
        groups.append(Group(pattern, [glob.escape(name) for name in others], held, reading))
    return groups


def _read(path: Path, reading: FileSet) -> Records:
    try:
        return read(path.read_bytes(), path.name, reading)
    except OSError as error:
        raise NoInputError(f"{path}: {error.strerror}. Name the files of labels.") from None
    except RefusedFileError as error:
        raise NoInputError(f"{path}: {error} `init` takes --encoding and --sheet.") from None


def _pattern(paths: list[Path]) -> str:
    """Returns a glob that matches all the paths, and so also later files like them."""
    parts = [
        glob.escape(names[0]) if len(set(names)) == 1 else "*"
        for names in zip(*(path.parts for path in paths), strict=True)
    ]
    if parts[-1] == "*":
        parts[-1] += paths[0].suffix
    return "/".join(parts)
