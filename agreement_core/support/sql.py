"""The two things that DuckDB cannot take as parameters: names, and paths to attach."""

from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def all_equal(columns: Iterable[str]) -> str:
    """Returns the condition that each column equals the parameter of its own name."""
    return " AND ".join(f"{column} = ${column}" for column in columns) or "true"
