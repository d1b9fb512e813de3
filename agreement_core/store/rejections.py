"""Withdraws the labels of work that a tool marks as rejected.

They move from `labels` to `withdrawn_labels`, so that no query has to know of rejections, and they
move back if the rejection stops counting.
"""

from agreement_core.store.ledger import Ledger

# A label that is later than a rejection is the work done again, or approved after all.
_WITHDRAWS = """
    l.case_no = r.case_no AND l.question = r.question AND l.rater = r.rater
    AND l.case_version = r.case_version AND l.rubric_version = r.rubric_version
    AND CASE
        WHEN l.labelled_at <> r.labelled_at THEN l.labelled_at < r.labelled_at
        WHEN l.last_run <> r.last_run THEN l.last_run < r.last_run
        ELSE l.batch_id <> r.batch_id OR coalesce(l.labelled_at = r.labelled_at, false)
    END"""
_IS_REJECTED = f"EXISTS (FROM rejections AS r WHERE {_WITHDRAWS})"


def apply_rejections(ledger: Ledger) -> set[int]:
    """Moves labels out or back, and touches their cases. Returns the batches that they are of."""
    batches: set[int] = set()
    if not ledger.value("SELECT EXISTS (FROM rejections) OR EXISTS (FROM withdrawn_labels)"):
        return batches
    for source, target, test in (
        ("withdrawn_labels", "labels", f"NOT {_IS_REJECTED}"),
        ("labels", "withdrawn_labels", _IS_REJECTED),
    ):
        rows = f"FROM {source} AS l WHERE {test}"
        if not (moved := ledger.frame(rows)).is_empty():
            ledger.execute(f"DELETE {rows}")
            ledger.insert(target, moved)
            ledger.insert("touched", moved.select("case_no").unique())
            batches.update(moved["batch_id"].unique())
    return batches


def count_withdrawn(ledger: Ledger, run_id: int) -> dict[int, int]:
    """Counts the labels that counted until this run rejected them, by the rejection's batch."""
    return dict(
        ledger.rows(
            f"""SELECT batch_id, count(*) FROM (
                SELECT min(r.batch_id) AS batch_id
                FROM withdrawn_labels AS l JOIN rejections AS r ON {_WITHDRAWS}
                WHERE l.first_run < $run_id AND l.label IS NOT NULL
                GROUP BY l.case_no, l.question, l.case_version, l.rubric_version, l.rater, l.label
                HAVING min(r.first_run) = $run_id
            ) GROUP BY ALL""",
            run_id=run_id,
        )
    )
