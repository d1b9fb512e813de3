"""One description of a result table gives its Pandera schema, its DDL and its SQL comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from agreement_core.schemas.rules import Column as Column
from agreement_core.schemas.rules import Schema
from agreement_core.support.sql import literal

TEXT, COUNT, NUMBER, FLAG, DAY = pl.String(), pl.Int64(), pl.Float64(), pl.Boolean(), pl.Date()
TIME, TEXTS = pl.Datetime("us"), pl.List(pl.String)
TEXT_BY_TEXT = pl.List(pl.Struct({"key": pl.String, "value": pl.String}))

_SQL_TYPES: dict[Any, str] = {
    TEXT: "VARCHAR",
    COUNT: "BIGINT",
    NUMBER: "DOUBLE",
    FLAG: "BOOLEAN",
    DAY: "DATE",
    TIME: "TIMESTAMP",
    TEXTS: "VARCHAR[]",
    TEXT_BY_TEXT: "MAP(VARCHAR, VARCHAR)",
}


def optional(dtype: pl.DataType, comment: str) -> Column:
    """Returns a column that may be NULL."""
    return Column(dtype, comment, nullable=True)


@dataclass(frozen=True)
class Table:
    """A result table. This is the only place that lists its columns."""

    name: str
    comment: str
    columns: Mapping[str, Column]
    rules: Mapping[str, pl.Expr] = field(default_factory=dict)  # each must hold in every row
    key: Sequence[str] = ()  # no two rows may share these
    latest: str | None = None  # for a table that keeps every run: its view of the latest one

    @property
    def keeps_history(self) -> bool:
        return self.latest is not None

    @cached_property
    def dtypes(self) -> pl.Schema:
        return pl.Schema({name: column.dtype for name, column in self.columns.items()})

    @cached_property
    def empty(self) -> pl.DataFrame:
        return self.dtypes.to_frame()

    def ddl(self, schema: str) -> str:
        """Returns the SQL that creates this table, empty, in a database schema."""
        columns = (f"{name} {_SQL_TYPES[column.dtype]}" for name, column in self.columns.items())
        return f"CREATE OR REPLACE TABLE {schema}.{self.name} ({', '.join(columns)});"

    def comments(self, kind: str, name: str, comment: str | None = None) -> str:
        """Returns the SQL comments for the TABLE or VIEW `name`, which has these columns."""
        return f"COMMENT ON {kind} {name} IS {literal(comment or self.comment)};" + "".join(
            f"COMMENT ON COLUMN {name}.{title} IS {literal(column.comment)};"
            for title, column in self.columns.items()
        )

    def checked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows with this table's columns and types, once Pandera has validated them.

        Raises Pandera's SchemaError, which means a fault in this tool and not in its input.
        """
        rows = rows[list(self.columns)]
        if rows.schema != self.dtypes:
            rows = rows.cast(self.dtypes)
        self.schema.require(rows)
        return rows

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.name, self.columns, self.rules, self.key)
