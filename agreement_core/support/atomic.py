"""Writes files so that a crash leaves the old one or the new one, and who may read them stays."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def flush(path: Path) -> None:
    """Waits until a file, or a folder's list of files, is on disk."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def copy_access(model: Path, path: Path) -> None:
    """Gives a file the mode of another, and its group and owner as far as this user may."""
    with suppress(OSError, AttributeError):  # Windows has no owners of this kind
        status = model.stat()
        os.chown(path, -1, status.st_gid)
        os.chown(path, status.st_uid, -1)
    with suppress(OSError):  # some shares have no modes
        shutil.copymode(model, path)


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yields a draft's path, and swaps the draft in for `path` if the block ends well.

    The draft gets the access of the file that it replaces, or if there is none, of `like`.
    """
    draft = path.with_name(f".{path.name}.draft")
    # A log left by an earlier database would be replayed into the new one.
    leftovers = [draft, draft.with_name(f"{draft.name}.wal")]
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        yield draft
        flush(draft)
        if model := path if path.exists() else like:
            copy_access(model, draft)
        path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        draft.replace(path)
        flush(path.parent)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
