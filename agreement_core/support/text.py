"""Helpers that put counts and lists of names into sentences."""

import re
from collections.abc import Iterable, Sequence

# Characters that would move the cursor, or reverse the figures that follow a name.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def first_few(lines: Sequence[str], most: int, table: str) -> list[str]:
    """With a last line that says which table has the rest."""
    more = len(lines) - most
    return [*lines[:most], *[f"… and {more:,} more in {table}"] * (more > 0)]


def as_text(path: str) -> str:
    r"""Spells each byte of a name that is not UTF-8 like `\xfc`, so that it can be stored."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
