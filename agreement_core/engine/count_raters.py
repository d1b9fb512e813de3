"""The counts behind `rater_trend` and `rater_groups`, for all scopes at once."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.engine.align.scopes import SCOPE
from agreement_core.engine.align.units import Aligned
from agreement_core.engine.count import COUNT_TABLES, Part, indexed
from agreement_core.engine.dictionary import CONFLICT
from agreement_core.engine.groups import Groups
from agreement_core.model.codes import Role


def count_raters(aligned: Aligned) -> Iterator[Part]:
    """Yields `rater_days` and `group_pairs` with the rows to add to them."""
    units = aligned.units.sort("unit")
    yield "rater_days", _rater_days(units, indexed(aligned.ratings, units))
    if aligned.memberships is not None and aligned.memberships.height:
        yield "group_pairs", _group_pairs(units, indexed(aligned.memberships, units))


def _rater_days(units: pl.DataFrame, ratings: pl.DataFrame) -> pl.DataFrame:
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

    scopes = Groups.by(units[SCOPE].get_columns())
    days = Groups.by([pl.Series(scopes.index[unit]), given["day"], given["rater"]])
    amounts = others > 0, others, agreeing, is_scored, is_correct
    sums = [pl.Series(days.count()), *(days.sum(pl.Series(each)) for each in amounts)]
    keys = given["unit", "day", "rater"][days.members()]
    named = dict(zip(COUNT_TABLES["rater_days"].sums, sums, strict=True))
    return keys.drop("unit").hstack(units[SCOPE][keys["unit"]]).with_columns(**named)


def _group_pairs(units: pl.DataFrame, memberships: pl.DataFrame) -> pl.DataFrame:
    """Counts the cases on which two groups gave two patterns. Each group also meets itself."""
    panels = memberships["unit", "rater_group", "pattern"].drop_nulls().unique()
    one, other = (
        panels.rename({"rater_group": f"group_{side}", "pattern": f"pattern_{side}"})
        for side in "ab"
    )
    pairs = one.join(other, on="unit").filter(pl.col("group_a") <= pl.col("group_b"))
    pairs = pairs.hstack(units[*SCOPE, "weight"][pairs["unit"]])
    return pairs.group_by(COUNT_TABLES["group_pairs"].keys).agg(n=pl.len().cast(pl.Int64))
