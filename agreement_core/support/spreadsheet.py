"""CSV that a spreadsheet opens without running any of it."""

import polars as pl

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"^([+-]?[0-9.]+([eE][+-]?[0-9]+)?|[+-]+)$"
_PLAIN_WORD = r"^[+\-@][\p{L}_ ]+$"


def inert_csv(frame: pl.DataFrame, *, for_programs: bool = False) -> str:
    """Writes CSV in which text that would be read as a formula has an apostrophe in front.

    `for_programs` spares words such as `+ve` and `@ann`, which call nothing, so that joins hold.
    """
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    if for_programs:
        is_formula &= ~text.str.contains(_PLAIN_WORD)
    return frame.with_columns(
        pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
    ).write_csv()
