"""A case's pattern is the bag of labels it was given. Millions of cases share a few hundred."""

import numpy as np
import polars as pl

from agreement_core.pairing.codes import Basis
from agreement_core.pairing.groups import Groups
from agreement_core.pairing.terms import CONFLICT, PATTERN, TERM, Terms


def find_patterns(labels: pl.Series, units: Groups, terms: Terms) -> pl.Series:
    """The pattern of each unit; null for one without a label."""
    given = (labels > CONFLICT).fill_null(False)
    labels, units = labels.filter(given), Groups(units.index[given.to_numpy()], units.size)
    if labels.is_empty():
        return pl.repeat(None, units.size, dtype=TERM, eager=True).alias("pattern")
    # A sum of hashes ignores order, and spares building a list for every unit.
    bags = Groups.by([units.sum(labels.hash())])
    is_example = np.zeros(units.size, bool)
    is_example[bags.members()] = True
    examples = pl.DataFrame({"bag": bags.index[units.index], "label": labels})
    spelled = (
        examples.filter(is_example[units.index])
        .sort("bag", "label")
        .group_by("bag", maintain_order=True)
        .agg(pl.col("label").cast(pl.String).str.join(","))
    )
    numbers = pl.Series([terms.number(PATTERN, bag) for bag in spelled["label"]], dtype=TERM)
    places = Groups.numbered(spelled["bag"], bags.size).members()
    return numbers[places][bags.index].alias("pattern")


def pattern_members(patterns: pl.Series, terms: Terms) -> pl.DataFrame:
    """`pattern`, `label` and `k`, the number of raters who chose it."""
    distinct = patterns.drop_nulls().unique()
    members = terms.decode(distinct).str.split(",").cast(pl.List(TERM))
    return (
        pl.DataFrame({"pattern": distinct, "label": members})
        .explode("label")
        .group_by("pattern", "label")
        .agg(k=pl.len().cast(pl.Int64))
    )


def pattern_verdicts(patterns: pl.Series, terms: Terms) -> pl.DataFrame:
    """For each: its size `n_votes`, the `label` that most of it holds, and on what `basis`."""
    alike = Groups.by([patterns])
    verdicts = [
        (None, None, None) if pattern is None else _verdict(terms.spelling(pattern).split(","))
        for pattern in patterns[alike.members()]
    ]
    schema = {"n_votes": pl.Int32, "label": TERM, "basis": pl.UInt8}
    return pl.DataFrame(verdicts, schema, orient="row")[alike.index]


def _verdict(votes: list[str]) -> tuple[int, int | None, int]:
    """Votes are sorted, so one that more than half agree on lies in the middle."""
    size, middle = len(votes), votes[len(votes) // 2]
    if 2 * (support := votes.count(middle)) <= size:
        return size, None, Basis.UNRESOLVED.value
    basis = Basis.SINGLE if size == 1 else Basis.UNANIMOUS if support == size else Basis.MAJORITY
    return size, int(middle), basis.value
