"""What became of each label: the `status`, `is_vote` and `withheld_by` of the table `labels`.

Nearly every rater has one row on a unit, whose status follows from its role and state alone. Only
the other rows are worked out here and stored; `store/coded_tables.py` adds the plain ones.
"""

import polars as pl

from agreement_core.engine.align.calls import are_latest
from agreement_core.engine.align.ratings import (
    IS_LABEL,
    IS_REPEATED,
    RATING,
    label_changes,
    rating_rows,
    settle_roles,
)
from agreement_core.engine.align.verdicts import IS_PERSON, votes_in
from agreement_core.model.codes import LabelState, Role, Status, WithheldBy

STATUS_COLUMNS = [
    *("case_no", "question", "rubric_version", "case_version", "rater", "role", "label"),
    *("labelled_at", "day", "file_id", "status", "is_vote", "withheld_by"),
]
IS_EXCLUDED = pl.col("withheld_by").eq_missing(WithheldBy.EXCLUSION.value)
DISTINCT_LABEL = [*RATING, "role", "state", "label"]


def _status(status: Status) -> pl.Expr:
    return pl.lit(status.value, pl.UInt8)


def label_statuses(rows: pl.DataFrame) -> pl.DataFrame | None:
    """Returns the distinct labels of each rater whose work on a unit is not one plain row.

    `rows` are sorted by unit and rater, and have `withheld_by` and `is_left_out`. A row that was
    set aside altogether has no status.
    """
    is_special = IS_REPEATED | pl.col("withheld_by").is_not_null()
    rows = rows.filter(is_special | pl.col("is_left_out"), pl.col("rater").is_not_null())
    if rows.is_empty():
        return None
    order = [*RATING, "labelled_at", "first_run", "file_id", "label"]
    rows = rows.sort(order, nulls_last=True).with_row_index("row")
    is_set_aside = pl.col("state") == LabelState.UNLABELLED
    counted = rows.filter(~IS_EXCLUDED, ~is_set_aside)
    is_model = pl.col("role") == Role.MODEL
    excluded = rows.filter(IS_EXCLUDED, ~is_set_aside).unique(DISTINCT_LABEL, keep="first")
    found = pl.concat(
        [
            excluded.select("row", status=_status(Status.EXCLUDED)),
            rows.filter(is_set_aside).select("row", status=pl.lit(None, pl.UInt8)),
            _of_blanks(counted.filter(~is_model)),
            *map(_of_labels, counted.filter(IS_LABEL, ~is_model).partition_by("role")),
            _of_calls(counted.filter(is_model)),
        ]
    ).sort("row", "status")
    listed = rows[found["row"]].with_columns(found["status"])
    return _with_votes(listed, counted).select(STATUS_COLUMNS)


def _of_blanks(rows: pl.DataFrame) -> pl.DataFrame:
    """A label outranks an abstention, and an abstention a gap."""
    state = pl.col("state")
    return (
        rows.with_columns(best=state.min().over(*RATING, "role"))
        .filter(~IS_LABEL)
        .unique([*RATING, "role", "state"], keep="first")
        .select(
            "row",
            status=pl.when(state != pl.col("best"))
            .then(_status(Status.OUTRANKED))
            .when(state == LabelState.ABSTAINED)
            .then(_status(Status.ABSTAINED))
            .otherwise(_status(Status.MISSING)),
        )
    )


def _of_labels(rows: pl.DataFrame) -> pl.DataFrame:
    """Returns a `row` and a `status` for each change of label, among the rows of one role."""
    role = rows["role"][0]
    is_first = pl.col("is_first") & (role != Role.DISCUSSED)
    return (
        label_changes(rows)
        .filter("is_new")
        .select(
            "row",
            status=pl.when(~is_first)
            .then(_status(Status.REVISED))
            .when(is_first.sum().over(RATING) > 1)
            .then(_status(Status.CONFLICT))
            .otherwise(_status(Status.COUNTED)),
        )
    )


def _of_calls(rows: pl.DataFrame) -> pl.DataFrame:
    """A model's latest calls count, and supersede its earlier ones."""
    rows = rows.with_columns(is_latest=are_latest(rows))
    if "is_copy" in rows:
        rows = rows.remove("is_copy")
    latest, earlier = rows.filter("is_latest"), rows.remove("is_latest")
    distinct = [*RATING, "day", "state", "label"]
    counted = latest.filter(IS_LABEL).unique(distinct, keep="first")
    superseded = (
        pl.when(IS_LABEL).then(_status(Status.REVISED)).otherwise(_status(Status.OUTRANKED))
    )
    return pl.concat(
        [
            counted.select("row", status=_status(Status.COUNTED)),
            _of_blanks(latest),
            earlier.unique(distinct, keep="first").select("row", status=superseded),
        ]
    )


def _with_votes(listed: pl.DataFrame, counted: pl.DataFrame) -> pl.DataFrame:
    """Marks the row that stands for each person's vote.

    That may be a withheld label, if they gave it again once they counted. It then is not withheld.
    """
    settled = settle_roles(counted.filter(pl.col("withheld_by").is_null()))
    voter = [*RATING, "is_tiebreak"]
    is_tiebreak = (pl.col("role") == Role.TIEBREAK).alias("is_tiebreak")
    votes = votes_in(rating_rows(settled)).select(*RATING, is_tiebreak, label="last")
    chosen = (
        listed.with_row_index("place")
        .filter(IS_PERSON, pl.col("status") != Status.EXCLUDED)
        .with_columns(is_tiebreak)
        .join(votes, on=[*voter, "label"], how="semi")
        .sort(pl.col("withheld_by").is_null(), "place")
        .unique(voter, keep="last")
    )
    is_vote = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(chosen["place"].implode())
    return listed.with_columns(is_vote=is_vote, withheld_by=pl.when(~is_vote).then("withheld_by"))
