"""Turns columns whose names hold a case, a rater, a question or a class into rows."""

from collections import defaultdict
from typing import NamedTuple

import polars as pl

from agreement_core.config.patterns import matcher
from agreement_core.config.sources import FIELDS, POSITION, Source
from agreement_core.errors import RefusedFileError
from agreement_core.ingest.readers.cells import json_lists
from agreement_core.ingest.readers.columns import Columns, making_room
from agreement_core.ingest.readers.header import field_named, written_name
from agreement_core.ingest.readers.tables import TOTALS, check_size, with_fault
from agreement_core.ingest.readers.workbook import EVERY_SHEET, SHEET_COLUMN
from agreement_core.limits import MAX_RATERS_PER_CASE
from agreement_core.model.records import BOOKKEEPING, FAULT, RESERVED
from agreement_core.support.cells import BLANKS, NOT_APPLICABLE, as_number, quoted
from agreement_core.support.normalize import fold

_TICKED = ["1", "1.0", "true", "t", "yes", "y", "x", "checked", "on", "✓", "✔"]
_UNTICKED = ["0", "0.0", "false", "f", "no", "n", "unchecked", "off"]
_EMPTY = sorted(NOT_APPLICABLE.union(map(fold, BLANKS)))
_TELLING_ROWS = 5  # fewer may show a pattern by chance


class _Match(NamedTuple):
    """A column that a pattern matched, with what its name holds."""

    cells: pl.Series
    fields: tuple[str, ...]  # the values of the source's `fields_in_names`
    label: str  # the class that a tick or a count is for


def unpivot(columns: Columns, source: Source) -> pl.DataFrame:
    """Returns a record for each label in the columns that the source's patterns match."""
    kept = _field_columns(columns, source)
    matches = _matches(columns, source, kept)
    fields = source.fields_in_names
    if source.label_columns == ("{case_id}",):
        _check_edges(matches)
    rest = columns.frame.drop(match.cells.name for match in matches)
    if "case_id" in fields:  # the other columns then describe the rater, or name other cases
        query = fold(source.query or "")
        rest = rest.select(n for n in rest.columns if n in (*kept, *RESERVED) or fold(n) in query)
    rest = making_room(rest, [*fields, "label"])

    groups = _groups(matches, source)
    check_size(rest.height * len(groups), rest.width + len(fields) + 1)
    read = _votes if source.count_columns else _ticks if source.tick_columns else _labels
    parts = [read(group, source) for group in groups]
    long = pl.concat(parts, rechunk=True)
    # Row by row, as the file has them: the order of labels breaks ties between equal times.
    order = pl.int_range(long.height, eager=True)
    row, group = order // len(groups), order % len(groups)
    long = long[group * rest.height + row]
    named = (
        pl.DataFrame([each[0].fields for each in groups], fields, orient="row") if fields else None
    )
    frame = rest[row].with_columns(*([] if named is None else named[group]), long["label"])
    if FAULT in long:
        frame = with_fault(frame, long[FAULT])
    return _a_row_per_vote(frame, long["counts"]) if source.count_columns else frame


def _field_columns(columns: Columns, source: Source) -> set[str]:
    """Returns the names of the columns that hold fields, which no pattern matches."""
    kept = {name for name in columns.names if field_named(written_name(name)) in FIELDS}
    kept |= {POSITION, *source.json_keys, *([SHEET_COLUMN] if source.sheet == EVERY_SHEET else [])}
    made_later = set(map(fold, [*source.fields_in_names, *source.set, "label"]))
    for name in (name for names in source.columns.values() for name in names):
        is_optional = source.query or fold(name) in made_later
        found = columns.find(name) if is_optional else columns.require(name, "Fix `columns`.")
        kept |= {c.name for c in (found, columns.named(name.split(".")[0])) if c is not None}
    return kept


def _matches(columns: Columns, source: Source, kept: set[str]) -> list[_Match]:
    skipped = list(map(matcher, source.skip_columns))
    titles = {
        name: title
        for name in columns.names
        if (title := written_name(name))
        and not name.startswith(BOOKKEEPING)
        and not any(skip.fullmatch(title) or skip.fullmatch(name) for skip in skipped)
    }
    found: dict[str, _Match] = {}
    for pattern in source.patterns:
        fits = matcher(pattern).fullmatch
        hits = {
            name: hit
            for name, title in titles.items()
            # A class may be called `text` or `question`, if it is listed by that name.
            if (name not in kept or fold(pattern) == fold(title)) and (hit := fits(title))
        }
        if not hits:
            raise columns.missing(pattern, f"Fix `{source.pattern_key}`.")
        for name, hit in hits.items():
            parts = {field: text.strip() for field, text in hit.groupdict().items()}
            if source.label_columns and parts and TOTALS.fullmatch(titles[name]):
                raise _holds_totals(name, source)
            values = tuple(parts[field] for field in source.fields_in_names)
            label = parts.get("label", titles[name])
            found.setdefault(name, _Match(columns.frame[name], values, label))
    return [found[name] for name in titles if name in found]


def _check_edges(matches: list[_Match]) -> None:
    """Refuses a time, an address or a comment of each rater's, which would pass for a case."""
    for edge in (matches[0], matches[-1]) if len(matches) > 2 else ():
        own = edge.cells.drop_nulls()
        if len(own) < _TELLING_ROWS or own.is_duplicated().any() or any(map(as_number, own)):
            continue
        others = pl.concat(match.cells for match in matches if match is not edge).drop_nulls()
        if 2 * others.n_unique() < len(others) and not own.is_in(others.implode()).any():
            raise RefusedFileError(
                f"`label_columns` takes the column {quoted(edge.cells.name)} for a case, but its "
                "cells all differ and none is a label of another case. Add it to `skip_columns`."
            )


