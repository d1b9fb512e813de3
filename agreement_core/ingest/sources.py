"""Which of the config's sources applies to a file, even one that is gone."""

import json
from functools import lru_cache
from pathlib import PurePosixPath

from agreement_core.config import CaseFile, FileSet, Project, Source
from agreement_core.ingest.locations import is_wildcard, matches, relative
from agreement_core.ingest.readers import file_is_rater
from agreement_core.store.catalog import KnownFile
from agreement_core.store.fingerprints import digest

_NAMED = ""  # the `path` of the source that reads a file named on the command line


class Sources:
    def __init__(self, project: Project) -> None:
        self.config = config = project.config
        self.all: list[FileSet] = [
            source.model_copy(
                update={
                    "path": relative(project, source.path),
                    "exclude": tuple(relative(project, path) for path in source.exclude),
                }
            )
            for source in (*config.sources, *config.cases)
        ]
        aliases = {name: rater.aliases for name, rater in config.raters.items() if rater.aliases}
        self._meaning = [config.digest("roles", "questions"), aliases]

    def matching(self, path: str) -> list[FileSet]:
        """Returns the sources for a path. One that names it outranks those that only match it."""
        found = [s for s in self.all if matches(s.path, path) and not _excludes(s, path)]
        named = [s for s in found if s.path == path and not is_wildcard(s.path)]
        # A file under [[cases]] may hold labels too, but only if a source names it.
        return named or [s for s in found if isinstance(s, CaseFile)] or found

    def for_new(self, path: str) -> list[FileSet]:
        """Returns the sources for a new file, or if none matches, the one most like it."""
        if (found := self.matching(path)) or self.is_excluded(path):
            return found
        suffix = PurePosixPath(path).suffix.lower()
        sources = [source for source in self.all if isinstance(source, Source)]
        sources.sort(key=lambda s: (not s.path.lower().endswith(suffix), len(_personal(s))))
        model = next(iter(sources), Source(path=_NAMED))
        constants = {key: value for key, value in model.set.items() if key not in _personal(model)}
        return [model.model_copy(update={"path": _NAMED, "set": constants})]

    def for_known(self, file: KnownFile) -> list[FileSet]:
        """Returns a known file's sources: none if it is excluded, and its last if none matches."""
        # Attributes, though, stop applying when [[cases]] no longer names their file.
        last: list[FileSet] = [s for s in recalled(file.sources) if isinstance(s, Source)]
        patterns = {source.path for source in last}
        if self.matching(file.path) or self.is_excluded(file.path) or _NAMED in patterns:
            found = self.for_new(file.path)
        else:
            found = [source for source in self.all if source.path in patterns]
            found = found or (last if file.is_counted else [])
        return [source for source in found if source.sheet == file.sheet]

    def mentions(self, path: str) -> bool:
        """Tells whether the pattern of any source, or of any exclusion, matches a path."""
        return any(matches(each, path) for s in self.all for each in (s.path, *s.exclude))

    def is_excluded(self, path: str) -> bool:
        return any(_excludes(source, path) for source in self.all)

    def settings(self, file: KnownFile, sources: list[FileSet]) -> str:
        """Returns a digest that changes whenever the labels that a file's records give might."""
        mappings = [
            (type(source).__name__, source.model_dump_json(exclude={"path", "exclude", "replace"}))
            for source in sources
        ]
        name = file.path if is_named(file, sources) else ""
        return digest(mappings, name, self._meaning)


def is_named(file: KnownFile, sources: list[FileSet]) -> bool:
    """Tells whether the file's name is part of its labels."""
    formats = [file.format, *(source.format for source in sources)]
    return any(map(file_is_rater, formats)) or any(source.names_files for source in sources)


def remembered(sources: list[FileSet]) -> str:
    return json.dumps(
        [
            (
                isinstance(s, Source),
                s.model_dump(mode="json", exclude={"exclude"}, exclude_defaults=True),
            )
            for s in sources
        ]
    )


def recalled(text: str) -> list[FileSet]:
    return list(_parsed(text))


@lru_cache(maxsize=64)  # thousands of files have the same
def _parsed(text: str) -> list[FileSet]:
    return [
        (Source if has_labels else CaseFile).model_validate(settings)
        for has_labels, settings in json.loads(text)
    ]


def _personal(source: Source) -> list[str]:
    """Returns the `set` keys that say whose labels a source's own files hold."""
    return [k for k, value in source.set.items() if k in ("rater", "role") and "{" not in value]


def _excludes(source: FileSet, path: str) -> bool:
    name = PurePosixPath(path).name
    return any(matches(pattern, path) or pattern == name for pattern in source.exclude)
