"""What a delivery adds to an earlier content, and what it no longer holds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.ingest.mapping import Mapped
from agreement_core.model.labels import ATTRIBUTE_KEYS, LABEL_COLUMNS
from agreement_core.model.records import READ_AT, RESERVED, ROW_NUMBER, Records
from agreement_core.store.catalog import Catalog, KnownFile
from agreement_core.support.normalize import fold

_ROWS_AT_ONCE = 50_000
_SEEDS = {"hash": 1, "check": 2}
_NO_MATCH = pl.Series([None], dtype=pl.UInt32)
_WHO = ["case_id", "question", "case_version", "rubric_version", "rater", "role"]


class Earlier:
    """An earlier content, as far as is needed to recognise its rows."""

    def __init__(self, parts: Iterable[tuple[pl.Series, Records]], n_records: int) -> None:
        """`parts` are its records, with the index that each has in the whole."""
        hashes = {name: np.empty(n_records, np.uint64) for name in _SEEDS}
        first_read = np.empty(n_records, "datetime64[us]")
        for index, records in parts:
            frame, self.format = records.frame, records.format
            self.columns = set(frame.columns) - set(RESERVED)
            first_read[at := index.to_numpy()] = frame[READ_AT].to_numpy()
            for column in _hashes(frame):
                hashes[column.name][at] = column.to_numpy()
            if at[-1] == n_records - 1:
                self.last_row = frame[[-1]]
        self.first_read = pl.Series(READ_AT, first_read)
        order = np.argsort(hashes["hash"], kind="stable").astype(np.uint32)
        self.by_hash = pl.DataFrame({n: hashes.pop(n)[order] for n in _SEEDS} | {"index": order})

    @classmethod
    def of(cls, catalog: Catalog, file: KnownFile) -> "Earlier | None":
        places = file.places
        return cls(catalog.parts(places), places.height) if file.n_rows else None


class Comparison:
    """Compares a file's records with an earlier content, all at once or a part at a time.

    A row that the earlier content holds twice matches two rows, and no third.
    """

    def __init__(self, earlier: Earlier | None, is_reread: bool = False) -> None:
        self.earlier, self.is_reread = earlier, is_reread
        # At the first of each run of equal hashes, how many of that run are matched already.
        self._taken = np.zeros(earlier.by_hash.height + 1 if earlier else 0, np.int32)

    def split(self, records: Records) -> tuple[Records, pl.Series, Records]:
        """Returns the records with when each was first read, their matches, and the new ones.

        A record's match is the index of the same row in the earlier content, or null.
        """
        frame, earlier = records.frame, self.earlier
        matches = _NO_MATCH.new_from_index(0, frame.height)
        if earlier is None or earlier.format != records.format:
            return records, matches, records
        if frame.height and set(frame.columns) - set(RESERVED) == earlier.columns:
            matches = self._matches(frame, earlier.by_hash)
        if not matches.count() and not self.is_reread:
            return records, matches, records
        read_at = earlier.first_read[matches].fill_null(
            earlier.first_read.max() if self.is_reread else frame[READ_AT]
        )
        frame = frame.with_columns(read_at)
        new = replace(records, frame=frame.filter(matches.is_null()))
        return replace(records, frame=frame), matches, new

    def _matches(self, frame: pl.DataFrame, earlier: pl.DataFrame) -> pl.Series:
        ours, theirs = (
            {column.name: column.to_numpy() for column in rows}
            for rows in (_hashes(frame), earlier)
        )
        order = np.argsort(ours["hash"], kind="stable")
        wanted = ours["hash"][order]
        first = np.searchsorted(theirs["hash"], wanted)
        occurrence = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
        place = first + self._taken[first] + occurrence
        is_same = place < earlier.height
        place[~is_same] = 0
        is_same &= (theirs["hash"][place] == wanted) & (
            theirs["check"][place] == ours["check"][order]
        )
        np.add.at(self._taken, first[is_same], 1)
        found = Groups.numbered(pl.Series(order[is_same]), frame.height).members()
        return earlier["index"][place[is_same]][found]


def _hashes(frame: pl.DataFrame) -> pl.DataFrame:
    """Returns two hashes of each row. A reserved column that is absent counts as an empty one."""
    cells = frame[sorted(set(frame.columns) - set(RESERVED))]
    marks = [name for name in RESERVED if name in frame and name not in (ROW_NUMBER, READ_AT)]
    hashes = {}
    for name, seed in _SEEDS.items():
        parts = cells.iter_slices(_ROWS_AT_ONCE)  # because hashing copies the text
        hashes[name] = pl.concat(part.hash_rows(seed) for part in parts)
        for mark in marks:
            own = frame[mark].hash(seed + len(_SEEDS) * RESERVED.index(mark))
            hashes[name] ^= own * frame[mark].is_not_null().cast(pl.UInt64)
    return pl.DataFrame(hashes)


@dataclass(frozen=True)
class Edits:
    """What became of the labels in the rows that a file no longer holds."""

    changed: int
    vanished: int
    attributes: int  # cases, of a file that holds only attributes


def count_edits(lost: list[Mapped], now: list[Mapped], with_rejected: bool = True) -> Edits:
    """Compares lost rows with a file's content. `with_rejected` counts what it rejects as lost."""
    before, after = _given(lost), _given(now)
    after = after.join(before, on="case_id", how="semi")
    before, after = _folded(before), _folded(after)
    if not with_rejected:
        rejections = pl.concat([LABEL_COLUMNS.to_frame(), *(each.rejections for each in now)])
        before = before.join(_folded(rejections), on=_WHO, how="anti")
    differing = before.join(after, on=[*_WHO, "label"], how="anti").unique()
    changed = differing.join(after, on=_WHO, how="semi").height
    return Edits(changed, differing.height - changed, sum(map(_redescribed, lost, cycle(now))))


def _redescribed(lost: Mapped, now: Mapped) -> int:
    """Counts the cases that have lost one value of an attribute and gained another."""
    names = {*lost.case_attributes.columns} & {*now.case_attributes.columns} - {*ATTRIBUTE_KEYS}
    if not names:
        return 0
    old, new = (
        each.case_attributes.unpivot(
            list(names), index="case_id", variable_name="#name", value_name="#value"
        )
        for each in (lost, now)
    )
    both = old.join(new, on=["case_id", "#name"])
    return both.filter(pl.col("#value") != pl.col("#value_right"))["case_id"].n_unique()


def _given(mapped: list[Mapped]) -> pl.DataFrame:
    labels = pl.concat([LABEL_COLUMNS.to_frame(), *(each.labels for each in mapped)])
    return labels.filter(state="label").select(*_WHO, "label")


def _folded(labels: pl.DataFrame) -> pl.DataFrame:
    names = (labels[name].cast(pl.String) for name in ("question", "rater", "label"))
    return labels.with_columns(
        s.replace({text: fold(text) for text in s.drop_nulls().unique()}) for s in names
    )
