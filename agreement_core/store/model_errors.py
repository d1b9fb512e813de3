"""Queries on the cases where a model's latest calls differ from the case's label."""

from collections.abc import Iterator

import polars as pl

from agreement_core.engine.align.scopes import Scope
from agreement_core.store.cases import IN_RANGE, case_ranges
from agreement_core.store.ledger import Ledger
from agreement_core.support.sql import in_scope

_IS_WRONG = "NOT coalesce(c.agrees, c.label = u.label)"


def _checked(cases: str, units: str) -> str:
    """Returns SQL for each `unit` and `model` where both the model and the case have a label."""
    return f"""
        SELECT unit, model, any_value(calls) AS calls, sum(k)::BIGINT AS n_calls,
            coalesce(sum(k) FILTER ({_IS_WRONG}), 0)::BIGINT AS n_wrong,
            list(struct_pack(model_label := c.label, k)) FILTER ({_IS_WRONG}) AS wrong
        FROM (FROM calls WHERE {cases} AND next_day IS NULL AND label IS NOT NULL) AS c
        JOIN (FROM units WHERE {cases} AND {units} AND label IS NOT NULL) AS u USING (unit)
        GROUP BY ALL"""


def erring_units(ledger: Ledger, since: int, slices: list[str]) -> Iterator[pl.DataFrame]:
    """Yields in parts the errors on the newest units that were aligned after the run `since`.

    `wrong` lists each `model_label` that differs from the case's, with its number of calls `k`.
    """
    if not ledger.value("SELECT EXISTS (FROM calls)"):
        return
    changed = "run_id > $since AND newest"
    for bounds in case_ranges(ledger, f"units WHERE {changed}", "2", since=since):
        yield ledger.frame(
            f"""SELECT unit, case_no, case_id, question, case_version, rubric_version, label, basis,
                model, wrong, n_calls, n_wrong, {", ".join(slices)}
            FROM ({_checked(IN_RANGE, changed)})
            JOIN (FROM units WHERE {IN_RANGE}) USING (unit)
            JOIN (FROM case_ids WHERE {IN_RANGE}) USING (case_no)
            WHERE n_wrong > 0""",
            since=since,
            **bounds,
        )


def _newest_in(scope: Scope) -> str:
    return f"{in_scope(scope)} AND newest"


def count_errors(ledger: Ledger, scope: Scope) -> list[tuple[int, int, int]]:
    """Returns each model of a scope, with its cases that have a label and its errors on them."""
    return ledger.rows(
        f"""SELECT model, count(*), count(*) FILTER (n_wrong > 0)
        FROM ({_checked("true", _newest_in(scope))}) GROUP BY ALL ORDER BY model"""
    )


def checked_units(scope: Scope, model: int) -> str:
    """Returns SQL for a model's units that have a label, with its errors as the `disputed` ones."""
    return f"""
        SELECT units.* REPLACE (hash(pattern, label, calls) AS pattern), n_wrong > 0 AS disputed
        FROM units JOIN ({_checked("true", _newest_in(scope))}) USING (unit)
        WHERE model = {model}"""


def judged_scopes(ledger: Ledger) -> dict[Scope, int]:
    """Returns the number of models in each scope that has any."""
    query = "SELECT question, rubric_version, count(DISTINCT model) FROM total_judged GROUP BY ALL"
    return {(question, rubric): n for question, rubric, n in ledger.rows(query)}
