"""The tables with a row per case or label. The config adds columns for slices and `show`."""

from dataclasses import replace

import polars as pl

from agreement_core.schemas.columns import QUESTION, RUBRIC
from agreement_core.schemas.table import (
    COUNT,
    DAY,
    FLAG,
    NUMBER,
    TEXT,
    TEXT_BY_TEXT,
    TIME,
    Column,
    Table,
    optional,
)

UNIT = ["question", "case_id", "case_version", "rubric_version"]  # what labels meet on
_CASE = {**QUESTION, "case_id": Column(TEXT, "The case.")}
_VERSIONS = {
    "case_version": Column(TEXT, "The version of the case; '' if none is given."),
    **RUBRIC,
}
_VERDICT = {
    "label": optional(
        TEXT, "The reference, else what most current labels say; NULL if there is none."
    ),
    "basis": Column(
        TEXT,
        "reference, unanimous, majority or single; "
        "or with no label, unresolved, mean, unlabelled or withheld.",
    ),
}
_FROM_RUN = {"from_run": Column(COUNT, "The first run in which the case had this label and basis.")}
_WITHOUT_LABEL = ("unresolved", "mean", "unlabelled", "withheld")
_RULES = {
    "the basis says whether there is a label": pl.col("label").is_null()
    == pl.col("basis").is_in(_WITHOUT_LABEL)
}
# These follow the slices. A slice keeps its name, so that one of these may end in `_`.
VOTE_COLUMNS = {
    "share": optional(NUMBER, "The share of its votes that are for exactly its label."),
    "score": optional(NUMBER, "The mean of its votes, if they are grades or numbers."),
}

LABELS = Table(
    "labels",
    "One row per distinct label that was read, in any role.",
    {
        **_CASE,
        **_VERSIONS,
        "rater": Column(TEXT, "Who gave it."),
        "rater_group": optional(TEXT, "Their group, by [raters.NAME] or else `rater_group`."),
        "role": Column(TEXT, "independent, discussed, tiebreak, model, reference or gold."),
        "label": optional(TEXT, "What they said; NULL for a gap or an abstention."),
        "labelled_at": optional(TIME, "When, in UTC; NULL if the row has no time."),
        "labelled_on": Column(DAY, "The day of that, or else of the run that first read it."),
        "path": Column(TEXT, "The first file that brought it."),
        "status": Column(
            TEXT, "counted, revised, conflict, missing, abstained, outranked or excluded."
        ),
        "is_vote": Column(FLAG, "Whether it is this person's vote on this version of the case."),
        "withheld_by": optional(TEXT, "Why it can have no vote: exclusion, review or copy."),
    },
)

CASE_LABELS = Table(
    "case_labels",
    "One row per question and case, in its newest versions: the label for downstream use.",
    {
        **_CASE,
        **_VERSIONS,
        **_VERDICT,
        "n_labels": Column(COUNT, "Its votes: people's current labels, less any withheld."),
        "needs_reassessment": Column(FLAG, "Not yet labelled under the newest rubric version."),
        **_FROM_RUN,
        **VOTE_COLUMNS,
    },
    rules=_RULES,
)
# The rows of `case_labels` never leave DuckDB, so Pandera is given one of each kind.
VERDICTS = replace(CASE_LABELS, columns=_VERDICT)

FORMER_CASE_LABELS = Table(
    "former_case_labels",
    "The rows of case_label_history that have ended.",
    {
        **_CASE,
        **_VERDICT,
        **_FROM_RUN,
        "to_run": optional(COUNT, "The first run in which it no longer had them; NULL if it does."),
    },
    rules={**_RULES, "a span is not empty": pl.col("from_run") < pl.col("to_run")},
)

DISAGREEMENTS = Table(
    "disagreements",
    "One row per case whose first-pass labels differ or conflict.",
    {
        **_CASE,
        **_VERSIONS,
        "labelled_on": Column(DAY, "The day of its second independent label."),
        "labels": Column(TEXT_BY_TEXT, "Each rater's first-pass label, or '(conflict)'."),
        **_VERDICT,
        "resolved": Column(FLAG, "Whether it has a label now, by reference, revision or majority."),
    },
    rules=_RULES,
)
