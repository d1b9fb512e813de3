"""Takes cases out of records, for `forget` and for every later delivery of the same rows.

A record about one case goes whole. In a record about several, only a `query` or a second source
knows which cell is whose, so each cell is blanked in turn to see whose labels change.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapper import Mapper
from agreement_core.model.records import ERASED, RESERVED, ROW_NUMBER, Records
from agreement_core.support.text import mention_of

Row = dict[str, Any]
Part = tuple[Any, ...]  # a column's name, then the keys that lead into the list or object in it
_SEPARATOR = re.compile(r"([,;|\n])")
_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")


@dataclass(frozen=True)
class Erased:
    frame: pl.DataFrame  # the records in their places, less the cells of the cases
    is_gone: pl.Series  # the records of which nothing is left
    found: set[str]  # the ids that were there
    n_others: int = 0  # other cases that had to go too, as their cells could not be told apart


class _Outcome(NamedTuple):
    """What a record gives the cases that stay, and all the rest, as hashes."""

    kept_labels: Counter[int]
    kept_attributes: Counter[int]
    other_rows: Counter[tuple[str | None, int, int]]


def erase_cases(records: Records, mapper: Mapper, is_forgotten: Callable[[str], bool]) -> Erased:
    """Raises RefusedFileError if `mapper` cannot read the records."""
    cases = mapper.cases(records).drop_nulls("case_id")
    found = set(filter(is_forgotten, cases["case_id"].unique()))
    is_hit = pl.col("case_id").is_in(list(found))
    hits = cases.filter(is_hit)["position"].unique()
    beside = cases.filter(pl.col("position").is_in(hits.implode()), ~is_hit)
    kept = {at: set(ids) for at, ids in beside.group_by("position").agg("case_id").iter_rows()}
    edited = _SharedRecords(records, mapper, kept, found).without_the_cases() if kept else {}
    positions = pl.int_range(records.frame.height, eager=True)
    is_gone = positions.is_in(hits.implode()) & ~positions.is_in(list(edited))
    lost = {case for at, ids in kept.items() if at not in edited for case in ids}
    return Erased(blanked(_with_rows(records.frame, edited), is_gone), is_gone, found, len(lost))


def blanked(frame: pl.DataFrame, is_gone: pl.Series) -> pl.DataFrame:
    """Empties some records where they lie, so that the others keep their positions."""
    return pl.DataFrame(
        column if column.name == ROW_NUMBER else column.set(is_gone, None) for column in frame
    )


def _with_rows(frame: pl.DataFrame, rows: dict[int, Row]) -> pl.DataFrame:
    if not rows:
        return frame
    if ERASED not in frame:
        frame = frame.with_columns(pl.lit(None, pl.String).alias(ERASED))
    places = sorted(rows)
    new = pl.DataFrame([{**rows[at], ERASED: "yes"} for at in places], frame.schema)
    return pl.DataFrame(column.clone().scatter(places, new[column.name]) for column in frame)


class _SharedRecords:
    """Records that hold a forgotten case beside others, by position."""

    def __init__(
        self, records: Records, mapper: Mapper, kept: dict[int, set[str]], ids: Collection[str]
    ) -> None:
        self.records, self.mapper, self.kept = records, mapper, kept
        self.rows = {at: records.frame.row(at, named=True) for at in kept}
        self.mention = mention_of(ids)
        self.before = dict(zip(kept, self._outcomes(list(self.rows.items())), strict=True))

    def without_the_cases(self) -> dict[int, Row]:
        """Returns the edited rows, leaving out any that the edit would spoil for the others."""
        own = self._own_parts()
        edits = [(at, _without(row, own[at])) for at, row in self.rows.items()]
        return {
            at: row
            for (at, row), after in zip(edits, self._outcomes(edits), strict=True)
            if after
            and (before := self.before[at])
            and after.kept_labels == before.kept_labels
            and not any(case_id for case_id, *_ in after.other_rows)
        }

    def _own_parts(self) -> dict[int, list[Part]]:
        """Finds the cells, and the parts of cells, that only the forgotten cases use."""
        parts: dict[str, dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
        pending: list[tuple[int, Part]] = [
            (at, (name,))
            for at, row in self.rows.items()
            for name, cell in row.items()
            if cell is not None and name not in RESERVED
        ]
        while pending:
            trials = [(at, _without(self.rows[at], [part])) for at, part in pending]
            for (at, part), after in zip(pending, self._outcomes(trials), strict=True):
                parts[self._used_by(at, part, after)][at].append(part)
            pending = [
                (at, (*part, key))
                for at, shared in parts.pop("both", {}).items()
                for part in shared
                for key in _keys(_value(self.rows[at], part))
            ]
        for at, unused in parts["nobody"].items():
            # An unused `text_1` goes with `id_1`: their names share what the others' names lack.
            marks = _words(parts["forgotten"][at]) - _words(parts["others"][at])
            parts["forgotten"][at] += [part for part in unused if _words([part]) & marks]
        return parts["forgotten"]

    def _used_by(self, at: int, part: Part, after: _Outcome | None) -> str:
        """Says who uses a part, from what becomes of the record's rows without it."""
        if not (after and (before := self.before[at])):
            return "both"
        value = _value(self.rows[at], part)
        names_it = bool(self.mention.search(json.dumps(value, ensure_ascii=False)))
        is_ours = names_it or after.other_rows != before.other_rows
        if after.kept_labels != before.kept_labels:
            return "both" if is_ours else "others"
        if after.kept_attributes != before.kept_attributes and not names_it:
            return "nobody" if is_ours else "others"
        return "forgotten" if is_ours else "nobody"

    def _outcomes(self, trials: list[tuple[int, Row]]) -> list[_Outcome | None]:
        """Maps rows in one go. One that makes the query fail is found by halving, and is None."""
        frame = pl.DataFrame([row for _, row in trials], self.records.frame.schema)
        try:
            cases = self.mapper.cases(replace(self.records, frame=frame), with_content=True)
        except RefusedFileError:
            half = len(trials) // 2
            return self._outcomes(trials[:half]) + self._outcomes(trials[half:]) if half else [None]
        outcomes = [_Outcome(Counter(), Counter(), Counter()) for _ in trials]
        for trial, case_id, labels, attributes in cases.iter_rows():
            if case_id in self.kept[trials[trial][0]]:
                outcomes[trial].kept_labels[labels] += 1
                outcomes[trial].kept_attributes[attributes] += 1
            else:
                outcomes[trial].other_rows[case_id, labels, attributes] += 1
        return [*outcomes]


