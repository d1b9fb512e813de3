"""A label that stays as it was while the rest of its row is edited is not a new label.

Its row is a new record all the same. So the ledger lists such labels, and whenever their batches
are mapped, each takes the place and the date of the one in the row that it replaced.
"""

import datetime as dt
from collections.abc import Callable, Collection, Mapping

import polars as pl

from agreement_core.engine.dictionary import encode_labels
from agreement_core.store.ledger import Ledger

SAME_LABEL = [
    "case_no",
    "question",
    "case_version",
    "rubric_version",
    "rater",
    "state",
    "label",
    "labelled_at",
]
# A `state` that no label has. The row then only says that its case was edited between two batches.
_OUTDATED = 255


def _alike(one: str, other: str) -> str:
    return " AND ".join(f"{one}.{key} IS NOT DISTINCT FROM {other}.{key}" for key in SAME_LABEL)


def find_restatements(ledger: Ledger, batch_id: int, run_id: int, lost: pl.DataFrame) -> set[int]:
    """Lists the labels of a new batch that repeat `lost` ones. Returns the batches to map again.

    `lost` is mapped labels, with their `former_batch` and the `first_run` that brought them.
    """
    _list(ledger, batch_id, run_id, lost)
    found = "SELECT DISTINCT former_batch FROM restatements WHERE batch_id = $batch_id"
    formers = {former for (former,) in ledger.rows(found, batch_id=batch_id)}
    return formers | {batch_id} if formers else set()


def _list(ledger: Ledger, batch_id: int, run_id: int, lost: pl.DataFrame) -> None:
    """A label that the batch holds more often than it was lost is given anew, so is not listed."""
    columns = ", ".join(f"old.{key}" for key in SAME_LABEL)
    counted = f"SELECT *, count(*) OVER (PARTITION BY {', '.join(SAME_LABEL)}) AS n"
    ledger.execute(
        f"""INSERT INTO restatements BY NAME
        SELECT $batch_id AS batch_id, $run_id AS run_id, old.former_batch, {columns},
            min(coalesce(earlier.first_run, old.first_run)) AS first_run
        FROM ({counted} FROM lost JOIN case_ids USING (case_id)) AS old
        SEMI JOIN ({counted} FROM labels WHERE batch_id = $batch_id) AS new
            ON {_alike("old", "new")} AND new.n <= old.n
        ANTI JOIN (FROM restatements WHERE batch_id = $batch_id) AS listed
            ON listed.former_batch = old.former_batch AND {_alike("old", "listed")}
        LEFT JOIN restatements AS earlier
            ON earlier.batch_id = old.former_batch AND {_alike("old", "earlier")}
        GROUP BY ALL""",
        lost=encode_labels(lost, ledger.dictionary),
        batch_id=batch_id,
        run_id=run_id,
    )


def renew_restatements(
    ledger: Ledger,
    batches: Collection[int],
    run_id: int,
    labels_of: Callable[[int, int], pl.DataFrame | None],
) -> None:
    """Lists again the restatements of freshly mapped `batches` whose labels have other terms now.

    That follows an alias, a recode or new classes. `labels_of(batch, former batch)` maps the
    former batch as `lost` is in `find_restatements`, or returns None if it cannot.
    """
    if not batches or not ledger.value("SELECT count(*) FROM restatements"):
        return
    mapped = pl.DataFrame({"batch_id": list(batches)})
    own = f"batch_id IN (FROM mapped) AND run_id <= {run_id}"
    ledger.execute(
        f"""UPDATE restatements AS r SET state = {_OUTDATED}, label = NULL WHERE {own}
        AND NOT EXISTS (FROM labels AS l WHERE l.batch_id = r.batch_id AND {_alike("l", "r")})""",
        mapped=mapped,
    )
    outdated = ledger.rows(
        f"""SELECT batch_id, former_batch, min(run_id), list(DISTINCT case_id)
        FROM restatements JOIN case_ids USING (case_no)
        WHERE state = {_OUTDATED} AND {own} GROUP BY ALL ORDER BY batch_id, former_batch""",
        mapped=mapped,
    )
    for batch_id, former_batch, restated_in, case_ids in outdated:
        if (former := labels_of(batch_id, former_batch)) is not None:
            _list(ledger, batch_id, restated_in, former.filter(pl.col("case_id").is_in(case_ids)))


def apply_restatements(
    ledger: Ledger, batches: Collection[int], run_id: int, run_days: Mapping[int, dt.date]
) -> None:
    """Gives the restated labels of newly mapped batches their first dates, as of one run."""
    if not batches or not ledger.value("SELECT count(*) FROM restatements"):
        return
    mapped = pl.DataFrame({"batch_id": list(batches)})
    days = pl.DataFrame({"first_run": list(run_days), "day": list(run_days.values())})
    listed = f"FROM restatements WHERE run_id <= {run_id}"
    for statement in f"""
        UPDATE labels AS l SET copies = copies - 1
        FROM ({listed} AND former_batch IN (FROM mapped)) AS r
        WHERE l.batch_id = r.former_batch AND {_alike("l", "r")};

        DELETE FROM labels WHERE copies = 0;

        UPDATE labels AS l SET
            first_run = r.first_run,
            last_run = CASE WHEN l.last_run = l.first_run THEN r.first_run ELSE l.last_run END,
            day = coalesce(l.labelled_at::DATE, r.day)
        FROM (
            SELECT DISTINCT ON (batch_id, {", ".join(SAME_LABEL)}) *
            FROM ({listed} AND batch_id IN (FROM mapped)) JOIN days USING (first_run)
            ORDER BY first_run
        ) AS r
        WHERE l.batch_id = r.batch_id AND {_alike("l", "r")};

        UPDATE case_attributes AS f SET day = l.day
        FROM (
            SELECT batch_id, case_no, min(day) AS day FROM labels
            WHERE batch_id IN (FROM mapped) AND labelled_at IS NULL GROUP BY ALL
        ) AS l
        WHERE f.batch_id = l.batch_id AND f.case_no = l.case_no AND l.day < f.day
    """.split(";"):
        ledger.execute(statement, mapped=mapped, days=days)
