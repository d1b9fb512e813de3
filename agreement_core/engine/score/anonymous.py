"""Scores votes that have no rater names as a pool.

Such votes are numbered within their case, so `#vote 1` is another person on every case. A number
that follows one rater across cases would mean nothing.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from agreement_core.model.counts import Counts
from agreement_core.model.notes import Note
from agreement_core.model.records import is_anonymous


def are_anonymous(raters: Iterable[str]) -> bool:
    """Tells whether any of a question's votes has no rater name, which pools them all."""
    return any(map(is_anonymous, raters))


def pooled(counts: Counts) -> Counts:
    """Returns the counts without any that name a person. Those of models stay."""
    of_models = (pl.col("comparison") == "reference") & ~pl.col("rater_a").is_in(counts.raters)
    return replace(
        counts,
        raters=[],
        pairs=counts.pairs.filter(of_models),
        by_rater=counts.by_rater.clear(),
        judged_by_rater=counts.judged_by_rater.clear(),
    )


def anonymous_notes(counts: Counts, coverage: pl.DataFrame) -> Iterator[Note]:
    """Says what is left out, and blocks if two files hold different votes on one case."""
    if not are_anonymous(counts.raters):
        return
    yield Note(
        "anonymous",
        "Votes have no rater names, so there are only pooled coefficients: no pairs, and nothing "
        "on single raters.",
    )
    whole = coverage.filter(comparison="independent", slice_name="all")
    if whole["n_conflict"].sum() or whole["n_revised"].sum():
        yield Note.blocker(
            "anonymous",
            "Several files give different votes on one case. Without rater names, nothing shows "
            "whether they add to each other or replace each other. Keep all the votes on a case "
            "in one file, and `exclude` older exports.",
            counts.question,
        )
