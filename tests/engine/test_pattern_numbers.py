"""Patterns keep their numbers, and no two bags of labels share one."""

from itertools import combinations_with_replacement

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.engine.pattern_numbers import PatternNumbers


def number(patterns, bags):
    labels = pl.Series([label for bag in bags for label in bag], dtype=pl.Int32)
    owner = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
    return patterns.number(labels, Groups(owner, len(bags)))


def test_every_bag_has_a_number_of_its_own_that_gives_back_its_labels():
    bags = [bag for size in (1, 2, 3) for bag in combinations_with_replacement(range(3, 60), size)]
    patterns = PatternNumbers()
    numbers = number(patterns, [bag[::-1] for bag in bags])
    assert numbers.n_unique() == len(bags)
    sizes, labels = patterns.votes(numbers)
    assert sizes.tolist() == [len(bag) for bag in bags]
    assert labels.tolist() == [label for bag in bags for label in bag]


def test_stored_patterns_keep_their_numbers_beside_new_ones():
    first = PatternNumbers()
    a, nothing, b = number(first, [(4, 3), (), (5,)])
    assert nothing is None
    later = PatternNumbers(first.take_unsaved()["labels"])
    assert first.take_unsaved() is None
    assert number(later, [(5,), (900, 3), (3, 4), (3, 900)]).to_list() == [b, 3, a, 3]
    assert later.take_unsaved().rows() == [(3, [3, 900])]
