"""The diagnosis of a question on spans or boxes: its raters and its confused classes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from agreement_core.diagnose.disputes import MOST_PAIRS
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.engine.score.grouping import keys_of
from agreement_core.engine.score.marks import Summed
from agreement_core.model.counts import Counts
from agreement_core.model.marks import Figure as F
from agreement_core.model.marks import Share, View
from agreement_core.model.scales import Scale

_WHOLE = pl.DataFrame({"slice_name": ["all"]})
_FEWEST_CASES = 30  # with marks, for a flag
_FAR_BELOW = 1 / 3  # of the F1 among the other raters, or of the marks that they make


def diagnose_marks(counts: Counts) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yields the rows of `raters` and `confused_pairs`."""
    pooled = counts.sums.filter(view=View.POOLED)
    whole = Summed.of(pooled, _WHOLE)
    if counts.raters and not are_anonymous(counts.raters):
        names = pl.DataFrame({"rater": counts.raters})
        given = Summed.of(counts.sums.filter(view=View.USAGE), names).n_cases
        rows = rater_rows_on_marks(counts.scale, counts.sums)
        rows = names.with_columns(n_labels=given).join(rows, "rater", "left", maintain_order="left")
        yield "raters", rows.with_columns(pl.col("n_compared").fill_null(0))
    if (confused := pooled.filter(share=Share.CONFUSED)).height:
        pairs = Summed.of(
            confused.with_columns(share=Share.ALL), keys_of(confused, "label_a", "label_b")
        )
        found = pairs.keys.hstack(pairs.counts(n_cases={F.CASES: 1}))
        found = found.sort("n_cases", descending=True, maintain_order=True).head(MOST_PAIRS)
        share = pl.col("n_cases") / whole.sums.count(F.DISPUTED).item()
        yield "confused_pairs", found.with_columns(share=share).with_row_index("rank", 1)


@np.errstate(divide="ignore", invalid="ignore")
def rater_rows_on_marks(scale: Scale, sums: pl.DataFrame) -> pl.DataFrame:
    """Returns each rater's F1 with the others, and flag. What corrects for chance stays null."""
    sums = sums.filter(slice_name="all").with_columns(weight=1.0)  # by the cases that they saw
    own_rows, whole = sums.filter(view=View.RATER), Summed.of(sums.filter(view=View.POOLED), _WHOLE)
    raters = Summed.of(own_rows, keys_of(own_rows, "rater"))
    f1, count = raters.numbers(scale.headline(0)), raters.sums.count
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
