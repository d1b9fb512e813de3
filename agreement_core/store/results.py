"""Reading a store's published results."""

import datetime as dt
import re
from operator import or_
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, cast

import duckdb
import polars as pl

from agreement_core.errors import QueryError, StoreError, nearest
from agreement_core.support.paths import RESULTS
from agreement_core.support.sandbox import LOCKDOWN
from agreement_core.support.sql import all_equal, identifier, literal
from agreement_core.support.versions import code_version, refuse_newer

if TYPE_CHECKING:
    from agreement_core.config import Config


class ResultsFile:
    """The results as they were when opened. Each table and view is an attribute, as a frame."""

    def __init__(self, store: Path) -> None:
        self.path = store / RESULTS
        if not self.path.exists():
            raise StoreError(
                f"There are no results in {store.absolute()}. Run `agreement run`, or name the "
                "store's folder (with --store, on the command line)."
            )
        # Attached, because `connect` hands back an older file while this process has one open.
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        try:
            self.db.execute(f"ATTACH {literal(self.path)} AS results (READ_ONLY); USE results")
            self.db.execute(LOCKDOWN)
            query = "SELECT format_version, tool_version, generation FROM store_info"
            ((format_version, written_by, generation),) = self.db.sql(query).fetchall()
        except duckdb.Error as error:
            raise StoreError(
                f"{self.path} cannot be opened: {str(error).splitlines()[0]}\n"
                "If it is damaged, `agreement run` writes it again from the ledger."
            ) from error
        refuse_newer(self.path, format_version, written_by)
        if not generation.endswith(code_version()):
            from agreement_core.store.earlier_results import add_views  # slow, and seldom needed

            add_views(self.db)

    def sql(self, query: str, **parameters: Any) -> pl.DataFrame:
        """Runs one read-only query. Keyword arguments fill its `$name` parameters."""
        try:
            statements = self.db.extract_statements(query)
            if len(statements) != 1 or statements[0].type not in _READING:
                raise QueryError("Results are read-only: give one query, such as a SELECT.")
            rows = self.db.sql(query, params=parameters or None)
            as_text = [bool(_NOT_IN_POLARS.search(str(kind))) for kind in rows.types]
            frame = _frame(rows, as_text)
            endless = [
                bool(_TIMES.search(str(kind))) and _has_endless_time(column)
                for kind, column in zip(rows.types, frame, strict=True)
            ]
            if any(endless):
                frame = _frame(rows, list(map(or_, as_text, endless)))
            return frame
        except duckdb.Error as error:
            raise QueryError(str(error)) from error

    @property
    def tables(self) -> list[str]:
        names = self.sql("SHOW TABLES")["name"].unique().sort()
        return [name for name in names if not name.startswith("_")]  # those are behind views

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name.startswith("_") or name == "db":
            raise AttributeError(name)
        if name not in self.tables:
            raise AttributeError(
                f"The results have no table '{name}'. {nearest(name, self.tables)}"
            )
        return self.sql(f"FROM {identifier(name)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        project, run_id, as_of = self.sql("SELECT project, run_id, as_of FROM latest_run").row(0)
        return f"Results of {project}, run {run_id}, as of {as_of}: {', '.join(self.tables)}"

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


_READING = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
_NOT_IN_POLARS = re.compile(r"\b(INTERVAL|UNION|BIT|BIGNUM|VARIANT|TIME WITH TIME ZONE)\b")
_TIMES = re.compile("DATE|TIMESTAMP")
_FIRST_DAY, _LAST_DAY = ((day - dt.date(1970, 1, 1)).days for day in (dt.date.min, dt.date.max))
_TICKS_A_DAY = {None: 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


def _frame(rows: duckdb.DuckDBPyRelation, as_text: list[bool]) -> pl.DataFrame:
    if any(as_text):
        columns = (
            f"#{place}{'::VARCHAR' * is_text} AS {identifier(name)}"
            for place, (name, is_text) in enumerate(zip(rows.columns, as_text, strict=True), 1)
        )
        rows = rows.select(", ".join(columns))
    return cast(pl.DataFrame, rows.pl())


def _has_endless_time(column: pl.Series) -> bool:
    """Tells whether a column has `infinity` or a year that Python lacks, on which Polars panics."""
    match column.dtype:
        case pl.Date() | pl.Datetime():
            per_day = _TICKS_A_DAY[getattr(column.dtype, "time_unit", None)]
            return not (column.to_physical() // per_day).is_between(_FIRST_DAY, _LAST_DAY).all()
        case pl.List() | pl.Array():
            return _has_endless_time(column.explode())
        case pl.Map():
            return _has_endless_time(column.map.entries())
        case pl.Struct():
            return any(map(_has_endless_time, column.struct.unnest()))
    return False


def published_rows(results: ResultsFile, name: str, /, **equal: object) -> pl.DataFrame:
    """Returns the rows of a table whose columns have the given values."""
    return results.sql(f"FROM {name} WHERE {all_equal(equal)}", **equal)


def latest_config(results: ResultsFile) -> "Config":
    """Returns the config that the latest run recorded."""
    from agreement_core.config.loading import stored_config  # slow, and a plain query spares it

    return stored_config(*results.sql("SELECT run_id, config FROM latest_run").row(0))


def require_tables(results: ResultsFile, *names: str) -> None:
    """Raises StoreError if the results were written by a release that lacked one of the tables."""
    found = results.sql("SELECT table_name FROM duckdb_columns() WHERE database_name = 'results'")
    for name in names:
        if name not in found["table_name"]:
            raise StoreError(
                f"{results.path} was written by an earlier release, and has no table '{name}'. "
                "Run `agreement run` once, which upgrades the store."
            )
