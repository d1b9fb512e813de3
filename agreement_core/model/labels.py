"""The labels, case attributes and rejected rows that mapping makes of a file's records."""

from dataclasses import dataclass, field

import polars as pl

DEFAULT_QUESTION = "label"  # the name of the question where the rows name none
# `ground_truth` is a reference that the tool made from this same rater's own label.
ROLE = pl.Enum(["independent", "discussed", "tiebreak", "model", "reference", "ground_truth"])
# `unlabelled` is a case that nobody was given: it has no rater and is not a missing label.
STATE = pl.Enum(["label", "abstained", "missing", "unlabelled"])

LABEL_COLUMNS = pl.Schema(
    {
        "case_id": pl.String(),
        "question": pl.Categorical(),
        "case_version": pl.Categorical(),  # '' when absent
        "rubric_version": pl.Categorical(),  # '' when absent
        "rater": pl.Categorical(),
        "role": ROLE,
        "state": STATE,
        "label": pl.Categorical(),  # null unless the state is `label`; '' is the empty set
        "labelled_at": pl.Datetime("us"),  # UTC, or null
        "sample_weight": pl.Float64(),  # or null
    }
)
GIVEN_BY = "#rater"
ATTRIBUTE_KEYS = pl.Schema(
    {
        "case_id": pl.String(),
        "case_version": pl.Categorical(),  # null: true of every version
        "labelled_at": pl.Datetime("us"),
        GIVEN_BY: pl.Categorical(),  # null unless the row is one rater's
    }
)
REJECTED_COLUMNS = pl.Schema({"row_number": pl.Int64(), "reason": pl.String()})


@dataclass(frozen=True)
class Mapped:
    """The result of mapping some records under one source of the config."""

    labels: pl.DataFrame  # LABEL_COLUMNS; names are trimmed, and compared by `normalize.fold`
    case_attributes: pl.DataFrame  # ATTRIBUTE_KEYS, then a String column for each folded name
    rejected: pl.DataFrame  # REJECTED_COLUMNS
    multilabel: frozenset[str] = frozenset()  # questions whose answers are sets
    day_first: bool | None = None  # whether 03/04 is 3 April, if these records' dates show it
    refusal: str | None = None  # why a file of just these records must be refused, if it must
    notes: tuple[str, ...] = ()  # what looks like a mistake but may not be one, as sentences
    unsettled: tuple[tuple[str, str], ...] = ()  # question and cell of each `NA` taken as a gap
    # LABEL_COLUMNS, with no label: the work that a tool marks as rejected
    rejections: pl.DataFrame = field(default_factory=LABEL_COLUMNS.to_frame)
