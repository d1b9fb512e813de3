"""What crowd platforms share: a row for each assignment, and a prefix for each kind of column."""

from typing import ClassVar

import polars as pl

from agreement_core.ingest.readers.cells import digest
from agreement_core.ingest.readers.header import unique_names
from agreement_core.ingest.readers.reader import Content, Reader, as_attributes
from agreement_core.ingest.readers.tables import check_size
from agreement_core.ingest.readers.tools.tasks import side_by_side
from agreement_core.model.records import BOOKKEEPING, REJECTED, RESERVED, ROW_NUMBER, Records
from agreement_core.support.normalize import fold


class CrowdReader(Reader):
    """Reads a table of assignments. A subclass gives its platform's names, in lower case."""

    worker: ClassVar[str]  # the column of worker ids
    status: ClassVar[str]  # the column that says whether an assignment was rejected
    inputs: ClassVar[str]  # the prefix of the task's data
    answers: ClassVar[str]  # the prefix of the worker's answers
    golden: ClassVar[str | None] = None  # the prefix of a control task's right answers
    # Prefixes of the columns that change after the work is done. They are dropped, because they
    # would make every export look like new rows.
    changing: ClassVar[tuple[str, ...]]

    def recognises(self, content: Content) -> bool:
        keys = [fold(name) for name in content.table.columns]
        return self.worker in keys and any(key.startswith(self.answers) for key in keys)

    def read(self, content: Content) -> Records:
        table = content.table
        inputs = _with_prefix(self.inputs, table)
        of_task = [
            *(column for column in table if column.name in RESERVED),
            *as_attributes(inputs),
        ]
        fields = self.field_columns(table)
        if inputs and all(column.name != "case_id" for column in fields):
            fields.append(_ids_from(inputs))
        shared = side_by_side([*of_task, *fields, *self._bookkeeping(table)])
        rejected = self._is_rejected(table)
        answers, notes = self.answer_columns(table)
        check_size(table.height * len(answers), shared.width)
        if count := rejected.sum():
            notes.append(f"Rows of rejected assignments do not count: {count:,}.")
            shared = shared.with_columns(pl.when(rejected).then(pl.lit("yes")).alias(REJECTED))
        parts = [_answering(shared, answer) for answer in answers]
        if self.golden:
            tasks = shared.select(*(c.name for c in of_task), *{"case_id"} & {*shared.columns})
            parts += [_references(tasks, golden) for golden in _with_prefix(self.golden, table)]
        frame = pl.concat(parts, how="diagonal") if parts else table[[ROW_NUMBER]].clear()
        return Records(frame, self.name, tuple(notes))

    def answer_columns(self, table: pl.DataFrame) -> tuple[list[pl.Series], list[str]]:
        """Returns a column of labels for each question, and notes on any that is left out."""
        return _with_prefix(self.answers, table), []

    def _bookkeeping(self, table: pl.DataFrame) -> list[pl.Series]:
        """Returns the platform's remaining columns, marked so that they become no attributes."""
        elsewhere = (self.inputs, self.answers, self.golden or self.answers, self.status)
        return [
            column.alias(BOOKKEEPING + column.name)
            for column in self.other_columns(table)
            if column.name not in RESERVED
            and not fold(column.name).startswith((*elsewhere, *self.changing))
        ]

    def _is_rejected(self, table: pl.DataFrame) -> pl.Series:
        status = next((column for column in table if fold(column.name) == self.status), None)
        if status is None:
            return pl.repeat(False, table.height, eager=True)
        return status.str.strip_chars().str.to_lowercase().eq_missing("rejected")


def _with_prefix(prefix: str, table: pl.DataFrame) -> list[pl.Series]:
    """Returns the columns that start with a prefix, renamed without it."""
    columns = [column for column in table if fold(column.name).startswith(prefix)]
    names = unique_names([column.name[len(prefix) :] for column in columns])
    return [column.alias(name) for column, name in zip(columns, names, strict=True)]


def _ids_from(inputs: list[pl.Series]) -> pl.Series:
    """Returns a digest of each row's inputs, for a download that has no task ids."""
    # Empty inputs are left out, so that a task keeps its id when the pool gains a column.
    columns = sorted(inputs, key=lambda column: fold(column.name))
    named = [pl.lit(f"{fold(column.name)}=") + _spaced(column) for column in columns]
    texts = pl.select(pl.concat_str(named, separator="\0", ignore_nulls=True)).to_series()
    ids = {text: digest(text) if text else None for text in texts.unique()}
    return texts.replace_strict(ids, return_dtype=pl.String).alias("case_id")


def _spaced(column: pl.Series) -> pl.Expr:
    """Trims a column and collapses its white space, which editors and spreadsheets change."""
    return pl.lit(column).str.strip_chars().str.replace_all(r"\s+", " ")


def _answering(rows: pl.DataFrame, answer: pl.Series) -> pl.DataFrame:
    return rows.with_columns(question=pl.lit(answer.name), label=answer)


def _references(tasks: pl.DataFrame, golden: pl.Series) -> pl.DataFrame:
    """Returns one reference for each control task, whose answer every assignment repeats."""
    rows = _answering(tasks, golden).drop_nulls("label").with_columns(role=pl.lit("reference"))
    content = [name for name in rows.columns if name not in RESERVED]
    return rows.unique(content, keep="first", maintain_order=True)
