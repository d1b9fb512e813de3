"""Builds the tables `raters` and `rater_classes`."""

from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.diagnose.copies import flag_copies
from agreement_core.diagnose.flags import Flag, flag_careless, without
from agreement_core.diagnose.panel import Panel
from agreement_core.model.scales import Scale
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.coefficients import Ratings, accuracy, cohen_kappa
from agreement_core.stats.counts import Cases, GroupedCounts
from agreement_core.stats.leave_one_out import alpha_without


def flag_raters(panel: Panel) -> dict[int, Flag]:
    """Returns every flag by rater index. Careless raters are left out of the test for copies."""
    careless = flag_careless(panel)
    return careless | flag_copies(panel, without(panel.meetings, list(careless)))


def rater_rows(panel: Panel) -> pl.DataFrame:
    """Returns each rater's counts, agreement with the others, and flag."""
    scale, weights = panel.scale, panel.scale.alpha_weights[0]
    raw, distance = scale.distance(scale.raw_weights), panel.distance
    without_each = alpha_without(
        panel.cases, scale.distance(weights), scale.weightings[weights].by_rank
    )

    @np.errstate(divide="ignore", invalid="ignore")  # a rater may share no case
    def figures(raters: GroupedCounts) -> list[Floats]:
        weighted = raters.without_own()
        # A rater is described by the cases that they really saw.
        seen = replace(weighted, cases=Cases.each_weighing(weighted.cases.n, 1))
        return [
            accuracy(Ratings(seen, raw)).estimate.value,
            cohen_kappa(Ratings(seen, distance)).estimate.value,
            without_each(weighted),
            _mean_offset(scale, seen),
        ]

    names = "agreement_with_others", "kappa_with_others", "alpha_without", "mean_offset"
    numbers = {
        "n_labels": panel.labelled.per_group.n,
        "n_compared": panel.compared.per_group.n,
        **dict(zip(names, panel.compared.in_parts(figures), strict=True)),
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
    grouped, members = panel.compared.without_own(), panel.scale.members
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


def _mean_offset(scale: Scale, grouped: GroupedCounts) -> Floats:
    """Returns how far above the others' mean each rater scores, or NaN if labels have no order."""
    if not scale.is_ordered:
        return np.full(grouped.n_groups, np.nan)
    values, others = scale.values, grouped.panel
    theirs = others.sum(others.amount * values[others.label]) / grouped.size
    return grouped.mean(values[grouped.own] - theirs).value
