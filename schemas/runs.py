"""The tables that say what each run read and under which settings."""

import polars as pl

from agreement_core.schemas.columns import AS_OF, RUN, SCOPE
from agreement_core.schemas.table import (
    COUNT,
    DAY,
    FLAG,
    TEXT,
    TEXTS,
    TIME,
    Column,
    Table,
    optional,
)

RUNS = Table(
    "runs",
    "One row per run. The latest is the one with the greatest (as_of, run_id).",
    {
        "run_id": Column(COUNT, "1, 2, … in the order in which runs were made."),
        **AS_OF,
        "labels_until": optional(DAY, "The last day whose labels count; NULL when all do."),
        "finished_at": Column(TIME, "When the run ended, in UTC."),
        "status": Column(TEXT, "ok, or partial when a file was refused or a blocker was found."),
        "project": Column(TEXT, "The project's name in the config."),
        "sample": optional(TEXT, "How the cases were chosen, as the config says."),
        "config": Column(TEXT, "The config as JSON, without defaults and without notify."),
        "config_hash": Column(TEXT, "A fingerprint of that config."),
        "tool_version": Column(TEXT, "The version of agreement that made the run."),
        "n_files": Column(COUNT, "Files that count, refused ones included."),
        "n_rejected": Column(COUNT, "Bad rows that were set aside in them."),
    },
    rules={"status is known": pl.col("status").is_in(["ok", "partial"])},
    latest="latest_run",
)

FILES = Table(
    "files",
    "One row per file that counts now.",
    {
        "path": Column(TEXT, "Relative to the config."),
        "sha256": optional(TEXT, "Of the content last seen."),
        "status": Column(TEXT, "ok, refused, or gone (deleted or moved away; it still counts)."),
        "n_rows": Column(COUNT, "Rows in its last good content."),
        "reason": optional(TEXT, "Why it is refused."),
    },
    rules={
        "a refusal has a reason": (pl.col("status") == "refused") == pl.col("reason").is_not_null()
    },
    key=["path"],
)

REJECTED_ROWS = Table(
    "rejected_rows",
    "One row per bad row in the last good content of each file.",
    {
        "path": Column(TEXT, "The file; see files."),
        "row_number": Column(COUNT, "As a spreadsheet numbers it, header included."),
        "reason": Column(TEXT, "What is wrong with it."),
    },
)

QUESTIONS = Table(
    "questions",
    "One row per run, question and rubric version.",
    {
        **SCOPE,
        "scale": Column(TEXT, "nominal, ordinal, interval, ratio or multilabel."),
        "classes": Column(TEXTS, "The declared classes in order, else all that were seen."),
        "raters": Column(TEXTS, "The independent raters."),
        "is_newest_rubric": Column(FLAG, "Whether this is the question's newest rubric version."),
        "newest_label_on": optional(DAY, "The day of the newest label."),
    },
    key=list(SCOPE),
    latest="latest_questions",
)

NOTES = Table(
    "notes",
    "What a reader of each run's numbers must know, in sentences.",
    {
        **RUN,
        "question": optional(TEXT, "The question concerned; NULL for the whole run."),
        "rubric_version": optional(TEXT, "The rubric version concerned; NULL for the whole run."),
        "topic": Column(TEXT, "A fixed word for the kind of note."),
        "note": Column(TEXT, "The note."),
        "severity": Column(
            TEXT, "note, or blocker, which makes the run partial and closes the gate."
        ),
        "blocker_id": optional(TEXT, "What [checks] accept lists to confirm a blocker as meant."),
    },
    latest="latest_notes",
)

STORE_INFO = Table(
    "store_info",
    "One row: what wrote this file.",
    {
        "format_version": Column(COUNT, "The version of the store's format."),
        "tool_version": Column(TEXT, "The version of agreement that wrote it."),
        "generation": Column(TEXT, "Changes whenever the file has to be written from nothing."),
    },
)
