"""Helpers that put counts and lists of names into sentences."""

import re
from collections.abc import Iterable, Sequence

# Characters that would move the cursor, or reverse the figures that follow a name.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_SHORTEST_SURE_NAME = 6


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(names: Iterable[str], most: int = 3) -> str:
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def first_few(lines: Sequence[str], most: int, table: str) -> list[str]:
    """Returns the first lines, and then one that says which table has the rest."""
    more = len(lines) - most
    return [*lines[:most], *[f"… and {more:,} more in {table}"] * (more > 0)]


def as_text(path: str) -> str:
    r"""Spells each byte of a name that is not UTF-8 like `\xfc`, so that it can be stored."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_common(name: str) -> bool:
    """Tells whether a name is a short word or number, which many texts hold by chance."""
    return len(name) < _SHORTEST_SURE_NAME and (name.isalpha() or not re.search(r"[^\W\d]", name))


def mention_of(names: Iterable[str]) -> re.Pattern[str]:
    """Returns a pattern for the places where a text names one of `names`.

    One that `is_common` counts only within quotes.
    """
    bare, quoted = list[str](), list[str]()
    for name in sorted(filter(None, names), key=len, reverse=True):
        (quoted if is_common(name) else bare).append(re.escape(name))
    # A name is whole unless a letter follows, or a dash or a dot and then a letter.
    whole = rf"(?<!\w)(?<!\w[-.])(?:{'|'.join(bare) or '(?!)'})(?![-.]?\w)"
    return re.compile(rf"{whole}|(?<=['\"`])(?:{'|'.join(quoted) or '(?!)'})(?=['\"`])")
