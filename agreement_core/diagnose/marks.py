"""The diagnosis of a question on spans or boxes: its disputes, its raters and confused classes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.diagnose.disputes import MOST_PAIRS, Disputes, widest_disputes
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.engine.score.grouping import keys_of
from agreement_core.engine.score.marks import Summed
from agreement_core.model.counts import Counts
from agreement_core.model.marks import Figure as F
from agreement_core.model.marks import Share, View, grade_of

_FEWEST_CASES = 30  # with marks, for a flag
_FAR_BELOW = 1 / 3  # of the F1 among the other raters, or of the marks that they make


def disputes_of_marks(counts: Counts) -> Disputes:
    """Counts any mark that is not agreed, or only the worst cases if nearly all have one."""
    grades = counts.patterns.filter(pl.col("k") > 1)
    grades = grades.with_columns(grade=pl.Series(map(grade_of, grades["label"]), dtype=pl.Float64))
    rows = counts.cases.join(grades["pattern", "grade"], on="pattern")
    grade = rows["grade"].to_numpy()
    return widest_disputes(rows, grade > 0, lambda: grade)


def diagnose_marks(counts: Counts) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yields the rows of `raters` and `confused_pairs`."""
    rows = counts.sums.with_columns(weight=1.0)  # a rater is described by the cases that they saw
    pooled = rows.filter(view=View.POOLED)
    whole = Summed.of(pooled, pl.DataFrame({"slice_name": ["all"]}))
    if counts.raters and not are_anonymous(counts.raters):
        names = pl.DataFrame({"rater": counts.raters})
        given = Summed.of(rows.filter(view=View.USAGE), names).n_cases
        raters = Summed.of(rows.filter(view=View.RATER), names)
        yield "raters", _rater_rows(counts, raters, whole).with_columns(n_labels=given)
    if (confused := pooled.filter(share=Share.CONFUSED)).height:
        pairs = Summed.of(
            confused.with_columns(share=Share.ALL), keys_of(confused, "label_a", "label_b")
        )
        found = pairs.keys.hstack(pairs.counts(n_cases={F.CASES: 1}))
        found = found.sort("n_cases", descending=True, maintain_order=True).head(MOST_PAIRS)
        share = pl.col("n_cases") / whole.sums.count(F.DISPUTED).item()
        yield "confused_pairs", found.with_columns(share=share).with_row_index("rank", 1)


@np.errstate(divide="ignore", invalid="ignore")
def _rater_rows(counts: Counts, raters: Summed, whole: Summed) -> pl.DataFrame:
    """Returns each rater's F1 with the others. The figures that correct for chance stay null."""
    f1, count = raters.numbers(counts.scale.headline(0)), raters.sums.count
    marks, agreed = (whole.sums.count(each) - count(each) for each in (F.MARKS, F.AGREED))
    own, theirs = count(F.OWN), count(F.MARKS) - count(F.OWN)
    has_enough = count(F.MARKED) >= _FEWEST_CASES
    is_far_below = (
        has_enough & (marks >= 2 * _FEWEST_CASES) & (f1.high < _FAR_BELOW * agreed / marks)
    )
    flags: list[tuple[str | None, str | None]] = [(None, None)] * raters.keys.height
    for at in np.flatnonzero(is_far_below | (has_enough & (own == 0))):
        cases = f"On {raters.n_cases[at]:,.0f} shared cases"
        if own[at] < _FAR_BELOW * theirs[at]:
            made = f"they made {own[at] / theirs[at]:.0%} as many marks as the others"
            flags[at] = "constant", f"{cases} {made}."
        else:
            rest = f"against {agreed[at] / marks[at]:.2f} among those"
            flags[at] = "random", f"{cases} their F1 with the others is {f1.value[at]:.2f}, {rest}."
    nothing = dict.fromkeys(["kappa_with_others", "alpha_without", "mean_offset"], pl.lit(None))
    return raters.keys.with_columns(
        *pl.DataFrame(flags, {"flag": pl.String, "evidence": pl.String}, orient="row"),
        n_compared=raters.n_cases,
        agreement_with_others=pl.Series(f1.value, nan_to_null=True),
        **nothing,
    )
