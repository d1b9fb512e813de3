"""The queries behind `disagreements` and the history of each case's label."""

from collections.abc import Iterator

import polars as pl

from agreement_core.model.codes import Role
from agreement_core.schemas.cases import DISAGREEMENTS, FORMER_CASE_LABELS
from agreement_core.schemas.judges import MODEL_ERRORS
from agreement_core.schemas.table import Table
from agreement_core.store.cases import IN_RANGE, case_ranges
from agreement_core.store.ledger import Ledger

_DISPUTED = "run_id > $since AND (disagrees OR n_conflict > 0) AND NOT is_control"


def changed_cases(ledger: Ledger, since: int) -> pl.DataFrame:
    """Returns the `case_no` of each case that the runs after `since` have touched."""
    return ledger.frame(
        """SELECT case_no FROM units WHERE run_id > $since
        UNION SELECT case_no FROM label_history WHERE to_run > $since""",
        since=since,
    )


def disputed_units(
    ledger: Ledger, since: int, slices: list[str]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yields in parts the disputed units aligned after the run `since`, and their ratings."""
    for bounds in case_ranges(ledger, f"units WHERE {_DISPUTED}", "2", since=since):
        units = ledger.frame(
            f"""SELECT unit, case_no, case_id, question, case_version, rubric_version, label,
                basis, day AS labelled_on, {", ".join(slices)}
            FROM (FROM units WHERE {IN_RANGE} AND {_DISPUTED})
            JOIN (FROM case_ids WHERE {IN_RANGE}) USING (case_no)""",
            since=since,
            **bounds,
        )
        ratings = ledger.frame(
            f"""SELECT unit, rater AS key, first AS value
            FROM ratings SEMI JOIN disputed USING (unit)
            WHERE {IN_RANGE} AND role = {Role.INDEPENDENT} AND first IS NOT NULL""",
            disputed=units.select("unit"),
            **bounds,
        )
        yield units, ratings


def ended_labels(ledger: Ledger, since: int) -> pl.DataFrame:
    """Returns the labels that cases lost after the run `since`."""
    query = "FROM label_history JOIN case_ids USING (case_no) WHERE to_run > $since"
    return ledger.frame(query, since=since)


def reserved_words(ledger: Ledger) -> set[str]:
    """Returns the words that a column cannot be called without quotes."""
    query = """SELECT keyword_name FROM duckdb_keywords()
        WHERE keyword_category IN ('reserved', 'type_function')"""
    return {word for (word,) in ledger.rows(query)}


class CaseTableWriter:
    """Writes `disagreements`, `model_errors` and `former_case_labels` in one attached schema."""

    def __init__(self, ledger: Ledger, schema: str) -> None:
        self.ledger, self.schema = ledger, schema

    def create(self, *tables: Table) -> None:
        statements = [f"CREATE SCHEMA IF NOT EXISTS {self.schema};"]
        for table in (*tables, FORMER_CASE_LABELS):
            statements += (
                table.ddl(self.schema),
                table.comments("TABLE", f"{self.schema}.{table.name}"),
            )
        self.ledger.execute("".join(statements))

    def create_history_view(self) -> None:
        view = f"{self.schema}.case_label_history"
        self.ledger.execute(f"""
            CREATE VIEW {view} AS
            SELECT * FROM former_case_labels
            UNION ALL
            SELECT question, case_id, label, basis, from_run, NULL::BIGINT FROM case_labels;
            {FORMER_CASE_LABELS.comments("VIEW", view, "One row per label that a case has had.")}
        """)

    def delete(self, changed: pl.DataFrame) -> None:
        ids = "SELECT case_id FROM case_ids SEMI JOIN changed USING (case_no)"
        for table in (f"{self.schema}.{each.name}" for each in (DISAGREEMENTS, MODEL_ERRORS)):
            if self.ledger.value(f"SELECT EXISTS (FROM {table})"):
                self.ledger.execute(
                    f"DELETE FROM {table} WHERE case_id IN ({ids})", changed=changed
                )

    def insert(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.height:
            has_map = table.name == DISAGREEMENTS.name
            labels = "REPLACE (map_from_entries(labels) AS labels)" * has_map
            insert = f"INSERT INTO {self.schema}.{table.name} SELECT * {labels} FROM checked"
            self.ledger.execute(insert, checked=rows)
