"""Each rater's first-pass and current label on each unit, by role."""

from dataclasses import dataclass

import polars as pl

from agreement_core.engine.align.calls import NO_CALLS, model_ratings
from agreement_core.engine.dictionary import CONFLICT, REFERENCE, TERM
from agreement_core.engine.groups import Groups
from agreement_core.model.codes import LabelState, Role

RATING = ["unit", "rater"]
IS_LABEL = pl.col("state") == LabelState.LABEL
_CONTINUES = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in RATING)
# Among rows sorted by unit and rater, those whose rater has another on the unit.
IS_REPEATED = (_CONTINUES | _CONTINUES.shift(-1)).fill_null(False)
_SAME_ROW = ["role", "label", "labelled_at"]
_COUNT = pl.Int32

# Where each row of a rater ends up. With `n_conflict` and the rest they add up to the rows read.
TALLIES = [
    "n_labels",
    "n_missing",
    "n_abstained",
    "n_duplicate",
    "n_conflict",
    "n_revised",
    "n_outranked",
]


@dataclass(frozen=True)
class Settled:
    """The output of `settle` for each role but that of a model."""

    independent: pl.DataFrame
    current: pl.DataFrame  # only for the units on which a label was revised or discussed
    tiebreak: pl.DataFrame
    reference: pl.DataFrame
    own_reference: pl.DataFrame  # unit and rater, where a tool made a label the reference


def settle_roles(rows: pl.DataFrame) -> Settled:
    """Applies `settle` to the rows of each role. They are sorted by unit and rater."""
    rated = rows.filter(pl.col("state") != LabelState.UNLABELLED)
    present = set(rated["role"].unique())

    def of(*roles: int) -> pl.DataFrame:
        if present <= set(roles):
            return rated
        return rated.filter(pl.col("role").is_in(roles)) if present & set(roles) else rated.clear()

    independent = settle(of(Role.INDEPENDENT))

    def settled(part: pl.DataFrame) -> pl.DataFrame:
        return independent.clear() if part.is_empty() else settle(part)

    revised = (pl.col("n_given") > pl.col("first_ties")) | (pl.col("first") != pl.col("last"))
    discussed = of(Role.DISCUSSED).filter(IS_LABEL)
    changed = pl.concat([independent.filter(revised)["unit"], discussed["unit"]]).implode()
    references = of(Role.REFERENCE, Role.GROUND_TRUTH).with_columns(
        author="rater", rater=pl.lit(REFERENCE, TERM)
    )
    return Settled(
        independent=independent,
        current=settled(of(Role.INDEPENDENT, Role.DISCUSSED).filter(pl.col("unit").is_in(changed))),
        tiebreak=settled(of(Role.TIEBREAK)),
        reference=settled(references),
        own_reference=of(Role.GROUND_TRUTH).select(RATING).unique(),
    )


def tallies(settled: pl.DataFrame, end: str, units: Groups) -> list[pl.Series]:
    """Counts each unit's TALLIES, taking either the `first` or the `last` label."""
    ties, state = settled[f"{end}_ties"], settled["state"]
    counts = {
        "n_labels": ties == 1,
        "n_missing": state == LabelState.MISSING,
        "n_abstained": state == LabelState.ABSTAINED,
        "n_duplicate": settled["n_duplicate"],
        "n_conflict": ties * (ties > 1),
        "n_revised": settled["n_given"] - ties,
        "n_outranked": settled["n_outranked"],
    }
    return [units.sum(counts[name]).cast(pl.Int32).alias(name) for name in TALLIES]


def rating_rows(settled: Settled, calls: pl.DataFrame = NO_CALLS) -> pl.DataFrame:
    """Returns `unit, rater, role, day, first, last, is_reference` for each who gave a label.

    `is_reference` marks a label that the tool also made the reference: it is not scored against it.
    """
    people = settled.independent.select(*RATING, "day", "first", "last")
    if not settled.current.is_empty():
        current = settled.current.select(*RATING, current="last")
        people = people.join(current, on=RATING, how="full", coalesce=True).select(
            *RATING, "day", "first", last=pl.coalesce("current", "last")
        )
    parts = {
        Role.INDEPENDENT: people,
        Role.TIEBREAK: settled.tiebreak,
        Role.MODEL: model_ratings(calls) if calls.height else people.clear(),
        Role.REFERENCE: settled.reference,
    }
    ratings = pl.concat(
        part.select(*RATING, "day", "first", "last", role=pl.lit(role, pl.UInt8))
        for role, part in parts.items()
    ).filter(pl.col("last").is_not_null())
    own = settled.own_reference.with_columns(is_reference=True)
    if own.is_empty():
        return ratings.with_columns(is_reference=False)
    return ratings.join(own, on=RATING, how="left").with_columns(
        pl.col("is_reference").fill_null(False)
    )


