"""What a source's `path` matches. The rules are the same on a disk and in a bucket."""

import posixpath
import re
from dataclasses import dataclass
from functools import cache

_EXTRA_SLASHES = re.compile(r"(?<!^s3:)(?<!^http:)(?<!^https:)//+")


def is_wildcard(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(pattern: str, path: str) -> bool:
    """Tells whether a path is the pattern, is directly in its folder, or fits its wildcards.

    A key in a bucket may hold `//`, which counts as one slash unless the pattern spells it out.
    """
    if pattern == path:
        return True
    if "//" in path and not _EXTRA_SLASHES.search(pattern):
        path = _EXTRA_SLASHES.sub("/", path)
    return pattern == (posixpath.dirname(path) or ".") or (
        is_wildcard(pattern) and bool(_compiled(pattern).match(path))
    )


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    from fsspec.utils import glob_translate  # slow to import, and a named file needs none

    # Windows tools save EXPORT.CSV as readily as export.csv.
    return re.compile(glob_translate(re.sub(r"\*\*(?=[^/])", "**/*", pattern)), re.IGNORECASE)


def reach(pattern: str) -> tuple[str, int | None]:
    """Returns the folder above the first wildcard, and how deep a match can lie (None: any)."""
    parts = pattern.split("/")
    fixed = next((at for at, part in enumerate(parts) if is_wildcard(part)), len(parts))
    return "/".join(parts[:fixed]), None if "**" in pattern else max(len(parts) - fixed, 1)


def is_never_data(name: str) -> bool:
    """Tells whether a name is that of a hidden file, a spreadsheet's lock file or a config."""
    return name.startswith((".", "~$")) or name.endswith(".toml")


@dataclass(frozen=True)
class Found:
    path: str
    size: int  # 0 if it is not known before the file is fetched
    stamp: str | None  # changes whenever the content may have; None to read it in any case
    address: str | None = None  # where it is, if `path` has a pseudonym for a forgotten rater
