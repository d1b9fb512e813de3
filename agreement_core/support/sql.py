"""Pieces of SQL text: quoted names and paths, which cannot be parameters, and conditions."""

from collections.abc import Iterable


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def all_equal(columns: Iterable[str]) -> str:
    """Returns the condition that each column equals the parameter of its own name."""
    return " AND ".join(f"{column} = ${column}" for column in columns) or "true"


def is_among(column: str, numbers: Iterable[int]) -> str:
    listed = ", ".join(map(str, sorted(numbers)))
    return f"({column} IN ({listed}))" if listed else "false"


def in_scope(scope: tuple[int, int]) -> str:
    """Returns the condition for the rows of one question and rubric version, given their terms."""
    return f"question = {scope[0]} AND rubric_version = {scope[1]}"
