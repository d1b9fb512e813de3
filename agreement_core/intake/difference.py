"""What a delivery adds to an earlier content, and what it no longer holds."""

from dataclasses import dataclass
from itertools import cycle

import polars as pl

from agreement_core.mapping import Mapped
from agreement_core.mapping.mapped import FACT_KEYS, LABEL_COLUMNS
from agreement_core.readers.records import RESERVED, ROW_NUMBER
from agreement_core.spelling import fold

_IDENTITY = ["hash_1", "hash_2", "occurrence"]
_WHO = ["case_id", "question", "case_version", "rubric_version", "rater", "role"]


def match_rows(new: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """For each row of `new`, the index of the same row in `old`, or null.

    A row that `old` holds twice matches two rows of `new`, and no third.
    """
    if set(new.columns) - set(RESERVED) != set(old.columns) - set(RESERVED):
        return pl.repeat(None, new.height, dtype=pl.UInt32, eager=True)
    both = pl.concat([new, old], how="diagonal").drop(ROW_NUMBER)
    hashes = pl.DataFrame({"hash_1": both.hash_rows(1), "hash_2": both.hash_rows(2)})
    left = _with_occurrence(hashes.head(new.height))
    right = _with_occurrence(hashes.slice(new.height)).with_row_index()
    return left.join(right, on=_IDENTITY, how="left", maintain_order="left")["index"]


def _with_occurrence(hashes: pl.DataFrame) -> pl.DataFrame:
    if hashes["hash_1"].n_unique() == hashes.height:
        return hashes.with_columns(occurrence=pl.lit(0, pl.Int64))
    return hashes.with_columns(occurrence=pl.int_range(pl.len()).over("hash_1", "hash_2"))


@dataclass(frozen=True)
class Edits:
    """What became of the labels in the rows that a file no longer holds."""

    changed: int
    vanished: int
    attributes: int  # cases, of a file that holds only attributes


def count_edits(lost: list[Mapped], now: list[Mapped]) -> Edits:
    before, after = _given(lost), _given(now)
    after = after.join(before, on="case_id", how="semi")
    before, after = _folded(before), _folded(after)
    differing = before.join(after, on=[*_WHO, "label"], how="anti").unique()
    changed = differing.join(after, on=_WHO, how="semi").height
    return Edits(changed, differing.height - changed, sum(map(_redescribed, lost, cycle(now))))


def _redescribed(lost: Mapped, now: Mapped) -> int:
    """The cases that have lost one value of an attribute and gained another."""
    if lost.labels.height:
        return 0  # beside labels, columns such as a note or a duration change all the time
    names = set(lost.facts.columns) & set(now.facts.columns) - set(FACT_KEYS)
    old, new = (
        each.facts.unpivot(list(names), index="case_id", variable_name="#name", value_name="#value")
        for each in (lost, now)
    )
    both = old.join(new, on=["case_id", "#name"])
    return both.filter(pl.col("#value") != pl.col("#value_right"))["case_id"].n_unique()


def _given(mapped: list[Mapped]) -> pl.DataFrame:
    labels = pl.concat([LABEL_COLUMNS.to_frame(), *(each.labels for each in mapped)])
    return labels.filter(state="label").select(*_WHO, "label")


def _folded(labels: pl.DataFrame) -> pl.DataFrame:
    names = (labels[name].cast(pl.String) for name in ("question", "rater", "label"))
    return labels.with_columns(s.replace({text: fold(text) for text in s.unique()}) for s in names)
