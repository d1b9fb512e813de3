"""The one coefficient that stands for a question, in the summary and over time."""

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.rows import Measure, Scored, as_rows, measured
from agreement_core.engine.score.scale import Scale
from agreement_core.engine.score.tables import SLICE, SUMMARY, TREND, conform
from agreement_core.engine.score.tallies import WHOLE_POPULATION, Tallier, keys_of
from agreement_core.model.counts import Counts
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
    overall = scored[source].only(measure)
    if tallier.scale.continuous:
        return conform([as_rows([overall])], SUMMARY)

    pooled, by_class = scored["pooled"], scored["pooled_by_class"]
    tally, yes = by_class.groups.tally, yes_votes(by_class.groups.tally)
    rows = as_rows([overall, scored[f"{source}_by_class"].only(Measure(measure.metric))])
    raw, nothing = Measure("percent_agreement"), np.full(len(pooled.groups.keys), np.nan)
    beside = {
        "percent_agreement": (pooled.numbers[raw].value, by_class.numbers[raw].value),
        "specific_agreement": (nothing, by_class.numbers[Measure("specific_agreement")].value),
        "n_any": (nothing, tally.count(yes > 0)),
        "n_all": (nothing, tally.count(yes == tally.size)),
    }
    columns = [
        pl.Series(name, np.concatenate(parts), nan_to_null=True).cast(SUMMARY[name])
        for name, parts in beside.items()
    ]
    return conform([rows.hstack(columns)], SUMMARY)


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
    return conform([as_rows(scored)], TREND)
