"""Refusing a `query` that looks across records.

A night maps only the records that changed, so such a query would see a different `file` each time.
"""

import json
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from agreement_core.config.sources import POSITION
from agreement_core.errors import RefusedFileError
from agreement_core.support import sandbox

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Node = dict[str, Any]  # of DuckDB's syntax tree


def check_is_per_record(connection: "DuckDBPyConnection", query: str) -> None:
    connection.extract_statements(query)  # a syntax error is clearest from the parser itself
    [(text,)] = connection.sql("SELECT json_serialize_sql($sql)", params={"sql": query}).fetchall()
    statements = json.loads(text).get("statements", [])
    if len(statements) != 1:
        raise RefusedFileError("Its `query` must be one SELECT … FROM file. Mend `query`.")
    if not _reads_file(statements[0]["node"], {"file"}):
        raise RefusedFileError("Its `query` does not read FROM file. Mend `query`.")


def _reads_file(tree: Any, tables: set[str]) -> bool:
    """Whether rows of `file` flow out of a part of the query, checking each SELECT they cross."""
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
    """The function calls of one SELECT, without those of its subqueries."""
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
