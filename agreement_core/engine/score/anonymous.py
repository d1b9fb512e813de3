"""Scores votes that have no rater names as a pool.

Such votes are numbered within their case, so `#vote 1` is another person on every case. A number
that follows one rater across cases would mean nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

from agreement_core.model.counts import Counts
from agreement_core.model.records import is_anonymous


def are_anonymous(raters: Iterable[str]) -> bool:
    """Tells whether any of a question's votes has no rater name, which pools them all."""
    return any(map(is_anonymous, raters))


def pooled(counts: Counts) -> Counts:
    """Returns the counts without any that name a person. Those of models stay."""
    return replace(
        counts,
        raters=[],
        pairs=counts.pairs.clear(),
        by_rater=counts.by_rater.clear(),
        judged_by_rater=counts.judged_by_rater.clear(),
    )
