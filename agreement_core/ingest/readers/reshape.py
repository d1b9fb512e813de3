"""Reshapes a table by its source's layout keys, into a record for each case, rater and question.

This is part of reading, so the ledger keeps the reshaped records. Each is then mapped by itself,
an edit changes only its own record, and no case id lives on in the name of a column.
"""

import csv
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import polars as pl

from agreement_core.config.sources import POSITION, Field, FileSet, Source
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import digest, json_lists, text_column
from agreement_core.ingest.readers.columns import Columns, making_room
from agreement_core.ingest.readers.objects import TextColumns, batches
from agreement_core.ingest.readers.tables import check_size, with_fault
from agreement_core.ingest.readers.unpivot import unpivot
from agreement_core.model.records import ANONYMOUS, FAULT, LAYOUT, ROW_NUMBER, Records
from agreement_core.support.cells import BLANKS, as_literal
from agreement_core.support.normalize import fold

_SCOPE: tuple[Field, ...] = ("question", "case_version", "rubric_version")
_UNEVEN = "the lists that `explode` names differ in length"

Members = tuple[list[str] | None, list[Any]]  # an object's keys, and the values


def reshape(records: Records, source: FileSet) -> Records:
    """Applies `#position` and LAYOUT_KEYS. Raises RefusedFileError if a key does not fit."""
    if source.uses_position:
        # As content, so that the ledger tells two equal rows apart and sees a moved row as changed.
        position = pl.col(ROW_NUMBER).cast(pl.String).alias(POSITION)
        records = replace(records, frame=records.frame.with_columns(position))
    if not (isinstance(source, Source) and source.reshapes) or records.frame.shape == (0, 1):
        return records
    steps = (
        (source.explode, _explode),
        (source.patterns, _open_objects),
        (source.patterns, unpivot),
        (source.collect, _collect),
        (source.anonymous, _number_votes),
    )
    for is_asked, step in steps:
        if is_asked:
            records = replace(records, frame=step(Columns(records), source))
    stamp = pl.lit(digest(source.layout)).alias(LAYOUT)
    return replace(records, frame=records.frame.with_columns(stamp))


def check_layout(records: Records, source: FileSet) -> None:
    """Refuses records that were not reshaped as this source says, which it would misread."""
    if not source.reshapes:
        return
    stamps = records.frame.get_column(LAYOUT, default=None)
    if stamps is None or (stamps != digest(source.layout)).any():
        raise RefusedFileError(
            "It was read under other layout keys, and a file can have only one layout. If several "
            "sources read it, make them one, with {question} in its pattern."
        )


def _explode(columns: Columns, source: Source) -> pl.DataFrame:
    """Gives each member of the lists a record. Several lists pair up by position."""
    lists = [columns.require(name, "Fix `explode`.") for name in source.explode]
    parse = cache(_members)
    parsed = [[parse(cell) for cell in column] for column in lists]
    sizes = [{len(values) for _, values in row} for row in zip(*parsed, strict=True)]
    # A row with no members stays, as a case that nobody labelled or as a bad row.
    lengths = [min(size) if len(size) == 1 else 0 for size in sizes]
    is_uneven = pl.Series([len(size) > 1 for size in sizes], dtype=pl.Boolean)
    frame = with_fault(columns.frame, pl.when(is_uneven).then(pl.lit(_UNEVEN)))
    check_size(sum(lengths), frame.width)

    def flat(rows: Sequence[list[Any] | None]) -> pl.Series:
        padded = (
            row if row and n else [None] * (n or 1) for row, n in zip(rows, lengths, strict=True)
        )
        return text_column(list(chain.from_iterable(padded)))

    exploded = []
    for column, rows in zip(lists, parsed, strict=True):
        exploded.append(flat([values for _, values in rows]).alias(column.name))
        if any(keys is not None for keys, _ in rows):
            exploded.append(flat([keys for keys, _ in rows]).alias(f"{column.name}.key"))
    origins = [at for at, n in enumerate(lengths) for _ in range(max(n, 1))]
    return frame[pl.Series(origins, dtype=pl.UInt32)].with_columns(exploded)


