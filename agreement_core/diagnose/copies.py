"""Flags pairs of raters who agree too well to have worked apart.

Two experts may agree almost always, so a high agreement is not enough. If raters err
independently, kappa(A, B) × kappa(rest, rest) = kappa(A, rest) × kappa(B, rest). A copy repeats
the mistakes too, and so agrees far more than that.
"""

import numpy as np
import polars as pl

from agreement_core.diagnose.flags import FALSE_ALARMS, FEWEST_LABELS, Flag
from agreement_core.diagnose.panel import Panel

_MOST_DIFFERENT = 0.1  # of the shared cases
LEAST_FACTOR = 10  # by which differences must be fewer than expected
_LEAST_KAPPA = 0.1  # below it, a ratio of kappas is mostly noise


def flag_copies(
    panel: Panel, meetings: pl.DataFrame, false_alarms: float = FALSE_ALARMS
) -> dict[int, Flag]:
    """Returns the flags by rater index. Counts cannot tell who copied whom, so both are flagged."""
    from scipy.special import bdtr  # slow to import

    n, differ = pl.col("n"), pl.col("differ")
    pairs = meetings.group_by("rater", "partner").agg(
        n.sum(), differ=n.filter(pl.col("own") != pl.col("other")).sum()
    )
    tested = pairs.filter(n >= FEWEST_LABELS)
    close = tested.filter(differ <= _MOST_DIFFERENT * n)
    if close.is_empty():
        return {}
    close = _with_expected(close, pairs, meetings).drop_nulls().drop_nans()
    close = close.filter(differ * LEAST_FACTOR <= n * pl.col("expected"))
    level = false_alarms / (tested.height / 2)  # each pair is listed both ways round
    as_few = bdtr(*(close[name].to_numpy() for name in ("differ", "n", "expected")))
    copies = close.filter(np.asarray(as_few < level)).sort("n", "partner")
    return {
        row["rater"]: Flag(
            "copy",
            f"Differs from '{panel.names[row['partner']]}' on {row['differ']:,} of {row['n']:,} "
            "shared cases. From how each agrees with the rest, working apart would give about "
            f"{row['n'] * row['expected']:,.0f}. Either may be the original.",
            tuple(copies.filter(rater=row["rater"])["partner"].reverse()),
        )
        for row in copies.iter_rows(named=True)
    }


def _with_expected(
    close: pl.DataFrame, pairs: pl.DataFrame, meetings: pl.DataFrame
) -> pl.DataFrame:
    """Adds `expected`: the share of its cases on which each pair would differ if working apart."""
    n, differ = pl.col("n"), pl.col("differ")
    totals = pairs.group_by("rater").agg(
        n.sum(), differ.sum(), squares=(differ**2 / n).sum(), partners=pl.len().cast(pl.Int64)
    )
    by_chance: float = meetings.group_by("own").agg(n.sum()).select(_diversity()).item()
    # Raters who share only one kind of case have little on which to differ.
    room = (
        meetings.join(close, on=["rater", "partner"], how="semi")
        .group_by("rater", "partner", "own")
        .agg(n.sum())
        .group_by("rater", "partner")
        .agg(room=_diversity())
    )

    def with_rest(side: str) -> pl.Expr:
        """Returns one side's kappa with everyone else, plus a standard error in its favour."""
        met = pl.col(f"n_{side}") - n
        rate = (pl.col(f"differ_{side}") - differ) / met
        kappa = 1 - (rate - (rate * (1 - rate) / met).sqrt()) / by_chance
        return pl.when(met >= FEWEST_LABELS).then(kappa.clip(0))

    def spread_with_rest() -> pl.Expr:
        """Returns the bias in `a * b`, which also pairs each other rater with themselves."""
        met = pl.col("n_a") - n
        mean_square = (pl.col("squares") - differ**2 / n) / met
        variance = (mean_square - ((pl.col("differ_a") - differ) / met) ** 2) / by_chance**2
        return variance / (pl.col("partners") - 2).clip(1)

    def of_rest(name: str) -> pl.Expr:
        """Returns a column's total over the pairs that include neither of the two."""
        return pairs[name].sum() / 2 - pl.col(f"{name}_a") - pl.col(f"{name}_b") + pl.col(name)

    a, b = with_rest("a"), with_rest("b")
    # A lone third rater is taken to be as careful as the two.
    among_rest = (
        pl.when(of_rest("n") >= FEWEST_LABELS)
        .then(1 - of_rest("differ") / of_rest("n") / by_chance)
        .otherwise(pl.min_horizontal(a, b))
    )
    together = ((a * b - spread_with_rest()) / among_rest.clip(_LEAST_KAPPA)).clip(0, 1)
    return (
        close.join(totals, on="rater", suffix="_a")
        .join(totals["rater", "n", "differ"], left_on="partner", right_on="rater", suffix="_b")
        .join(room, on=["rater", "partner"])
        .with_columns(expected=pl.col("room") * (1 - together))
    )


def _diversity() -> pl.Expr:
    """Returns the chance that two labels differ, given the count `n` of each."""
    return 1 - ((pl.col("n") / pl.sum("n")) ** 2).sum()