def settle(rows: pl.DataFrame) -> pl.DataFrame:
    """Reduces rows, sorted by unit and rater, to one row for each unit and rater.

    `first` and `last` are labels, CONFLICT, or null where the rater gave none; `state` then says
    whether they abstained. `first_ties` and `last_ties` count the labels at those two ends,
    `n_given` every change of label, and `n_duplicate` and `n_outranked` all the other rows.
    """
    repeated = rows.select(IS_REPEATED).to_series()
    if not repeated.any():
        return _lone(rows)
    return pl.concat([_lone(rows.filter(~repeated)), _repeated(rows.filter(repeated))]).sort(RATING)


def _lone(rows: pl.DataFrame) -> pl.DataFrame:
    """Settles the raters with one row on a case: nearly all, and they need no ordering."""
    given = IS_LABEL.cast(_COUNT)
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
    totals = rows.group_by(RATING).agg(
        pl.col("state").min(),
        any_day=pl.col("day").min(),
        n_rows=pl.col("copies").sum(),
        n_blank=pl.col("state").filter(~IS_LABEL).n_unique(),
    )
    ends = _ends(label_changes(rows.filter(IS_LABEL)))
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


def _sightings(labels: pl.DataFrame) -> pl.DataFrame:
    """Returns each label with the first `run` that brought it, and again with the last.

    A cumulative export repeats its old rows, which must not undo what was said elsewhere since.
    So after a newer label, a row counts again only if its author had changed that very row.
    """
    redelivered = labels.filter(pl.col("last_run") > pl.col("first_run"))
    seen = pl.concat(
        [labels.with_columns(run="first_run"), redelivered.with_columns(run="last_run")]
    )
    row = [*RATING, "author" if "author" in labels else "role", "labelled_at"]
    origin = pl.col("origin")
    return seen.with_columns(origin=pl.col("run").min().over(*row, "label")).filter(
        (pl.col("run") == origin)
        | (origin == origin.max().over(RATING))
        | (pl.col("label").n_unique().over(row) > 1)
    )


def _coarsest_time() -> pl.Expr:
    """Returns `labelled_at`, cut to the second, minute or day if the rater has that very time too.

    A spreadsheet drops the end of a time as it saves, which would put an edit before its original.
    """
    time = pl.col("labelled_at")
    cuts = (time.dt.truncate(unit) for unit in ("1d", "1m", "1s"))
    return pl.coalesce(
        *(pl.when((cut == time).any().over(*RATING, cut)).then(cut) for cut in cuts), time
    )


def _moments(labels: pl.DataFrame) -> pl.DataFrame:
    """Numbers each rater's labels on a case 1, 2, … in order. Unordered labels share a number."""
    # Times order labels where all have one: all of the rater's, or else all that a run brought.
    # A discussion follows the first pass that it is about.
    all_timed = pl.col("labelled_at").is_not_null().all()
    order = {
        "time": pl.when(all_timed.over(RATING)).then(_coarsest_time()),
        "discussed": pl.col("role") == Role.DISCUSSED,
        "run": pl.col("run"),
        "time_in_run": pl.when(all_timed.over(*RATING, "run")).then("labelled_at"),
    }
    return (
        _sightings(labels)
        .with_columns(**order)
        .sort(*RATING, *order)
        .with_columns(moment=pl.struct(*RATING, *order).rle_id().cast(pl.Int64))
        .group_by(*RATING, "moment", "label")
        .agg(pl.col("^(day|row)$").min(), written=pl.col("first_run").max())
        .sort("moment")
    )


def label_changes(labels: pl.DataFrame) -> pl.DataFrame:
    """Returns each rater's changes of label on a unit, marked `is_new`, `is_first` and `is_last`.

    Of the rows that one of them stands for, it has the least `day`, and the least `row` if any.
    """
    # Rows that are merely exported again, which are most, need no ordering.
    alike = (pl.col(name).eq_missing(pl.col(name).shift()) for name in _SAME_ROW)
    is_copy = labels.select(pl.all_horizontal(_CONTINUES, *alike).fill_null(False)).to_series()
    raters = Groups.by(labels[RATING].get_columns())
    is_steady = (raters.sum(~is_copy) == 1)[raters.index]
    steady = labels.filter(is_steady).group_by(*RATING, "label").agg(pl.col("^(day|row)$").min())
    steady = steady.with_columns(is_new=True, is_first=True, is_last=True)
    return pl.concat([steady, _in_order(labels.filter(~is_steady))[steady.columns]])


def _in_order(labels: pl.DataFrame) -> pl.DataFrame:
    moment, same_label = pl.col("moment"), [*RATING, "label"]
    # A delivery that repeats old rows beside a new one means the new one; failing that, one that
    # repeats an old label beside a new one does.
    novelty = pl.struct("written", moment.min().over(same_label)).rank("dense")
    return (
        _moments(labels)
        .with_columns(
            is_new=(moment - moment.shift().over(same_label) != 1).fill_null(True),
            is_first=moment == moment.min().over(RATING),
            novelty=pl.when(moment == moment.max().over(RATING)).then(novelty),
        )
        .with_columns(is_last=pl.col("novelty") == pl.col("novelty").max().over(RATING))
    )


def _ends(marked: pl.DataFrame) -> pl.DataFrame:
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
