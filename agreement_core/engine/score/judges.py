"""Can a model stand in for a person?"""

import numpy as np
import polars as pl

from agreement_core.engine.score.rows import is_weighted, status_of
from agreement_core.engine.score.tables import JUDGE_TESTS, JUDGES, conform
from agreement_core.engine.score.tallies import WHOLE_POPULATION, Tallier, group_of, keys_of
from agreement_core.stats import alt_test
from agreement_core.stats.arrays import sums
from agreement_core.stats.coefficients import cohen_kappa, krippendorff_alpha
from agreement_core.stats.intervals import compare


def score_judges(tallier: Tallier) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The frames `judges` and `judge_tests`."""
    if tallier.counts.judged.is_empty():
        return conform([], JUDGES), conform([], JUDGE_TESTS)
    judges = _beside_humans(tallier)
    outcomes, tests = zip(*(_put_to_test(tallier, name) for name in judges["model"]), strict=True)
    return conform([judges.hstack(pl.concat(outcomes))], JUDGES), conform([*tests], JUDGE_TESTS)


def _beside_humans(tallier: Tallier) -> pl.DataFrame:
    """Both coefficients weigh a case by its number of people, so they compare like with like."""
    scale, rows = tallier.scale, tallier.counts.judged.filter(WHOLE_POPULATION)
    weights = {"nominal": "nominal", "multilabel": "masi"}.get(scale.kind, "quadratic")
    models = keys_of(rows, "model")
    tally = tallier.patterns(rows, models, own="label").tally
    tally = tally.where(tally.size > 1)
    judge, humans, gap = compare(tally, cohen_kappa, krippendorff_alpha, scale.distance(weights))
    columns = {
        "weights": weights,
        "n_cases": tally.per_group.n.astype(np.int64),
        "judge_kappa": judge,
        "human_alpha": humans,
        "difference": gap.value,
        "status": status_of(tally.per_group.n, gap.value),
        "ci_low": gap.low,
        "ci_high": gap.high,
        "weighted": is_weighted(tally),
    }
    return models.hstack(pl.DataFrame(columns, nan_to_null=True))


def _put_to_test(tallier: Tallier, model: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The outcome of the alternative annotator test, and its contest with each person."""
    scale, margin = tallier.scale, tallier.counts.settings.judge_margin
    rows = tallier.counts.judged_by_rater.filter(pl.col("model") == model)
    rows = rows.filter(tallier.panel_sizes(rows) > 1)
    humans = keys_of(rows, "rater")
    held = alt_test.HeldOut(
        group_of(rows, humans),
        scale.encode(rows["rater_label"]),
        tallier.panels(rows),
        rows["n"].to_numpy().astype(np.float64),
    )
    commonest = np.full(len(rows), sums(held.label, held.n, 1).argmax())
    distance = scale.distance("quadratic" if scale.numeric else "nominal")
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
