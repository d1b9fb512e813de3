"""What a delivery adds to an earlier content, and what it no longer holds."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.ingest.mapping import Mapped
from agreement_core.model.labels import ATTRIBUTE_KEYS, LABEL_COLUMNS
from agreement_core.model.records import READ_AT, RESERVED, ROW_NUMBER
from agreement_core.support.normalize import fold

_ROWS_AT_ONCE = 50_000
_WHO = ["case_id", "question", "case_version", "rubric_version", "rater", "role"]


def match_rows(new: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """Returns, for each row of `new`, the index of the same row in `old`, or null.

    A row that `old` holds twice matches two rows of `new`, and no third.
    """
    is_alike = set(new.columns) - set(RESERVED) == set(old.columns) - set(RESERVED)
    if not is_alike or new.is_empty() or old.is_empty():
        return pl.repeat(None, new.height, dtype=pl.UInt32, eager=True)
    names = sorted({*new.columns, *old.columns} - {ROW_NUMBER, READ_AT})
    ours, theirs = _by_hash(new, names), _by_hash(old, names)
    wanted = ours["hash"].to_numpy()
    occurrence = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    place = np.searchsorted(theirs["hash"].to_numpy(), wanted) + occurrence
    ours, theirs = ours.filter(place < old.height), theirs[place[place < old.height]]
    is_same = (ours["hash"] == theirs["hash"]) & (ours["check"] == theirs["check"])
    found = Groups.numbered(ours["index"].filter(is_same), new.height).members()
    return theirs["index"].filter(is_same)[found]


def _by_hash(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Returns each row's `index` with two hashes of it, in order of the first."""
    absent = pl.Series(dtype=pl.String).clear(frame.height)
    rows = pl.DataFrame({name: frame.get_column(name, default=absent) for name in names})
    hashes = pl.concat(  # in parts, because hashing copies the text
        pl.DataFrame({"hash": part.hash_rows(1), "check": part.hash_rows(2)})
        for part in rows.iter_slices(_ROWS_AT_ONCE)
    )
    return hashes.with_row_index().sort("hash", maintain_order=True)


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
    """The cases that have lost one value of an attribute and gained another."""
    if lost.labels.height:
        return 0  # beside labels, columns such as a note or a duration change all the time
    names = set(lost.case_attributes.columns) & set(now.case_attributes.columns) - set(
        ATTRIBUTE_KEYS
    )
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
