"""Tests whether each model could stand in for a human rater."""

import numpy as np
import polars as pl

from agreement_core.engine.score.grouping import WHOLE_POPULATION, Grouper, group_of, keys_of
from agreement_core.engine.score.rows import is_weighted, status_of
from agreement_core.engine.score.tables import conform
from agreement_core.stats import alt_test
from agreement_core.stats.arrays import sums
from agreement_core.stats.coefficients import cohen_kappa, krippendorff_alpha
from agreement_core.stats.intervals import compare


def score_judges(grouper: Grouper) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the rows of `judges` and of `judge_tests`."""
    if grouper.counts.judged.is_empty():
        return conform([], "judges"), conform([], "judge_tests")
    judges = _beside_humans(grouper)
    outcomes, tests = zip(*(_alt_test(grouper, name) for name in judges["model"]), strict=True)
    return conform([judges.hstack(pl.concat(outcomes))], "judges"), conform([*tests], "judge_tests")


def _beside_humans(grouper: Grouper) -> pl.DataFrame:
    """Returns each model's kappa with people, their alpha among themselves, and the difference.

    Both coefficients weigh a case by its number of people, so they are comparable.
    """
    scale, rows = grouper.scale, grouper.counts.judged.filter(WHOLE_POPULATION)
    weights = scale.rater_weights
    models = keys_of(rows, "model")
    grouped = grouper.patterns(rows, models, own="label").grouped
    grouped = grouped.where(grouped.size > 1)
    judge, humans, gap = compare(grouped, cohen_kappa, krippendorff_alpha, scale.distance(weights))
    columns = {
        "weights": weights,
        "n_cases": grouped.per_group.n.astype(np.int64),
        "judge_kappa": judge,
        "human_alpha": humans,
        "difference": gap.value,
        "status": status_of(grouped.per_group.n, gap.value),
        "ci_low": gap.low,
        "ci_high": gap.high,
        "weighted": is_weighted(grouped),
    }
    return models.hstack(pl.DataFrame(columns, nan_to_null=True))


def _alt_test(grouper: Grouper, model: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Runs the alternative annotator test. Returns the outcome, and a row for each person."""
    scale, margin = grouper.scale, grouper.counts.settings.judge_margin
    rows = grouper.counts.judged_by_rater.filter(pl.col("model") == model)
    rows = rows.filter(grouper.panel_sizes(rows) > 1)
    humans = keys_of(rows, "rater")
    held = alt_test.HeldOut(
        group_of(rows, humans),
        scale.encode(rows["rater_label"]),
        grouper.panels(rows),
        rows["n"].to_numpy().astype(np.float64),
    )
    commonest = np.full(len(rows), sums(held.label, held.n, 1).argmax())
    distance = scale.distance(scale.alt_test_weights)
    judge = alt_test.contest(held, scale.encode(rows["label"]), distance, margin)
    constant = alt_test.contest(held, commonest, distance, margin)

    tests = pl.DataFrame(judge._asdict()).with_columns(
        pl.col("n_cases", "judge_wins", "human_wins").cast(pl.Int64),
        model=pl.lit(model),
        rater=humans["rater"].gather(judge.human),
    )
    outcome = tests.select(
        margin=pl.lit(margin, pl.Float64),
        n_humans=pl.len().cast(pl.Int64),
        n_passed=pl.col("passed").sum().cast(pl.Int64),
        advantage_probability=(pl.col("judge_wins") / pl.col("n_cases")).mean(),
        verdict=pl.lit(alt_test.verdict(judge, constant)),
    )
    return outcome, tests
