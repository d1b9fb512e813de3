"""Keeps `units`, `ratings` and the counts in step with `labels`, a range of cases at a time.

There is one path: a first run is a night on which every case is touched.
"""

import datetime as dt
from collections.abc import Iterator

import polars as pl

from agreement_core.config import Config
from agreement_core.pairing.align import UNITS_PER_CASE, Aligned, align
from agreement_core.pairing.count import COUNT_TABLES, count
from agreement_core.pairing.slices import Slicer, needed, slice_columns
from agreement_core.progress import Progress
from agreement_core.store import counts
from agreement_core.store.counts import CountWriter, Movement
from agreement_core.store.labels import attribute_columns, load_facts
from agreement_core.store.ledger import Ledger, script
from agreement_core.store.outline import Outline

_ROWS_AT_ONCE = 1_000_000
_IN_RANGE = """case_no BETWEEN $low AND $high
    AND case_no IN (SELECT case_no FROM touched WHERE case_no BETWEEN $low AND $high)"""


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
    if outline := Outline.stored(ledger):
        outline.model_copy(update={"settings": "discarded"}).save(ledger)


def realign(
    ledger: Ledger, config: Config, cutoff: dt.date, run_id: int, progress: Progress
) -> tuple[Outline, Movement]:
    """Replaces the units and counts of the touched cases. They stay listed in `touched`."""
    outline, earlier = Outline.survey(ledger, config, cutoff), Outline.stored(ledger)
    movement = Movement(everything=earlier is None or not outline.continues(earlier))
    writer = CountWriter(ledger, movement)
    if earlier is None or movement.everything:
        create_tables(ledger, slice_columns(config))
        ledger.execute("DELETE FROM touched; INSERT INTO touched SELECT case_no FROM case_ids")
    else:
        _touch_between(ledger, earlier.cutoff, cutoff)
        _retract(ledger, earlier, writer)

    slicer = Slicer(config, outline.types)
    attributes = needed(config, list(attribute_columns(ledger)), config.slices)
    for low, high in progress.track("Aligning", list(_ranges(ledger, "labels", cutoff))):
        labels = ledger.frame(
            f"SELECT * EXCLUDE (batch_id) FROM labels WHERE {_IN_RANGE} AND day <= $cutoff",
            low=low,
            high=high,
            cutoff=cutoff,
        )
        aligned = align(labels, outline.rubrics, ledger.terms)
        facts = load_facts(ledger, aligned.units, attributes, cutoff)
        units = slicer.add_slices(aligned.units, facts, ledger.terms)
        case_no = (pl.col("unit") // UNITS_PER_CASE).cast(pl.Int32)
        ledger.insert("units", units.with_columns(run_id=pl.lit(run_id, pl.Int32)))
        ledger.insert("ratings", aligned.ratings.with_columns(case_no=case_no))
        writer.add(count(Aligned(units, aligned.ratings), outline.crowded), sign=1)
    writer.merge()
    outline.save(ledger)
    ledger.save_terms()
    return outline, movement


def _touch_between(ledger: Ledger, one: dt.date, other: dt.date) -> None:
    if one != other:
        ledger.execute(
            """INSERT INTO touched
            SELECT DISTINCT case_no FROM labels WHERE day > $low AND day <= $high""",
            low=min(one, other),
            high=max(one, other),
        )


def _retract(ledger: Ledger, earlier: Outline, writer: CountWriter) -> None:
    for low, high in list(_ranges(ledger, "units", dt.date.max)):
        stored = [
            ledger.frame(f"FROM {table} WHERE {_IN_RANGE}", low=low, high=high)
            for table in ("units", "ratings")
        ]
        writer.add(count(Aligned(*stored), earlier.crowded), sign=-1)
        for table in ("units", "ratings"):
            ledger.execute(f"DELETE FROM {table} WHERE {_IN_RANGE}", low=low, high=high)


def _ranges(ledger: Ledger, table: str, cutoff: dt.date) -> Iterator[tuple[int, int]]:
    """Ranges of case numbers that each hold a bounded number of rows of touched cases."""
    ((low, high),) = ledger.rows("SELECT min(case_no), max(case_no) FROM touched")
    if low is None:
        return
    yield from ledger.rows(
        f"""WITH blocks AS (
            SELECT min(case_no) AS low, max(case_no) AS high,
                sum({"n_labels + 1" if table == "units" else "1"}) AS n
            FROM {table} WHERE {_IN_RANGE} AND day <= $cutoff GROUP BY case_no // 256
        ), running AS (
            SELECT *, (sum(n) OVER (ORDER BY low) - n) // {_ROWS_AT_ONCE} AS part FROM blocks
        )
        SELECT min(low), max(high) FROM running GROUP BY part ORDER BY 1""",
        low=low,
        high=high,
        cutoff=cutoff,
    )


def record_case_labels(ledger: Ledger, run_id: int) -> None:
    """Brings the history of the touched cases up to date."""
    ((low, high),) = ledger.rows("SELECT min(case_no), max(case_no) FROM touched")
    if low is None:
        return
    ledger.execute(
        f"""UPDATE label_history AS h SET to_run = $run_id
        WHERE {_IN_RANGE} AND to_run IS NULL AND NOT EXISTS (
            FROM units AS u
            WHERE u.case_no BETWEEN $low AND $high AND u.newest
                AND u.case_no = h.case_no AND u.question = h.question
                AND u.label IS NOT DISTINCT FROM h.label AND u.basis = h.basis
        )""",
        low=low,
        high=high,
        run_id=run_id,
    )
    ledger.execute(
        """INSERT INTO label_history
        SELECT case_no, question, label, basis, $run_id, NULL
        FROM (FROM units WHERE case_no BETWEEN $low AND $high AND newest AND run_id = $run_id)
        ANTI JOIN (FROM label_history WHERE case_no BETWEEN $low AND $high AND to_run IS NULL)
            USING (case_no, question)""",
        low=low,
        high=high,
        run_id=run_id,
    )


def clear_touched(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM touched")
