"""Keeps `units`, `ratings` and the counts in step with `labels`, a range of cases at a time.

There is one path: a first run is a night on which every case is touched.
"""

import datetime as dt
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.slices import Slicer, needed, slice_columns
from agreement_core.engine.align.units import Aligned, align
from agreement_core.engine.count import COUNT_TABLES, Part, count
from agreement_core.store import counts
from agreement_core.store.attributes import attribute_columns, load_attributes
from agreement_core.store.counts import CountWriter, Movement
from agreement_core.store.ledger import Ledger, script
from agreement_core.store.outline import AlignmentState
from agreement_core.support.progress import Progress
from agreement_core.support.threads import one_ahead

_ROWS_AT_ONCE = 500_000
_IN_RANGE = "case_no BETWEEN $low AND $high"
_TOUCHED = f"{_IN_RANGE} AND case_no IN (SELECT case_no FROM touched WHERE {_IN_RANGE})"


def create_tables(ledger: Ledger, slices: list[str]) -> None:
    """Empties the aligned cases and their counts, or their temporary twins if those are in use."""
    temporary = "TEMPORARY" if _on_scratch(ledger) else ""
    columns = "".join(f"{name} INTEGER NOT NULL, " for name in slices)
    ledger.execute(script("cases.sql").format(temporary=temporary, slices=columns))
    counts.create_tables(ledger, temporary)


def use_scratch(ledger: Ledger, wanted: bool) -> None:
    """Hides the cases and counts behind empty temporary tables of the same names, or shows them.

    Scratch tables last as long as the connection, so each day of a backfill adds to the last.
    """
    if wanted == _on_scratch(ledger):
        return
    if wanted:
        ledger.execute("CREATE TEMPORARY TABLE touched (case_no INTEGER NOT NULL)")
        create_tables(ledger, slices=[])
        return
    twins = [f"{kind}_{name}" for name in COUNT_TABLES for kind in ("total", "daily")]
    for name in ["touched", "units", "ratings", "alignment", *twins]:
        ledger.execute(f"DROP TABLE IF EXISTS temp.{name}")


def _on_scratch(ledger: Ledger) -> bool:
    found = "SELECT count(*) FROM duckdb_tables() WHERE temporary AND table_name = 'touched'"
    return bool(ledger.value(found))


def discard_alignment(ledger: Ledger) -> None:
    """Makes the next `realign` start from nothing."""
    if outline := AlignmentState.stored(ledger):
        outline.model_copy(update={"settings": "discarded"}).save(ledger)


def realign(
    ledger: Ledger, config: Config, cutoff: dt.date, run_id: int, progress: Progress
) -> tuple[AlignmentState, Movement]:
    """Replaces the units and counts of the touched cases. They stay listed in `touched`."""
    outline, earlier = AlignmentState.survey(ledger, config, cutoff), AlignmentState.stored(ledger)
    movement = Movement(everything=earlier is None or not outline.continues(earlier))
    writer = CountWriter(ledger, movement)
    if earlier is None or movement.everything:
        create_tables(ledger, slice_columns(config))
        ledger.execute("DELETE FROM touched; INSERT INTO touched SELECT case_no FROM case_ids")
    else:
        _touch_between(ledger, earlier.cutoff, cutoff)
        _retract(ledger, earlier, writer)

    slicer, dictionary = (
        Slicer(config, outline.types, list(attribute_columns(ledger))),
        ledger.dictionary,
    )
    attributes = needed(config, list(slicer.known), config.slices)
    touched = _IN_RANGE if movement.everything else _TOUCHED

    def load(bounds: dict[str, int]) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = f"WHERE {touched} AND day <= $cutoff"
        labels = ledger.frame(
            f"SELECT * EXCLUDE (batch_id) FROM labels {rows}", cutoff=cutoff, **bounds
        )
        cases = labels["case_no"].unique().to_frame()
        return labels, load_attributes(ledger, cases, attributes, cutoff)

    def work(loaded: tuple[pl.DataFrame, pl.DataFrame]) -> tuple[Aligned, list[Part]]:
        aligned = align(loaded[0], outline.rubrics, dictionary)
        aligned = Aligned(slicer.add_slices(aligned.units, loaded[1], dictionary), aligned.ratings)
        return aligned, list(count(aligned, outline.crowded))

    ranges = case_ranges(
        ledger, f"labels WHERE {touched} AND day <= DATE '{cutoff}'", **_span(ledger)
    )
    units, ratings = ledger.appender("units"), ledger.appender("ratings")
    for aligned, parts in one_ahead(work, map(load, progress.track("Aligning", ranges))):
        units.add(aligned.units.with_columns(run_id=pl.lit(run_id, pl.Int32)))
        ratings.add(aligned.ratings)
        writer.add(parts, sign=1)
    units.flush()
    ratings.flush()
    writer.merge()
    outline.save(ledger)
    ledger.save_dictionary()
    return outline, movement


