"""Compares the files that exist with the files that the ledger knows."""

import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agreement_core.config import CaseFile, Project
from agreement_core.config.addresses import is_remote
from agreement_core.errors import (
    ConfigError,
    LocationError,
    RefusedFileError,
    UnfinishedError,
    UsageError,
)
from agreement_core.ingest.locations import (
    Found,
    digest_of,
    find,
    is_wildcard,
    look,
    matches,
    opened,
    relative,
)
from agreement_core.ingest.locations.patterns import reach
from agreement_core.ingest.sources import Sources, is_named, remembered
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.store.parquet_target import published_names
from agreement_core.support.normalize import natural_key
from agreement_core.support.paths import is_in_a_store

_FOLDER = "folder"  # where the config was at the last run, as JSON, which can hold any name
_MOUNTS = "mounts"  # the source folders that were mount points at the last run, as JSON


def named_files(project: Project, files: Sequence[Path]) -> dict[str, Found]:
    found: dict[str, Found] = {}
    for file in files:
        matched = _exports(project, relative(project, file.absolute()))
        if not matched:
            raise UsageError(f"There is no file {file}. Check its name and the current folder.")
        found |= {each.path: each for each in matched}
    return found


def matched_files(project: Project, only_cases: bool = False) -> dict[str, Found]:
    """Returns, by path, all the files that the config matches, or only its [[cases]] do."""
    found: dict[str, Found] = {}
    project = project.model_copy(update={"config": project.as_written or project.config})
    for source in Sources(project).all:
        if isinstance(source, CaseFile) or not only_cases:
            found |= {each.path: each for each in _exports(project, source.path)}
    return found


def _exports(project: Project, pattern: str) -> list[Found]:
    """Returns what a pattern matches, less any store's files and this one's Parquet tables."""
    found = [
        each
        for each in find(project, pattern)
        if each.path == pattern
        or is_remote(each.path)
        or not is_in_a_store(project.folder / each.path)
    ]
    if not (target := project.config.publish.parquet):
        return found
    prefix = f"{relative(project, target)}/".removeprefix("./")
    inside = {each.path for each in found if each.path.startswith(prefix)} - {pattern}
    if inside:  # only then is the target, which may be a bucket, asked what it holds
        is_own = published_names(target, project.folder)
        inside = {path for path in inside if is_own(path.removeprefix(prefix))}
    return [each for each in found if each.path not in inside]


def register(
    catalog: Catalog, project: Project, sources: Sources, listed: dict[str, Found]
) -> dict[str, Found]:
    """Enters new, renamed and vanished files in the catalog. Returns all files that exist."""
    _follow_the_project(catalog, project, sources)
    present = dict(listed)
    for file in catalog.files:
        if file.path not in present and (found := look(project, file.path)):
            present[file.path] = found
    _require_folders(catalog, project, sources, present)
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


def _follow_the_project(catalog: Catalog, project: Project, sources: Sources) -> None:
    """Corrects the paths of the files that stayed behind when the config was moved."""
    earlier = catalog.ledger.meta(_FOLDER)
    if earlier == (folder := json.dumps(str(project.folder))):
        return
    catalog.ledger.set_meta(_FOLDER, folder)

    def is_known(path: str) -> bool:
        return bool(sources.mentions(path) or look(project, path))

    for file in catalog.files:
        if earlier and not is_remote(file.path) and not is_known(file.path):
            behind = relative(project, Path(json.loads(earlier), file.path))
            if is_known(behind):
                file.move(behind)


def _require_folders(
    catalog: Catalog, project: Project, sources: Sources, present: dict[str, Found]
) -> None:
    """Raises LocationError for a source whose files have vanished together with their folder.

    An empty folder is one whose files were archived, unless a share used to be mounted on it.
    """
    were_mounts, mounts = json.loads(catalog.ledger.meta(_MOUNTS) or "[]"), []
    for pattern in (source.path for source in sources.all if not is_remote(source.path)):
        held = [f.path for f in catalog.files if f.is_counted and matches(pattern, f.path)]
        held = [path for path in held if not sources.is_excluded(path)]
        is_file = not is_wildcard(pattern) and (pattern in held or pattern in present)
        folder = posixpath.dirname(pattern) if is_file else reach(pattern)[0]
        on_disk = project.folder / folder
        if os.path.ismount(on_disk):
            mounts.append(folder)
        elif held and present.keys().isdisjoint(held):
            is_unmounted = folder in were_mounts and not any(on_disk.glob("*"))
            if is_unmounted or not on_disk.is_dir():
                raise LocationError(
                    f"The folder {folder} held files of the source '{pattern}', and is "
                    f"{'no longer mounted' if on_disk.is_dir() else 'gone'}. Mount or restore it, "
                    "or fix `path`. To retire the source, take it out of the config: the labels "
                    "that it brought still count."
                )
    if mounts != were_mounts:
        catalog.ledger.set_meta(_MOUNTS, json.dumps(mounts))


def _follow_renames(
    catalog: Catalog,
    project: Project,
    sources: Sources,
    new: list[Found],
    present: dict[str, Found],
) -> None:
    """Takes a new file with the bytes of one that has vanished for that file."""
    vanished: dict[str | None, list[KnownFile]] = defaultdict(list)
    for file in catalog.files:
        # Where the name is the rater, a file that left long ago may just be one who agreed.
        is_unrelated = file.is_gone and is_named(file, sources.for_known(file))
        if file.path not in present and file.sha256 and not is_unrelated:
            vanished[file.sha256].append(file)
    sizes = {
        None if file.refusal else file.good_size for same in vanished.values() for file in same
    }
    for found in new if vanished else ():
        with suppress(RefusedFileError, UnfinishedError):  # reading it will say why
            if not sizes & {found.size, None}:
                continue
            with opened(project, found) as stream:
                same = vanished.get(digest_of(stream))
            if same:
                old_path = same[0].path
                for file in [file for file in same if file.path == old_path]:
                    same.remove(file)
                    file.move(found.path)
                    file.sources = remembered(sources.for_new(found.path))


def _require_case_files(catalog: Catalog, sources: Sources) -> None:
    for source in sources.all:
        if isinstance(source, CaseFile) and not any(
            matches(source.path, file.path) for file in catalog.files
        ):
            raise ConfigError(
                f"[[cases]] names {source.path}, which matches no file. Fix its path."
            )
