"""One open connection to the ledger. Only modules of `store` send it SQL."""

import datetime as dt
import os
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import duckdb
import polars as pl

from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import Dictionary
from agreement_core.model.marks import PART
from agreement_core.store.records import RecordFiles, RecordsInMemory
from agreement_core.support.threads import meanwhile

BYTES_AT_ONCE = 64_000_000  # of rows with long texts, which are too few to be cut by their number
_MEMORY = 512_000_000  # DuckDB spills beyond it, and Polars needs room beside it
_VECTORS_HELD = 3  # by a thread: as read, as changed by a function, and as written
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "preserve_insertion_order": True,
    "write_buffer_row_group_count": 1,  # rows go to disk as they come, not at the commit
    "memory_limit": f"{_MEMORY}B",
    "threads": min(os.cpu_count() or 1, 4),  # it asks for 125 MB a thread
    "default_block_size": 65_536,  # each table that a night changes takes at least one new block
    "checkpoint_threshold": "256MB",  # a night's log is folded in by `checkpointing`
}
_TERMS = f"SELECT {{}} FROM dictionary WHERE term {{}} {FIRST_ANSWER} ORDER BY term"


def script(name: str) -> str:
    return files("agreement_core.store").joinpath(name).read_text(encoding="utf-8")


class Ledger:
    """Keyword arguments to its queries are `$parameters`, or tables where they are frames."""

    def __init__(self, path: Path | None) -> None:
        """Connects to the database at `path`, or to an empty one in memory."""
        self.path = path
        in_memory = {} if path else {"temp_directory": "", "memory_limit": "1TB"}
        self.db = duckdb.connect(path or ":memory:", config=_SETTINGS | in_memory)
        self.db.execute("SET enable_progress_bar = false")
        self.records = RecordFiles(path) if path else RecordsInMemory()
        self._in_transaction = False
        self._turn = threading.RLock()  # threads may share the connection, a query at a time

    def allow_vectors_of(self, n_bytes: int) -> None:
        """Raises the memory limit, since DuckDB cannot spill the rows that it is working on."""
        if self.path:
            each = _VECTORS_HELD * n_bytes
            threads = min(max(_MEMORY // each, 1), _SETTINGS["threads"])
            limit = _MEMORY + threads * each
            self.execute(f"SET threads = {threads}; SET memory_limit = '{limit}B'")

    def start_generation(self) -> None:
        """Makes the next publication start from nothing instead of from the last results."""
        self.set_meta("generation", uuid.uuid4().hex)

    @cached_property
    def dictionary(self) -> Dictionary:
        rows = self.rows(_TERMS.format("kind, key, spelling", "<"))
        label = "concat($part, kind, $part, spelling, $part, key)"
        answers = self.frame(_TERMS.format(label, ">="), part=PART).to_series()
        patterns = self.frame("SELECT labels FROM patterns ORDER BY pattern").to_series()
        return Dictionary(rows, answers, patterns)

    @contextmanager
    def transaction(self, *, keep: bool = True) -> Iterator[None]:
        """Commits all of the block or none of it. With `keep=False` it is always rolled back.

        Inside another transaction, the block is simply part of that one.
        """
        if self._in_transaction:
            yield
            return
        self.db.begin()
        self._in_transaction = True
        try:
            yield
            self.save_dictionary()
        except BaseException:
            keep = False
            raise
        finally:
            self._in_transaction = False
            if keep:
                self.db.commit()
            else:
                self.__dict__.pop("dictionary", None)
                self.db.rollback()

    @contextmanager
    def checkpointing(self) -> Iterator[None]:
        """Folds the log into the file on a spare core, while the block only reads the ledger."""
        with self.db.cursor() as cursor, meanwhile(lambda: cursor.execute("CHECKPOINT")):
            yield

    def save_dictionary(self) -> None:
        """Lets SQL join to the terms that were added in this transaction."""
        dictionary = self.__dict__.get("dictionary")
        if dictionary and dictionary.unsaved:
            rows = [(number, *dictionary.rows[number]) for number in sorted(dictionary.unsaved)]
            self._save_terms(pl.DataFrame(rows, ["term", "kind", "key", "spelling"], orient="row"))
            dictionary.unsaved.clear()
        if dictionary and (answers := dictionary.answers.take_unsaved()) is not None:
            self._save_terms(answers)
        if dictionary and (patterns := dictionary.patterns.take_unsaved()) is not None:
            self.insert("patterns", patterns)

    def _save_terms(self, rows: pl.DataFrame) -> None:
        self.execute("DELETE FROM dictionary WHERE term IN (SELECT term FROM new)", new=rows)
        self.insert("dictionary", rows)

    def execute(self, sql: str, **inputs: Any) -> None:
        with self._bound(inputs) as parameters:
            self.db.execute(sql, parameters)

    def frame(self, sql: str, **inputs: Any) -> pl.DataFrame:
        with self._bound(inputs) as parameters:
            return cast(pl.DataFrame, self.db.sql(sql, params=parameters).pl())

    def rows(self, sql: str, **inputs: Any) -> list[tuple[Any, ...]]:
        with self._bound(inputs) as parameters:
            return self.db.sql(sql, params=parameters).fetchall()

    def value(self, sql: str, **inputs: Any) -> Any:
        """Returns the first column of the first row, or None."""
        return next((row[0] for row in self.rows(sql, **inputs)), None)

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        if not frame.is_empty():
            self.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming", incoming=frame)

    def appender(self, table: str) -> "Appender":
        """Returns a writer for many rows. Queries see them after its `flush`."""
        return Appender(partial(self.insert, table))

    def meta(self, key: str) -> str | None:
        found: str | None = self.value("SELECT value FROM meta WHERE key = $key", key=key)
        return found

    def set_meta(self, key: str, value: str) -> None:
        self.execute("DELETE FROM meta WHERE key = $key", key=key)
        self.execute("INSERT INTO meta VALUES ($key, $value)", key=key, value=value)

    def run_days(self) -> dict[int, dt.date]:
        return dict(self.rows("SELECT run_id, as_of FROM published.runs"))

    @contextmanager
    def _bound(self, inputs: dict[str, Any]) -> Iterator[dict[str, Any] | None]:
        loans = {k: _Loan(value) for k, value in inputs.items() if isinstance(value, pl.DataFrame)}
        with self._turn:
            for name, loan in loans.items():
                self.db.register(name, loan)
            yield {name: value for name, value in inputs.items() if name not in loans} or None
            for name, loan in loans.items():
                self.db.unregister(name)
                del loan.table


class _Loan:
    """A frame that can be taken back: DuckDB keeps all it was given until the transaction ends."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.table = frame.to_arrow()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


_ROW_GROUP = 122_880  # DuckDB's default
_ROWS_AT_ONCE = 2 * _ROW_GROUP  # so that two threads each get one


class Appender:
    """Writes many rows to a table in whole row groups.

    DuckDB compresses each insert's last, partial row group as it is, and at the next checkpoint
    merges such groups by compressing them again. That doubles the cost of a load.
    """

    def __init__(self, write: Callable[[pl.DataFrame], None]) -> None:
        self._write = write
        self._waiting: pl.DataFrame | None = None

    def add(self, rows: pl.DataFrame) -> None:
        if self._waiting is not None:
            rows = pl.concat([self._waiting, rows], how="diagonal")
        whole = rows.height // _ROWS_AT_ONCE * _ROWS_AT_ONCE
        if not whole and rows.select(pl.col(pl.String)).estimated_size() > BYTES_AT_ONCE:
            whole = rows.height
        if whole:
            self._write(rows[:whole].rechunk())
        self._waiting = rows[whole:]

    def flush(self) -> None:
        rows, self._waiting = self._waiting, None
        if rows is not None and rows.height:
            self._write(rows.rechunk())