def _members(cell: str | None) -> Members:
    """Parses a list or an object in JSON's or Python's syntax, or else text with commas."""
    text = (cell or "").strip()
    value = as_literal(text) if text.startswith(("[", "{", "(")) else None
    if isinstance(value, dict):
        return list(map(str, value)), list(value.values())
    if isinstance(value, list | tuple):
        return None, list(value)
    if text.startswith("[") and text.endswith("]"):  # a list whose words have no quotes
        text = text[1:-1]
    return None, [
        v.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for v in row
    ]


def _open_objects(columns: Columns, source: Source) -> pl.DataFrame:
    """Gives each key a column, in the objects that a pattern such as `n.{label}` names."""
    frame = columns.frame
    for outer in sorted({fold(p.partition(".")[0]) for p in source.patterns if "." in p}):
        cells = columns.named(outer)
        if cells is None or not cells.str.starts_with("{").any():
            continue
        inner = TextColumns()
        for batch in batches(enumerate(map(_members, cells))):
            inner.add([dict(zip(k or (), values, strict=False)) for k, values in batch.values()])
        named = (column.alias(f"{cells.name}.{column.name}") for column in inner.columns())
        frame = frame.with_columns(named).drop(cells.name)
    return frame


def _collect(columns: Columns, source: Source) -> pl.DataFrame:
    """Joins a rater's rows on a case into one record, whose label is the list of theirs."""
    if source.questions and "question" not in source.columns and columns.named("question") is None:
        found = [columns.require(name, "Fix `questions`.") for name in source.questions]
    else:
        name = source.columns.get("label", ("label",))[0]
        found = [columns.require(name, 'Name it with columns = { label = "…" }.')]
    labels = [column.name for column in found]
    frame = columns.frame.with_columns(found)
    keys = _identity(columns, source, (*_SCOPE, "rater", "role"))
    members = pl.col(labels).str.strip_chars().replace(BLANKS, None).drop_nulls().unique().sort()
    # The last row's number, since that is the row which a file that is cut short leaves unfinished.
    rest = pl.exclude(ROW_NUMBER, *labels).drop_nulls().first()
    sets = frame.group_by(keys, maintain_order=True).agg(pl.last(ROW_NUMBER), members, rest)
    lists = (json_lists(sets[name]).replace("[]", None) for name in labels)
    return sets.with_columns(lists).select(frame.columns)


def _number_votes(columns: Columns, source: Source) -> pl.DataFrame:
    """Gives each vote on a case a rater of its own, from `#vote 1` on."""
    keys = _identity(columns, source, _SCOPE)
    names = source.columns.get("label") or ("label",)
    label = columns.find(names[0])
    # Where `questions` names columns, every row is a vote on each.
    is_vote = pl.lit(True) if label is None else pl.lit(label.is_not_null())
    frame = making_room(columns.frame, ["rater"]).with_columns(is_vote.alias("rater"))
    number = pl.col("rater").cum_sum().over(keys)
    rater = pl.when("rater").then(pl.lit(ANONYMOUS) + number.cast(pl.String))
    is_only_row = ~pl.col("rater").any().over(keys) & (pl.int_range(pl.len()).over(keys) == 0)
    is_kept = frame.select(pl.col("rater") | is_only_row).to_series()
    return frame.with_columns(rater.alias("rater")).filter(is_kept)


def _identity(columns: Columns, source: Source, fields: Sequence[Field]) -> list[pl.Expr]:
    """Returns keys that are equal in the rows with the same case and the same other fields."""
    remedy = f'Name the ids with columns = {{ case_id = "…" }}, or "{POSITION}" if there are none.'
    # What `set` gives is the same in every row.
    names = [n for n in source.columns.get("case_id", ("case_id",)) if n not in source.set]
    ids = [columns.require(name, remedy).str.strip_chars() for name in names]
    others = (columns.find(source.columns.get(field, (field,))[0]) for field in fields)
    folded = [cells.str.strip_chars().str.to_lowercase() for cells in others if cells is not None]
    # A bad row is joined to no other, so that it is rejected alone and by its own number.
    alone = columns.frame[ROW_NUMBER] * 0
    faults = [columns.frame[FAULT].is_not_null()] if FAULT in columns.frame else []
    for is_bad in (*faults, *(part.fill_null("") == "" for part in ids)):
        alone = columns.frame[ROW_NUMBER].zip_with(is_bad, alone)
    return [pl.lit(key).alias(f"#key {at}") for at, key in enumerate([*ids, *folded, alone])]
