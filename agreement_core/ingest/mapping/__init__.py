"""Maps records to validated labels, case attributes and rejected rows.

The steps are `query` (the user's SQL), `layout` (which column holds what), `times` and `labels`
(parsing), validation against `schemas/labels.py`, and `rejection` (the reason for each bad row).

Each record is mapped by itself, so any subset of a file gives exactly its share of the rows.
Only the verdict, in `parsed`, judges the records together. What depends on the other rows
or on the clock is written into the records beforehand, by `as_delivered`.
"""

import datetime as dt
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import polars as pl

from agreement_core.config import Config, FileSet, Source
from agreement_core.engine.groups import Groups
from agreement_core.ingest.mapping.labels import (
    RECORD,
    one_row_per_label,
    read_answers,
    typed_labels,
    versions,
)
from agreement_core.ingest.mapping.last_rows import FOOTER, ROWS_COMPARED, footer_rows
from agreement_core.ingest.mapping.layout import Layout, Paths, lay_out
from agreement_core.ingest.mapping.marks import may_have_marks, read_marks
from agreement_core.ingest.mapping.parsed import Parsed
from agreement_core.ingest.mapping.query import apply_query
from agreement_core.ingest.mapping.rejection import (
    future_faults,
    reasons,
    rejected_rows,
)
from agreement_core.ingest.mapping.text import trimmed
from agreement_core.ingest.mapping.times import Times, read_times
from agreement_core.ingest.readers import reader_of
from agreement_core.ingest.readers.tables import with_bad_rows, with_fault
from agreement_core.model.labels import (
    ATTRIBUTE_KEYS,
    GIVEN_BY,
    LABEL_COLUMNS,
    REJECTED_COLUMNS,
    Mapped,
)
from agreement_core.model.records import (
    ERASED,
    READ_AT,
    REJECTED,
    RESERVED,
    ROW_NUMBER,
    TEXT_REMOVED,
    Records,
)
from agreement_core.schemas.labels import CASE_ROWS, LABEL_ROWS

__all__ = ["Mapped", "as_delivered", "case_rows", "to_labels"]

_NO_FOOTERS = {".json", ".jsonl", ".ndjson", ".parquet"}  # which nobody types a line under
_ROWS_SAMPLED = 2_000


def to_labels(
    records: Records,
    source: FileSet,
    config: Config,
    path: PurePath,
    *,
    day_first: bool | None = None,
) -> Mapped:
    """Maps records under one source. Raises RefusedFileError if they cannot be mapped at all.

    `day_first` is the order of day and month that the whole file showed, for mapping a part of it.
    """
    if not _has_header(records):
        return Mapped(
            LABEL_COLUMNS.to_frame(), ATTRIBUTE_KEYS.to_frame(), REJECTED_COLUMNS.to_frame()
        )
    if READ_AT not in records.frame:  # straight from a reader
        records = as_delivered(records, source, config, path)
    return parse(records, source, config, path, day_first).judged(config)


def parse(
    records: Records, source: FileSet, config: Config, path: Paths, day_first: bool | None = None
) -> Parsed:
    """Maps each record of a file, of a part of one or of several, and leaves the verdict open."""
    if not isinstance(source, Source):
        return _map_cases(layout_of(records, source, path))
    if source.recoded:
        questions = {name: each.after_recoding() for name, each in config.questions.items()}
        config = config.model_copy(update={"questions": questions})
    is_export = reader_of(records).is_export
    if REJECTED not in records.frame:
        work = layout_of(records, source, path)
        times = read_times(work.fields, source.date_format, day_first, is_export)
        return _map_labels(work, times, config)
    # Rejected work is often nonsense, which must neither count nor refuse the file.
    work, rejected = (
        layout_of(replace(records, frame=records.frame.filter(test)), source, path)
        for test in (pl.col(REJECTED).is_null(), pl.col(REJECTED).is_not_null())
    )
    both = pl.concat([work.fields, rejected.fields], how="diagonal")
    times, n = read_times(both, source.date_format, day_first, is_export), work.fields.height
    parsed = _map_labels(work, replace(times, at=times.at[:n], is_timed=times.is_timed[:n]), config)
    rest = replace(times, at=times.at[n:], is_timed=times.is_timed[n:])
    rejections = _map_rejections(rejected, rest, config)
    return replace(parsed, mapped=replace(parsed.mapped, rejections=rejections))


def as_delivered(
    records: Records, source: FileSet, config: Config, path: PurePath, is_footless: bool = False
) -> Records:
    """Returns a whole file's records with their footers marked, and with now as their READ_AT."""
    if not is_footless and may_have_footers(records, path) and _has_header(records):
        end = layout_of(replace(records, frame=records.frame.tail(ROWS_COMPARED)), source, path)
        constants = source.set if isinstance(source, Source) else {}
        footers = footer_rows(end, constants, config)
        records = replace(records, frame=with_bad_rows(records.frame, footers, FOOTER))
    if (
        isinstance(source, Source)
        and records.frame.height
        and may_have_marks(records.frame, config)
    ):
        flag = pl.lit(
            "yes" if _are_texts_removed(records, source, config, path) else None, pl.String
        )
        records = replace(records, frame=records.frame.with_columns(flag.alias(TEXT_REMOVED)))
    now = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    read_at = pl.Series(READ_AT, np.array([now], "datetime64[us]")).new_from_index(
        0, records.frame.height
    )
    return replace(records, frame=records.frame.with_columns(read_at))


def may_have_footers(records: Records, path: PurePath) -> bool:
    return not reader_of(records).is_export and _NO_FOOTERS.isdisjoint(path.suffixes)


