"""Named rules on the rows of a frame, as a Pandera schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from pandera.polars import DataFrameSchema


@dataclass(frozen=True)
class Rules:
    """A rule that comes out null is kept. Pandera is imported late, because that is slow."""

    name: str
    rules: Mapping[str, pl.Expr]

    def require(self, rows: pl.DataFrame) -> None:
        """Raises Pandera's SchemaError, which names the first rule that is broken."""
        if not self._hold(rows):
            _validate(self._one_by_one, rows)

    def failures(self, rows: pl.DataFrame) -> dict[str, pl.Series]:
        """For each rule that is broken, the indices of the rows that break it."""
        from pandera.errors import SchemaErrors

        try:
            if not self._hold(rows):
                _validate(self._one_by_one, rows, lazy=True)
        except SchemaErrors as errors:
            broken = [error.check.name for error in errors.schema_errors]
            return {name: rows.select(~self.rules[name]).to_series().arg_true() for name in broken}
        return {}

    def _hold(self, rows: pl.DataFrame) -> bool:
        """Each check costs Pandera milliseconds, so good rows meet all the rules as one."""
        from pandera.errors import SchemaError

        try:
            _validate(self._together, rows)
        except SchemaError:
            return False
        return True

    @cached_property
    def _together(self) -> "DataFrameSchema":
        return self._schema({"all": pl.all_horizontal(r.all() for r in self.rules.values())})

    @cached_property
    def _one_by_one(self) -> "DataFrameSchema":
        return self._schema({name: rule.all() for name, rule in self.rules.items()})

    def _schema(self, verdicts: Mapping[str, pl.Expr]) -> "DataFrameSchema":
        import pandera.polars as pa

        def check(name: str, verdict: pl.Expr) -> pa.Check:
            return pa.Check(lambda data: data.lazyframe.select(verdict).collect().item(), name=name)

        return pa.DataFrameSchema(
            checks=[check(*each) for each in verdicts.items()], name=self.name
        )


def _validate(schema: "DataFrameSchema", rows: pl.DataFrame, lazy: bool = False) -> None:
    from pandera.config import ValidationDepth, config_context

    # These checks decide what counts, so no PANDERA_* variable may turn them off.
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        schema.validate(rows, lazy=lazy)
