"""The queries about labels that are left out because of other rows, or of a changed config."""

import datetime as dt
from collections.abc import Collection
from functools import cache

import polars as pl

from agreement_core.config import Config
from agreement_core.engine.align.scopes import Scope
from agreement_core.engine.answers import FIRST_ANSWER
from agreement_core.engine.dictionary import label_kind
from agreement_core.model.answers import Stray
from agreement_core.model.codes import Role
from agreement_core.model.scales import scale_for
from agreement_core.store.ledger import Ledger
from agreement_core.support.normalize import is_set
from agreement_core.support.sql import is_among


def label_uses(ledger: Ledger, config: Config, cutoff: dt.date) -> pl.DataFrame:
    """Returns `question, role, label, n`, for the questions that may have a stray label."""
    dictionary = ledger.dictionary
    with_lists = cache(lambda: {kind for kind, _, text in dictionary.rows if is_set(text)})

    def may_have_one(question: int, has_reference: bool) -> bool:
        settings, own = config.question(dictionary.spelling(question)), label_kind(question)
        if not scale_for("", settings).takes_any_word:
            return False
        return (has_reference and not settings.classes) or (
            settings.scale is None and own in with_lists()
        )

    spans = f"SELECT question, bool_or(role = {Role.REFERENCE}) FROM label_spans GROUP BY ALL"
    questions = [row[0] for row in ledger.rows(spans) if may_have_one(*row)]
    return ledger.frame(
        f"""SELECT question, role, label, count(*) AS n FROM labels
        WHERE {is_among("question", questions)} AND day <= $cutoff AND label < {FIRST_ANSWER}
        GROUP BY ALL""",
        cutoff=cutoff,
    )


def labels_per_rater(ledger: Ledger, scope: Scope) -> pl.DataFrame:
    """Returns `role, rater, n, n_control` for one question and rubric version."""
    return ledger.frame(
        """SELECT role, rater, sum(n)::BIGINT AS n, sum(n_control)::BIGINT AS n_control
        FROM total_usage WHERE question = $question AND rubric_version = $rubric GROUP BY ALL""",
        question=scope[0],
        rubric=scope[1],
    )


def multilabel_questions(ledger: Ledger) -> set[str]:
    """Returns the folded names of the questions that some counted file shows to take sets."""
    rows = ledger.rows("SELECT unnest(multilabel) FROM known_files WHERE is_counted")
    return {name for (name,) in rows}


def touch_strays(ledger: Ledger, before: Collection[Stray], now: Collection[Stray]) -> None:
    """Touches the cases with a label that has become a stray, or has stopped being one."""
    if changed := {stray.label for stray in before} ^ {stray.label for stray in now}:
        cases = f"SELECT DISTINCT case_no FROM labels WHERE {is_among('label', changed)}"
        ledger.execute(f"INSERT INTO touched {cases}")


def cases_with_two_weights(ledger: Ledger) -> pl.DataFrame:
    """Returns the `case_id` of each, with each `batch_id` that has rows of it."""
    if not ledger.value("SELECT count(*) FROM units WHERE weights_differ"):
        return pl.DataFrame(schema={"case_id": pl.String, "batch_id": pl.Int32})
    return ledger.frame(
        """SELECT DISTINCT case_id, batch_id FROM labels
        SEMI JOIN (FROM units WHERE weights_differ)
            USING (case_no, question, rubric_version, case_version)
        JOIN case_ids USING (case_no)"""
    )


def replace_rejections(ledger: Ledger, reason: str, rows: pl.DataFrame) -> None:
    """Makes `rows`, of `path` and `row_number`, the only rejected rows with this reason."""
    ledger.execute("DELETE FROM published.rejected_rows WHERE reason = $reason", reason=reason)
    ledger.execute(
        """INSERT INTO published.rejected_rows BY NAME
        SELECT *, $reason AS reason FROM bad ORDER BY ALL""",
        bad=rows,
        reason=reason,
    )
