"""Declares a frame's columns, key and rules, and validates rows against them with Pandera."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

if TYPE_CHECKING:  # at run time Pandera is imported on first use, because that is slow
    import pandera.polars as pa

_FAILURES = pl.Schema({"column": pl.String, "index": pl.Int32})


class Column(NamedTuple):
    """One column of a `Schema`. As in Pandera, NaN counts as null where nulls are not allowed."""

    dtype: pl.DataType
    comment: str = ""
    nullable: bool = False
    required_if: pl.Expr | None = None  # the rows in which a nullable column must have a value
    check: pl.Expr | None = None  # what must be true of each value that is not null


@dataclass(frozen=True)
class Schema:
    """What a frame must satisfy. A rule that evaluates to null in a row holds there."""

    name: str
    columns: Mapping[str, Column]
    rules: Mapping[str, pl.Expr] = field(default_factory=dict)  # each must hold in every row
    key: Sequence[str] = ()  # no two rows may share these

    @cached_property
    def pandera(self) -> "pa.DataFrameSchema":
        """The whole schema: a typed `pa.Column` for each column, the unique key, and the rules."""
        return self._with(self.columns, self.key)

    def require(self, rows: pl.DataFrame) -> None:
        """Raises Pandera's SchemaError at the first column, key or rule that the rows break."""
        from pandera.errors import SchemaError, SchemaErrorReason

        try:
            self._validate(rows, lazy=False)
        except SchemaError as error:
            is_rule = error.reason_code == SchemaErrorReason.DATAFRAME_CHECK
            if is_rule and error.schema.name == self.name:
                verdicts = error.failure_cases.select(**self.rules)
                broken = [verdict.name for verdict in verdicts if not verdict.all()]
                error.add_note(f"Broken rules: {'; '.join(broken)}.")
            raise

    def failure_cases(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Returns Pandera's failure cases: the `column` and the row `index` of each bad value.

        A failure that belongs to no row, such as a wrong type, is raised as SchemaErrors.
        """
        from pandera.errors import SchemaErrors

        try:
            self._validate(rows, lazy=True)
        except SchemaErrors as errors:
            failures: pl.DataFrame = errors.failure_cases[_FAILURES.names()]
            if failures["index"].has_nulls():
                raise
            return failures
        return _FAILURES.to_frame()

    def _validate(self, rows: pl.DataFrame, lazy: bool) -> None:
        from pandera.config import ValidationDepth, config_context

        # Pandera spends about a millisecond on each column however few the rows are, and is slow
        # on a wide key. So it is spared what types, null counts and hashes already prove.
        dtypes = rows.schema
        columns = [
            name
            for name, column in self.columns.items()
            if dtypes.get(name) != column.dtype or _may_fail(column, rows.get_column(name))
        ]
        schema = self._with(columns, self.key if self._may_repeat(rows) else ())
        # These checks decide what counts, so no PANDERA_* variable may turn them off.
        depth = ValidationDepth.SCHEMA_AND_DATA
        with config_context(validation_enabled=True, validation_depth=depth):
            schema.validate(rows, lazy=lazy)

    def _may_repeat(self, rows: pl.DataFrame) -> bool:
        if not self.key or not set(self.key) <= set(rows.columns):
            return False
        return rows[list(self.key)].hash_rows().n_unique() < rows.height

    def _with(self, columns: Iterable[str], key: Sequence[str]) -> "pa.DataFrameSchema":
        """Returns a Pandera schema with all the rules, but only the given columns and key."""
        import pandera.polars as pa

        return pa.DataFrameSchema(
            {name: _pandera_column(name, self.columns[name]) for name in columns},
            checks=self._rule_checks,
            unique=list(key) or None,
            name=self.name,
        )

    @cached_property
    def _rule_checks(self) -> "list[pa.Check]":
        """The rules as one check, since each check costs as much as a column."""
        return [_check("rules", pl.all_horizontal(self.rules.values()))] if self.rules else []


def _may_fail(column: Column, values: pl.Series) -> bool:
    """Tells whether a column of the right type could break its declaration."""
    if values.has_nulls() and (not column.nullable or column.required_if is not None):
        return True
    if column.check is not None and values.null_count() < len(values):
        return True
    return not column.nullable and column.dtype.is_float() and values.is_nan().any()


def _pandera_column(name: str, column: Column) -> "pa.Column":
    import pandera.polars as pa

    checks = []
    if column.required_if is not None:
        checks.append(_check("required", pl.col(name).is_not_null() | ~column.required_if))
    if column.check is not None:
        checks.append(_check("valid", pl.col(name).is_null() | column.check))
    return pa.Column(column.dtype, checks, nullable=column.nullable, description=column.comment)


def _check(name: str, verdict: pl.Expr) -> "pa.Check":
    import pandera.polars as pa

    # A verdict for each row, so that Pandera can say which rows failed.
    return pa.Check(lambda data: data.lazyframe.select(verdict), name=name)
