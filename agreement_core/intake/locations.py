"""Finding and fetching files. Paths are kept relative to the config, with forward slashes."""

import os
import posixpath
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fsspec.utils import glob_translate

from agreement_core.config import Project
from agreement_core.errors import RefusedFileError

# File times are coarse, so a file this young could change again and keep its stamp.
_SETTLING_SECONDS = 2


@dataclass(frozen=True)
class Found:
    path: str
    size: int
    stamp: str | None  # changes whenever the content may have


def relative(project: Project, path: str | Path) -> str:
    """A path as the ledger keeps it. One that is not absolute starts at the config."""
    absolute = project.folder / Path(path).expanduser()
    if ".." in (inside := Path(os.path.relpath(absolute, project.folder))).parts:
        inside = Path(os.path.relpath(absolute.parent.resolve() / absolute.name, project.folder))
    return inside.as_posix()


def is_wildcard(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(pattern: str, path: str) -> bool:
    """A pattern matches itself, the files directly in a folder it names, and what it globs."""
    return (
        pattern == path
        or pattern == (posixpath.dirname(path) or ".")
        or (is_wildcard(pattern) and bool(_compiled(pattern).match(path)))
    )


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    # Windows tools save EXPORT.CSV as readily as export.csv.
    return re.compile(glob_translate(re.sub(r"\*\*(?=[^/])", "**/*", pattern)), re.IGNORECASE)


def find(project: Project, pattern: str) -> Iterator[Found]:
    if found := look(project, pattern):
        yield found
        return
    parts = pattern.split("/")
    fixed = next((at for at, part in enumerate(parts) if is_wildcard(part)), len(parts))
    if (project.folder / pattern).is_dir():
        fixed = len(parts)
    depth = None if "**" in pattern else max(len(parts) - fixed, 1)
    own = {project.store, project.folder / (project.config.publish.parquet or project.store)}
    for path in _walk(project.folder, "/".join(parts[:fixed]), depth, own):
        if matches(pattern, path) and (found := look(project, path)):
            yield found


def _walk(root: Path, folder: str, depth: int | None, own: set[Path]) -> Iterator[str]:
    """Leaves out the tool's own output, hidden files, and the lock files of spreadsheets."""
    if depth == 0 or not (root / folder).is_dir() or (folder and root / folder in own):
        return
    for entry in os.scandir(root / folder):
        path = posixpath.normpath(posixpath.join(folder, entry.name))
        if entry.name.startswith((".", "~$")) or entry.name.endswith(".toml"):
            continue
        if not entry.is_dir():
            yield path
        elif depth is not None or not entry.is_symlink():
            yield from _walk(root, path, depth and depth - 1, own)


def look(project: Project, path: str) -> Found | None:
    file = project.folder / path
    if not file.is_file():
        return None
    status = file.stat()
    has_settled = time.time() - status.st_ctime > _SETTLING_SECONDS
    return Found(path, status.st_size, _stamp(status) if has_settled else None)


def fetch(project: Project, found: Found) -> bytes | None:
    """The file's bytes, or None if it changed while they were read."""
    file = project.folder / found.path
    try:
        before = file.stat()
        data = file.read_bytes()
        return data if _stamp(file.stat()) == _stamp(before) else None
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RefusedFileError(f"It cannot be opened: {error.strerror}.") from error


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
