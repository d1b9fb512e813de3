"""Copies the ledger's result tables into the attached `results`, as far as they have changed."""

from dataclasses import replace

from agreement_core.schemas.results import TABLES
from agreement_core.schemas.table import Table
from agreement_core.store.history import (
    CARRIED_OVER,
    OF_LATEST,
    is_scored,
    rows_query,
    stored_tables,
)
from agreement_core.store.ledger import Ledger

_HIDDEN = "_"  # starts the name of a table behind views
# A table that keeps no history is replaced in parts: the rows that agree on these columns.
_PARTS = ("question", "period_start")


def create_tables(ledger: Ledger) -> None:
    """Replaces the result tables by empty ones, and makes their views."""
    found = """SELECT table_name FROM duckdb_tables()
        WHERE database_name = 'results' AND schema_name = 'main'"""
    statements = [
        f"DROP TABLE results.main.{name};"  # an earlier release's, where a view is now
        for (name,) in ledger.rows(found)
        if name in TABLES and is_scored(TABLES[name])
    ]
    for table in map(_in_results, stored_tables()):
        statements += [table.ddl("results.main"), table.comments("TABLE", f"results.{table.name}")]
    for table in TABLES.values():
        latest = f"SELECT * FROM {table.name} WHERE {OF_LATEST}"
        if is_scored(table):
            statements.append(_view(table, table.name, rows_query(table, _HIDDEN), table.comment))
            latest = rows_query(table, _HIDDEN, OF_LATEST, in_order=True)
        if table.latest:
            comment = f"The latest run's rows of {table.name}."
            statements.append(_view(table, table.latest, latest, comment))
    ledger.execute("".join(statements))


def copy_tables(ledger: Ledger, last_run: int) -> None:
    """Brings the result tables up to date, from how they stood after `last_run`."""
    # Most projects use few of the tables. The estimate counts deleted rows, so zero is sure.
    filled = "SELECT table_name FROM duckdb_tables() WHERE estimated_size > 0"
    in_use = {name for (name,) in ledger.rows(filled)}
    for table in stored_tables():
        if table.name not in in_use:
            continue
        source, target = f"published.{table.name}", f"results.{_in_results(table).name}"
        if table.keeps_history or table is CARRIED_OVER:
            ledger.execute(f"INSERT INTO {target} FROM {source} WHERE run_id > {last_run}")
        elif last_run:
            _replace_changed_parts(ledger, table, source, target)
        else:
            ledger.execute(f"INSERT INTO {target} FROM {source}")


def _replace_changed_parts(ledger: Ledger, table: Table, source: str, target: str) -> None:
    # A `run_id` that is the same in all rows names the latest run, and is set apart from them.
    has_run = "run_id" in table.columns
    runs = ledger.rows(f"SELECT DISTINCT run_id FROM {source}") if has_run else []
    columns = [name for name in table.columns if name != "run_id" or len(runs) != 1]
    part = f"hash({', '.join([name for name in _PARTS if name in columns] or ['0'])})"
    # Hashed twice, because one `hash` of several values is too regular for its sums to differ.
    row = f"hash(hash({', '.join(columns)}))"
    digests = f"SELECT {part} AS part, {{}} * {row}::HUGEINT AS digest FROM {{}}"
    changed = ledger.rows(f"""
        SELECT part FROM ({digests.format(1, source)} UNION ALL {digests.format(-1, target)})
        GROUP BY part HAVING sum(digest) <> 0
    """)
    is_changed = f"{part} IN ({', '.join(f'{each}::UBIGINT' for (each,) in changed)})"
    if changed:
        ledger.execute(f"DELETE FROM {target} WHERE {is_changed}")
    if len(runs) == 1:
        ledger.execute(f"UPDATE {target} SET run_id = $id WHERE run_id <> $id", id=runs[0][0])
    if changed:
        ledger.execute(f"INSERT INTO {target} FROM {source} WHERE {is_changed}")


def _in_results(table: Table) -> Table:
    return table if table.name in TABLES else replace(table, name=_HIDDEN + table.name)


def _view(table: Table, name: str, query: str, comment: str) -> str:
    view = f"results.main.{name}"
    return f"CREATE OR REPLACE VIEW {view} AS {query};{table.comments('VIEW', view, comment)}"