def _are_texts_removed(records: Records, source: FileSet, config: Config, path: PurePath) -> bool:
    """Tells from an even sample of a file whether its texts are not those that were marked."""
    sample = records.frame.gather_every(records.frame.height // _ROWS_SAMPLED | 1)
    layout = layout_of(replace(records, frame=sample), source, path)
    marks = read_marks(layout, one_row_per_label(layout, layout.fields), config)
    return marks is not None and marks.are_texts_removed


def _has_header(records: Records) -> bool:
    """Tells whether there is anything to check, which an empty JSON list lacks."""
    return records.frame.height > 0 or len({*records.frame.columns} - {READ_AT}) != 1


def case_rows(
    records: Records, source: FileSet, path: PurePath, with_content: bool = False
) -> pl.DataFrame:
    """Returns each row number with the ids of the cases in that row, bad rows included.

    `with_content` adds a hash of what the row says of that case: its `labels` and its `attributes`.
    """
    layout = layout_of(records, source, path)
    rows = layout.fields.select(ROW_NUMBER, "case_id")
    if not with_content:
        return rows

    def hashed(columns: list[pl.Series]) -> pl.Series:
        cells = [rows["case_id"], *columns]
        return pl.DataFrame({str(at): column for at, column in enumerate(cells)}).hash_rows()

    fields = layout.fields.drop(RESERVED, strict=False).get_columns()
    return rows.with_columns(
        labels=hashed([*fields, *(column.cells for column in layout.labels)]),
        attributes=hashed(list(layout.attributes.values())),
    )


def layout_of(records: Records, source: FileSet, path: Paths) -> Layout:
    rows = apply_query(records, source.query) if source.query else records
    layout = lay_out(rows, source, path)
    if ERASED not in rows.frame:
        return layout
    # What `forget` left of a case has no id, and is no bad row.
    is_left_over = rows.frame[ERASED].is_not_null() & layout.fields["case_id"].is_null()
    return lay_out(replace(rows, frame=rows.frame.filter(~is_left_over)), source, path)


def _map_labels(layout: Layout, times: Times, config: Config) -> Parsed:
    fields = _with_times(layout, times)
    if (faults := future_faults(layout.fields, times.at)) is not None:
        fields = with_fault(fields, faults)
    rows = one_row_per_label(layout, fields)
    if marks := read_marks(layout, rows, config):
        rows = marks.rows
    readings = read_answers(rows, config)
    labels = typed_labels(rows, readings, config)
    labels = marks.into(labels) if marks else labels

    reason = reasons(rows, LABEL_ROWS.failure_cases(labels), readings)
    rejected = rejected_rows(rows, reason)
    labels = labels.drop("is_timed")
    case_attributes = _case_attributes(
        layout,
        versions(fields, "case_version", absent=""),
        times.at,
        _row_raters(layout, rows, labels),
        has_marks=marks is not None,
    )
    accepted = rows[RECORD]
    if reason is not None:
        labels, accepted = labels.filter(reason.is_null()), accepted.filter(reason.is_null())
    if reason is not None or layout.kept_questions:
        case_attributes = case_attributes[accepted.unique().sort()]

    mapped = Mapped(labels, case_attributes, rejected, day_first=times.day_first)
    notes = tuple(marks.notes) if marks else ()
    return Parsed(mapped, fields, rows, readings, reason, layout.kept_questions, notes)


def _with_times(layout: Layout, times: Times) -> pl.DataFrame:
    parsed = times.at.alias("#time"), times.is_timed.alias("#is_timed")
    return layout.fields.drop(READ_AT).with_columns(parsed)


def _row_raters(layout: Layout, rows: pl.DataFrame, labels: pl.DataFrame) -> pl.Series | None:
    """Returns each record's rater, or None for a table with a column for each rater."""
    if layout.labels and layout.labels[0].field == "rater":
        return None
    if not layout.kept_questions:
        return labels["rater"].head(layout.fields.height)
    return labels["rater"][Groups.numbered(rows[RECORD], layout.fields.height).members()]


def _map_rejections(layout: Layout, times: Times, config: Config) -> pl.DataFrame:
    """Returns whose work on what was rejected, without what they answered."""
    rows = one_row_per_label(layout, _with_times(layout, times))
    rows = rows.with_columns(label=pl.lit(None, pl.String))
    labels = typed_labels(rows, read_answers(rows, config), config)
    return labels.select(*LABEL_COLUMNS).drop_nulls(["case_id", "rater", "role"])


def _map_cases(layout: Layout) -> Parsed:
    """Maps a `[[cases]]` file, which has attributes and no labels."""
    rows = layout.fields.with_row_index(RECORD)
    reason = reasons(rows, CASE_ROWS.failure_cases(rows))
    untimed = read_times(rows, None, None).at
    case_attributes = _case_attributes(layout, versions(rows, "case_version", absent=None), untimed)
    rejected = rejected_rows(rows, reason)
    if reason is not None:
        case_attributes = case_attributes.filter(reason.is_null())
    return Parsed(Mapped(LABEL_COLUMNS.to_frame(), case_attributes, rejected), rows)


def _case_attributes(
    layout: Layout,
    case_version: pl.Series,
    labelled_at: pl.Series,
    rater: pl.Series | None = None,
    has_marks: bool = False,
) -> pl.DataFrame:
    keys = [layout.fields["case_id"], case_version.alias("case_version")]
    # Offsets count from the very start of a text, so it keeps its spaces.
    attributes = (
        (cells if has_marks and name == "text" else trimmed(cells)).alias(name)
        for name, cells in layout.attributes.items()
    )
    given_by = (case_version.clear(len(case_version)) if rater is None else rater).alias(GIVEN_BY)
    return pl.DataFrame([*keys, labelled_at.alias("labelled_at"), given_by, *attributes])
