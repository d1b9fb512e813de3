"""The aligned cases in the ledger: `units`, `ratings`, their labels' history, and `touched`.

A case is touched from when one of its rows changes until it has been aligned again.
"""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from agreement_core.engine.align.units import Aligned
from agreement_core.engine.count import COUNT_TABLES
from agreement_core.store import counts
from agreement_core.store.ledger import BYTES_AT_ONCE, Ledger, script

CaseRange = dict[str, int]  # the `low` and the `high` case number of a part of bounded size

_ALIGNED = ("units", "ratings", "calls", "label_statuses", "memberships")
_ROWS_AT_ONCE = 500_000
IN_RANGE = "case_no BETWEEN $low AND $high"
IS_TOUCHED = f"{IN_RANGE} AND case_no IN (SELECT case_no FROM touched WHERE {IN_RANGE})"


def create_tables(ledger: Ledger, slices: list[str]) -> None:
    """Empties the aligned cases and their counts, or their temporary twins if those are in use."""
    temporary = "TEMPORARY" if _on_scratch(ledger) else ""
    columns = "".join(f"{name} INTEGER NOT NULL, " for name in slices)
    ledger.execute(script("cases.sql").format(temporary=temporary, slices=columns))
    counts.create_tables(ledger, temporary)


def use_scratch(ledger: Ledger, wanted: bool) -> None:
    """Hides the cases and counts behind empty temporary tables of the same names, or shows them.

    A run for an earlier day works on those. They last as long as the connection, so each day of
    a backfill adds to the last.
    """
    if wanted == _on_scratch(ledger):
        return
    if wanted:
        for name in ("touched", "fingerprints"):
            ledger.execute(f"CREATE TEMPORARY TABLE {name} AS FROM {name} LIMIT 0")
        create_tables(ledger, slices=[])
        return
    twins = [f"{kind}_{name}" for name in COUNT_TABLES for kind in ("total", "daily")]
    for name in ["touched", "fingerprints", *_ALIGNED, "alignment", *twins]:
        ledger.execute(f"DROP TABLE IF EXISTS temp.{name}")


def _on_scratch(ledger: Ledger) -> bool:
    found = "SELECT count(*) FROM duckdb_tables() WHERE temporary AND table_name = 'touched'"
    return bool(ledger.value(found))


