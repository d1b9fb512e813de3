"""Words the reason for each rejected row, and refuses a file that has too many of them."""

import datetime as dt
from collections.abc import Callable

import polars as pl

from agreement_core import limits
from agreement_core.ingest.mapping import last_rows, layout
from agreement_core.ingest.mapping.distinct import Distinct, distinct
from agreement_core.ingest.mapping.labels import RECORD, Reading
from agreement_core.model.labels import REJECTED_COLUMNS
from agreement_core.model.records import FAULT, READ_AT, ROW_NUMBER
from agreement_core.support.cells import quoted

UNREADABLE_TIME = "cannot be read, or does not fit date_format"
_BAD_ROWS_ALLOWED = 2
_BAD_SHARE_ALLOWED = 0.1
_NONE_REJECTED = REJECTED_COLUMNS.to_frame()

# In order of precedence: a row is rejected for one reason.
_REASONS: dict[str, Callable[[str | None], str]] = {
    "case_id": lambda _: "no case id",
    "rater": lambda _: "a label with no rater; if the file is one person's, use `set` to name them",
    "role": lambda cell: (
        f"role {quoted(cell)} is none of independent, discussed, tiebreak, model and reference; "
        "for gold, list the rater under [roles]; "
        'if the column means something else, use set = { role = "independent" }'
    ),
    "labelled_at": lambda cell: (
        f"time {quoted(cell)} {UNREADABLE_TIME}; "
        "write it as 2026-03-25T14:30:00Z or set date_format to its form"
    ),
    "sample_weight": lambda cell: f"sample_weight {quoted(cell)} is not a number above zero",
}


def reasons(
    rows: pl.DataFrame, failures: pl.DataFrame, readings: Distinct[Reading] | None = None
) -> pl.Series | None:
    """Returns why each row is rejected (null for a good row), or None if all rows are good.

    `failures` are Pandera's failure cases. A fault that the reader found comes before them.
    """
    failed = {name: failures.filter(column=name)["index"] for name in failures["column"].unique()}
    found = [rows[FAULT]] if FAULT in rows and rows[FAULT].count() else []
    for column, explain in _REASONS.items():
        if column in failed:
            texts = distinct(rows[failed[column]], column).map(explain).spread(pl.String())
            found.append(_scattered(texts, failed[column], rows.height))
    if readings and "label" in failed:
        found.append(readings.map(lambda reading: reading.answer.fault).spread(pl.String()))
    return pl.select(reason=pl.coalesce(found)).to_series() if found else None


def future_faults(fields: pl.DataFrame, times: pl.Series) -> pl.Series | None:
    """Returns a reason for each time that lay ahead when its row was read, or None if none did."""
    at = (times > fields[READ_AT] + dt.timedelta(days=limits.MAX_DAYS_AHEAD)).arg_true()
    if at.is_empty():
        return None
    texts = distinct(fields[at], "labelled_at").map(
        lambda cell: (
            f"time {quoted(cell)} is more than a day after the row was first read; "
            "fix it, or set date_format if it is misread"
        )
    )
    return _scattered(texts.spread(pl.String()), at, fields.height)


def rejected_rows(rows: pl.DataFrame, reason: pl.Series | None) -> pl.DataFrame:
    """Returns REJECTED_COLUMNS, with a row for each record and reason."""
    if reason is None:
        return _NONE_REJECTED.clone()
    bad = rows.select(RECORD, row_number=ROW_NUMBER, reason=reason).drop_nulls("reason")
    return bad.unique(maintain_order=True).sort("row_number", maintain_order=True).drop(RECORD)


def too_many_rejected(rejected: pl.DataFrame, records: pl.DataFrame) -> str | None:
    """Returns why the file is refused, if over a tenth of its rows and more than two are bad."""
    if rejected.is_empty():
        return None
    footers = [layout.FOOTER, last_rows.FOOTER]  # no label is lost with those
    rejected = rejected.filter(~pl.col("reason").is_in(footers))
    if rejected.height <= _BAD_ROWS_ALLOWED:
        return None
    bad, total = rejected["row_number"].n_unique(), records[ROW_NUMBER].n_unique()
    if bad <= max(_BAD_ROWS_ALLOWED, _BAD_SHARE_ALLOWED * total):
        return None
    by_reason = rejected.group_by("reason").agg(pl.len(), pl.min("row_number"))
    reason, _, row = by_reason.sort(-pl.col("len").cast(pl.Int64), "row_number").row(0)
    return (
        f"{bad:,} of its {total:,} rows are bad, which is more than a tenth. "
        f"Row {row}: {reason.rstrip('.')}."
    )


def _scattered(values: pl.Series, indices: pl.Series, height: int) -> pl.Series:
    """Returns a column of `height` nulls, with `values` placed at `indices`."""
    order = indices.arg_sort()
    return values.clear(height).scatter(indices[order], values[order])
