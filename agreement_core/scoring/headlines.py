"""The one coefficient that stands for a question, in the summary and over time."""

import numpy as np
import polars as pl

from agreement_core.scoring.among_raters import AmongRaters
from agreement_core.scoring.counts import Counts
from agreement_core.scoring.rows import Measure, Scored, measured
from agreement_core.scoring.scale import Scale
from agreement_core.scoring.tables import SLICE, SUMMARY, TREND, conform
from agreement_core.scoring.tallies import WHOLE_POPULATION, Tallier, keys_of
from agreement_core.stats.one_vs_rest import yes_votes


def headline(counts: Counts) -> Measure:
    """Cohen's kappa for two raters of a nominal or ordinal question, else alpha on its scale."""
    return _headline(Scale(counts.question, counts.settings, counts.labels), counts.raters)


def _headline(scale: Scale, raters: list[str]) -> Measure:
    if len(raters) == 2 and scale.kind in ("nominal", "ordinal"):
        return Measure("cohen_kappa", "quadratic" if scale.kind == "ordinal" else "nominal")
    return Measure("krippendorff_alpha", scale.levels[0])


def summarise(tallier: Tallier, scored: dict[str, Scored]) -> pl.DataFrame:
    """With two raters there is one pair, so its groups line up with the pooled ones."""
    measure = _headline(tallier.scale, tallier.counts.raters)
    source = "paired" if measure.metric == "cohen_kappa" else "pooled"
    overall = scored[source].only(measure).rows()
    if tallier.scale.continuous:
        return conform([overall], SUMMARY)

    pooled = scored["pooled_by_class"]
    tally, yes = pooled.groups.tally, yes_votes(pooled.groups.tally)
    per_class = scored[f"{source}_by_class"].only(Measure(measure.metric)).rows()
    beside_class = [
        _values(pooled, "percent_agreement"),
        _values(pooled, "specific_agreement"),
        pl.Series("n_any", tally.count(yes > 0).astype(np.int64)),
        pl.Series("n_all", tally.count(yes == tally.size).astype(np.int64)),
    ]
    overall = overall.hstack([_values(scored["pooled"], "percent_agreement")])
    return conform([overall, per_class.hstack(beside_class)], SUMMARY)


def _values(scored: Scored, metric: str) -> pl.Series:
    return pl.Series(metric, scored.numbers[Measure(metric)].value, nan_to_null=True)


def score_trend(counts: Counts) -> pl.DataFrame:
    """The headline of each slice and period, and of each class in the whole population."""
    tallier = Tallier(counts)
    measure = _headline(tallier.scale, counts.raters)
    by_pair = measure.metric == "cohen_kappa"

    def periods(cases: pl.DataFrame, pairs: pl.DataFrame) -> AmongRaters:
        return AmongRaters(tallier, keys_of(cases, *SLICE, "period_start"), cases, pairs)

    slices = periods(counts.cases, counts.pairs)
    scored = [measured(slices.paired if by_pair else slices.pooled, tallier.scale, [measure])]
    if not tallier.scale.continuous:
        whole = periods(
            counts.cases.filter(WHOLE_POPULATION), counts.pairs.filter(WHOLE_POPULATION)
        )
        classes = whole.paired_by_class if by_pair else whole.pooled_by_class
        scored.append(measured(classes, tallier.scale, [Measure(measure.metric)]))
    return conform([each.rows() for each in scored], TREND)
