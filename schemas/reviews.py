"""The review queue and its history."""

import polars as pl

from agreement_core.schemas.columns import QUESTION, RUBRIC, SLICE
from agreement_core.schemas.table import (
    COUNT,
    DAY,
    FLAG,
    NUMBER,
    TEXT,
    TIME,
    Column,
    Table,
    optional,
)

_REVIEW = {"review_id": Column(COUNT, "1, 2, … in the order in which reviews were opened.")}

REVIEWS = Table(
    "reviews",
    "One row per review, open or not. Baseline and recent are those of the night it opened.",
    {
        **_REVIEW,
        **QUESTION,
        **RUBRIC,
        **SLICE,
        "class": optional(TEXT, "The class, if that is the subject."),
        "rater": optional(TEXT, "The rater or the model, if that is the subject."),
        "cause": Column(
            TEXT,
            "agreement_drop, rater, weak_start, judge_drop, accuracy_drop, below_floor, "
            "coverage_drop or mix_shift.",
        ),
        "state": Column(TEXT, "open, acknowledged, resolved, dismissed or recovered."),
        "opened_on": Column(DAY, "The as_of of the run that opened it."),
        "opened_run": Column(COUNT, "That run; see runs."),
        "metric": Column(
            TEXT,
            "The headline, or agreement_with_others, agreement_with_people, "
            "agreement_with_reference, accuracy, accuracy_when_agreed, share_answered, "
            "share_compared, share_identical or share_of_cases.",
        ),
        "weights": Column(TEXT, "How near misses count in the headline."),
        "baseline": optional(
            NUMBER, "The metric before the fall, the level of the rest, or the floor; else NULL."
        ),
        "recent": optional(NUMBER, "The metric since the fall; NULL if undefined."),
        "n_baseline": optional(COUNT, "Cases behind baseline; NULL for a floor."),
        "n_cases": Column(COUNT, "Cases behind recent."),
        "first_day": optional(DAY, "The day of labelling on which it began; NULL for a floor."),
        "last_day": optional(DAY, "The last day of labelling that it covers, once it is closed."),
        "description": Column(TEXT, "What fell, from what to what, in words."),
        "closed_on": optional(DAY, "The as_of of the run that closed it, or of the latest then."),
        "flag": optional(TEXT, "constant, random, inverted or copy, if a flag alone opened it."),
        "partner": optional(TEXT, "For a copy, the other rater."),
        "closes_gate": optional(FLAG, "Whether it closes the gate for people's labels while open."),
        "latest": optional(
            NUMBER, "The metric on its last seven days in review_days, or a floor's now."
        ),
        "n_latest": optional(COUNT, "Cases behind latest."),
        "situation": optional(TEXT, "Where within its subject the fall is; NULL if all over."),
        "predicate": optional(TEXT, "SQL over the attributes of a case, true in that situation."),
        "n_unchecked": optional(COUNT, "Once recovered, its cases that nobody looked at again."),
    },
    rules={"there is one subject": pl.col("class").is_null() | pl.col("rater").is_null()},
    key=list(_REVIEW),
)

REVIEW_EVENTS = Table(
    "review_events",
    "One row per change of a review's state. Rows are never changed.",
    {
        **_REVIEW,
        "changed_at": Column(TIME, "When, in UTC."),
        "changed_by": Column(TEXT, "A person, or 'run N'."),
        "state": Column(TEXT, "The state that the review entered."),
        "note": optional(TEXT, "The reason given."),
    },
)

REVIEW_DAYS = Table(
    "review_days",
    "One row per review and day of labelling, from its baseline to two weeks after its last day.",
    {
        **_REVIEW,
        "day": Column(DAY, "The day of labelling."),
        "value": optional(NUMBER, "The review's metric on that day; NULL if undefined."),
        "n_cases": Column(COUNT, "Cases behind value."),
    },
    key=["review_id", "day"],
)

REVIEW_CASES = Table(
    "review_cases",
    "A few cases of each review that show its trouble, from the days that it covers.",
    {
        **_REVIEW,
        "rank": Column(COUNT, "1 for the one to read first."),
        "case_id": Column(TEXT, "The case."),
        "case_version": Column(TEXT, "The version of the case; '' if none is given."),
        "labelled_on": Column(DAY, "The case's day."),
        "labels": Column(TEXT, "Who gave which label, in one line."),
    },
    key=["review_id", "rank"],
)

REVIEW_SLICES = Table(
    "review_slices",
    "One row per slice that a review's subject has cases in, while the review is open or "
    "acknowledged, or is resolved and still under its floor.",
    {**_REVIEW, **SLICE},
)
