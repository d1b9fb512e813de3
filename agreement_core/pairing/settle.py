"""Reduces one rater's rows on one case to a first and a last label."""

import polars as pl

from agreement_core.pairing.codes import Role, State
from agreement_core.pairing.terms import CONFLICT, TERM

RATING = ["unit", "rater"]
_COUNT = pl.Int32


def settle(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each unit and rater, from rows that are sorted by those two.

    `first` and `last` are labels, CONFLICT, or null where the rater gave none; `state` then says
    whether they abstained. `first_ties` and `last_ties` count the labels at those two ends,
    `n_given` every change of label, and `n_duplicate` and `n_outranked` all the other rows.
    """
    continues = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in RATING)
    repeated = rows.select((continues | continues.shift(-1)).fill_null(False)).to_series()
    if not repeated.any():
        return _lone(rows)
    return pl.concat([_lone(rows.filter(~repeated)), _repeated(rows.filter(repeated))]).sort(RATING)


def _lone(rows: pl.DataFrame) -> pl.DataFrame:
    """Nearly every rater has one row on a case, and that needs no ordering."""
    given = (pl.col("state") == State.LABEL).cast(_COUNT)
    return rows.select(
        *RATING,
        "state",
        "day",
        first="label",
        last="label",
        first_ties=given,
        last_ties=given,
        n_given=given,
        n_duplicate=(pl.col("copies") - 1).cast(_COUNT),
        n_outranked=pl.lit(0, _COUNT),
    )


def _repeated(rows: pl.DataFrame) -> pl.DataFrame:
    is_label = pl.col("state") == State.LABEL
    totals = rows.group_by(RATING).agg(
        pl.col("state").min(),
        any_day=pl.col("day").min(),
        n_rows=pl.col("copies").sum(),
        n_blank=pl.col("state").filter(~is_label).n_unique(),
    )
    ends = _ends(_moments(rows.filter(is_label)))
    given = pl.col("n_given").fill_null(0)
    return totals.join(ends, on=RATING, how="left").select(
        *RATING,
        "state",
        pl.coalesce("day", "any_day"),
        "first",
        "last",
        pl.col("first_ties", "last_ties", "n_given").fill_null(0).cast(_COUNT),
        n_duplicate=(pl.col("n_rows") - given - pl.col("n_blank")).cast(_COUNT),
        n_outranked=(pl.col("n_blank") - (given == 0)).cast(_COUNT),
    )


def _moments(labels: pl.DataFrame) -> pl.DataFrame:
    """Numbers each rater's labels on a case 1, 2, … in order. Unordered labels share a number."""
    redelivered = labels.filter(pl.col("last_run") > pl.col("first_run"))
    sightings = pl.concat(
        [labels.with_columns(run="first_run"), redelivered.with_columns(run="last_run")]
    )
    # Times order labels where all have one: all of the rater's, or else all that a run brought.
    # A discussion follows the first pass that it is about.
    all_timed = pl.col("labelled_at").is_not_null().all()
    order = {
        "time": pl.when(all_timed.over(RATING)).then("labelled_at"),
        "discussed": pl.col("role") == Role.DISCUSSED,
        "run": pl.col("run"),
        "time_in_run": pl.when(all_timed.over(*RATING, "run")).then("labelled_at"),
    }
    return (
        sightings.with_columns(**order)
        .sort(*RATING, *order)
        .with_columns(moment=pl.struct(*RATING, *order).rle_id().cast(pl.Int64))
        .group_by(*RATING, "moment", "label")
        .agg(pl.col("day").min(), written=pl.col("first_run").max())
        .sort("moment")
    )


def _ends(moments: pl.DataFrame) -> pl.DataFrame:
    moment, same_label = pl.col("moment"), [*RATING, "label"]
    # A delivery that repeats old rows beside a new one means the new one; failing that, one that
    # repeats an old label beside a new one does.
    novelty = pl.struct("written", moment.min().over(same_label)).rank("dense")
    marked = moments.with_columns(
        is_new=(moment - moment.shift().over(same_label) != 1).fill_null(True),
        is_first=moment == moment.min().over(RATING),
        novelty=pl.when(moment == moment.max().over(RATING)).then(novelty),
    ).with_columns(is_last=pl.col("novelty") == pl.col("novelty").max().over(RATING))

    def label_at(end: str) -> pl.Expr:
        label = pl.col("label").filter(end).first()
        return pl.when(pl.col(end).sum() == 1).then(label).otherwise(CONFLICT).cast(TERM)

    return marked.group_by(RATING).agg(
        pl.col("day").filter("is_first").min(),
        first=label_at("is_first"),
        last=label_at("is_last"),
        first_ties=pl.col("is_first").sum(),
        last_ties=pl.col("is_last").sum(),
        n_given=pl.col("is_new").sum(),
    )
