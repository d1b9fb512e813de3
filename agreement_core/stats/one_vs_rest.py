"""Turns each class into a yes-or-no question, and holds the formulas that only those have."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agreement_core.stats.arrays import Floats, Ints, distinct, locate, matches, sums
from agreement_core.stats.clusters import Clusters
from agreement_core.stats.coefficients import Ratings, Statistic
from agreement_core.stats.counts import CountMatrix, GroupedCounts
from agreement_core.stats.distances import Nominal

NO, YES = 0, 1
YES_OR_NO = Nominal(2)
_ROUNDING = 1e-6  # of a case, where calls share it


class Targets(NamedTuple):
    """The (group, class) pairs to score as yes-or-no questions, sorted."""

    group: Ints
    klass: Ints


def classes_used(grouped: GroupedCounts, members: CountMatrix) -> Targets:
    """Returns the classes that each group used. `members` has a row of classes for each label."""
    used = members.take(grouped.slots.label)
    return Targets(*distinct(grouped.slots.group[used.row], used.label)[0])


def one_vs_rest(grouped: GroupedCounts, members: CountMatrix, targets: Targets) -> GroupedCounts:
    """Returns a group of YES and NO labels for each target. Targets must cover every class used.

    Cases on which nobody chose the class are found by subtraction, so the work does not grow as
    cells × classes.
    """
    size = grouped.size.astype(np.int64)
    cell, klass, yes, own = _mentions(grouped, members)
    n_classes = int(targets.klass.max(initial=0)) + 1
    target = locate(
        grouped.group[cell] * n_classes + klass, targets.group * n_classes + targets.klass
    )
    (target, hit_size, yes, own), hit = distinct(target, size[cell], yes, own)
    hits = grouped.cases.take(cell).merge(hit, len(target))

    (panel_group, panel_size), panel = distinct(grouped.group, size)
    rest_target, rest_panel = matches(targets.group, panel_group)
    rest_size, sizes = panel_size[rest_panel], int(size.max(initial=0)) + 1
    taken_from = locate(target * sizes + hit_size, rest_target * sizes + rest_size)
    everything = grouped.cases.merge(panel, len(panel_group)).take(rest_panel)
    rest = everything.without(hits.merge(taken_from, len(rest_target)))

    left = rest.n > _ROUNDING
    clusters = None
    if grouped.clusters:
        rest_cell = np.where(left, len(target) + np.cumsum(left) - 1, -1)
        moved, others = _Moves(cell, target[hit], hit), _Moves(rest_panel, rest_target, rest_cell)
        clusters = _split(grouped.clusters, targets, panel, moved, others)
    nobody = np.zeros(np.count_nonzero(left), dtype=np.int64)
    yes, size = np.concatenate([yes, nobody]), np.concatenate([hit_size, rest_size[left]])
    votes = np.column_stack([size - yes, yes]).astype(np.float64)
    return GroupedCounts(
        len(targets.group),
        np.concatenate([target, rest_target[left]]),
        hits.followed_by(rest.take(left)),
        CountMatrix.of_two(np.tile([NO, YES], (len(yes), 1)), votes),
        None if grouped.own is None else np.concatenate([own, nobody]),
        clusters,
    )


class _Moves(NamedTuple):
    """The cases of `source[i]` fall in the new cell `cell[i]` of `target[i]`, unless that is −1."""

    source: Ints
    target: Ints
    cell: Ints


def _split(old: Clusters, targets: Targets, panel: Ints, hits: _Moves, rest: _Moves) -> Clusters:
    """Returns the clusters of each target, with their weights in the new cells.

    All of a cluster's cases with one `panel` size join the `rest`, and its `hits` move out again.
    Clusters without a hit differ only in those weights, so one stands for all that are alike.
    """
    (owner, panels), merged = distinct(old.owner, panel[old.cell])
    by_panel = replace(old, owner=owner, cell=panels, weight=sums(merged, old.weight, len(owner)))
    shape, example = by_panel.shapes()

    entry, hit = matches(old.cell, hits.source)
    (hit_target, hit_cluster), hit_owner = distinct(hits.target[hit], old.owner[entry])
    plain_target, plain_shape = matches(targets.group, old.group[example])
    n_shapes = len(example)
    among = locate(
        hit_target * n_shapes + shape[hit_cluster], plain_target * n_shapes + plain_shape
    )
    n_plain = sums(shape, old.times, n_shapes)[plain_shape]
    n_plain -= sums(among, old.times[hit_cluster], len(n_plain))
    target = np.concatenate([hit_target, plain_target[n_plain > 0]])
    original = np.concatenate([hit_cluster, example[plain_shape[n_plain > 0]]])
    times = np.concatenate([old.times[hit_cluster], n_plain[n_plain > 0]])

    def rest_cell(target: Ints, panels: Ints) -> Ints:
        n = int(panel.max(initial=0)) + 1
        return rest.cell[locate(target * n + panels, rest.target * n + rest.source)]

    copy, whole = matches(original, by_panel.owner)
    parts = (
        (copy, rest_cell(target[copy], by_panel.cell[whole]), by_panel.weight[whole]),
        (hit_owner, rest_cell(hits.target[hit], panel[old.cell[entry]]), -old.weight[entry]),
        (hit_owner, hits.cell[hit], old.weight[entry]),
    )
    owners, cells, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
    has_several, kept = old.has_several[original], cells >= 0
    return Clusters(target, times, has_several, owners[kept], cells[kept], weights[kept])


def _mentions(grouped: GroupedCounts, members: CountMatrix) -> tuple[Ints, Ints, Ints, Ints]:
    """Returns each (cell, class) that anyone chose, with the votes of the panel and of `own`."""
    by_panel = members.take(grouped.panel.label)
    by_own = members.take(grouped.group[:0] if grouped.own is None else grouped.own)
    (cell, klass), mention = distinct(
        np.concatenate([grouped.panel.row[by_panel.row], by_own.row]),
        np.concatenate([by_panel.label, by_own.label]),
    )
    of_panel, of_own = mention[: len(by_panel.row)], mention[len(by_panel.row) :]
    yes = sums(of_panel, grouped.panel.amount[by_panel.row], len(cell)).astype(np.int64)
    return cell, klass, yes, np.bincount(of_own, minlength=len(cell))


def yes_votes(grouped: GroupedCounts) -> Floats:
    """Returns (cells,): how many of the panel said yes."""
    return grouped.panel.sum(grouped.panel.amount * grouped.panel.label)


def prevalence(ratings: Ratings) -> Statistic:
    """Returns the share of the labels that are yes."""
    grouped = ratings.grouped
    return Statistic(grouped.total(yes_votes(grouped)) / grouped.total(grouped.size))


def specific_agreement(ratings: Ratings) -> Statistic:
    """Returns the chance that, if one rater said yes, another on the same case did too."""
    grouped, yes = ratings.grouped, yes_votes(ratings.grouped)
    return Statistic(grouped.total(yes * (yes - 1)) / grouped.total(yes * (grouped.size - 1)))


def precision(ratings: Ratings) -> Statistic:
    both, claimed, _ = _retrieval(ratings.grouped)
    return Statistic(ratings.grouped.total(both) / ratings.grouped.total(claimed))


def recall(ratings: Ratings) -> Statistic:
    both, _, actual = _retrieval(ratings.grouped)
    return Statistic(ratings.grouped.total(both) / ratings.grouped.total(actual))


def true_negative_rate(ratings: Ratings) -> Statistic:
    """Returns the share of the panel's noes on which `own` said no too."""
    grouped = ratings.grouped
    both, claimed, actual = _retrieval(grouped)
    noes = grouped.size - actual
    return Statistic(grouped.total(noes - (claimed - both)) / grouped.total(noes))


def f1(ratings: Ratings) -> Statistic:
    both, claimed, actual = _retrieval(ratings.grouped)
    return Statistic(ratings.grouped.total(2 * both) / ratings.grouped.total(claimed + actual))


def _retrieval(grouped: GroupedCounts) -> tuple[Floats, Floats, Floats]:
    """Counts each cell's pairs of labels with a yes from both, from `own`, and from the panel."""
    assert grouped.own is not None
    actual = yes_votes(grouped)
    return grouped.own * actual, grouped.own * grouped.size, actual
