"""Evaluates `[derive]`: SQL expressions over the attributes of a case."""

import re
from collections.abc import Iterable

import duckdb
import polars as pl

from agreement_core.errors import ConfigError, nearest
from agreement_core.support import sandbox
from agreement_core.support.normalize import fold
from agreement_core.support.sql import identifier


def mentioned(expressions: dict[str, str], attributes: Iterable[str]) -> list[str]:
    text = fold(" ".join(expressions.values()))
    return [name for name in attributes if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]


def type_probe(column: str) -> str:
    """A SQL aggregate that names the type of a text column: a number, if all its values are."""
    value = (
        f"CASE WHEN lower({column}) NOT IN ('na', 'n/a', '#n/a', 'nan', 'null') THEN {column} END"
    )
    return f"""CASE
        WHEN count({value}) = 0 THEN 'NULL'
        WHEN count({value}) > count(try_cast({value} AS DOUBLE)) THEN 'VARCHAR'
        WHEN bool_and(try_cast({value} AS DOUBLE) IS NOT DISTINCT FROM try_cast({value} AS BIGINT))
            THEN 'BIGINT'
        ELSE 'DOUBLE' END"""


def frame_types(case_attributes: pl.DataFrame, expressions: dict[str, str]) -> dict[str, str]:
    """The type of each attribute in `facts` that the expressions mention."""
    if not (names := mentioned(expressions, case_attributes.columns)):
        return {}
    with sandbox.connect() as db:
        probes = ", ".join(type_probe(identifier(name)) for name in names)
        (types,) = db.from_arrow(case_attributes[names].to_arrow()).aggregate(probes).fetchall()
    return dict(zip(names, types, strict=True))


def typed(column: str, sql_type: str) -> str:
    """A text column as the type that `type_probe` found."""
    if sql_type == "NULL":
        return "NULL"
    value = f"try_cast({column} AS {sql_type})"
    return f"nullif({value}, 'NaN')" if sql_type == "DOUBLE" else value


def derive(
    rows: pl.DataFrame, expressions: dict[str, str], types: dict[str, str], known: Iterable[str]
) -> list[pl.Series]:
    """One column of text for each expression. Later expressions may use earlier ones."""
    with sandbox.connect() as db:
        columns = [
            f"{typed(identifier(name), kind)} AS {identifier(name)}" for name, kind in types.items()
        ]
        table = db.from_arrow(rows.to_arrow()).select(", ".join(columns) or "NULL AS nothing")
        for name, text in expressions.items():
            try:
                expression = duckdb.SQLExpression(text)
                # A filter refuses windows and aggregates, whose value would depend on other cases.
                table.filter(expression.isnotnull())
                others = [identifier(kept) for kept in table.columns if kept != fold(name)]
                table = table.select(
                    *map(duckdb.SQLExpression, others), expression.alias(fold(name))
                )
            except duckdb.Error as error:
                raise _mistake(f"derive.{name}", error, types, known) from error
        try:
            texts = [f"{identifier(fold(name))}::VARCHAR" for name in expressions]
            derived = table.select(", ".join(texts)).pl()
        except duckdb.Error as error:
            raise _mistake("[derive]", error, types, known) from error
    return [column.alias(fold(name)) for name, column in zip(expressions, derived, strict=True)]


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
