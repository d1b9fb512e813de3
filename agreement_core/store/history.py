"""How the numbers of every run are stored, in the ledger and in the results alike.

A table that keeps each run's rows about questions, such as `metrics`, is a view. Behind it,
`scored_metrics` holds only the rows of the runs that scored a question. A run that finds the
question unchanged writes one row of `carried_over`, and the view repeats the earlier rows for it.
"""

from dataclasses import replace

from agreement_core.schemas.columns import AS_OF, SCOPE
from agreement_core.schemas.results import TABLES
from agreement_core.schemas.table import COUNT, Column, Table

LATEST = "ORDER BY as_of DESC, run_id DESC LIMIT 1"  # picks the latest run from `runs`
OF_LATEST = f"run_id = (SELECT run_id FROM runs {LATEST})"

CARRIED_OVER = Table(
    "carried_over",
    "One row per run and question that it did not score again, because nothing had changed.",
    {**SCOPE, **AS_OF, "scored_run": Column(COUNT, "The run whose rows it repeats.")},
)


def is_scored(table: Table) -> bool:
    """Tells whether a result table keeps every run's rows about questions, and so is a view."""
    return table.keeps_history and "question" in table.columns


def scored_tables() -> list[Table]:
    return [table for table in TABLES.values() if is_scored(table)]


def stored(table: Table) -> Table:
    """Returns the table that holds the rows of a result table, which may be that one itself."""
    if not is_scored(table):
        return table
    comment = f"The rows of {table.name}, each under the run that computed it."
    return replace(table, name=f"scored_{table.name}", comment=comment)


def stored_tables() -> list[Table]:
    """Returns every table that holds rows of the results."""
    return [*map(stored, TABLES.values()), CARRIED_OVER]


def rows_query(table: Table, prefix: str, where: str = "true", in_order: bool = False) -> str:
    """Returns the query for a scored table's rows, from the stored tables with a `prefix`.

    `in_order` gives a question's rows in the order that they were written, which a join may lose.
    """
    scored, columns = f"{prefix}{stored(table).name}", ", ".join(table.columns)
    repeated = ", ".join(f"{'c' if n in CARRIED_OVER.columns else 's'}.{n}" for n in table.columns)
    return f"""SELECT {columns} FROM (
        SELECT {columns}, rowid AS place FROM {scored}
        UNION ALL
        SELECT {repeated}, s.rowid FROM {scored} AS s JOIN {prefix}{CARRIED_OVER.name} AS c
        ON s.run_id = c.scored_run AND s.question = c.question
            AND s.rubric_version = c.rubric_version
    ) WHERE {where} {"ORDER BY place" * in_order}"""


def ledger_views() -> str:
    """Returns the SQL that gives the ledger a view for each scored table."""
    return "".join(
        f"CREATE OR REPLACE VIEW published.{table.name} AS {rows_query(table, 'published.')};"
        for table in scored_tables()
    )
