"""Shows the results of an earlier release in today's shape, without changing their file."""

from duckdb import DuckDBPyConnection

from agreement_core.schemas.cases import CASE_LABELS, DISAGREEMENTS, LABELS
from agreement_core.schemas.judges import MODEL_ERRORS
from agreement_core.schemas.results import TABLES
from agreement_core.store.history import OF_LATEST
from agreement_core.store.migrations import upgraded_rows


def add_views(db: DuckDBPyConnection) -> None:
    """Hides each table of `results` that lacks a column behind a temporary view that has it."""
    found = """SELECT table_name, list(column_name) FROM duckdb_columns()
        WHERE database_name = 'results' GROUP BY ALL"""
    columns = dict(db.sql(found).fetchall())
    for table in (*TABLES.values(), CASE_LABELS, DISAGREEMENTS, LABELS, MODEL_ERRORS):
        present = columns.get(table.name, [])
        if set(present) >= table.columns.keys():
            continue
        rows = f"FROM memory.main.{table.name}"  # an empty table, which gives the types
        if present:
            rows += " UNION ALL BY NAME " + upgraded_rows(table, present, f"results.{table.name}")
        db.execute(f"{table.ddl('memory.main')} CREATE TEMPORARY VIEW {table.name} AS {rows}")
        if table.latest:
            latest = f"FROM {table.name} WHERE {OF_LATEST}"
            db.execute(f"CREATE TEMPORARY VIEW {table.latest} AS {latest}")
