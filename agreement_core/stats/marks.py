"""Pairs the marks of two answers, and finds the marks that most answers on a case share.

A mark is a region and a class. An answer is one rater's marks on a case, and a couple is two
answers that are compared. docs/spans.md has the definitions.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Flags, Floats, Ints, batches, spans
from agreement_core.stats.matching import avoids, greedy_matching, preferred_maximum_matching
from agreement_core.stats.regions import DECIMALS, are_spans, overlaps

LEAST_BOX_OVERLAP = 0.1  # the IoU from which two boxes are taken to be about the same thing
_LINKS_AT_ONCE = 1_000_000


class Step(IntEnum):
    """The steps of pairing, in order. Each pairs only marks that the earlier ones left free."""

    AGREED = 0
    BOUNDARY = 1  # the same class, and the regions only overlap
    CLASS = 2  # the regions overlap, and the classes differ


@dataclass(frozen=True)
class Marks:
    """The marks of some answers, in order of answer, region and class, and without repeats."""

    sizes: Ints  # for each answer, how many marks it has
    regions: Floats  # a row for each mark, as `regions.py` describes
    klass: Ints

    @cached_property
    def starts(self) -> Ints:
        """The index of each answer's first mark."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def answer(self) -> Ints:
        """The index of each mark's answer."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def of(self, answers: Ints) -> tuple[Ints, Ints]:
        """Returns every (i, mark) for which the mark is in `answers[i]`."""
        return spans(self.starts[answers], self.sizes[answers])

    def listed(self, answer: int) -> list[tuple[list[float], int]]:
        """Returns one answer as a list, which compares with another's by content."""
        own = slice(self.starts[answer], self.starts[answer] + self.sizes[answer])
        return list(zip(self.regions[own].tolist(), self.klass[own].tolist(), strict=True))


def sorted_distinct(answer: Ints, regions: Floats, klass: Ints) -> Ints:
    """Returns the indices that put marks in the order of `Marks`. `answer` is already sorted."""
    columns = [answer, *regions.T, klass]
    is_ahead = np.zeros(max(len(answer) - 1, 0), dtype=np.bool_)
    for column in reversed(columns):
        is_ahead = (column[:-1] < column[1:]) | ((column[:-1] == column[1:]) & is_ahead)
    # Most answers are in order already, and sorting by several columns is slow.
    order, unsorted = np.arange(len(answer)), np.isin(answer, answer[1:][~is_ahead])
    order[unsorted] = order[unsorted][np.lexsort([c[unsorted] for c in reversed(columns)])]
    if is_ahead.all():
        return order
    return order[np.r_[True, np.any([np.diff(column[order]) != 0 for column in columns], axis=0)]]


class Paired(NamedTuple):
    """The pairs of marks that some couples have."""

    couple: Ints
    a: Ints  # the mark of the couple's first answer
    b: Ints
    step: Ints
    iou: Floats

    def where(self, keep: Flags | Ints) -> "Paired":
        return Paired._make(column[keep] for column in self)


def pair_marks(marks: Marks, one: Ints, other: Ints, least_iou: float) -> Paired:
    """Pairs the marks of answers `one[i]` and `other[i]`. Boxes agree from `least_iou` up."""
    parts = []
    for part in batches(marks.sizes[one] * marks.sizes[other], _LINKS_AT_ONCE):
        paired = _Couples(marks, one[part], other[part], least_iou).pair()
        parts.append(paired._replace(couple=paired.couple + part.start))
    return Paired(*map(np.concatenate, zip(*parts, strict=True)))


def count_agreed(marks: Marks, one: Ints, other: Ints, paired: Paired) -> tuple[Ints, Ints]:
    """Returns each couple's marks and agreed marks, given the result of `pair_marks`."""
    agreed = np.bincount(paired.couple[paired.step == Step.AGREED], minlength=len(one))
    return marks.sizes[one] + marks.sizes[other], 2 * agreed


