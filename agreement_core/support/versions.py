"""The version of the tool, and of the format in which it stores things."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from agreement_core.errors import StoreError

# Of the ledger and the results together. It rises once in a release that adds migrations.
FORMAT_VERSION = 2


@cache
def tool_version() -> str:
    return version("agreement")


def refuse_newer(path: Path | None, format_version: int, written_by: str | None) -> None:
    if format_version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format version {format_version}, written by a newer agreement "
            f"({written_by}). This is agreement {tool_version()}, which reads formats up to "
            f"{FORMAT_VERSION}. Upgrade it; the store was not changed."
        )


@cache
def code_version() -> str:
    """Returns a digest of the source, which changes with every upgrade, numbered or not."""
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for path in sorted([*package.rglob("*.py"), *package.rglob("*.sql")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
