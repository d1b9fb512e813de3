"""Files on a disk or a mounted share."""

import os
import posixpath
import time
from collections.abc import Iterator
from pathlib import Path

from agreement_core.config import Project
from agreement_core.errors import LocationError, RefusedFileError
from agreement_core.ingest.locations.patterns import Found, is_never_data, matches, reach

# File times are coarse, so a file this young could change again and keep its stamp.
_SETTLING_SECONDS = 2


def find(project: Project, pattern: str) -> Iterator[Found]:
    try:
        if found := look(project, pattern):
            yield found
            return
        folder, depth = (pattern, 1) if (project.folder / pattern).is_dir() else reach(pattern)
        for path in _walk(project.folder, folder, depth, _own_folders(project)):
            if matches(pattern, path) and (found := look(project, path)):
                yield found
    except OSError as error:
        raise LocationError(
            f"{error.filename} cannot be listed: {error.strerror}. "
            "Check its permissions, and that its disk is mounted."
        ) from error


def _own_folders(project: Project) -> set[Path]:
    published = project.config.publish.parquet or project.store
    return {project.store, project.folder / Path(published).expanduser()}


def _walk(root: Path, folder: str, depth: int | None, own: set[Path]) -> Iterator[str]:
    if depth == 0 or not (root / folder).is_dir() or (folder and root / folder in own):
        return
    for entry in os.scandir(root / folder):
        path = posixpath.normpath(posixpath.join(folder, entry.name))
        if is_never_data(entry.name):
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