def _touch_between(ledger: Ledger, one: dt.date, other: dt.date) -> None:
    if one != other:
        ledger.execute(
            """INSERT INTO touched
            SELECT DISTINCT case_no FROM labels WHERE day > $low AND day <= $high""",
            low=min(one, other),
            high=max(one, other),
        )


def _retract(ledger: Ledger, earlier: AlignmentState, writer: CountWriter) -> None:
    for bounds in case_ranges(ledger, f"units WHERE {_TOUCHED}", "n_labels + 1", **_span(ledger)):
        stored = []
        for table in ("units", "ratings"):
            stored.append(ledger.frame(f"FROM {table} WHERE {_TOUCHED}", **bounds))
            ledger.execute(f"DELETE FROM {table} WHERE {_TOUCHED}", **bounds)
        writer.add(count(Aligned(*stored), earlier.crowded), sign=-1)


def _span(ledger: Ledger) -> dict[str, Any]:
    """Bounds on the touched cases, which let DuckDB skip the rest of history unread."""
    return ledger.frame("SELECT min(case_no) AS low, max(case_no) AS high FROM touched").row(
        0, named=True
    )


def case_ranges(ledger: Ledger, rows: str, size: str = "1", **inputs: Any) -> list[dict[str, int]]:
    """The `low` and `high` case numbers that cut some rows into parts of a bounded size."""
    blocks = ledger.frame(
        f"""SELECT min(case_no) AS low, max(case_no) AS high, sum({size})::BIGINT AS n
        FROM {rows} GROUP BY case_no >> 8 ORDER BY low""",
        **inputs,
    )
    part = (pl.col("n").cum_sum() - pl.col("n")) // _ROWS_AT_ONCE
    parts = blocks.group_by(part, maintain_order=True).agg(pl.min("low"), pl.max("high"))
    return parts.drop("n").to_dicts()


def record_case_labels(ledger: Ledger, run_id: int) -> None:
    """Brings the history of the touched cases up to date."""
    span = _span(ledger)
    ledger.execute(
        f"""UPDATE label_history AS h SET to_run = $run_id
        WHERE {_TOUCHED} AND to_run IS NULL AND NOT EXISTS (
            FROM units AS u
            WHERE u.case_no BETWEEN $low AND $high AND u.newest
                AND u.case_no = h.case_no AND u.question = h.question
                AND u.label IS NOT DISTINCT FROM h.label AND u.basis = h.basis
        )""",
        run_id=run_id,
        **span,
    )
    ledger.execute(
        """INSERT INTO label_history
        SELECT case_no, question, label, basis, $run_id, NULL
        FROM (FROM units WHERE case_no BETWEEN $low AND $high AND newest AND run_id = $run_id)
        ANTI JOIN (FROM label_history WHERE case_no BETWEEN $low AND $high AND to_run IS NULL)
            USING (case_no, question)""",
        run_id=run_id,
        **span,
    )


def clear_touched(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM touched")
