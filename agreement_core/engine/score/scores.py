"""Computes every published number of a question from its summed counts."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import polars as pl

from agreement_core.engine.score.among_raters import AmongRaters
from agreement_core.engine.score.anonymous import are_anonymous, pooled
from agreement_core.engine.score.count_tables import count_tables
from agreement_core.engine.score.grouping import Grouper, KeyedCounts, keys_of
from agreement_core.engine.score.headlines import summarise
from agreement_core.engine.score.judges import score_judges
from agreement_core.engine.score.marks_scores import score_marks
from agreement_core.engine.score.rows import Scored, as_rows, measured_against
from agreement_core.engine.score.tables import RATERS, SLICE, Scores, conform
from agreement_core.model.coefficients import COEFFICIENTS, Rows
from agreement_core.model.coefficients.whole_panel import WholePanel, WholePanelCoefficient
from agreement_core.model.counts import Counts


def score(counts: Counts) -> Scores:
    """Returns the result rows of one question and rubric version, except for the trend."""
    if counts.scale.has_marks:
        return score_marks(counts, _among_raters(Grouper(counts), "independent"))
    is_pool = are_anonymous(counts.raters)
    counts = pooled(counts) if is_pool else counts
    grouper = Grouper(counts)
    scored: list[Scored] = []
    tabled: list[KeyedCounts] = []

    def compare_raters(comparison: str) -> tuple[AmongRaters, dict[Rows, Scored]]:
        raters = _among_raters(grouper, comparison)
        numbers = raters.scored()
        scored.extend(numbers.values())
        by_rater = _of(counts.by_rater, comparison)
        scored.extend(_score_whole_panel(grouper, raters.whole, by_rater, is_pool))
        tabled.extend(numbers[rows].keyed for rows in (Rows.POOLED, Rows.PAIRS) if rows in numbers)
        return raters, numbers

    independent, first_pass = compare_raters("independent")
    if "current" in counts.slices["comparison"]:
        compare_raters("current")
    if len(references := _of(counts.pairs, "reference")):
        tabled.append(grouper.pairs(references, keys_of(references, *SLICE, *RATERS)))
        scored.extend(measured_against(grouper, tabled[-1]))
    models = score_judges(grouper)
    tabled.extend(models.tabled)

    counted = [count_tables(each, counts.scale) for each in tabled if counts.scale.has_classes]
    return Scores(
        metrics=conform([as_rows(scored), *models.metrics], "metrics"),
        confusion=conform([confusion for confusion, _ in counted], "confusion"),
        workings=conform([workings for _, workings in counted], "workings"),
        summary=summarise(grouper, first_pass),
        judges=models.tables.pop("judges"),
        judge_tests=models.tables.pop("judge_tests"),
        of_models=models.tables,
        first_pass=independent,
    )


def _among_raters(grouper: Grouper, comparison: str) -> AmongRaters:
    counts = grouper.counts
    keys = _of(counts.slices, comparison)[list(SLICE)].sort("slice_name", "slice_value")
    return AmongRaters(grouper, keys, _of(counts.cases, comparison), _of(counts.pairs, comparison))


def _of(frame: pl.DataFrame, comparison: str) -> pl.DataFrame:
    return frame.filter(frame["comparison"] == comparison)


def _score_whole_panel(
    grouper: Grouper, whole: KeyedCounts, by_rater: pl.DataFrame, is_pool: bool
) -> Iterator[Scored]:
    """Yields the numbers that need to know who gave each label, such as the ICCs."""
    scale, size = grouper.scale, grouper.panel_sizes(by_rater)
    panel = WholePanel(
        compared=whole.grouped,
        n_raters=by_rater["rater"].n_unique(),
        labels_by_rater=lambda fewest: grouper.labels_by_rater(by_rater.filter(size >= fewest)),
        sum_cases=scale.case_sums,
        span=float(np.ptp(scale.values)) if scale.is_numeric and len(scale.labels) > 1 else 1.0,
    )
    for name, same in groupby(scale.measures(Rows.WHOLE_PANEL), lambda measure: measure.metric):
        coefficient, measures = COEFFICIENTS[name], list(same)
        assert isinstance(coefficient, WholePanelCoefficient)
        if is_pool and coefficient.needs_names:
            continue
        cases, numbers = coefficient.estimate(panel, [scale.distance(m.weights) for m in measures])
        by_measure = dict(zip(measures, numbers, strict=True))
        yield Scored(KeyedCounts(whole.keys, cases), by_measure, coefficient.ci_method)
