"""When two spellings are one name."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

# Joins the members of a multi-label answer. No export holds it, so it needs no escaping.
MEMBER_SEPARATOR = "\x1f"

# East Asian keyboards type these for ASCII. NFKC would go further, and make x² into x2.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)")
# Scores can be millions of distinct cells, and these need no more thought.
FOLDED_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,15})(\.[0-9]{0,20}[1-9])?|-0\.[0-9]{0,20}[1-9]")


@lru_cache(maxsize=50_000)
def fold(text: str) -> str:
    """The key under which headers, labels, raters and slice values meet.

    Letter case, outer spaces, width and Unicode composition are ignored, and `1.0` is `1`.
    """
    if FOLDED_NUMBER.fullmatch(text):
        return text
    if MEMBER_SEPARATOR in text:
        return MEMBER_SEPARATOR.join(sorted(map(fold, text.split(MEMBER_SEPARATOR))))
    key = unicodedata.normalize("NFC", text.translate(_FULL_WIDTH).strip().casefold())
    if not _NUMBER.fullmatch(key):
        return key
    digits = f"{Decimal(key):f}"
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return "0" if digits == "-0" else digits


def fold_slice(value: str) -> str:
    """As `fold`, but codes and versions stay apart: `007` is not `7`, nor `1.10` `1.1`."""
    key = value.strip()
    return re.sub(r"\.0+$", "", key) if _NUMBER.fullmatch(key) else fold(value)


def displayed(label: str) -> str:
    """A label as results show it: the members of a set are joined by `|`."""
    return label.replace(MEMBER_SEPARATOR, "|")


def natural_key(text: str) -> list[str | int]:
    """Sorts `v10` after `v9`."""
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
