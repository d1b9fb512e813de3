"""Unpacks gzip and zip, within the size limit."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from agreement_core.errors import RefusedFileError
from agreement_core.limits import MAX_UNPACKED_BYTES

_CHUNK_BYTES = 2**24


@contextmanager
def refusing_damage(kind: str) -> Iterator[None]:
    """Turns any failure of a library into a refusal of the file.

    Libraries fail on damaged bytes in more ways than they document, Rust's panics among them.
    """
    try:
        yield
    except (RefusedFileError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        cause = str(error).partition("\n")[0][:120] or type(error).__name__
        raise RefusedFileError(
            f"It cannot be read as {kind} ({cause}). It may be damaged, locked with a password or "
            "still being written; export it again."
        ) from error


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise RefusedFileError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB. Split it."
        )


def gunzip(data: bytes) -> bytes:
    unpacked = io.BytesIO()
    with refusing_damage("gzip"), gzip.open(io.BytesIO(data)) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            check_unpacked_size(unpacked.tell() + len(chunk))
            unpacked.write(chunk)
    return unpacked.getvalue()


def unzip(data: bytes) -> dict[str, bytes]:
    """Returns the files in an archive."""
    with refusing_damage("a zip or xlsx file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {
            # Asking for the stated size keeps a member that lies about it from filling memory.
            member.filename: archive.open(member).read(member.file_size + 1)
            for member in members_of(archive)
        }


def members_of(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Lists an archive's files, without those that macOS adds. Refuses one that is too large."""
    members = [member for member in archive.infolist() if not member.is_dir()]
    check_unpacked_size(sum(member.file_size for member in members))
    added = ("._", ".DS_Store")
    return [each for each in members if not PurePosixPath(each.filename).name.startswith(added)]
