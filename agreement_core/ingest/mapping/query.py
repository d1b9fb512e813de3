"""Runs a source's `query`, the user's SQL, on each record by itself.

A query that looks across records is refused: a night maps only the records that changed, so it
would see a different `file` each time.
"""

import json
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

from agreement_core.config.sources import POSITION
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import frame_as_records
from agreement_core.limits import MAX_QUERY_SECONDS
from agreement_core.model.records import RESERVED, ROW_NUMBER, Records
from agreement_core.support import sandbox
from agreement_core.support.sql import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The lateral join makes `file` one record at a time, and ties each output row to that record.
_PER_RECORD = """
    SELECT "#records"."#index", {outputs}
    FROM "#records", LATERAL (WITH file AS (SELECT {inputs}) FROM (
        {query}
    )) AS "#output"({aliases})
    ORDER BY ALL
"""

Node = dict[str, Any]  # of DuckDB's syntax tree


def apply_query(records: Records, query: str) -> Records:
    """Returns the query's rows as records, each with the row number of the one it came from."""
    import duckdb

    with sandbox.connect() as connection:
        stopwatch = threading.Timer(MAX_QUERY_SECONDS, connection.interrupt)
        stopwatch.start()
        try:
            return Records(_run(connection, records.frame, query), records.format)
        except duckdb.InterruptException:
            cause = f"it ran past the limit of {MAX_QUERY_SECONDS} seconds"
        except duckdb.Error as error:
            cause = " ".join(str(error).partition("\nLINE")[0].split())[:300].rstrip(".!")
        finally:
            stopwatch.cancel()
    raise RefusedFileError(f"Its `query` failed: {cause}. Fix `query`.")


def _run(connection: "DuckDBPyConnection", frame: pl.DataFrame, query: str) -> pl.DataFrame:
    _check_is_per_record(connection, query)
    query = _without_semicolon(query)
    cells = frame.drop(RESERVED, strict=False)
    connection.register("file", cells)
    connection.register("#records", cells.with_row_index("#index"))
    described = connection.sql(query)
    aliases = [f"output_{at}" for at in range(len(described.columns))]
    outputs = (
        f"{alias} ->> '$'" if str(kind) == "JSON" else alias  # a JSON string, without its quotes
        for alias, kind in zip(aliases, described.types, strict=True)
    )
    inputs = (f'"#records".{identifier(name)}' for name in cells.columns)
    result: pl.DataFrame = connection.sql(
        _PER_RECORD.format(
            query=query,
            inputs=", ".join(inputs),
            outputs=", ".join(outputs),
            aliases=", ".join(aliases),
        )
    ).pl()
    origins: pl.DataFrame = frame.drop(cells.columns)[result["#index"]]
    texts = frame_as_records(result.drop("#index"), described.columns).drop(ROW_NUMBER)
    return origins.hstack(texts)


def _without_semicolon(query: str) -> str:
    import duckdb

    sql = query.encode()
    ends = (at for at, _ in duckdb.tokenize(query) if sql[at : at + 1] == b";")
    return sql[: next(ends, None)].decode()


def _check_is_per_record(connection: "DuckDBPyConnection", query: str) -> None:
    """Refuses anything but one SELECT from `file` that needs only one record at a time."""
    connection.extract_statements(query)  # a syntax error is clearest from the parser itself
    [(text,)] = connection.sql("SELECT json_serialize_sql($sql)", params={"sql": query}).fetchall()
    statements = json.loads(text).get("statements", [])
    if len(statements) != 1:
        raise RefusedFileError("Its `query` must be one SELECT … FROM file. Fix `query`.")
    if not _reads_file(statements[0]["node"], {"file"}):
        raise RefusedFileError("Its `query` does not read FROM file. Fix `query`.")


def _reads_file(tree: Any, tables: set[str]) -> bool:
    """Tells whether a part of the query reads `file`, and refuses one that combines its rows."""
    if isinstance(tree, list):
        return any([_reads_file(item, tables) for item in tree])  # noqa: C419  each must be checked
    if not isinstance(tree, dict):
        return False
    for named in tree.get("cte_map", {}).get("map", ()):
        if _reads_file(named["value"], tables):
            tables = tables | {named["key"].lower()}
    if tree.get("type") == "BASE_TABLE":
        return tree["table_name"].lower() in tables
    readers = [key for key, part in tree.items() if key != "cte_map" and _reads_file(part, tables)]
    if readers and (feature := _across_records(tree, readers)):
        raise RefusedFileError(
            f"Its `query` looks across records ({feature}), but sees one record at a time. "
            f'Use a subquery or list function within a record, "{POSITION}" for its row number, '
            "and [[cases]] for a join."
        )
    return bool(readers)


def _across_records(node: Node, readers: list[str]) -> str | None:
    """Names the SQL feature by which a node combines records, if it has one."""
    if node.get("class") == "SUBQUERY" and "subquery" in readers:
        return "a subquery of file"
    if node.get("type") == "JOIN" and len(readers) > 1:
        return "file joined to itself"
    if node.get("setop_type", "UNION").split("_")[0] != "UNION":
        return str(node["setop_type"])
    if node.get("sample") or node.get("aggregates") or node.get("join_type") in ("RIGHT", "FULL"):
        return "a sample, a pivot or an outer join"
    if any(modifier["type"].startswith("LIMIT") for modifier in node.get("modifiers", ())):
        return "LIMIT"
    if any(modifier.get("distinct_on_targets") for modifier in node.get("modifiers", ())):
        return "DISTINCT ON"
    if "from_table" not in readers:
        return None
    calls = list(_calls([node["select_list"], node.get("having"), node.get("qualify")]))
    if any(call["class"] == "WINDOW" for call in calls):
        return "a window function"
    if node["group_expressions"] or any(c["function_name"].lower() in _aggregates() for c in calls):
        return "GROUP BY or an aggregate"
    return None


def _calls(tree: Any) -> Iterator[Node]:
    """Yields the function calls of one SELECT, without those of its subqueries."""
    if isinstance(tree, dict):
        if tree.get("class") in ("FUNCTION", "WINDOW"):
            yield tree
        tree = [part for key, part in tree.items() if key != "subquery"]
    if isinstance(tree, list):
        for part in tree:
            yield from _calls(part)


@cache
def _aggregates() -> frozenset[str]:
    with sandbox.connect() as connection:
        names = "SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'"
        return frozenset(name for (name,) in connection.sql(names).fetchall())
