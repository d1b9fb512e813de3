"""Lists every reader, and chooses the one for a file's content.

Each format that the config allows, other than `table`, is the module of that name in `tools/`,
whose `READERS` are tried in the order of `config.sources.Format`.
"""

import re
from importlib import import_module
from typing import get_args

from agreement_core.config.sources import Format
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.reader import Content, PlainTable, Reader

TABLE = PlainTable()

_OF_TOOLS: list[Reader] = [
    reader
    for format in get_args(Format)
    if format != TABLE.format
    for reader in import_module(f"{__package__}.tools.{format}").READERS
]
_IN_ORDER = [*sorted(_OF_TOOLS, key=lambda reader: not reader.reads_objects), TABLE]
READERS = {reader.name: reader for reader in _IN_ORDER}
_PREFIXES = sorted({prefix for reader in READERS.values() for prefix in reader.prefixes})
_PREFIX = re.compile(rf"(?i)\A({'|'.join(map(re.escape, _PREFIXES))})")


def choose_reader(content: Content, declared: Format | None) -> Reader:
    """Returns a reader of the declared format, or else the first that recognises the content."""
    for reader in _IN_ORDER:
        if declared is None and reader.recognises(content):
            return reader
        if declared == reader.format and reader.accepts(content):
            return reader
    if not content.is_one_file:
        raise RefusedFileError(
            f"It is a zip of {len(content.tables)} files, and not doccano's. Unpack it, and name "
            "the files."
        )
    if content.table.is_empty():  # an export made before any task existed
        return TABLE
    raise RefusedFileError(
        f"It does not have the fields of a {declared} export. Fix `format`, or leave it out."
    )


def file_is_rater(format: str | None) -> bool:
    """Tells whether files of a format are named after their rater."""
    return format in READERS and READERS[format].file_is_rater


def without_prefix(name: str) -> str:
    """Removes any tool's prefix from a name, so that `Answer.tone` becomes `tone`."""
    return _PREFIX.sub("", name)
