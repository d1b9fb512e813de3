"""Evaluates `[derive]`: SQL expressions over the attributes of a case."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

import duckdb
import polars as pl

from agreement_core.errors import ConfigError, nearest
from agreement_core.support import sandbox
from agreement_core.support.normalize import fold
from agreement_core.support.sql import identifier
from agreement_core.support.text import counted

_MOST_TRIES = 256
_NUMBER_TYPE = re.compile(r"INT$|INTEGER|DECIMAL|FLOAT|DOUBLE")


def mentioned(expressions: dict[str, str], attributes: Iterable[str]) -> list[str]:
    text = fold(" ".join(expressions.values()))
    return [name for name in attributes if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]


class Probe(NamedTuple):
    """What an attribute's values look like."""

    number_type: str  # the SQL type of those that are numbers, or NULL if none is
    n_words: int  # distinct values that are neither a number nor a way to write "no value"


def type_probe(column: str) -> str:
    """Returns the two SQL aggregates that give a text column's `Probe`."""
    value = (
        f"CASE WHEN lower({column}) NOT IN ('na', 'n/a', '#n/a', 'nan', 'null') THEN {column} END"
    )
    number = f"try_cast({value} AS DOUBLE)"
    return f"""CASE
        WHEN count({number}) = 0 THEN 'NULL'
        WHEN bool_and({number} IS NOT DISTINCT FROM try_cast({value} AS BIGINT)) THEN 'BIGINT'
        ELSE 'DOUBLE' END,
        count(DISTINCT {value}) FILTER ({number} IS NULL)"""


def frame_probes(case_attributes: pl.DataFrame, expressions: dict[str, str]) -> dict[str, Probe]:
    """Probes each attribute of a frame that the expressions mention."""
    if not (names := mentioned(expressions, case_attributes.columns)):
        return {}
    with sandbox.connect() as db:
        table = db.from_arrow(case_attributes[names].to_arrow())
        return {n: Probe(*table.aggregate(type_probe(identifier(n))).fetchall()[0]) for n in names}


def frame_types(case_attributes: pl.DataFrame, expressions: dict[str, str]) -> dict[str, str]:
    """Returns the SQL type of each attribute of a frame that the expressions mention."""
    return choose_types(frame_probes(case_attributes, expressions), expressions)


def choose_types(probes: dict[str, Probe], expressions: dict[str, str]) -> dict[str, str]:
    """Returns each attribute's SQL type.

    One that holds both numbers and words is text, unless the expressions need it as a number.
    Then its words count as no value, so that one bad cell does not fail the run.
    """
    types = {name: "VARCHAR" if p.n_words else p.number_type for name, p in probes.items()}
    mixed = [name for name, p in probes.items() if p.n_words and p.number_type != "NULL"]
    if not mixed:
        return types

    def with_numbers(names: Iterable[str]) -> dict[str, str]:
        return types | {name: probes[name].number_type for name in names}

    with sandbox.connect() as db:
        choices = chain([()], *(combinations(mixed, n) for n in range(len(mixed), 0, -1)))
        tried = islice(choices, _MOST_TRIES)
        numbers = set(next((c for c in tried if _fits(db, with_numbers(c), expressions)), ()))
        for name in sorted(numbers):
            if _fits(db, with_numbers(numbers - {name}), expressions):
                numbers.remove(name)
    return with_numbers(numbers)


def unread_words(probes: dict[str, Probe], types: dict[str, str]) -> dict[str, int]:
    """Counts the distinct words in each attribute that is read as a number."""
    return {n: p.n_words for n, p in probes.items() if p.n_words and types[n] != "VARCHAR"}


def unread_word_notes(unread: dict[str, int]) -> list[str]:
    """Says which attributes lost values. It quotes none, since any of them could be personal."""
    return [
        f"[derive] uses '{name}' as a number, so it reads {counted(n, 'different word')} in that "
        "attribute as no value. Fix those cells, or write NA in them."
        for name, n in unread.items()
    ]


