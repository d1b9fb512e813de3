"""Creates a ledger, and brings one that an earlier release wrote up to today's format.

Three kinds of table are upgraded in three ways:

- What nothing can rebuild (records, the catalog, reviews, history) is changed by `STEPS`.
- Result tables gain the tables and columns that `schemas` declares, with no step.
- Derived tables (labels, units, counts) are emptied, and the next run fills them from the records.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from typing import Any

import duckdb
import polars as pl

from agreement_core.engine.dictionary import QUESTION
from agreement_core.errors import StoreError
from agreement_core.schemas.table import Table
from agreement_core.store import cases
from agreement_core.store.forgotten import id_rules
from agreement_core.store.history import ledger_views, scored_tables, stored, stored_tables
from agreement_core.store.labels import clear_labels
from agreement_core.store.ledger import Ledger, script
from agreement_core.store.published import past_configs
from agreement_core.support.versions import FORMAT_VERSION, refuse_newer, tool_version

Step = Callable[[Ledger], None]
STEPS: list[Step] = []  # in order; a ledger lists those that it has had by function name
# What a column holds in rows that were published before it existed, as SQL. The default is NULL.
_EARLIER_VALUES = {("notes", "severity"): "'note'", ("coverage", "n_excluded"): "0"}


def step(change: Step) -> Step:
    STEPS.append(change)
    return change


@step
def rename_terms(ledger: Ledger) -> None:
    ledger.execute("ALTER TABLE terms RENAME TO dictionary")


@step
def keep_patterns_apart(ledger: Ledger) -> None:
    """Format 1 kept patterns among the terms. Aligning the cases again fills the new table."""
    ledger.execute("CREATE TABLE patterns (pattern INTEGER NOT NULL, labels INTEGER[] NOT NULL)")


@step
def drop_exclusions_from_stored_sources(ledger: Ledger) -> None:
    """Drops `exclude` from stored sources: nothing reads it, and it names other files."""

    def without_exclusions(sources: Any) -> None:
        for _, settings in sources:
            settings.pop("exclude", None)

    for table in ("known_files", "holdings"):
        _edit_json(ledger, table, "sources", without_exclusions)


@step
def remember_former_paths(ledger: Ledger) -> None:
    ledger.execute("ALTER TABLE known_files ADD COLUMN former_paths VARCHAR[] DEFAULT []")


@step
def remember_how_forgotten_ids_were_read(ledger: Ledger) -> None:
    """Bars forgotten ids under every past config, as format 1 did not note which was in force."""
    ledger.execute(
        "CREATE TABLE forgotten_under (sha256 VARCHAR NOT NULL, id_rule VARCHAR NOT NULL)"
    )
    rules = {rule for config in past_configs(ledger) for rule in id_rules(config.sources)}
    ledger.execute(
        """INSERT INTO forgotten_under
        SELECT DISTINCT sha256, id_rule FROM forgotten, rules WHERE kind = 'case'""",
        rules=pl.DataFrame({"id_rule": sorted(rules)}, {"id_rule": pl.String}),
    )
    if ledger.value("SELECT count(*) FROM forgotten"):
        ledger.set_meta("erasure", "format 1")  # its Parquet target may not have been erased yet


@step
def keep_fingerprints(ledger: Ledger) -> None:
    """Turns how each file was read into a fingerprint, and drops the other marks of staleness."""
    ledger.execute("""
        CREATE TABLE fingerprints (
            stage VARCHAR NOT NULL, subject VARCHAR NOT NULL,
            config VARCHAR NOT NULL, inputs VARCHAR NOT NULL, code VARCHAR NOT NULL
        );
        INSERT INTO fingerprints SELECT 'read', file_id, reading, good_sha256, 'format 1'
        FROM known_files WHERE good_sha256 IS NOT NULL;
        ALTER TABLE known_files DROP COLUMN reading;
        ALTER TABLE known_files DROP COLUMN settings;
        DELETE FROM meta WHERE key IN ('scored_by', 'diagnosed_by');
        DROP TABLE facts
    """)


@step
def keep_codes_apart(ledger: Ledger) -> None:
    """Format 1 gave `1.10` the key `1.1`. Spellings stay, so published history does too."""
    dictionary = ledger.dictionary
    dictionary.refold()
    for config in past_configs(ledger)[:1]:
        questions = config.questions.items()
        dictionary.record_settings({dictionary.number(QUESTION, n): each for n, each in questions})


@step
def date_closed_reviews(ledger: Ledger) -> None:
    """Gives each closed review the day of the run that closed it, or of the latest run then."""
    days = dict(
        ledger.rows("""
        SELECT review_id, coalesce(
            max(as_of) FILTER (changed_by = 'run ' || run_id),
            max(as_of) FILTER (finished_at <= changed_at)
        )
        FROM published.review_events, published.runs
        WHERE state IN ('resolved', 'dismissed', 'recovered') GROUP BY ALL
    """)
    )

    def dated(review: Any) -> None:
        if day := days.get(review["review_id"]):
            review.setdefault("closed_on", str(day))

    _edit_json(ledger, "review_records", "record", dated)
    ledger.execute("""
        CREATE OR REPLACE TABLE published.reviews AS
        SELECT COLUMNS(lambda name: name <> 'closed_on'), (
            SELECT (record ->> 'closed_on')::DATE FROM review_records AS r
            WHERE r.review_id = reviews.review_id
        ) AS closed_on
        FROM published.reviews
    """)


def create(ledger: Ledger) -> Ledger:
    """Makes today's tables in an empty database."""
    with ledger.transaction():
        ledger.execute(script("ledger.sql"))
        ledger.insert("migrations", pl.DataFrame({"name": [each.__name__ for each in STEPS]}))
        _rebuild(ledger)
        ledger.start_generation()
    return ledger


