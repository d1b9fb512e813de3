"""One description of a result table gives its Pandera schema, its DDL and its SQL comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from agreement_core.schemas.rules import Rules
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


class Column(NamedTuple):
    dtype: pl.DataType
    comment: str
    nullable: bool = False


def optional(dtype: pl.DataType, comment: str) -> Column:
    return Column(dtype, comment, nullable=True)


@dataclass(frozen=True)
class Table:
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

    def ddl(self, schema: str) -> str:
        columns = (f"{name} {_SQL_TYPES[column.dtype]}" for name, column in self.columns.items())
        return f"CREATE OR REPLACE TABLE {schema}.{self.name} ({', '.join(columns)});"

    def comments(self, kind: str, name: str, comment: str | None = None) -> str:
        """The SQL that describes the TABLE or VIEW `name`, which has this table's columns."""
        return f"COMMENT ON {kind} {name} IS {literal(comment or self.comment)};" + "".join(
            f"COMMENT ON COLUMN {name}.{title} IS {literal(column.comment)};"
            for title, column in self.columns.items()
        )

    def checked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Raises Pandera's SchemaError, which means a fault in this tool and not in its input."""
        rows = rows[list(self.columns)]
        if rows.schema != self.dtypes:
            rows = rows.cast(self.dtypes)
        self.checks.require(rows)
        return rows

    @cached_property
    def checks(self) -> Rules:
        required = [name for name, column in self.columns.items() if not column.nullable]
        rules = {
            "required columns have values": pl.all_horizontal(~pl.col(required).has_nulls()),
            **self.rules,
        }
        if self.key:
            rules["keys are unique"] = pl.struct(self.key).hash().n_unique() == pl.len()
        return Rules(self.name, rules)
