"""Measures how closely two columns of labels follow each other, on a sample of cases."""

import polars as pl

from agreement_core.model.scales import Scale
from agreement_core.support.normalize import MEMBER_SEPARATOR

RELATED = 0.4  # what two labels of one case can be expected to reach
_Z = 2.0


def as_numbers(rows: pl.DataFrame, classes: list[str], *columns: str) -> pl.DataFrame:
    """Turns columns of ordered labels into numbers, and words into their places in `classes`."""
    labels, places = pl.col(columns), {name: float(place) for place, name in enumerate(classes)}
    number = labels.cast(pl.Float64, strict=False)
    if rows.select(number).null_count().sum_horizontal().item():
        number = labels.replace_strict(places, default=None, return_dtype=pl.Float64)
    return rows.with_columns(number).drop_nulls(columns)


def by_chance(a: pl.Series, b: pl.Series) -> float:
    """Returns how often two columns of labels would be equal if they were shuffled."""
    ours, theirs = (side.rename("label").value_counts(normalize=True) for side in (a, b))
    both = ours.join(theirs, on="label")
    return float((both["proportion"] * both["proportion_right"]).sum())


def never_meet(a: pl.Series, b: pl.Series) -> bool:
    """Returns whether labels are equal far less often than by chance, as corrections are."""
    return int((a == b).sum()) + 1 < by_chance(a, b) * len(a) / 3


def relatedness(a: pl.Series, b: pl.Series, scale: type[Scale]) -> float:
    """Returns 1 for labels that go together and 0 for unrelated ones, or NaN if they never vary.

    It is the correlation of ordered labels, which must be numbers, and otherwise Cohen's kappa.
    Sets are compared member by member.
    """
    if scale.is_ordered:
        return float(pl.select(pl.corr(a, b)).fill_null(float("nan")).item())
    if not scale.has_sets:
        missed, expected = float((a != b).sum()), len(a) * (1 - by_chance(a, b))
    else:
        x, y = (side.str.split(MEMBER_SEPARATOR).list.filter(pl.element() != "") for side in (a, b))
        ours, theirs = (
            side.explode().drop_nulls().rename("member").value_counts() for side in (x, y)
        )
        both = ours.join(theirs, on="member")
        shared = (both["count"].cast(pl.Float64) * both["count_right"]).sum() / len(a)
        missed = float(x.list.set_symmetric_difference(y).list.len().sum())
        expected = float(ours["count"].sum()) + float(theirs["count"].sum()) - 2 * float(shared)
    return 1 - missed / expected if expected > 0 else float("nan")


def is_surely_unrelated(related: float, n_cases: int) -> bool:
    """Returns whether a `relatedness` is under RELATED by more than its sampling error."""
    return bool(related + _Z / n_cases**0.5 < RELATED)
