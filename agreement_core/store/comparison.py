"""Compares tables in the ledger with the published ones, which are attached as `results`."""

import polars as pl

from agreement_core.schemas.judges import JUDGE_TABLES, MODEL_ERRORS
from agreement_core.store.ledger import Ledger
from agreement_core.support.sql import identifier

_DECIMALS = 9  # another processor or NumPy may round the last bits otherwise
_WITH_PAIRS = ("metrics", "summary_history", "trend")
_OF_A_PAIR = "metric = 'cohen_kappa' AND comparison IN ('independent', 'current')"


def published_columns(ledger: Ledger, is_renamed: bool) -> dict[str, list[str]]:
    """Returns each published table's columns, as SQL that rounds the fractional ones.

    The interval of a pair's kappa depends slightly on whose name sorts first (`stats/prior.py`).
    So it cannot be recomputed once a rater `is_renamed`, and is NULL here.
    """
    rows = ledger.rows("""
        SELECT table_name, column_name, data_type FROM duckdb_columns()
        WHERE database_name = 'results' ORDER BY table_name, column_index
    """)
    columns: dict[str, list[str]] = {}
    for table, name, kind in rows:
        column = identifier(name)
        is_lost = is_renamed and table in _WITH_PAIRS and name in ("ci_low", "ci_high")
        value = f"if({_OF_A_PAIR}, NULL, {column})" if is_lost else column
        rounded = f"round({value}, {_DECIMALS}) AS {column}"
        columns.setdefault(table, []).append(rounded if kind == "DOUBLE" else column)
    return columns


def without_models(table: str, columns: list[str]) -> str:
    """Returns the SQL condition for a table's rows that are about no model."""
    if table in (each.name for each in (*JUDGE_TABLES, MODEL_ERRORS)):
        return "false"
    models = "SELECT spelling FROM dictionary WHERE term IN (SELECT model FROM total_judged)"
    return (
        f"coalesce(rater_a NOT IN ({models}), true)" if identifier("rater_a") in columns else "true"
    )


def compare(
    ledger: Ledger, schema: str, table: str, columns: list[str], where: str = "true"
) -> tuple[int, pl.DataFrame]:
    """Returns how many rows a table of the ledger has, and a few that only one side has."""
    ours, theirs = (
        f"SELECT {', '.join(columns)} FROM {at}.{table} WHERE {where}" for at in (schema, "results")
    )
    # Equal tables, as they nearly always are, show it far sooner by a digest than row by row.
    digest = 'SELECT count(*), sum(hash(hash("#row"))) FROM ({}) AS "#row"'
    (own,) = ledger.rows(digest.format(ours))
    if [own] == ledger.rows(digest.format(theirs)):
        return own[0], pl.DataFrame()
    first = "ORDER BY ALL LIMIT 3"
    return own[0], ledger.frame(f"""
        (SELECT 'recomputed' AS side, * FROM ({ours} EXCEPT ALL {theirs}) {first})
        UNION ALL
        (SELECT 'published', * FROM ({theirs} EXCEPT ALL {ours}) {first})
    """)
