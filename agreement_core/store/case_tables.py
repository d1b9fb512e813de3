"""The queries behind the result tables that have a row per case."""

from collections.abc import Iterator

import polars as pl

from agreement_core.model.codes import Role
from agreement_core.schemas.cases import DISAGREEMENTS, FORMER_CASE_LABELS
from agreement_core.schemas.table import Table
from agreement_core.store.cases import case_ranges
from agreement_core.store.ledger import Ledger

_RANGE = "case_no BETWEEN $low AND $high"


def changed_units(
    ledger: Ledger, since: int, slices: list[str]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yields in parts the units aligned after the run `since`, and the disputed ones' ratings."""
    for bounds in case_ranges(ledger, "units WHERE run_id > $since", "2", since=since):
        units = ledger.frame(
            f"""SELECT unit, case_no, case_id, question, case_version, rubric_version, label,
                basis, n_votes AS n_labels, day AS labelled_on, newest, from_run,
                disagrees OR n_conflict > 0 AS is_disputed, {", ".join(slices)}
            FROM (FROM units WHERE {_RANGE} AND run_id > $since)
            JOIN (FROM case_ids WHERE {_RANGE}) USING (case_no)
            LEFT JOIN (
                SELECT case_no, question, from_run FROM label_history
                WHERE {_RANGE} AND to_run IS NULL
            ) USING (case_no, question)""",
            since=since,
            **bounds,
        )
        ratings = ledger.frame(
            f"""SELECT unit, rater AS key, first AS value
            FROM ratings SEMI JOIN disputed USING (unit)
            WHERE {_RANGE} AND role = {Role.INDEPENDENT} AND first IS NOT NULL""",
            disputed=units.filter("is_disputed").select("unit"),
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
    """Writes the case tables in one schema of an attached database."""

    def __init__(self, ledger: Ledger, schema: str, tables: list[Table]) -> None:
        self.ledger, self.schema, self.tables = ledger, schema, tables

    def create(self) -> None:
        statements = [f"CREATE SCHEMA IF NOT EXISTS {self.schema};"]
        for table in (*self.tables, FORMER_CASE_LABELS):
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

    def delete_changed(self, since: int) -> bool:
        """Deletes the cases that runs after `since` touched. Returns whether there were any."""
        changed = self.ledger.frame(
            """SELECT case_id FROM case_ids WHERE case_no IN (
                SELECT case_no FROM units WHERE run_id > $since
                UNION ALL SELECT case_no FROM label_history WHERE to_run > $since
            )""",
            since=since,
        )
        for table in self.tables if changed.height else ():
            delete = f"DELETE FROM {self.schema}.{table.name} WHERE case_id IN (FROM changed)"
            self.ledger.execute(delete, changed=changed)
        return changed.height > 0

    def insert(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.height:
            has_map = table.name == DISAGREEMENTS.name
            labels = "REPLACE (map_from_entries(labels) AS labels)" * has_map
            insert = f"INSERT INTO {self.schema}.{table.name} SELECT * {labels} FROM checked"
            self.ledger.execute(insert, checked=rows)

    def mark_for_reassessment(self, newest: pl.DataFrame) -> None:
        """Corrects `needs_reassessment`, given each question's `newest` rubric version."""
        self.ledger.execute(
            f"""UPDATE {self.schema}.case_labels AS c
            SET needs_reassessment = NOT needs_reassessment
            FROM newest WHERE c.question = newest.question
                AND needs_reassessment <> (c.rubric_version <> newest.rubric_version)""",
            newest=newest,
        )
