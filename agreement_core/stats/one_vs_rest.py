"""Each class as a yes-or-no question of its own, and the numbers that only such a question has."""

from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, locate, matches, sums
from agreement_core.stats.bags import CountMatrix
from agreement_core.stats.coefficients import Ratings, Statistic
from agreement_core.stats.distances import Nominal
from agreement_core.stats.tally import GroupedCounts

NO, YES = 0, 1
YES_OR_NO = Nominal(2)


class Targets(NamedTuple):
    """The (group, class) of each new group, sorted."""

    group: Ints
    klass: Ints


def classes_used(tally: GroupedCounts, members: CountMatrix) -> Targets:
    """`members` has a bag for each label: the classes that it says yes to."""
    used = members.take(tally.slots.label)
    return Targets(*distinct(tally.slots.group[used.bag], used.label)[0])


def one_vs_rest(tally: GroupedCounts, members: CountMatrix, targets: Targets) -> GroupedCounts:
    """A group of yes and no labels for each target. The targets include every class used.

    Cases on which nobody chose the class are found by subtraction, so the work does not grow as
    cells × classes.
    """
    size = tally.size.astype(np.int64)
    cell, klass, yes, own = _mentions(tally, members)
    n_classes = int(targets.klass.max(initial=0)) + 1
    target = locate(
        tally.group[cell] * n_classes + klass, targets.group * n_classes + targets.klass
    )
    (target, hit_size, yes, own), hit = distinct(target, size[cell], yes, own)
    hits = tally.cases.take(cell).merge(hit, len(target))

    (panel_group, panel_size), panel = distinct(tally.group, size)
    rest_target, rest_panel = matches(targets.group, panel_group)
    rest_size, sizes = panel_size[rest_panel], int(size.max(initial=0)) + 1
    taken_from = locate(target * sizes + hit_size, rest_target * sizes + rest_size)
    everything = tally.cases.merge(panel, len(panel_group)).take(rest_panel)
    rest = everything.without(hits.merge(taken_from, len(rest_target)))

    left = rest.n > 0
    nobody = np.zeros(np.count_nonzero(left), dtype=np.int64)
    yes, size = np.concatenate([yes, nobody]), np.concatenate([hit_size, rest_size[left]])
    votes = np.column_stack([size - yes, yes]).astype(np.float64)
    return GroupedCounts(
        len(targets.group),
        np.concatenate([target, rest_target[left]]),
        hits.followed_by(rest.take(left)),
        CountMatrix.of_two(np.tile([NO, YES], (len(yes), 1)), votes),
        None if tally.own is None else np.concatenate([own, nobody]),
    )


def _mentions(tally: GroupedCounts, members: CountMatrix) -> tuple[Ints, Ints, Ints, Ints]:
    """Each (cell, class) that anyone chose, with its votes from the panel and the lone rater."""
    by_panel = members.take(tally.panel.label)
    by_own = members.take(tally.group[:0] if tally.own is None else tally.own)
    (cell, klass), mention = distinct(
        np.concatenate([tally.panel.bag[by_panel.bag], by_own.bag]),
        np.concatenate([by_panel.label, by_own.label]),
    )
    of_panel, of_own = mention[: len(by_panel.bag)], mention[len(by_panel.bag) :]
    yes = sums(of_panel, tally.panel.amount[by_panel.bag], len(cell)).astype(np.int64)
    return cell, klass, yes, np.bincount(of_own, minlength=len(cell))


def yes_votes(tally: GroupedCounts) -> Floats:
    """(cells,): how many of the panel said yes."""
    return tally.panel.sum(tally.panel.amount * tally.panel.label)


def prevalence(ratings: Ratings) -> Statistic:
    tally = ratings.tally
    return Statistic(tally.total(yes_votes(tally)) / tally.total(tally.size))


def specific_agreement(ratings: Ratings) -> Statistic:
    """Given that one rater said yes, the chance that another on the same case did too."""
    tally, yes = ratings.tally, yes_votes(ratings.tally)
    return Statistic(tally.total(yes * (yes - 1)) / tally.total(yes * (tally.size - 1)))


def precision(ratings: Ratings) -> Statistic:
    both, claimed, _ = _retrieval(ratings.tally)
    return Statistic(ratings.tally.total(both) / ratings.tally.total(claimed))


def recall(ratings: Ratings) -> Statistic:
    both, _, actual = _retrieval(ratings.tally)
    return Statistic(ratings.tally.total(both) / ratings.tally.total(actual))


def f1(ratings: Ratings) -> Statistic:
    both, claimed, actual = _retrieval(ratings.tally)
    return Statistic(ratings.tally.total(2 * both) / ratings.tally.total(claimed + actual))


def _retrieval(tally: GroupedCounts) -> tuple[Floats, Floats, Floats]:
    """(cells,) each: pairs of labels with a yes from both, from the lone rater, from the panel."""
    assert tally.own is not None
    actual = yes_votes(tally)
    return tally.own * actual, tally.own * tally.size, actual
