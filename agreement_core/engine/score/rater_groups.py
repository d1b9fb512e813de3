"""Scores agreement within each group of raters, and between groups."""

from dataclasses import replace

import polars as pl

from agreement_core.engine.decode import swap_sides
from agreement_core.engine.score.grouping import Grouper, KeyedCounts, keys_of
from agreement_core.engine.score.rows import as_rows, measured
from agreement_core.model.counts import Counts
from agreement_core.model.scales import Measure
from agreement_core.stats.counts import Cases

_GROUPS = ("group_a", "group_b")


def score_groups(counts: Counts, pairs: pl.DataFrame) -> pl.DataFrame:
    """Returns the rows of `rater_groups`, given the count table `group_pairs` with named groups.

    `counts` supplies the scale, and its `patterns` are those of the groups.
    """
    grouper, scale = Grouper(counts), counts.scale
    is_within = pl.col("group_a") == pl.col("group_b")
    within = pairs.filter(is_within).rename({"pattern_a": "pattern"})
    within = within.filter(grouper.panel_sizes(within) > 1)
    frames = []
    if within.height:
        alpha = Measure("krippendorff_alpha", scale.alpha_weights[0])
        keyed = grouper.patterns(within, keys_of(within, *_GROUPS))
        frames.append(as_rows([measured(keyed, scale, [alpha])]))
    in_order = swap_sides(pairs, pl.col("group_a") > pl.col("group_b"), "group", "pattern")
    if (between := in_order.filter(~is_within)).height:
        kappa = Measure("cohen_kappa", scale.rater_weights)
        n_cases = between.group_by(_GROUPS).agg(n_cases=pl.sum("n"))
        rows = as_rows([measured(_one_against_other(grouper, between), scale, [kappa])])
        frames.append(rows.drop("n_cases").join(n_cases, on=_GROUPS))
    return pl.concat(frames, how="diagonal").sort(_GROUPS) if frames else pl.DataFrame()


def _one_against_other(grouper: Grouper, pairs: pl.DataFrame) -> KeyedCounts:
    """Compares each label of the first group with the second group's panel.

    The labels on one case are not independent, so the counts are scaled down to the cases.
    """
    labels = pairs.join(grouper.counts.patterns, left_on="pattern_a", right_on="pattern")
    rows = labels.with_columns(n=pl.col("n") * pl.col("k"), pattern="pattern_b")
    keyed = grouper.patterns(rows, keys_of(rows, *_GROUPS), own="label")
    n_cases = pairs.group_by(_GROUPS).agg(pl.sum("n")).sort(_GROUPS)["n"].to_numpy()
    grouped = keyed.grouped
    factor = (n_cases / grouped.per_group.n)[grouped.group]
    cases = Cases(*(column * factor for column in grouped.cases))
    return replace(keyed, grouped=replace(grouped, cases=cases))
