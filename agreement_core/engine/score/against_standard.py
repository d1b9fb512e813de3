"""The comparisons `reference` and `model`: one rater against labels that are taken as right."""

from collections.abc import Iterator

import polars as pl

from agreement_core.engine.score.rows import Measure, Scored, measured
from agreement_core.engine.score.tables import RATERS, SLICE
from agreement_core.engine.score.tallies import Groups, Tallier, keys_of
from agreement_core.stats.prior import DISPUTED_CASES_FOR_RETRIEVAL


def standards(tallier: Tallier, references: pl.DataFrame) -> Iterator[Groups]:
    """Each rater against the reference, then each model against the people, where there are any."""
    if len(references):
        yield tallier.pairs(references, keys_of(references, *SLICE, *RATERS))
    if len(tallier.counts.judged):
        rows = tallier.counts.judged.with_columns(
            comparison=pl.lit("model"), rater_a="model", rater_b=pl.lit("humans")
        )
        yield tallier.patterns(rows, keys_of(rows, *SLICE, *RATERS), own="label")


def score_against(tallier: Tallier, groups: Groups) -> list[Scored]:
    scale = tallier.scale
    kappas = [Measure("cohen_kappa", weights) for weights in scale.weights]
    if scale.continuous:
        return [measured(groups, scale, kappas)]
    per_class = map(Measure, ["precision", "recall", "f1"])
    return [
        measured(groups, scale, [Measure("accuracy"), *kappas]),
        measured(tallier.by_class(groups), scale, per_class, DISPUTED_CASES_FOR_RETRIEVAL),
    ]
