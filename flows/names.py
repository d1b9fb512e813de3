"""What a project is called in Prefect."""

import hashlib
import re
import unicodedata
from pathlib import Path


def slug(name: str) -> str:
    """Returns a name in lower-case letters, digits and dashes, as artifact keys must be.

    Letters of other scripts and symbols cannot be kept, so a digest stands for them.
    """
    foreign = "".join(filter(_is_foreign, unicodedata.normalize("NFC", name).casefold()))
    return _dashed(f"{name} {_digest(foreign.encode()) if foreign else ''}")


def deployment_name(name: str, folder: Path) -> str:
    """Returns a name that differs between two stores even if their projects' names do not."""
    return _dashed(f"{name} {_digest(bytes(folder))}")


def _is_foreign(character: str) -> bool:
    is_latin = character.isascii() or unicodedata.name(character, "").startswith("LATIN ")
    return not is_latin and unicodedata.category(character).startswith(("L", "M", "N", "So"))


def _dashed(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:6]
