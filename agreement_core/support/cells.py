"""Reads a number or a list from a cell's text, and quotes a cell in a message."""

import ast
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from agreement_core.support.normalize import fold

# How spreadsheets, databases and data frames write "no value". `Nan` is somebody's name.
BLANKS = ("", "NaN", "nan", "null", "NULL", "#N/A")
NOT_APPLICABLE = frozenset({"na", "n/a"})  # no value among numbers and times; among words, maybe
PLAIN_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
# Thousands are beyond doubt when a decimal mark follows, or the mark cannot be a decimal one.
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([,.' \u00a0\u202f])[0-9]{3}(\1[0-9]{3})*([.,][0-9]+)?")
_QUOTED_CHARACTERS = 40


def as_number(text: str) -> str | None:
    """Returns the finite number in `text` as plain digits (`1.234,5` is `1234.5`), or None."""
    text = text.replace("−", "-")
    if not PLAIN_NUMBER.fullmatch(text):
        grouped = _GROUPED.fullmatch(text)
        if not grouped or (grouped[3] or "").startswith(grouped[1]):
            return None
        text = text.replace(grouped[1], "")
    value = float(text.replace(",", "."))
    return fold(f"{Decimal(repr(value)):f}") if math.isfinite(value) else None


def as_literal(text: str) -> Any:
    """Parses JSON, or Python's syntax as pandas writes it. Returns None for any other text."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(text)
    return None


def quoted(cell: str | None) -> str:
    """Returns the cell in quotes, cut short so that a message cannot hold a case's whole text."""
    text = " ".join((cell or "").split())
    return f"'{text[:_QUOTED_CHARACTERS]}…'" if len(text) > _QUOTED_CHARACTERS else f"'{text}'"
