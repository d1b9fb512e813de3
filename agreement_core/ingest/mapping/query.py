"""A source's `query`: the user's SQL, run on each record by itself."""

import threading
from typing import TYPE_CHECKING

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping.query_scope import check_is_per_record
from agreement_core.ingest.readers.cells import frame_as_records
from agreement_core.limits import MAX_QUERY_SECONDS
from agreement_core.model.records import RESERVED, ROW_NUMBER, Records
from agreement_core.support import sandbox
from agreement_core.support.sql import identifier

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The lateral join makes `file` one record at a time, and ties each output row to that record.
_PER_RECORD = """
    SELECT "#records"."#index", {outputs}
    FROM "#records", LATERAL (WITH file AS (SELECT {inputs}) FROM (
        {query}
    )) AS "#output"({aliases})
    ORDER BY ALL
"""


def apply_query(records: Records, query: str) -> Records:
    import duckdb

    with sandbox.connect() as connection:
        stopwatch = threading.Timer(MAX_QUERY_SECONDS, connection.interrupt)
        stopwatch.start()
        try:
            return Records(_run(connection, records.frame, query), records.format)
        except duckdb.InterruptException:
            cause = f"it ran past the limit of {MAX_QUERY_SECONDS} seconds"
        except duckdb.Error as error:
            cause = " ".join(str(error).partition("\nLINE")[0].split())[:300].rstrip(".!")
        finally:
            stopwatch.cancel()
    raise RefusedFileError(f"Its `query` failed: {cause}. Mend `query`.")


def _run(connection: "DuckDBPyConnection", frame: pl.DataFrame, query: str) -> pl.DataFrame:
    check_is_per_record(connection, query)
    query = _without_semicolon(query)
    cells = frame.drop(RESERVED, strict=False)
    connection.register("file", cells)
    connection.register("#records", cells.with_row_index("#index"))
    described = connection.sql(query)
    aliases = [f"output_{at}" for at in range(len(described.columns))]
    outputs = (
        f"{alias} ->> '$'" if str(kind) == "JSON" else alias  # a JSON string, without its quotes
        for alias, kind in zip(aliases, described.types, strict=True)
    )
    inputs = (f'"#records".{identifier(name)}' for name in cells.columns)
    result: pl.DataFrame = connection.sql(
        _PER_RECORD.format(
            query=query,
            inputs=", ".join(inputs),
            outputs=", ".join(outputs),
            aliases=", ".join(aliases),
        )
    ).pl()
    origins: pl.DataFrame = frame.drop(cells.columns)[result["#index"]]
    texts = frame_as_records(result.drop("#index"), described.columns).drop(ROW_NUMBER)
    return origins.hstack(texts)


def _without_semicolon(query: str) -> str:
    import duckdb

    sql = query.encode()
    ends = (at for at, _ in duckdb.tokenize(query) if sql[at : at + 1] == b";")
    return sql[: next(ends, None)].decode()
