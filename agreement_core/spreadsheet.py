"""CSV that a spreadsheet opens without running any of it."""

import polars as pl

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_HARMLESS = r"^([+-]?[0-9.]+([eE][+-]?[0-9]+)?|[+-]+)$"


def inert_csv(frame: pl.DataFrame) -> str:
    """Text that would be read as a formula gets an apostrophe in front."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return frame.with_columns(
        pl.when(is_formula).then("'" + text).otherwise(text).name.keep()
    ).write_csv()
