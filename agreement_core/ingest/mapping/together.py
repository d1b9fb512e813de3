"""Maps many small files as one table, because mapping costs some 10 ms however few the rows are.

Each record is mapped by itself, so a file's share of the rows is what it would give alone. The
verdict on each file is then made from that share, by the checks that judge any file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np
import polars as pl

from agreement_core.config import Config, Source
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping import layout_of, may_have_footers, parse
from agreement_core.ingest.mapping.distinct import Distinct, distinct
from agreement_core.ingest.mapping.labels import RECORD, question_name
from agreement_core.ingest.mapping.last_rows import ROWS_COMPARED, footer_rows, is_prose
from agreement_core.ingest.mapping.layout import Layout
from agreement_core.ingest.mapping.parsed import Parsed
from agreement_core.ingest.mapping.rejection import rejected_rows
from agreement_core.model.labels import Mapped
from agreement_core.model.records import FILE, REJECTED, Records
from agreement_core.stats.arrays import Ints, ranked
from agreement_core.support.normalize import fold


def can_be_stacked(records: Records, source: Source) -> bool:
    has_rows = records.frame.height > 0 and REJECTED not in records.frame.columns
    return has_rows and "{" not in source.set.get("role", "")  # a role decides the layout


def lack_footers(
    files: Sequence[Records], source: Source, config: Config, paths: Sequence[PurePath]
) -> list[bool]:
    """Tells, for files with the same columns, which surely have no footer."""
    if not any(may_have_footers(*each) for each in zip(files, paths, strict=True)):
        return [True] * len(files)
    ends = [replace(each, frame=each.frame.tail(ROWS_COMPARED)) for each in files]
    try:
        layout = layout_of(_stacked(ends), source, paths)
    except RefusedFileError:
        return [False] * len(files)
    ids = layout.fields["case_id"]

    def has_footer(start: int, n_rows: int) -> bool:
        is_plain = source.query is None and (last := ids[start + n_rows - 1]) and not is_prose(last)
        return not is_plain and bool(footer_rows(_part(layout, start, n_rows), source.set, config))

    spans = _spans(layout.fields[FILE].to_numpy(), len(files))
    return [not (n_rows and has_footer(start, n_rows)) for start, n_rows in spans]


def to_labels_together(
    files: Sequence[Records], source: Source, config: Config, paths: Sequence[PurePath]
) -> Sequence[Mapped | None]:
    """Maps files with the same columns. Gives None for each that has to be mapped alone."""
    try:
        parsed = parse(_stacked(files), source, config, paths)
    except RefusedFileError:
        return [None] * len(files)
    # A file settles its own order of day and month, and spells its own questions.
    questions = set(distinct(parsed.rows, "question").map(question_name).values)
    is_respelled = len(set(map(fold, questions))) < len(questions)
    if parsed.mapped.day_first is not None or is_respelled or parsed.notes:
        return [None] * len(files)
    # Which cell a message quotes depends on the order in which its file first used each.
    judged = (each.judged(config) for each in _by_file(parsed, len(files)))
    return [None if each.refusal or each.notes else each for each in judged]


def _stacked(files: Sequence[Records]) -> Records:
    frames = [each.frame for each in files]
    number = np.repeat(np.arange(len(files), dtype=np.uint32), [rows.height for rows in frames])
    stacked = pl.concat(frames, rechunk=True).with_columns(pl.Series(FILE, number))
    return Records(stacked, files[0].format)


def _by_file(parsed: Parsed, n_files: int) -> Iterator[Parsed]:
    whole, rows, reason, readings = parsed.mapped, parsed.rows, parsed.reason, parsed.readings
    assert readings is not None
    of_record, of_row = parsed.fields[FILE].to_numpy(), rows[FILE].to_numpy()
    is_good = np.ones(rows.height, bool) if reason is None else reason.is_null().to_numpy()
    of_label, labels, places = (
        of_row[is_good],
        whole.labels,
        readings.places.cast(pl.Int64).to_numpy(),
    )
    of_attributes = of_record
    if whole.case_attributes.height < len(of_record):
        of_attributes = of_record[np.unique(rows[RECORD].to_numpy()[is_good])]
    if (np.diff(of_row.astype(np.int64)) < 0).any():  # a wide table's labels go column by column
        order, label_order = (np.argsort(each, kind="stable") for each in (of_row, of_label))
        rows, places, of_row = rows[order], places[order], of_row[order]
        labels, of_label = labels[label_order], of_label[label_order]
        reason = None if reason is None else reason[order]
    spans = (_spans(each, n_files) for each in (of_record, of_row, of_label, of_attributes))
    for records, (start, n_rows), good, described in zip(*spans, strict=True):
        own = rows.slice(start, n_rows)
        why = reason.slice(start, n_rows) if reason is not None and good[1] < n_rows else None
        used, at = ranked(places[start : start + n_rows], len(readings.values))
        yield replace(
            parsed,
            mapped=replace(
                whole,
                labels=labels.slice(*good),
                case_attributes=whole.case_attributes.slice(*described),
                rejected=rejected_rows(own, why),
            ),
            fields=parsed.fields.slice(*records),
            rows=own,
            readings=Distinct([readings.values[index] for index in used.tolist()], pl.Series(at)),
            reason=why,
        )


def _spans(files: Ints, n_files: int) -> list[tuple[int, int]]:
    """Returns where each file's rows start and how many they are, given each row's file."""
    bounds = np.searchsorted(files, np.arange(n_files + 1)).tolist()
    return [(start, end - start) for start, end in pairwise(bounds)]


def _part(layout: Layout, start: int, n_rows: int) -> Layout:
    return replace(
        layout,
        fields=layout.fields.slice(start, n_rows),
        labels=[each._replace(cells=each.cells.slice(start, n_rows)) for each in layout.labels],
        attributes={name: cells.slice(start, n_rows) for name, cells in layout.attributes.items()},
    )