def touch_all(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM touched; INSERT INTO touched SELECT case_no FROM case_ids")


def touch_between(ledger: Ledger, one: dt.date, other: dt.date) -> None:
    """Touches the cases with a label that counts up to one of two days, and not up to the other."""
    if one != other:
        ledger.execute(
            """INSERT INTO touched
            SELECT DISTINCT case_no FROM labels WHERE day > $low AND day <= $high""",
            low=min(one, other),
            high=max(one, other),
        )


def load_touched(ledger: Ledger) -> Iterator[Aligned]:
    """Yields the stored units, ratings and calls of the touched cases, a part at a time."""
    for bounds in case_ranges(
        ledger, f"units WHERE {IS_TOUCHED}", "n_labels + 1", **touched_span(ledger)
    ):
        units, ratings, calls, memberships = (
            ledger.frame(f"FROM {table} WHERE {IS_TOUCHED}", **bounds)
            for table in ("units", "ratings", "calls", "memberships")
        )
        yield Aligned(units, ratings, calls, memberships=memberships)


def drop_touched(ledger: Ledger) -> None:
    """Deletes what alignment stored of the touched cases."""
    span = touched_span(ledger)
    for table in _ALIGNED if span["low"] is not None else ():
        ledger.execute(f"DELETE FROM {table} WHERE {IS_TOUCHED}", **span)


class TouchedLabels:
    """The labels of the touched cases up to a day, in `ranges` that fit in memory."""

    def __init__(self, ledger: Ledger, cutoff: dt.date, are_all: bool, left_out: list[int]) -> None:
        self.ledger = ledger
        self._rows = (
            f"labels WHERE {IN_RANGE if are_all else IS_TOUCHED} AND day <= DATE '{cutoff}'"
        )
        self._rows += "".join(f" AND question <> {question}" for question in left_out)
        self.ranges = case_ranges(ledger, self._rows, **touched_span(ledger))

    def load(self, bounds: CaseRange) -> pl.DataFrame:
        return self.ledger.frame(f"FROM {self._rows}", **bounds)


@contextmanager
def adding_cases(ledger: Ledger, run_id: int) -> Iterator[Callable[[Aligned], None]]:
    """Yields a function that stores aligned cases. Queries see them after the block."""
    units, ratings, calls, statuses, memberships = map(ledger.appender, _ALIGNED)

    def add(aligned: Aligned) -> None:
        units.add(aligned.units.with_columns(run_id=pl.lit(run_id, pl.Int32)))
        ratings.add(aligned.ratings)
        calls.add(aligned.calls)
        if aligned.statuses is not None:
            statuses.add(aligned.statuses)
        if aligned.memberships is not None:
            memberships.add(aligned.memberships)

    yield add
    for table in (units, ratings, calls, statuses, memberships):
        table.flush()


def touched_span(ledger: Ledger) -> dict[str, Any]:
    """Returns bounds on the touched cases, which let DuckDB skip the rest of history unread."""
    return ledger.frame("SELECT min(case_no) AS low, max(case_no) AS high FROM touched").row(
        0, named=True
    )


def case_ranges(ledger: Ledger, rows: str, size: str = "1", **inputs: Any) -> list[CaseRange]:
    """Cuts some rows into parts of a bounded size, which counts their cases' long texts too."""
    blocks = ledger.frame(
        f"""SELECT low, high, (n + coalesce(n_texts, 0))::BIGINT AS n FROM (
            SELECT case_no >> 8 AS block, min(case_no) AS low, max(case_no) AS high, sum({size}) n
            FROM {rows} GROUP BY block
        ) LEFT JOIN (
            SELECT case_no >> 8 AS block, sum(n_bytes) * {_ROWS_AT_ONCE / BYTES_AT_ONCE} AS n_texts
            FROM case_attributes WHERE n_bytes IS NOT NULL GROUP BY block
        ) USING (block) ORDER BY low""",
        **inputs,
    )
    part = (pl.col("n").cum_sum() - pl.col("n")) // _ROWS_AT_ONCE
    parts = blocks.group_by(part, maintain_order=True).agg(pl.min("low"), pl.max("high"))
    return parts.drop("n").to_dicts()


def record_case_labels(ledger: Ledger, run_id: int) -> None:
    """Brings the history of the touched cases up to date."""
    span = touched_span(ledger)
    ledger.execute(
        f"""UPDATE label_history AS h SET to_run = $run_id
        WHERE {IS_TOUCHED} AND to_run IS NULL AND NOT EXISTS (
            FROM units AS u
            WHERE u.case_no BETWEEN $low AND $high AND u.newest
                AND u.case_no = h.case_no AND u.question = h.question
                AND u.label IS NOT DISTINCT FROM h.label AND u.basis = h.basis
        )""",
        run_id=run_id,
        **span,
    )
    ledger.execute(
        f"""INSERT INTO label_history
        SELECT case_no, question, label, basis, $run_id, NULL
        FROM (FROM units WHERE {IN_RANGE} AND newest AND run_id = $run_id)
        ANTI JOIN (FROM label_history WHERE {IN_RANGE} AND to_run IS NULL)
            USING (case_no, question)""",
        run_id=run_id,
        **span,
    )


def clear_touched(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM touched")


def rubrics_in_use(ledger: Ledger) -> pl.DataFrame:
    """Returns, by name, each question and rubric version that supplies a row of `case_labels`."""
    terms = ledger.frame(
        "SELECT DISTINCT question, rubric_version FROM units WHERE newest AND n_labels > 0"
    )
    return pl.DataFrame(map(ledger.dictionary.decode, terms))
