"""A case's pattern is the bag of labels it was given. Millions of cases share a few hundred."""

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import CONFLICT, Dictionary
from agreement_core.engine.groups import Groups
from agreement_core.engine.stand_ins import with_stand_ins
from agreement_core.model.codes import Basis
from agreement_core.stats.arrays import sums


def find_patterns(labels: pl.Series, units: Groups, dictionary: Dictionary) -> pl.Series:
    """Returns the pattern of each unit, or null for one without a label."""
    labels = with_stand_ins(labels, dictionary)
    given = (labels > CONFLICT).fill_null(False)
    bags = Groups(units.index[given.to_numpy()], units.size)
    return dictionary.patterns.number(labels.filter(given), bags)


def pattern_members(patterns: pl.Series, dictionary: Dictionary) -> pl.DataFrame:
    """Returns each `pattern` with each `label` in it, and `k`, the raters who chose that."""
    distinct = patterns.drop_nulls().unique()
    size, votes = dictionary.patterns.votes(distinct)
    pattern = distinct.to_numpy().repeat(size)
    is_first = np.ones(len(votes), bool)  # of the equal votes in a pattern, which lie together
    is_first[1:] = (votes[1:] != votes[:-1]) | (pattern[1:] != pattern[:-1])
    at = np.flatnonzero(is_first)
    k = np.diff(at, append=len(votes))
    return pl.DataFrame({"pattern": pattern[at], "label": votes[at], "k": k})


def pattern_verdicts(patterns: pl.Series, dictionary: Dictionary) -> pl.DataFrame:
    """Returns each pattern's size `n_votes`, its majority `label`, and that label's `basis`."""
    alike = Groups.by([patterns])
    distinct = patterns[alike.members()]
    size, votes = dictionary.patterns.votes(distinct.drop_nulls())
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
    size, votes = dictionary.patterns.votes(distinct)
    ends = np.cumsum(size)  # votes are sorted, so the first and the last tell
    return patterns.is_in(
        distinct.filter(votes[ends - size] != votes[ends - 1]).implode()
    ).fill_null(False)
