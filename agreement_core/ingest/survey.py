"""Compares the files that exist with the files that the ledger knows."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agreement_core.config import CaseFile, Project
from agreement_core.errors import ConfigError, RefusedFileError, UsageError
from agreement_core.ingest.locations import Found, fetch, find, look, matches, relative
from agreement_core.ingest.sources import Sources, is_named, remembered
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.support.normalize import natural_key


def named_files(project: Project, files: Sequence[Path]) -> dict[str, Found]:
    found: dict[str, Found] = {}
    for file in files:
        matched = list(find(project, relative(project, file.absolute())))
        if not matched:
            raise UsageError(f"There is no file {file}. Check its name and the current folder.")
        found |= {each.path: each for each in matched}
    return found


def matched_files(project: Project, only_cases: bool = False) -> dict[str, Found]:
    """All that the config matches, or only its [[cases]] do, by path."""
    found: dict[str, Found] = {}
    for source in Sources(project).all:
        if isinstance(source, CaseFile) or not only_cases:
            found |= {each.path: each for each in find(project, source.path)}
    return found


def register(
    catalog: Catalog, project: Project, sources: Sources, listed: dict[str, Found]
) -> dict[str, Found]:
    """Enters new, renamed and vanished files in the catalog. Returns all files that exist."""
    present = dict(listed)
    for file in catalog.files:
        if file.path not in present and (found := look(project, file.path)):
            present[file.path] = found
    known = {file.path for file in catalog.files}
    new = [found for path, found in present.items() if path not in known and sources.for_new(path)]
    _follow_renames(catalog, project, sources, new, present)

    parts = {(file.path, file.sheet) for file in catalog.files}
    for path in sorted(listed, key=natural_key):
        for source in sources.for_new(path):
            if (path, source.sheet) not in parts:
                parts.add((path, source.sheet))
                catalog.add_file(path, source.sheet).sources = remembered([source])
    for file in catalog.files:
        file.is_gone = file.path not in present
    _require_case_files(catalog, sources)
    return present


def _follow_renames(
    catalog: Catalog,
    project: Project,
    sources: Sources,
    new: list[Found],
    present: dict[str, Found],
) -> None:
    """A new file with the bytes of one that has vanished is that file."""
    vanished: dict[str | None, list[KnownFile]] = defaultdict(list)
    for file in catalog.files:
        # Where the name is the rater, a file that left long ago may just be one who agreed.
        is_unrelated = file.is_gone and is_named(file, sources.for_known(file))
        if file.path not in present and not is_unrelated:
            vanished[file.sha256].append(file)
    sizes = {
        None if file.refusal else file.good_size for same in vanished.values() for file in same
    }
    for found in new:
        with suppress(RefusedFileError):  # reading it will say why
            data = fetch(project, found) if sizes & {found.size, None} else None
            if data is not None and (same := vanished.get(digest(data))):
                old_path = same[0].path
                for file in [file for file in same if file.path == old_path]:
                    same.remove(file)
                    file.path, file.stamp, file.settings = found.path, None, ""
                    file.sources = remembered(sources.for_new(found.path))


def _require_case_files(catalog: Catalog, sources: Sources) -> None:
    for source in sources.all:
        if isinstance(source, CaseFile) and not any(
            matches(source.path, file.path) for file in catalog.files
        ):
            raise ConfigError(
                f"[[cases]] names {source.path}, which matches no file. Mend its path."
            )


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()
