"""MTurk and Toloka: a row for each assignment, whose columns a prefix sorts into kinds."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from agreement_core.ingest.readers.header import unique_names
from agreement_core.ingest.readers.tables import check_size
from agreement_core.ingest.readers.tools.names import as_attributes, others, renamed
from agreement_core.ingest.readers.tools.tasks import side_by_side
from agreement_core.model.records import BOOKKEEPING, RESERVED, Records
from agreement_core.support.normalize import fold


@dataclass(frozen=True)
class Platform:
    """Its names for things, in lower case."""

    format: str
    worker: str
    status: str
    inputs: str
    answers: str
    golden: str | None
    # Columns that change after the work is done would make every export look like new rows.
    changing: tuple[str, ...]

    def is_export(self, columns: Collection[str]) -> bool:
        keys = [fold(name) for name in columns]
        return self.worker in keys and any(key.startswith(self.answers) for key in keys)

    def read(self, table: pl.DataFrame) -> Records:
        of_task = [
            *(column for column in table if column.name in RESERVED),
            *as_attributes(_under(self.inputs, table)),
        ]
        shared = side_by_side([*of_task, *renamed(table, self.format), *self._bookkeeping(table)])
        rejected = self._is_rejected(table)
        answers = _under(self.answers, table)
        check_size(table.height * len(answers), shared.width)
        parts = [_answering(shared, answer).filter(~rejected) for answer in answers]
        if self.golden:
            tasks = shared.select(*(c.name for c in of_task), *{"case_id"} & {*shared.columns})
            parts += [_references(tasks, golden) for golden in _under(self.golden, table)]
        count = rejected.sum()
        notes = (f"Rows of rejected assignments do not count: {count:,}.",) if count else ()
        return Records(pl.concat(parts, how="diagonal"), self.format, notes)

    def _bookkeeping(self, table: pl.DataFrame) -> list[pl.Series]:
        elsewhere = (self.inputs, self.answers, self.golden or self.answers, self.status)
        return [
            column.alias(BOOKKEEPING + column.name)
            for column in others(table, self.format)
            if column.name not in RESERVED
            and not fold(column.name).startswith((*elsewhere, *self.changing))
        ]

    def _is_rejected(self, table: pl.DataFrame) -> pl.Series:
        status = next((column for column in table if fold(column.name) == self.status), None)
        if status is None:
            return pl.repeat(False, table.height, eager=True)
        return status.str.strip_chars().str.to_lowercase().eq_missing("rejected")


MTURK = Platform(
    format="mturk",
    worker="workerid",
    status="assignmentstatus",
    inputs="input.",
    answers="answer.",
    golden=None,
    changing=("approv", "reject", "lifetime", "last", "requesterfeedback", "numberofsimilar"),
)
TOLOKA = Platform(
    format="toloka",
    worker="assignment:worker_id",
    status="assignment:status",
    inputs="input:",
    answers="output:",
    golden="golden:",
    changing=("assignment:accepted", "assignment:rejected", "assignment:reward", "accept:"),
)


def _under(prefix: str, table: pl.DataFrame) -> list[pl.Series]:
    columns = [column for column in table if fold(column.name).startswith(prefix)]
    names = unique_names([column.name[len(prefix) :] for column in columns])
    return [column.alias(name) for column, name in zip(columns, names, strict=True)]


def _answering(rows: pl.DataFrame, answer: pl.Series) -> pl.DataFrame:
    return rows.with_columns(question=pl.lit(answer.name), label=answer)


def _references(tasks: pl.DataFrame, golden: pl.Series) -> pl.DataFrame:
    """A control task repeats its answer in every assignment, but has one reference."""
    rows = _answering(tasks, golden).drop_nulls("label").with_columns(role=pl.lit("reference"))
    content = [name for name in rows.columns if name not in RESERVED]
    return rows.unique(content, keep="first", maintain_order=True)
