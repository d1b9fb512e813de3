"""Lines of text under a sheet, such as who coded it, which would pass for cases."""

import re

import polars as pl

from agreement_core.ingest.mapping.columns import Columns
from agreement_core.model.records import BOOKKEEPING, FAULT

FOOTER = "a line of text with no other cell filled, not a case"

_NAME_OF_IDS = re.compile(
    r"(?i:(\b|_)(id|no|nr|num|number|key|ref|row|case|ticket)(\b|_))|I[Dd]\b|#"
)
_PHRASE = r"\S\s+\S+\s+\S|:\s"


def footers_marked(fields: pl.DataFrame, columns: Columns, id_column: str) -> pl.DataFrame:
    """Faults each row that holds only a phrase, where an id should be.

    The row must tell by itself, since stored rows are mapped again without their neighbours.
    So a column such as `sentence`, whose ids may well be phrases, is left alone.
    """
    others = [n for n in columns.names if n != id_column and not n.startswith(BOOKKEEPING)]
    if not others or not _NAME_OF_IDS.search(id_column):
        return fields
    at = _is_blank(columns.frame[others[0]]).arg_true()
    for name in others[1:]:
        at = at.filter(_is_blank(columns.frame[name][at]))
    at = at.filter(fields["case_id"][at].str.contains(_PHRASE))
    if at.is_empty():
        return fields
    footers = pl.repeat(None, fields.height, dtype=pl.String, eager=True).scatter(at, FOOTER)
    earlier = fields.get_column(FAULT, default=None)
    return fields.with_columns(pl.coalesce(earlier, footers).alias(FAULT))


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.is_null() | (cells == "")