def _holds_totals(name: str, source: Source) -> RefusedFileError:
    return RefusedFileError(
        f"`{source.pattern_key}` matches the column {quoted(name)}, which sums up the others. "
        "Add it to `skip_columns`."
    )


def _groups(matches: list[_Match], source: Source) -> list[list[_Match]]:
    """Groups the columns that together give one answer. A column of labels gives one alone."""
    if source.label_columns and source.anonymous:
        return [[match] for match in matches]
    groups: dict[tuple[str, ...], dict[str, _Match]] = defaultdict(dict)
    for match in matches:
        # Letter case tells case ids apart, but not names.
        pairs = zip(source.fields_in_names, match.fields, strict=True)
        group = groups[tuple(text if field == "case_id" else fold(text) for field, text in pairs)]
        first = group.setdefault("" if source.label_columns else fold(match.label), match)
        if first is not match:
            raise RefusedFileError(
                f"`{source.pattern_key}` reads the columns {quoted(first.cells.name)} and "
                f"{quoted(match.cells.name)} as the same answer. Tell them apart with "
                "{case_id}, {rater} or {question}, or add one to `skip_columns`."
            )
    return [list(group.values()) for group in groups.values()]


def _labels(group: list[_Match], source: Source) -> pl.DataFrame:
    return group[0].cells.alias("label").to_frame()


def _ticks(group: list[_Match], source: Source) -> pl.DataFrame:
    """Returns each row's list of ticked classes, and a FAULT where a cell is no tick."""
    cells = _plain_cells(group)
    ticked = (
        pl.when(pl.col(name).is_in(_TICKED)).then(pl.lit(match.label))
        for name, match in zip(cells.columns, group, strict=True)
    )
    label = json_lists(cells.select(pl.concat_list(ticked).list.drop_nulls()).to_series())
    is_empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    # Where only ticks are written, a rater's own row without one says that none applies.
    writes_unticked = any(column.is_in(_UNTICKED).any() for column in cells)
    if writes_unticked or {"rater", "case_id"} & {*source.fields_in_names}:
        label = label.set(is_empty, None)
    is_valid = cells.select(pl.all().is_in([*_TICKED, *_UNTICKED]))
    fault = _faults(group, is_valid, "is no tick, such as 1 or 0; fix it or `tick_columns`")
    return pl.DataFrame({"label": label, FAULT: fault})


def _votes(group: list[_Match], source: Source) -> pl.DataFrame:
    """Returns each row's classes and their `counts` as lists, and a FAULT for a bad count."""
    # So that two exports of one tally number their votes alike.
    group = sorted(group, key=lambda match: fold(match.label))
    cells = _plain_cells(group)
    numbers = {cell: _count(cell) for cell in pl.concat(cells).drop_nulls().unique()}
    counts = cells.select(pl.all().replace_strict(numbers, default=None, return_dtype=pl.Int64))
    is_valid = pl.DataFrame(counts[c.name].is_not_null() | c.is_null() for c in cells)
    problem = (
        f"is no whole number of votes up to {MAX_RATERS_PER_CASE:,}; fix it or `count_columns`"
    )
    counts = counts.fill_null(0)
    total = counts.sum_horizontal()
    for match, column in zip(group, counts, strict=True):
        is_telling = len(counts) >= _TELLING_ROWS or TOTALS.fullmatch(match.label)
        if len(group) > 2 and is_telling and total.sum() and (column * 2 == total).all():
            raise _holds_totals(match.cells.name, source)
    return counts.select(
        pl.lit([match.label for match in group]).alias("label"),
        pl.lit(_faults(group, is_valid, problem)).alias(FAULT),
        counts=pl.concat_list(pl.all()),
    )


def _count(cell: str) -> int | None:
    number = float(as_number(cell) or "nan")
    return int(number) if number.is_integer() and 0 <= number <= MAX_RATERS_PER_CASE else None


def _a_row_per_vote(frame: pl.DataFrame, counts: pl.Series) -> pl.DataFrame:
    """Repeats each class by its count. A bad row, or one with no votes, stays as one record."""
    is_good = frame[FAULT].is_null() if FAULT in frame else pl.repeat(True, len(frame), eager=True)
    check_size(int(counts.filter(is_good).list.sum().sum()), frame.width)
    tallies = pl.DataFrame({"label": frame["label"], "n": counts}).with_row_index()
    votes = tallies.filter(is_good).explode("label", "n").filter(pl.col("n") > 0)
    votes = votes.select("index", pl.col("label").repeat_by("n")).explode("label")
    rows = tallies.select("index").join(votes, on="index", how="left", maintain_order="left_right")
    return frame.drop("label")[rows["index"]].with_columns(rows["label"])


def _plain_cells(group: list[_Match]) -> pl.DataFrame:
    """Returns the columns trimmed and in lower case, with null for no value."""
    cells = pl.DataFrame({str(at): match.cells for at, match in enumerate(group)})
    return cells.select(pl.all().str.strip_chars().str.to_lowercase().replace(_EMPTY, None))


def _faults(group: list[_Match], is_valid: pl.DataFrame, problem: str) -> pl.Series:
    """Returns a reason for each row that has a cell which is not valid."""
    faults = pl.repeat(None, is_valid.height, dtype=pl.String, eager=True)
    for match, column in zip(group, is_valid, strict=True):
        if len(bad := (~column).arg_true()):
            of_class = f"under {quoted(match.label)} {problem}"
            faults.scatter(bad, [f"{quoted(cell)} {of_class}" for cell in match.cells[bad]])
    return faults
