"""Builds `summary` and `trend` from the headline, the coefficient that stands for a question."""

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper, keys_of
from agreement_core.engine.score.marks import trend_rows
from agreement_core.engine.score.rows import Scored, as_rows, measured
from agreement_core.engine.score.tables import RATERS, SLICE, conform, scored_columns
from agreement_core.model.coefficients import COEFFICIENTS, Rows
from agreement_core.model.counts import Counts
from agreement_core.model.scales import Measure
from agreement_core.stats.one_vs_rest import yes_votes

_SUMMARY = "summary_history"


def headline(counts: Counts) -> Measure:
    """Returns the coefficient and weights that the scale chooses for this number of raters."""
    return counts.scale.headline(0 if are_anonymous(counts.raters) else len(counts.main_raters))


def trend_needs_pairs(counts: Counts) -> bool:
    """Returns whether `score_trend` reads `counts.pairs`, which are otherwise not worth loading."""
    return _kinds_of_row(headline(counts))[0] is Rows.PAIRS


def _kinds_of_row(measure: Measure) -> tuple[Rows, Rows]:
    """Returns the rows that hold a headline: for all classes together, and for each class."""
    if Rows.PAIRS in COEFFICIENTS[measure.metric].published:
        return Rows.PAIRS, Rows.PAIRS_BY_CLASS
    return Rows.POOLED, Rows.POOLED_BY_CLASS


def _of_main_raters(rows: pl.DataFrame, counts: Counts) -> pl.DataFrame:
    """Drops the rows of the pairs that a stray rater is part of."""
    if not counts.stray_raters or "rater_a" not in rows:
        return rows
    return rows.remove(pl.any_horizontal(pl.col(RATERS).is_in(list(counts.stray_raters))))


def summarise(grouper: Grouper, scored: dict[Rows, Scored]) -> pl.DataFrame:
    """Returns the rows of `summary`: the headline of each slice and class, with raw agreement.

    A pairwise headline needs two main raters, so its groups line up with the pooled ones.
    """
    measure = headline(grouper.counts)
    together, each_class = _kinds_of_row(measure)
    overall = scored[together].only(measure)
    if not grouper.scale.has_classes:
        return conform([as_rows([overall])], _SUMMARY)

    pooled, by_class = scored[Rows.POOLED], scored[Rows.POOLED_BY_CLASS]
    grouped, yes = by_class.keyed.grouped, yes_votes(by_class.keyed.grouped)
    rows = as_rows([overall, scored[each_class].only(Measure(measure.metric))])
    rows = _of_main_raters(rows, grouper.counts)
    raw, nothing = Measure("percent_agreement"), np.full(len(pooled.keyed.keys), np.nan)
    beside = {
        "percent_agreement": (pooled.numbers[raw].value, by_class.numbers[raw].value),
        "specific_agreement": (nothing, by_class.numbers[Measure("specific_agreement")].value),
        "n_any": (nothing, grouped.count(yes > 0)),
        "n_all": (nothing, grouped.count(yes == grouped.size)),
    }
    columns = [
        pl.Series(name, np.concatenate(parts), nan_to_null=True).cast(
            scored_columns(_SUMMARY)[name]
        )
        for name, parts in beside.items()
    ]
    return conform([rows.hstack(columns)], _SUMMARY)


def score_trend(counts: Counts) -> pl.DataFrame:
    """Returns the headline of each slice and period, and of each class over all cases by period."""
    if counts.scale.has_marks:
        return conform([trend_rows(counts.scale, counts.cases, counts.sums)], "trend")
    grouper = Grouper(counts)
    measure = headline(counts)
    together, each_class = _kinds_of_row(measure)

    def periods(cases: pl.DataFrame, pairs: pl.DataFrame) -> AmongRaters:
        return AmongRaters(grouper, keys_of(cases, *SLICE, "period_start"), cases, pairs)

    slices = periods(counts.cases, counts.pairs)
    scored = [measured(slices.counts_for(together), grouper.scale, [measure])]
    if grouper.scale.has_classes:
        whole = periods(
            counts.cases.filter(WHOLE_POPULATION), counts.pairs.filter(WHOLE_POPULATION)
        )
        classes = whole.counts_for(each_class)
        scored.append(measured(classes, grouper.scale, [Measure(measure.metric)]))
    return conform([_of_main_raters(as_rows(scored), counts)], "trend")
