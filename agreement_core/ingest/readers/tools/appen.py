"""Reads the full report of an Appen (once CrowdFlower) job, which has a row for each judgment."""

from typing import ClassVar

import polars as pl

from agreement_core.ingest.readers.reader import Content, Reader, as_attributes
from agreement_core.ingest.readers.tools.tasks import side_by_side
from agreement_core.model.records import BOOKKEEPING, REJECTED, RESERVED, Records

# The platform's other columns change after the work is done, or say where the worker lives.
_BOOKKEEPING = ("_id", "_created_at", "_started_at", "_channel", "_golden")
_GOLD = "_gold"  # ends the name of the column with a test question's right answer


class Appen(Reader):
    name = format = "appen"
    field_names: ClassVar = {
        "_unit_id": "case_id",
        "_worker_id": "rater",
        "_created_at": "labelled_at",
    }
    header_names = ("_unit_id", "_worker_id")
    questions_in_rows = False  # nothing in the report tells an answer from the task's data

    def recognises(self, content: Content) -> bool:
        return all(name in content.table for name in self.header_names)

    def read(self, content: Content) -> Records:
        table, is_tainted = content.table, _is_true(content.table, "_tainted")
        own = [column for column in table if not column.name.startswith("_")]
        frame = side_by_side(
            [
                *(column for column in own if column.name == "label"),
                *as_attributes(column for column in own if column.name != "label"),
                *(table[name].alias(BOOKKEEPING + name) for name in _BOOKKEEPING if name in table),
                *self.field_columns(table),
            ]
        )
        if "labelled_at" in frame:  # always month first, which one day's report cannot show
            time = pl.col("labelled_at").str.to_datetime("%m/%d/%Y %H:%M:%S", strict=False)
            in_iso = time.dt.to_string("%Y-%m-%dT%H:%M:%SZ")
            frame = frame.with_columns(in_iso.fill_null(pl.col("labelled_at")))
        references = _references(frame.filter(_is_true(table, "_golden") & ~is_tainted))
        if n_tainted := is_tainted.sum():
            frame = frame.with_columns(pl.when(is_tainted).then(pl.lit("yes")).alias(REJECTED))
        notes = [f"Judgments of workers whom Appen distrusts do not count: {n_tainted:,}."]
        frame = pl.concat([frame, references], how="diagonal")
        return Records(frame, self.name, tuple(notes if n_tainted else ()))


READERS = [Appen()]


def _is_true(table: pl.DataFrame, name: str) -> pl.Series:
    if name not in table:
        return pl.repeat(False, table.height, eager=True)
    return table[name].str.to_lowercase().eq_missing("true")


def _references(tests: pl.DataFrame) -> pl.DataFrame:
    """Returns one reference for each test question. One that accepts several answers has none."""
    right = {
        name: pl.when(~pl.col(name + _GOLD).str.contains("\n")).then(name + _GOLD)
        for name in tests.columns
        if name + _GOLD in tests
    }
    rows = tests.select(*(n for n in ("case_id", *RESERVED) if n in tests), **right)
    rows = rows.filter(pl.any_horizontal(False, pl.col(list(right)).is_not_null()))
    return rows.unique("case_id", keep="first", maintain_order=True).with_columns(
        role=pl.lit("reference")
    )
