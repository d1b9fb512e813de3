"""Trims cells, and finds numbers whose decimal mark is in doubt."""

import re

import polars as pl

from agreement_core.support.cells import BLANKS, PLAIN_NUMBER, as_number

_BLANKS_AS_ONE = pl.Series([BLANKS], dtype=pl.List(pl.String))
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def trim(cell: str | None) -> str | None:
    """Returns the cell without outer spaces, or None if it is empty or one of BLANKS."""
    text = (cell or "").strip()
    return None if text in BLANKS else text


def trimmed(column: pl.Series) -> pl.Series:
    """Applies `trim` to a whole column at once."""
    text = column.str.strip_chars()
    is_blank = text.is_in(_BLANKS_AS_ONE)
    return text.set(is_blank.fill_null(False), None) if is_blank.any() else text


def doubtful_number(cells: list[str]) -> str | None:
    """Returns a cell such as `1,234`, if the others do not show whether its mark is decimal."""
    with_comma = [cell for cell in cells if "," in cell and as_number(cell)]
    if not with_comma:
        return None
    doubtful = [cell for cell in cells if _THOUSANDS_OR_DECIMALS.fullmatch(cell)]
    comma_is_decimal = any(
        PLAIN_NUMBER.fullmatch(cell) and not _THOUSANDS_OR_DECIMALS.fullmatch(cell)
        for cell in with_comma
    )
    return next((cell for cell in doubtful if ("." if comma_is_decimal else ",") in cell), None)
