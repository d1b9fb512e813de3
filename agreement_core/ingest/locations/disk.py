"""Files on a disk or a mounted share."""

import io
import os
import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from agreement_core.config import Project
from agreement_core.errors import LocationError, RefusedFileError, UnfinishedError
from agreement_core.ingest.locations.patterns import Found, is_never_data, matches, reach
from agreement_core.support.text import as_text

# File times are coarse, so a file this young could change again and keep its stamp.
_SETTLING_SECONDS = 2
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


def find(project: Project, pattern: str) -> Iterator[Found]:
    try:
        if found := look(project, pattern):
            yield found
            return
        folder, depth = (pattern, 1) if (project.folder / pattern).is_dir() else reach(pattern)
        for path in _walk(project.folder, folder, depth):
            if matches(as_text(pattern), as_text(path)) and (found := look(project, path)):
                yield found
    except OSError as error:
        raise LocationError(
            f"{error.filename} cannot be listed: {error.strerror}. "
            "Check its permissions, and that its disk is mounted."
        ) from error


def _walk(root: Path, folder: str, depth: int | None) -> Iterator[str]:
    if depth == 0 or not (root / folder).is_dir():
        return
    for entry in os.scandir(root / folder):
        path = posixpath.normpath(posixpath.join(folder, entry.name))
        if is_never_data(entry.name):
            continue
        if not entry.is_dir():
            yield path
        elif depth is not None or not entry.is_symlink():
            yield from _walk(root, path, depth and depth - 1)


def look(project: Project, path: str) -> Found | None:
    file = _on_disk(project, path)
    if not file.is_file():
        return None
    status = file.stat()
    has_settled = time.time() - status.st_ctime > _SETTLING_SECONDS
    return Found(as_text(path), status.st_size, _stamp(status) if has_settled else None)


class _Export(io.FileIO):
    """A file that is refused if a read fails, which is no fault of the store's disk."""

    def readinto(self, buffer: Any) -> int | None:
        try:
            return super().readinto(buffer)
        except OSError as error:
            raise RefusedFileError(f"It cannot be read: {error.strerror}.") from error


@contextmanager
def opened(project: Project, found: Found) -> Iterator[IO[bytes]]:
    try:
        stream = io.BufferedReader(_Export(_on_disk(project, found.path)))
    except FileNotFoundError:
        raise UnfinishedError from None
    except OSError as error:
        raise RefusedFileError(f"It cannot be opened: {error.strerror}.") from error
    with stream:
        before = _stamp(os.fstat(stream.fileno()))
        try:
            yield stream
        finally:
            if _stamp(os.fstat(stream.fileno())) != before:
                raise UnfinishedError  # whatever its bytes seemed to say


def _on_disk(project: Project, path: str) -> Path:
    """Returns the file that a path names, undoing `as_text` unless the name is spelled so."""
    file = project.folder / path
    if ("\\x" not in path and path.isascii()) or os.path.lexists(file):
        return file
    raw = _ESCAPED_BYTE.sub(lambda found: chr(0xDC00 + int(found[1], 16)), path)
    return project.folder / os.fsdecode(raw.encode(errors="surrogateescape"))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
