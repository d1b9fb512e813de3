"""The rows of `raters` and `rater_classes`."""

from dataclasses import replace

import numpy as np
import polars as pl

from agreement_core.diagnose.alpha_without import alpha_without
from agreement_core.diagnose.copies import flag_copies
from agreement_core.diagnose.flags import Flag, flag_careless, without
from agreement_core.diagnose.panel import Panel
from agreement_core.stats.arrays import Floats, Ints, distinct, sums
from agreement_core.stats.coefficients import Ratings, accuracy, cohen_kappa
from agreement_core.stats.tally import Cases, GroupedCounts


def flag_raters(panel: Panel) -> dict[int, Flag]:
    careless = flag_careless(panel)
    return careless | flag_copies(panel, without(panel.meetings, list(careless)))


@np.errstate(divide="ignore", invalid="ignore")  # a rater may share no case
def rater_rows(panel: Panel) -> pl.DataFrame:
    scale, tally = panel.scale, _unweighted(panel.beside_others)
    raw = scale.distance("quadratic" if scale.continuous else "nominal")
    numbers = {
        "n_labels": panel.labelled.per_group.n,
        "n_compared": tally.per_group.n,
        "agreement_with_others": accuracy(Ratings(tally, raw)).estimate.value,
        "kappa_with_others": cohen_kappa(Ratings(tally, panel.distance)).estimate.value,
        "alpha_without": alpha_without(panel),
        "mean_offset": _mean_offset(panel, tally),
    }
    flags = flag_raters(panel)
    flagged = [flags.get(rater, (None, None)) for rater in range(len(panel.names))]
    return pl.DataFrame(numbers, nan_to_null=True).hstack(
        [
            panel.names,
            *pl.DataFrame(flagged, {"flag": pl.String, "evidence": pl.String}, orient="row"),
        ]
    )


def class_rows(panel: Panel) -> pl.DataFrame:
    tally, members = panel.beside_others, panel.scale.members
    assert tally.own is not None
    others = tally.panel
    # Each case has one vote of the rater's, and one that the others share.
    cell: Ints = np.concatenate([np.arange(len(tally.own)), others.bag])
    votes = np.concatenate([np.ones(len(tally.own)), others.amount / tally.size[others.bag]])
    given = members.take(np.concatenate([tally.own, others.label]))
    (rater, klass), row = distinct(tally.group[cell][given.bag], given.label)
    shares = (votes * tally.cases.n[cell] / tally.per_group.n[tally.group[cell]])[given.bag]
    is_own = given.bag < len(tally.own)
    return pl.DataFrame(
        {
            "rater": panel.names.gather(rater),
            "class": panel.scale.classes.gather(klass),
            "share": sums(row, shares * is_own, len(rater)),
            "others_share": sums(row, shares * ~is_own, len(rater)),
        }
    )


def _unweighted(tally: GroupedCounts) -> GroupedCounts:
    """A rater is described by the cases that they saw, not by those that these stand for."""
    return replace(tally, cases=Cases.each_weighing(tally.cases.n, np.ones(len(tally.group))))


def _mean_offset(panel: Panel, tally: GroupedCounts) -> Floats:
    if panel.scale.kind in ("nominal", "multilabel"):
        return np.full(tally.n_groups, np.nan)
    values, others = panel.scale.values, tally.panel
    theirs = others.sum(others.amount * values[others.label]) / tally.size
    return tally.mean(values[tally.own] - theirs).value
