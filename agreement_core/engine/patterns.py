"""A case's pattern is the bag of labels it was given. Millions of cases share a few hundred."""

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import CONFLICT, PATTERN, TERM, Dictionary
from agreement_core.engine.groups import Groups
from agreement_core.engine.stand_ins import with_stand_ins
from agreement_core.model.codes import Basis
from agreement_core.stats.arrays import Ints, sums


def find_patterns(labels: pl.Series, units: Groups, dictionary: Dictionary) -> pl.Series:
    """Returns the pattern of each unit, or null for one without a label."""
    labels = with_stand_ins(labels, dictionary)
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
    numbers = pl.Series([dictionary.number(PATTERN, bag) for bag in spelled["label"]], dtype=TERM)
    places = Groups.numbered(spelled["bag"], bags.size).members()
    return numbers[places][bags.index].alias("pattern")


def pattern_members(patterns: pl.Series, dictionary: Dictionary) -> pl.DataFrame:
    """Returns each `pattern` with each `label` in it, and `k`, the raters who chose that."""
    distinct = patterns.drop_nulls().unique()
    size, votes = _votes(distinct, dictionary)
    rows = pl.DataFrame({"pattern": distinct.to_numpy().repeat(size), "label": votes})
    alike = Groups.by(rows.get_columns())
    return rows[alike.members()].with_columns(k=alike.count())


def pattern_verdicts(patterns: pl.Series, dictionary: Dictionary) -> pl.DataFrame:
    """Returns each pattern's size `n_votes`, its majority `label`, and that label's `basis`."""
    alike = Groups.by([patterns])
    distinct = patterns[alike.members()]
    size, votes = _votes(distinct.drop_nulls(), dictionary)
    pattern = np.repeat(np.arange(len(size)), size)
    # Votes are sorted, so one that more than half agree on lies in the middle.
    middle = votes[np.cumsum(size) - size + size // 2]
    support = sums(pattern, votes == middle[pattern], len(size))
    basis = np.select(
        [size == 1, support == size, 2 * support > size],
        [Basis.SINGLE, Basis.UNANIMOUS, Basis.MAJORITY],
        Basis.UNRESOLVED,
    )
    verdicts = [
        pl.Series("n_votes", size, pl.Int32),
        pl.Series("label", middle).scatter(np.flatnonzero(basis == Basis.UNRESOLVED), None),
        pl.Series("basis", basis, pl.UInt8),
    ]
    places = Groups.numbered(distinct.is_not_null().arg_true(), alike.size)
    return pl.DataFrame(verdicts)[places.members()[alike.index]]


def are_mixed(patterns: pl.Series, dictionary: Dictionary) -> pl.Series:
    """Marks the patterns that hold more than one label."""
    distinct = patterns.drop_nulls().unique()
    size, votes = _votes(distinct, dictionary)
    ends = np.cumsum(size)  # votes are sorted, so the first and the last tell
    return patterns.is_in(
        distinct.filter(votes[ends - size] != votes[ends - 1]).implode()
    ).fill_null(False)


def _votes(patterns: pl.Series, dictionary: Dictionary) -> tuple[Ints, Ints]:
    """Returns how many labels each pattern has, and all those labels in order."""
    lists = dictionary.decode(patterns).str.split(",")
    size = lists.list.len().to_numpy().astype(np.int64)
    return size, lists.explode().cast(TERM).to_numpy()
