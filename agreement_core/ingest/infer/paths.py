"""Chooses each source's `path`, so that every file, and every later one, has a single source."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from agreement_core.ingest.infer.draft import Settings
from agreement_core.ingest.infer.names import common_start
from agreement_core.ingest.locations import matches


def path_settings(groups: list[list[Path]], folder: Path) -> list[list[Settings]]:
    """Returns, for each group of files, the `path` and `exclude` of the entries that read it.

    A group gets a wildcard, so that the next export is read too. Where two groups cannot be told
    apart by name, the later one gets it and the other has an entry for each file.
    """
    named = [[_relative(path, folder) for path in paths] for paths in groups]
    chosen: list[list[Settings]] = []
    wildcards: list[str] = []
    for names in reversed(named):
        rivals = [name for other in named if other is not names and other[1:] for name in other]
        patterns = [p for p in _patterns(names) if not _overlaps(p, names, wildcards)]
        apart = (p for p in patterns if not any(matches(p, rival) for rival in rivals))
        if (pattern := next(apart, patterns[-1] if patterns else None)) is None:
            chosen.append([{"path": _escaped(name)} for name in names])
            continue
        wildcards += [pattern] if names[1:] else []
        matched = sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207  it may be `../*`
        others = [_escaped(name) for name in matched if name not in names]
        chosen.append([{"path": pattern, "exclude": others} if others else {"path": pattern}])
    return chosen[::-1]


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _escaped(name: str) -> str:
    """Returns a pattern for one name. TOML cannot hold a byte that is not UTF-8, so that is `*`."""
    return "".join("*" if "\udc80" <= c <= "\udcff" else c for c in glob.escape(name))


def _patterns(names: list[str]) -> Iterator[str]:
    """Yields globs that match all the names: the widest, then one with their common start."""
    levels = list(zip(*(name.split("/") for name in names), strict=False))
    parts = [_escaped(level[0]) if len(set(level)) == 1 else "*" for level in levels]
    if parts[-1] != "*":
        yield "/".join(parts)
        return
    for start in ("", common_start(levels[-1]).rstrip(".")):
        yield "/".join([*parts[:-1], f"{_escaped(start)}*{Path(names[0]).suffix}"])


def _overlaps(pattern: str, names: list[str], wildcards: list[str]) -> bool:
    """Tells whether a later file of a group could match another group's wildcard as well."""
    return len(names) > 1 and any(
        matches(other, names[0]) or matches(pattern, other) for other in wildcards
    )