def typed(column: str, sql_type: str) -> str:
    """Returns SQL that reads a text column as a type, with NULL for what does not fit it."""
    if sql_type == "NULL":
        return "NULL"
    value = f"try_cast({column} AS {sql_type})"
    return f"nullif({value}, 'NaN')" if sql_type == "DOUBLE" else value


def derive(
    rows: pl.DataFrame, expressions: dict[str, str], types: dict[str, str], known: Iterable[str]
) -> list[pl.Series]:
    """Returns one column of text for each expression. Later expressions may use earlier ones."""
    with sandbox.connect() as db:
        columns = [
            f"{typed(identifier(name), kind)} AS {identifier(name)}" for name, kind in types.items()
        ]
        table = db.from_arrow(rows.to_arrow()).select(", ".join(columns) or "NULL AS nothing")
        table = _with_derived(table, expressions, types, known)
        try:
            texts = [f"{identifier(fold(name))}::VARCHAR" for name in expressions]
            derived = table.select(", ".join(texts)).pl()
        except duckdb.Error as error:
            raise _mistake("[derive]", error, types, known) from error
    return [column.alias(fold(name)) for name, column in zip(expressions, derived, strict=True)]


def _with_derived(
    table: duckdb.DuckDBPyRelation,
    expressions: dict[str, str],
    types: dict[str, str],
    known: Iterable[str],
) -> duckdb.DuckDBPyRelation:
    for name, text in expressions.items():
        try:
            expression = duckdb.SQLExpression(text)
            # A filter refuses windows and aggregates, whose value would depend on other cases.
            table.filter(expression.isnotnull())
            others = [identifier(kept) for kept in table.columns if kept != fold(name)]
            table = table.select(*map(duckdb.SQLExpression, others), expression.alias(fold(name)))
        except duckdb.Error as error:
            raise _mistake(f"derive.{name}", error, types, known) from error
    return table


def _fits(
    db: duckdb.DuckDBPyConnection, types: dict[str, str], expressions: dict[str, str]
) -> bool:
    """Returns whether the expressions work on these types, whatever words the text may hold."""
    columns = (f"{typed('one', kind)} AS {identifier(name)}" for name, kind in types.items())
    try:
        made_up = db.sql(f"SELECT {', '.join(columns)} FROM (VALUES ('1')) AS made_up (one)")
        table = _with_derived(made_up, expressions, types, ())
        ((plan,),) = db.sql("SELECT json_serialize_plan(?)", params=[table.sql_query()]).fetchall()
    except (ConfigError, duckdb.Error):
        return False
    return not any(map(_casts_word_to_number, _nodes(json.loads(plan))))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)


def _casts_word_to_number(node: dict[str, Any]) -> bool:
    """Returns whether a node of DuckDB's plan is a cast that would fail on a word.

    `turns = 5` casts the attribute if it is text. `code = 'A1'` casts 'A1' if `code` is a number.
    """
    if node.get("type") != "OPERATOR_CAST" or node["function_data"]["try_cast"]:
        return False
    if not _NUMBER_TYPE.search(node["return_type"]["id"]):
        return False
    source = node["children"][0]
    if source["type"] == "VALUE_CONSTANT" and isinstance(text := source["value"].get("value"), str):
        return pl.Series([text.strip()]).cast(pl.Float64, strict=False).has_nulls()
    return bool(source["type"] == "BOUND_REF" and source["return_type"]["id"] == "VARCHAR")


def _mistake(
    place: str, error: duckdb.Error, types: dict[str, str], known: Iterable[str]
) -> ConfigError:
    if unknown := re.search(r'Referenced column "(.*?)" .*not found', str(error)):
        hint = nearest(unknown[1], known)
        return ConfigError(f"{place}: '{unknown[1]}' is no attribute of the cases. {hint}")
    words = [name for name, kind in types.items() if kind == "VARCHAR"]
    hint = (
        f" These are text, since not all their values are numbers: {', '.join(words)}. "
        "To compare one as a number, write try_cast(NAME AS DOUBLE)."
        if words
        else ""
    )
    return ConfigError(
        f"{place} failed: {str(error).splitlines()[0]}\n"
        f"It must be a SQL expression over the attributes of one case.{hint}"
    )
