"""Keeps what an earlier release published, when a command must align its latest run again.

Today's rules may give a case another label or basis. That is news for the next run to publish, and
must not rewrite the history of a run that is over.
"""

from agreement_core.model.codes import Basis
from agreement_core.store.ledger import Ledger

_MARK = "holds_earlier_labels"


def keep_published_labels(ledger: Ledger, only_new_basis: bool) -> None:
    """Gives each aligned case the label and basis that its history ends with.

    With `only_new_basis` it changes only what format 1 called `unresolved`: `unlabelled`, `mean`,
    and a set's majority that is taken class by class.
    """
    is_renamed = f"""h.basis = {Basis.UNRESOLVED.value} AND (
        u.basis IN ({Basis.UNLABELLED.value}, {Basis.MEAN.value})
        OR u.basis = {Basis.MAJORITY.value} AND 2 * u.n_for <= u.n_votes
    )"""
    differs = "(u.basis <> h.basis OR u.label IS DISTINCT FROM h.label)"
    ledger.execute(f"""
        UPDATE units AS u SET label = h.label, basis = h.basis FROM label_history AS h
        WHERE h.to_run IS NULL AND u.newest AND u.case_no = h.case_no AND u.question = h.question
            AND {is_renamed if only_new_basis else differs}
    """)
    ledger.set_meta(_MARK, "true")


def drop_empty_spans(ledger: Ledger) -> None:
    """Drops the labels that a run, aligned again, both gave and took back."""
    ledger.execute("DELETE FROM label_history WHERE from_run = to_run")


def release_published_labels(ledger: Ledger) -> bool:
    """Returns whether labels were kept. If so, the caller must align every case again."""
    were_kept = ledger.meta(_MARK) is not None
    ledger.execute("DELETE FROM meta WHERE key = $key", key=_MARK)
    return were_kept