def require_readable(ledger: Ledger) -> None:
    """Refuses a database that is no ledger, or that a later release wrote."""
    try:
        version = ledger.meta("format_version")
    except (duckdb.CatalogException, duckdb.BinderException):
        version = None
    if version is None:
        raise StoreError(f"{ledger.path} is not a ledger. Choose another --store.")
    refuse_newer(ledger.path, int(version), ledger.meta("tool_version"))


def migrate(ledger: Ledger) -> None:
    """Runs each missing step in a transaction, so that after a kill the next call resumes."""
    if ledger.meta("schema") == _schema_digest():
        return
    with ledger.transaction():
        ledger.execute("CREATE TABLE IF NOT EXISTS migrations (name VARCHAR NOT NULL)")
        _mark_format(ledger)  # first, so that an earlier release refuses a half-migrated ledger
    done = {name for (name,) in ledger.rows("FROM migrations")}
    for change in STEPS:
        if change.__name__ not in done:
            with ledger.transaction():
                change(ledger)
                ledger.execute("INSERT INTO migrations VALUES ($name)", name=change.__name__)
    with ledger.transaction():
        _rebuild(ledger)


def upgraded_rows(table: Table, present: Collection[str], source: str) -> str:
    """Returns a query for an earlier release's rows, with values for the columns that they lack."""
    added = (
        f", {value} AS {column}"
        for (name, column), value in _EARLIER_VALUES.items()
        if name == table.name.removeprefix("scored_") and column not in present
    )
    return f"SELECT *{''.join(added)} FROM {source}"


def _rebuild(ledger: Ledger) -> None:
    """Gives the result tables their declared columns, and empties the derived tables."""
    found = """SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()
        WHERE database_name = current_database() AND schema_name = 'published' GROUP BY ALL"""
    columns = dict(ledger.rows(found))
    statements = ["DELETE FROM fingerprints WHERE stage <> 'read';"]
    for table in scored_tables():
        if table.name in columns and (name := stored(table).name) not in columns:
            statements.append(f"ALTER TABLE published.{table.name} RENAME TO {name};")
            columns[name] = columns[table.name]
    for table in stored_tables():
        if (name := table.name) not in columns:
            statements.append(table.ddl("published"))
        elif columns[name] != list(table.columns):
            statements.append(f"""
                ALTER TABLE published.{name} RENAME TO earlier; {table.ddl("published")}
                INSERT INTO published.{name} BY NAME
                    {upgraded_rows(table, columns[name], "published.earlier")};
                DROP TABLE published.earlier;
            """)
    ledger.execute("".join(statements) + ledger_views())
    clear_labels(ledger)
    cases.create_tables(ledger, slices=[])
    _mark_format(ledger)
    ledger.set_meta("schema", _schema_digest())


def _mark_format(ledger: Ledger) -> None:
    ledger.set_meta("format_version", str(FORMAT_VERSION))
    ledger.set_meta("tool_version", tool_version())


def _schema_digest() -> str:
    parts = [
        *(each.__name__ for each in STEPS),
        *(table.ddl("published") for table in stored_tables()),
        ledger_views(),
        *map(script, ["labels.sql", "cases.sql"]),
    ]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def _edit_json(ledger: Ledger, table: str, column: str, edit: Callable[[Any], None]) -> None:
    """Lets `edit` change each JSON value of a column in place."""
    texts = ledger.frame(f"SELECT DISTINCT {column} AS old FROM {table}")
    values = [json.loads(text) for text in texts["old"]]
    for value in values:
        edit(value)
    edited = texts.with_columns(new=pl.Series(map(json.dumps, values), dtype=pl.String))
    ledger.execute(
        f"UPDATE {table} SET {column} = new FROM edited WHERE {column} = old", edited=edited
    )
