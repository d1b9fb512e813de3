"""Unpacks and decodes a file by its first bytes, and hands the content to its reader."""

import codecs
import gzip
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import PurePosixPath
from typing import IO

import polars as pl

from agreement_core.config.sources import FIELDS, FileSet
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import check_cell_sizes
from agreement_core.ingest.readers.delimited import read_delimited
from agreement_core.ingest.readers.objects import Objects, is_json, read_keyed, read_objects
from agreement_core.ingest.readers.packed import gunzip, members_of, refusing_damage, unzip
from agreement_core.ingest.readers.parquet import class_names, read_parquet
from agreement_core.ingest.readers.reader import Content
from agreement_core.ingest.readers.registry import READERS, choose_reader
from agreement_core.ingest.readers.reshape import reshape
from agreement_core.ingest.readers.workbook import check_extent, is_workbook, read_workbook
from agreement_core.model.records import Records
from agreement_core.support.normalize import fold

GZIP, ZIP, _PARQUET, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b"\xd0\xcf\x11\xe0"
_PEEKED_BYTES = 2**16
_FENCE = re.compile(r"(?P<above>\s*)(?P<marks>`{3,}|~{3,})[\w ]*(?=[\r\n])")
_USUAL_NAMES = frozenset(
    [*FIELDS, "id", "annotator", *(n for reader in READERS.values() for n in reader.header_names)]
)


def read(data: bytes, name: str, source: FileSet, others: Iterable[Records] = ()) -> Records:
    """Returns the records of a file. Whatever the bytes, the only error is RefusedFileError.

    `others` are the records of the project's other files. Few readers need them, so pass a
    generator.
    """
    if data.startswith(GZIP):
        data, name = gunzip(data), name.removesuffix(".gz")
    content = Content(
        _contents(data, name, source), class_names(data) if data.startswith(_PARQUET) else {}
    )
    try:
        reader = choose_reader(content, source.format)
        records = reader.link(reader.read(content), others)
    except RefusedFileError:
        # JSON is parsed only as it is read, and its being invalid outranks any other fault.
        for member, held in content.files.items():
            if isinstance(held, Objects):
                with _naming(member) if data.startswith(ZIP) else nullcontext():
                    held.check()
        raise
    check_cell_sizes(records.frame)
    return reshape(records, source)


def refuse_binary(stream: IO[bytes], name: str, source: FileSet) -> None:
    """Refuses a recording, an archive of images or the like, as its first bytes show it to be."""
    start = stream.read(_PEEKED_BYTES)
    if start.startswith(ZIP):
        with refusing_damage("a zip or xlsx file"), zipfile.ZipFile(stream) as archive:
            members = {member.filename: member for member in members_of(archive)}

            def start_of(title: str) -> bytes:
                return archive.open(members[title]).read(_PEEKED_BYTES) if title in members else b""

            if not is_workbook(dict.fromkeys(members, b"") | {"mimetype": start_of("mimetype")}):
                for title in members:
                    with _naming(title):
                        _refuse_start(start_of(title), title, source)
    elif start.startswith(GZIP):
        stream.seek(0)
        with refusing_damage("gzip"):
            start = gzip.GzipFile(fileobj=stream).read(_PEEKED_BYTES)
        if not start.startswith(ZIP):
            _refuse_start(start, name.removesuffix(".gz"), source)
    else:
        _refuse_start(start, name, source)


def _refuse_start(start: bytes, name: str, source: FileSet) -> None:
    if not is_text(start, name):
        return
    with suppress(UnicodeError):  # a character may be cut in two at the end
        if "\0" not in codecs.getincrementaldecoder(source.encoding)().decode(start):
            return
    decode(start, source.encoding)


def _contents(data: bytes, name: str, source: FileSet) -> dict[str, pl.DataFrame | Objects]:
    """Returns each file's table or JSON objects, by its name. Only a zip has several."""
    if not data.startswith(ZIP):
        return {name: _content(data, name, source)}
    members = unzip(data)
    if is_workbook(members):
        check_extent(members)
        del members  # many times the workbook's size
        return {name: _workbook(data, source)}
    contents = {}
    for member, packed in members.items():
        with _naming(member):
            contents[member] = _content(packed, member, source)
    return contents


@contextmanager
def _naming(member: str) -> Iterator[None]:
    """Adds the name of a zip's member to a refusal that it causes."""
    try:
        yield
    except RefusedFileError as error:
        raise RefusedFileError(f"In {member!r}: {error}") from None


def is_text(data: bytes, name: str) -> bool:
    """Tells whether an unpacked file is to be decoded, which Parquet and Excel files are not."""
    return not (data.startswith((_PARQUET, _XLS)) or name.lower().endswith(".parquet"))


def _content(data: bytes, name: str, source: FileSet) -> pl.DataFrame | Objects:
    suffix = PurePosixPath(name).suffix.lower()
    if data.startswith(_PARQUET) or suffix == ".parquet":
        _refuse_keys(source, "Parquet", "header_rows", "json_keys")
        return read_parquet(data)
    if data.startswith(_XLS):
        return _workbook(data, source)
    text = _without_fence(decode(data, source.encoding))
    if is_json(text, suffix):
        _refuse_keys(source, "JSON", "delimiter", "header_rows")
        return (
            read_keyed(text, source.json_keys) if source.json_keys else read_objects(text, suffix)
        )
    _refuse_keys(source, "a table", "json_keys")
    return read_delimited(text, _expected_names(source), source.delimiter, source.header_rows)


def _refuse_keys(source: FileSet, kind: str, *keys: str) -> None:
    for key in keys:
        if getattr(source, key) != FileSet.model_fields[key].default:
            raise RefusedFileError(
                f"It is {kind}, to which `{key}` does not apply. Remove that key, or give the file "
                "a source of its own."
            )


def _workbook(data: bytes, source: FileSet) -> pl.DataFrame:
    _refuse_keys(source, "a workbook", "json_keys")
    return read_workbook(data, source.sheet, _expected_names(source), source.header_rows)


def _without_fence(text: str) -> str:
    """Empties the lines of a Markdown fence around a text, as copied from a chat or a page."""
    if not (opening := _FENCE.match(text)):
        return text
    inside = text[opening.end() :].rstrip().removesuffix(opening["marks"])
    return opening["above"] + inside if inside.strip() else text


def _expected_names(source: FileSet) -> frozenset[str]:
    """Returns the folded column names by which a table's header row is found."""
    return _USUAL_NAMES.union(map(fold, source.named_columns))


def decode(data: bytes, encoding: str) -> str:
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise RefusedFileError(
            f"Line {line} is not {encoding.upper()} text. Save it as UTF-8, or name its encoding: "
            'encoding = "cp1252" for a CSV from Excel on Windows, "utf-16" for its Unicode text.'
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise RefusedFileError(
            f"Line {line} has a NUL character, which no text has. Remove it; if the file is "
            'Excel\'s Unicode text, set encoding = "utf-16".'
        )
    if not text or text.isspace():
        raise RefusedFileError(
            "It is empty, without even a header. Export it again, or exclude it."
        )
    return text
