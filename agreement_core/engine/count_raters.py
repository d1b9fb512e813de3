"""The counts behind `rater_trend` and `rater_groups`. A row's `unit` is an index into `units`."""

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import CONFLICT
from agreement_core.engine.groups import Groups
from agreement_core.model.codes import Role

# `n_pairs` counts the others' labels beside the rater's, and `n_agreed` the equal ones.
RATER_DAY_SUMS = ("n_labels", "n_compared", "n_pairs", "n_agreed", "n_reference", "n_correct")
GROUP_PAIR_KEYS = ["group_a", "group_b", "pattern_a", "pattern_b", "weight"]


def count_rater_days(units: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
    """Sums each rater's first-pass labels by their own day, which may not be that of their case."""
    given = ratings["unit", "rater", "day", "first", "is_reference"].filter(
        (ratings["role"] == Role.INDEPENDENT) & (ratings["first"] > CONFLICT)
    )
    unit, label = given["unit"].to_numpy(), given["first"].to_numpy()
    others = ((units["n_labels"] - 1) * ~units["is_control"]).to_numpy()[unit]
    agreeing = others.copy()
    disputed = np.flatnonzero(units["disagrees"].to_numpy()[unit])
    alike = Groups.by([pl.Series(unit[disputed]), pl.Series(label[disputed])])
    agreeing[disputed] = alike.count()[alike.index] - 1

    references = ratings["unit", "last"].filter(ratings["role"] == Role.REFERENCE)
    is_scored = is_correct = np.zeros(len(unit), bool)
    if references.height:
        known = Groups.numbered(references["unit"], units.height).max(references["last"])
        reference = known.fill_null(CONFLICT).to_numpy()[unit]
        is_scored = (reference > CONFLICT) & ~given["is_reference"].to_numpy()
        is_correct = is_scored & (reference == label)

    days = Groups.by([given["day"], given["rater"]])
    amounts = others > 0, others, agreeing, is_scored, is_correct
    sums = [pl.Series(days.count()), *(days.sum(pl.Series(each)) for each in amounts)]
    named = [total.alias(name) for name, total in zip(RATER_DAY_SUMS, sums, strict=True)]
    return given["day", "rater"][days.members()].hstack(named)


def count_group_pairs(units: pl.DataFrame, memberships: pl.DataFrame) -> pl.DataFrame:
    """Counts the cases on which two groups gave two patterns. Each group also meets itself."""
    panels = memberships["unit", "rater_group", "pattern"].drop_nulls().unique()
    one, other = (
        panels.rename({"rater_group": f"group_{side}", "pattern": f"pattern_{side}"})
        for side in "ab"
    )
    pairs = one.join(other, on="unit").filter(pl.col("group_a") <= pl.col("group_b"))
    pairs = pairs.with_columns(units["weight"][pairs["unit"]])
    return pairs.group_by(GROUP_PAIR_KEYS).agg(n=pl.len().cast(pl.Int64))