class _Items(list[str]):
    """A cell such as `a;b`, as its items with the separators between them."""


def _parsed(cell: str) -> Any:
    with suppress(ValueError):
        if isinstance(value := json.loads(cell), list | dict):
            return value
    return _Items(items) if len(items := _SEPARATOR.split(cell)) > 1 else cell


def _keys(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value
    elif isinstance(value, list):
        yield from range(0, len(value), 2 if isinstance(value, _Items) else 1)


def _value(row: Row, part: Part) -> Any:
    value = _parsed(row[part[0]])
    for key in part[1:]:
        value = value[key]
    return value


def _without(row: Row, parts: list[Part]) -> Row:
    """Returns a copy of a row with some parts blanked. The items of a list keep their places."""
    cells = {name: _parsed(row[name]) for name, *keys in parts if keys}
    for name, *keys in (part for part in parts if len(part) > 1):
        holder = cells[name]
        for key in keys[:-1]:
            holder = holder[key]
        if isinstance(holder, dict):
            del holder[keys[-1]]
        else:
            holder[keys[-1]] = "" if isinstance(holder, _Items) else None
    texts = {
        name: "".join(value) if isinstance(value, _Items) else json.dumps(value, ensure_ascii=False)
        for name, value in cells.items()
    }
    return {**row, **texts, **{part[0]: None for part in parts if len(part) == 1}}


def _words(parts: list[Part]) -> set[str]:
    """Returns the words and numbers in the names of the whole columns among `parts`."""
    names = (part[0].lower() for part in parts if len(part) == 1)
    return {word for name in names for word in _WORD_OR_NUMBER.findall(name)}
