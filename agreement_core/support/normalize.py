"""When two spellings are one name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

# Joins the members of a multi-label answer. No export holds it, so it needs no escaping.
MEMBER_SEPARATOR = "\x1f"

# East Asian keyboards type these for ASCII. NFKC would go further, and make x² into x2.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
# Scores can be millions of distinct cells, and these need no more thought.
FOLDED_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,15})(\.[0-9]{0,20}[1-9])?|-0\.[0-9]{0,20}[1-9]")


@lru_cache(maxsize=50_000)
def fold(text: str, keep_case: bool = False) -> str:
    """Returns the key under which headers, labels, raters, questions and rubric versions meet.

    Letter case, outer spaces, width and Unicode composition are ignored, and `1.0` and `+1` are
    `1`. Codes stay apart: `007` is not `7`, nor `1.10` `1.1`.
    """
    if FOLDED_NUMBER.fullmatch(text):
        return text
    if MEMBER_SEPARATOR in text:
        members = (fold(member, keep_case) for member in text.split(MEMBER_SEPARATOR))
        return MEMBER_SEPARATOR.join(sorted(members))
    key = text.translate(_FULL_WIDTH).strip()
    if not _NUMBER.fullmatch(key):
        return unicodedata.normalize("NFC", key if keep_case else key.casefold())
    whole, _, fraction = key.lstrip("+-").partition(".")
    digits = (whole or "0") + (f".{fraction}" if fraction.strip("0") else "")
    return f"-{digits}" if key.startswith("-") and digits != "0" else digits


def fold_slice(value: str) -> str:
    """As `fold`, but a number keeps its sign as written, as a dialling code does."""
    key = value.strip()
    return re.sub(r"\.0+$", "", key) if _NUMBER.fullmatch(key) else fold(value)


def differing_in_case(classes: Iterable[str]) -> frozenset[str]:
    """Returns the `fold` of each class that differs from another only in letter case."""
    uses = Counter(map(fold, {fold(name, keep_case=True) for name in classes}))
    return frozenset(key for key, n in uses.items() if n > 1)


def fold_label(label: str, cased: frozenset[str]) -> str:
    """As `fold`, but letter case counts in `cased`, the result of `differing_in_case`."""
    if not cased:
        return fold(label)
    members = (fold(member, fold(member) in cased) for member in label.split(MEMBER_SEPARATOR))
    return MEMBER_SEPARATOR.join(sorted(members))


def is_set(label: str) -> bool:
    """Returns whether a label is a set of several classes or of none, as no single class is."""
    return not label or MEMBER_SEPARATOR in label


def displayed(label: str) -> str:
    """Returns a label as results show it: the members of a set are joined by `|`."""
    return label.replace(MEMBER_SEPARATOR, "|")


def natural_key(text: str) -> list[str | int]:
    """Sorts `v10` after `v9`."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
