"""Builds the rows of `model_situations`: the search for situations, on a model's errors."""

import datetime as dt
from collections.abc import Iterator

import polars as pl

from agreement_core.diagnose.compared import SMALLEST_SAMPLE, ComparedCases
from agreement_core.diagnose.disputes import Disputes
from agreement_core.diagnose.privacy import Privacy
from agreement_core.diagnose.situations import situation_rows
from agreement_core.engine.align.scopes import Scope
from agreement_core.store.ledger import Ledger
from agreement_core.store.model_errors import checked_units, count_errors


class _Errors(Disputes):
    @property
    def noun(self) -> str:
        return "error"


def model_situations(
    ledger: Ledger,
    scope: Scope,
    cutoff: dt.date,
    classes: pl.Series,
    sample_size: int,
    privacy: Privacy,
) -> Iterator[pl.DataFrame]:
    """Yields the situations of each of a question's models that has any."""
    if classes.is_empty():  # then a model's answer hardly ever equals the case's label
        return
    for model, n_checked, n_errors in count_errors(ledger, scope):
        errors = _Errors(n_checked, n_errors, None)
        checked = ComparedCases(ledger, scope, cutoff, errors, checked_units(scope, model))
        found = dict(situation_rows(checked, classes, max(sample_size, SMALLEST_SAMPLE), privacy))
        if (rows := found.get("situations")) is not None:
            name = pl.lit(ledger.dictionary.spelling(model))
            yield rows.with_columns(model=name, n_errors="n_disagreements")