class _Couples:
    """The links of some couples: every two marks, one from each answer, that overlap."""

    def __init__(self, marks: Marks, one: Ints, other: Ints, least_iou: float) -> None:
        self.marks, self.one, self.other = marks, one, other
        couple, a = marks.of(one)
        left, b = marks.of(other[couple])
        at, iou = overlaps(marks.regions, a[left], b)
        left, b = left[at], b[at]
        couple, a = couple[left], a[left]
        # A mark takes part in several couples, and is another end of the graph in each.
        self.left, sizes = left, marks.sizes[other]
        self.right = b + (np.cumsum(sizes) - sizes - marks.starts[other])[couple]

        agreed, near = (1, 0) if are_spans(marks.regions) else (least_iou, LEAST_BOX_OVERLAP)
        is_same = marks.klass[a] == marks.klass[b]
        tests = [is_same & (iou >= agreed), is_same & (iou >= near), iou >= near]
        self.links = Paired(couple, a, b, np.select(tests, list(Step), len(Step)), iou)

    def pair(self) -> Paired:
        taken = np.zeros(len(self.left), dtype=np.bool_)
        for step in Step:
            is_free = avoids(self.left, taken) & avoids(self.right, taken)
            taken[self._match(np.flatnonzero(is_free & (self.links.step == step)))] = True
        return self.links.where(taken)

    def _match(self, at: Ints) -> Ints:
        """Returns those of some links that a step takes."""
        at = at[np.argsort(-self.links.iou[at], kind="stable")]
        left, right, couple = self.left[at], self.right[at], self.links.couple[at]
        taken = greedy_matching(left, right)
        # One more pair is possible only where both answers have a linked mark left over.
        is_doubtful = ~avoids(couple, avoids(left, taken)) & ~avoids(couple, avoids(right, taken))
        tangled = self._by_content(at[is_doubtful])
        exact = preferred_maximum_matching(self.left[tangled], self.right[tangled])
        return np.concatenate([at[taken & ~is_doubtful], tangled[exact]])

    def _by_content(self, at: Ints) -> Ints:
        """Sorts links by falling IoU, then by their place in the lesser answer and in the other.

        A greedy pass gives the same whichever answer leads, so only the exact search needs this.
        """
        links, listed = self.links.where(at), self.marks.listed
        couples, place = np.unique(links.couple, return_inverse=True)
        swaps = [listed(self.one[each]) > listed(self.other[each]) for each in couples]
        is_swapped = np.array(swaps, dtype=np.bool_)[place]
        first, second = np.where(is_swapped, [links.b, links.a], [links.a, links.b])
        return at[np.lexsort((second, first, -links.iou))]


def group_marks(marks: Marks, agreed: Paired) -> Ints:
    """Groups the marks that agree, and returns for each mark the one that leads its group.

    The mark that agrees with the most others leads, or of several the one that fits them best. It
    takes with it those of them that no better leader has taken.
    """
    n, ends = len(marks.klass), np.concatenate([agreed.a, agreed.b])
    fit = np.bincount(ends, np.tile(np.rint(agreed.iou * 10**DECIMALS), 2), n)
    # Spans that agree are equal, so it does not matter which one leads.
    keys = [*marks.regions.T[::-1], -fit, -np.bincount(ends, minlength=n)]
    order = np.arange(n) if are_spans(marks.regions) else np.lexsort(keys)
    rank = np.empty(n, dtype=np.int64)
    rank[order] = np.arange(n)
    better, worse = np.sort([rank[agreed.a], rank[agreed.b]], axis=0)
    leader = np.arange(n)
    while len(better):
        leads = ~np.isin(better, worse)
        np.minimum.at(leader, worse[leads], better[leads])
        is_open = (leader[better] == better) & (leader[worse] == worse)
        better, worse = better[is_open], worse[is_open]
    return order[leader[rank]]
