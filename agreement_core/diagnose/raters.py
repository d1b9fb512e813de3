"""Builds the tables `raters` and `rater_classes`."""

from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.diagnose.copies import flag_copies
from agreement_core.diagnose.flags import Flag, flag_careless, without
from agreement_core.diagnose.panel import Panel
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.coefficients import Ratings, accuracy, cohen_kappa
from agreement_core.stats.counts import Cases, GroupedCounts
from agreement_core.stats.leave_one_out import alpha_without


def flag_raters(panel: Panel) -> dict[int, Flag]:
    """Returns every flag by rater index. Careless raters are left out of the test for copies."""
    careless = flag_careless(panel)
    return careless | flag_copies(panel, without(panel.meetings, list(careless)))


@np.errstate(divide="ignore", invalid="ignore")  # a rater may share no case
def rater_rows(panel: Panel) -> pl.DataFrame:
    """Returns each rater's counts, agreement with the others, and flag."""
    scale, grouped = panel.scale, _unweighted(panel.beside_others)
    raw = scale.distance(scale.raw_weights)
    numbers = {
        "n_labels": panel.labelled.per_group.n,
        "n_compared": grouped.per_group.n,
        "agreement_with_others": accuracy(Ratings(grouped, raw)).estimate.value,
        "kappa_with_others": cohen_kappa(Ratings(grouped, panel.distance)).estimate.value,
        "alpha_without": _alpha_without(panel),
        "mean_offset": _mean_offset(panel, grouped),
    }
    flags = flag_raters(panel)
    flagged = [flags.get(rater, (None, None))[:2] for rater in range(len(panel.names))]
    return pl.DataFrame(numbers, nan_to_null=True).hstack(
        [
            panel.names,
            *pl.DataFrame(flagged, {"flag": pl.String, "evidence": pl.String}, orient="row"),
        ]
    )


def class_rows(panel: Panel) -> pl.DataFrame:
    """Returns each rater's share of each class, beside the others' share on the same cases."""
    grouped, members = panel.beside_others, panel.scale.members
    assert grouped.own is not None
    others = grouped.panel
    # Each case has one vote of the rater's, and one that the others share.
    cell: Ints = np.concatenate([np.arange(len(grouped.own)), others.row])
    votes = np.concatenate([np.ones(len(grouped.own)), others.amount / grouped.size[others.row]])
    given = members.take(np.concatenate([grouped.own, others.label]))
    (rater, klass), row = distinct(grouped.group[cell][given.row], given.label)
    shares = (votes * grouped.cases.n[cell] / grouped.per_group.n[grouped.group[cell]])[given.row]
    is_own = given.row < len(grouped.own)
    return pl.DataFrame(
        {
            "rater": panel.names.gather(rater),
            "class": panel.scale.classes.gather(klass),
            "share": sums(row, shares * is_own, len(rater)),
            "others_share": sums(row, shares * ~is_own, len(rater)),
        }
    )


def _alpha_without(panel: Panel) -> Floats:
    scale, weights = panel.scale, panel.scale.alpha_weights[0]
    by_rank = scale.weightings[weights].by_rank
    return alpha_without(panel.cases, panel.beside_others, scale.distance(weights), by_rank)


def _unweighted(grouped: GroupedCounts) -> GroupedCounts:
    """Drops the sample weights, since a rater is described by the cases that they really saw."""
    return replace(grouped, cases=Cases.each_weighing(grouped.cases.n, np.ones(len(grouped.group))))


def _mean_offset(panel: Panel, grouped: GroupedCounts) -> Floats:
    """Returns how far above the others' mean each rater scores, or NaN if labels have no order."""
    if not panel.scale.is_ordered:
        return np.full(grouped.n_groups, np.nan)
    values, others = panel.scale.values, grouped.panel
    theirs = others.sum(others.amount * values[others.label]) / grouped.size
    return grouped.mean(values[grouped.own] - theirs).value
