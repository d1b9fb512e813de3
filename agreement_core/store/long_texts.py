"""Keeps memory bounded where cases have long texts, such as transcripts or documents.

Work is cut into parts by rows, which is not enough for those. So a long row of `case_attributes`
notes its size in `n_bytes`, and parts are cut by that too.
"""

from collections.abc import Collection
from heapq import nlargest

import polars as pl

from agreement_core.store.ledger import Ledger

_LONG_BYTES = 1_000
_VECTOR = 2_048  # the rows that DuckDB reads at a time, however long they are


def with_sizes(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `n_bytes`: the size of a row's texts if they are long, and else null."""
    size = pl.sum_horizontal(pl.lit(0, pl.Int64), pl.col(pl.String).str.len_bytes())
    return rows.with_columns(n_bytes=pl.when(size > _LONG_BYTES).then(size))


def make_room(ledger: Ledger, incoming: Collection[int] = ()) -> None:
    """Gives DuckDB the memory for the longest rows, among those stored and the `incoming` sizes."""
    longest = f"""SELECT n_bytes FROM case_attributes WHERE n_bytes IS NOT NULL
        ORDER BY n_bytes DESC LIMIT {_VECTOR}"""
    if n_bytes := sum(nlargest(_VECTOR, [*ledger.frame(longest)["n_bytes"], *incoming])):
        ledger.allow_vectors_of(n_bytes)


def abridged(value: str) -> str:
    """Returns SQL for a value that is cut if it is long, and still equals only what it did."""
    cut = f"left({value}, {_LONG_BYTES}) || md5({value})"
    return f"if(strlen({value}) > {_LONG_BYTES}, {cut}, {value})"
