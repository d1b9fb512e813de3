"""The tables with a row per case. The config adds a column for each slice and shown attribute."""

import polars as pl

from agreement_core.schemas.columns import QUESTION, RUBRIC
from agreement_core.schemas.table import (
    COUNT,
    DAY,
    FLAG,
    TEXT,
    TEXT_BY_TEXT,
    Column,
    Table,
    optional,
)

_CASE = {**QUESTION, "case_id": Column(TEXT, "The case.")}
_VERSIONS = {
    "case_version": Column(TEXT, "The version of the case; '' if none is given."),
    **RUBRIC,
}
_VERDICT = {
    "label": optional(
        TEXT, "The reference, else what most current labels say; NULL if there is none."
    ),
    "basis": Column(TEXT, "reference, unanimous, majority, single, unresolved or unlabelled."),
}
_FROM_RUN = {"from_run": Column(COUNT, "The first run in which the case had this label and basis.")}
_RULES = {
    "exactly the unresolved and the unlabelled lack a label": pl.col("label").is_null()
    == pl.col("basis").is_in(["unresolved", "unlabelled"])
}

CASE_LABELS = Table(
    "case_labels",
    "One row per question and case, in its newest versions: the label for downstream use.",
    {
        **_CASE,
        **_VERSIONS,
        **_VERDICT,
        "n_labels": Column(COUNT, "Current labels on the case, a tiebreak's included."),
        "needs_reassessment": Column(FLAG, "Not yet labelled under the newest rubric version."),
        **_FROM_RUN,
    },
    rules=_RULES,
)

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
