"""Finding and fetching files: on a disk, in a bucket, or from Label Studio.

The ledger keeps a local path relative to the config, with forward slashes, and a remote one whole.
"""

import hashlib
import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Protocol

from agreement_core.config import Project
from agreement_core.config.addresses import BUCKET, is_remote
from agreement_core.errors import LocationError, RefusedFileError, UnfinishedError
from agreement_core.ingest.locations import disk
from agreement_core.ingest.locations.patterns import Found, is_wildcard, matches
from agreement_core.support.text import as_text

__all__ = [
    "Found",
    "digest_of",
    "fetch",
    "find",
    "is_wildcard",
    "look",
    "matches",
    "opened",
    "relative",
]

# What pathlib makes of an address typed as FILE: one slash is lost, and a folder may precede it.
_TYPED_ADDRESS = re.compile(r"(?:^|/)(s3|https?):/(.+)")


class _Server(Protocol):
    def find(self, project: Project, pattern: str) -> Iterator[Found]: ...

    def fetch(self, project: Project, found: Found) -> bytes | None: ...


def relative(project: Project, path: str | Path) -> str:
    """Returns a path as the ledger keeps it. One that is not absolute starts at the config."""
    if isinstance(path, str) and is_remote(path):
        return path.rstrip("/")
    if typed := _TYPED_ADDRESS.search(Path(path).as_posix()):
        return f"{typed[1]}://{typed[2]}"
    absolute = project.folder / Path(path).expanduser()
    if ".." in (inside := Path(os.path.relpath(absolute, project.folder))).parts:
        inside = Path(os.path.relpath(absolute.parent.resolve() / absolute.name, project.folder))
    return as_text(inside.as_posix())


def find(project: Project, pattern: str) -> Iterator[Found]:
    """Raises LocationError rather than pass an outage off as files that have gone."""
    return (_server(pattern) if is_remote(pattern) else disk).find(project, pattern)


def look(project: Project, path: str) -> Found | None:
    """Looks on disk for a file that no source lists any more. No server is asked."""
    return None if is_remote(path) else disk.look(project, path)


@contextmanager
def opened(project: Project, found: Found) -> Iterator[IO[bytes]]:
    """Yields a file to read. Raises UnfinishedError if it changes or vanishes meanwhile."""
    found = replace(found, path=found.address or found.path)
    if not is_remote(found.path):
        with disk.opened(project, found) as stream:
            yield stream
        return
    try:
        data = _server(found.path).fetch(project, found)
    except LocationError as error:
        raise RefusedFileError(str(error).replace(found.path, "It", 1)) from error
    if data is None:
        raise UnfinishedError
    yield io.BytesIO(data)


def fetch(project: Project, found: Found) -> bytes | None:
    """Returns the file's bytes, or None if it changed or vanished while they were read."""
    try:
        with opened(project, found) as stream:
            return stream.read()
    except UnfinishedError:
        return None


def digest_of(stream: IO[bytes], n_bytes: float = math.inf) -> str:
    """Returns the digest of a file, or of its first bytes, without holding them in memory."""
    stream.seek(0)
    found = hashlib.sha256()
    while block := stream.read(int(min(n_bytes - stream.tell(), 2**16))):
        found.update(block)
    return found.hexdigest()


def _server(path: str) -> _Server:
    if path.startswith(BUCKET):
        from agreement_core.ingest.locations import s3

        return s3
    from agreement_core.ingest.locations import label_studio

    return label_studio
