"""Writing files so that a crash leaves the old one or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft's path, and swaps the draft in for `path` if the block ends well."""
    draft = path.with_name(f".{path.name}.draft")
    # A log left by an earlier database would be replayed into the new one.
    leftovers = [draft, draft.with_name(f"{draft.name}.wal")]
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        yield draft
        flush(draft)
        path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        draft.replace(path)
        flush(path.parent)
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
