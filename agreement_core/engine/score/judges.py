"""Scores a question's models, and tests whether each could stand in for a human rater."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from agreement_core.engine.score.calls import STANDARDS, Standard
from agreement_core.engine.score.grouping import (
    WHOLE_POPULATION,
    Grouper,
    KeyedCounts,
    group_of,
    keys_of,
)
from agreement_core.engine.score.judge_pairs import ModelPairs
from agreement_core.engine.score.judge_tables import (
    beside,
    class_rows,
    corrected_rows,
    score_rows,
    with_limits,
)
from agreement_core.engine.score.rows import (
    as_rows,
    measured,
    measured_against,
    status_of,
    whole_cases,
)
from agreement_core.engine.score.tables import conform
from agreement_core.model.counts import Counts
from agreement_core.model.scales import Measure
from agreement_core.stats import alt_test
from agreement_core.stats.arrays import sums

_FEWEST_REPEATED = 20


class JudgeScores(NamedTuple):
    """All that is published about the models of one question."""

    metrics: list[pl.DataFrame]
    tabled: list[KeyedCounts]  # the counts behind them, for the count tables
    tables: dict[str, pl.DataFrame]  # by name


def score_judges(grouper: Grouper) -> JudgeScores:
    """Scores each model's latest calls against the people and against the reference."""
    counts, found = grouper.counts, JudgeScores([], [], {})
    if counts.judged.is_empty():
        found.tables.update({name: conform([], name) for name in ("judges", "judge_tests")})
        return found
    scores, classes, rates, comparisons = [], [], [], []
    for name in STANDARDS:
        pairs = ModelPairs.of(grouper, name)
        rows, reweighted = pairs.reweighted(counts.judged) if pairs else (counts.judged, [])
        if not (standard := Standard.of(grouper, rows, name)):
            continue
        standard = replace(standard, chosen_by_others=reweighted)
        comparisons += [pairs.comparison_rows()] if pairs else []
        scores.append(score_rows(standard))
        if not len(standard.checked.grouped.group):  # its checked cases are all blank
            continue
        found.tabled.append(_as_in_metrics(standard))
        scored = list(measured_against(grouper, found.tabled[-1]))
        found.metrics.append(as_rows(scored).filter(pl.col("n_cases") > 0))
        if len(counts.scale.classes):
            classes.append(class_rows(standard, by_class=scored[-1].keyed))
            rates.append(corrected_rows(standard))

    judges = beside_people(_steadiness(grouper), scores)
    outcomes, tests = zip(*(_alt_test(grouper, name) for name in judges["model"]), strict=True)
    frames = {
        "judges": [judges.hstack(pl.concat(outcomes))],
        "judge_tests": list(tests),
        "judge_scores": scores,
        "judge_classes": classes,
        "corrected_rates_history": rates,
        "judge_comparisons": comparisons,
    }
    found.tables.update({name: conform(each, name) for name, each in frames.items()})
    return found


def _as_in_metrics(standard: Standard) -> KeyedCounts:
    """Returns the checked cases under the keys that `metrics` and `confusion` give them."""
    keys = standard.keys.with_columns(
        comparison=pl.lit("model" if standard.name == "humans" else "reference"),
        rater_a="model",
        rater_b=pl.lit(standard.name),
    )
    return KeyedCounts(keys, standard.checked.grouped, standard.checked.n_calls)


def model_rows(counts: Counts) -> pl.DataFrame:
    """Returns a row for each model, in order of name, with its cases and its blanks."""
    n, is_blank = pl.col("n"), pl.col("calls").is_null()
    models = counts.judged.filter(WHOLE_POPULATION).group_by("model")
    rows = models.agg(n_labelled=n.filter(~is_blank).sum(), n_missing=n.filter(is_blank).sum())
    return rows.sort("model").with_columns(weights=pl.lit(counts.scale.rater_weights))


def _steadiness(grouper: Grouper) -> pl.DataFrame:
    """Returns `model_rows`, with alpha among each model's own calls."""
    scale, models = grouper.scale, model_rows(grouper.counts)
    rows = grouper.counts.judged.filter(WHOLE_POPULATION).drop_nulls("calls")
    # Sample weights say how cases were chosen for people, and the model saw them all.
    calls = rows.with_columns(pattern="calls", weight=1.0)
    repeated = grouper.patterns(calls.filter(grouper.panel_sizes(calls) > 1), models[["model"]])
    n_repeated = whole_cases(repeated.grouped)
    alpha = Measure("krippendorff_alpha", scale.alpha_weights[0])
    numbers = with_limits("self_agreement", measured(repeated, scale, [alpha]).numbers[alpha])
    is_unknown = models["model"].is_in(with_merged_calls(grouper.counts)).to_numpy()
    known = {name: np.where(is_unknown, np.nan, column) for name, column in numbers.items()}
    return beside(models, n_repeated=n_repeated, **known)


def with_merged_calls(counts: Counts) -> list[str]:
    """Returns the models whose like calls were evidently taken for copies of each other.

    Such a model has several calls only where they all differ, which says nothing of its steadiness.
    """
    if counts.judged.is_empty() or not counts.scale.has_classes:  # scores hardly ever repeat
        return []
    bags = counts.patterns.group_by(calls="pattern").agg(size=pl.sum("k"), most=pl.max("k"))
    n, size = pl.col("n"), pl.col("size")
    is_merged = (n.filter(size > 1).sum() >= _FEWEST_REPEATED) & (size == 1).any()
    rows = counts.judged.filter(WHOLE_POPULATION).join(bags, on="calls")
    models = rows.group_by("model").agg(is_merged=is_merged & (pl.max("most") == 1))
    return sorted(models.filter("is_merged")["model"])


def beside_people(models: pl.DataFrame, scores: list[pl.DataFrame]) -> pl.DataFrame:
    """Adds each model's kappa with people, their alpha among themselves, and the difference.

    Both coefficients weigh a case by its number of people, so they are comparable.
    """
    if not scores:
        return models.with_columns(
            n_cases=pl.lit(0, pl.Int64), status=pl.lit("empty"), weighted=False
        )
    gaps = (
        pl.concat(scores)
        .filter(WHOLE_POPULATION, against="humans")
        .select(
            "model",
            "judge_kappa",
            "human_alpha",
            "difference",
            ci_low="difference_low",
            ci_high="difference_high",
            n_cases="n_with_two",
            weighted="is_gap_weighted",
        )
    )
    rows = models.join(gaps, on="model", how="left", maintain_order="left")
    rows = rows.with_columns(pl.col("n_cases").fill_null(0), pl.col("weighted").fill_null(False))
    return rows.with_columns(status_of(*(rows[n].to_numpy() for n in ("n_cases", "difference"))))


def _alt_test(grouper: Grouper, model: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Runs the alternative annotator test. Returns the outcome, and a row for each person."""
    scale, margin = grouper.scale, grouper.counts.settings.judge_margin
    rows = grouper.counts.judged_by_rater.filter(pl.col("model") == model)
    rows = rows.filter(grouper.panel_sizes(rows) > 1)
    humans = keys_of(rows, "rater")
    columns = (
        group_of(rows, humans),
        scale.encode(rows["rater_label"]),
        grouper.ranks(rows["pattern"]),
        grouper.ranks(rows["calls"]),
        rows["n"].to_numpy(),
    )
    human, label, panel, bag, n = np.array(columns)[:, np.lexsort(columns)]
    calls = grouper.pattern_labels.take(bag)
    at, share = calls.row, calls.amount / calls.sizes()[calls.row]
    held = alt_test.HeldOut(
        human[at], label[at], grouper.pattern_labels.take(panel[at]), n[at] * share
    )
    commonest = np.full(len(at), sums(label, n, 1).argmax())
    distance = scale.distance("quadratic" if scale.is_ordered else "nominal")
    judge = alt_test.contest(held, calls.label, distance, margin)
    constant = alt_test.contest(held, commonest, distance, margin)
    return alt_test_rows(model, humans["rater"], judge, constant, margin)


def alt_test_rows(
    model: str,
    humans: pl.Series,
    judge: alt_test.Contest,
    constant: alt_test.Contest,
    margin: float,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns a test's columns of `judges`, and its rows of `judge_tests`."""
    tests = pl.DataFrame(judge._asdict())
    outcome = tests.select(
        margin=pl.lit(margin, pl.Float64),
        n_humans=pl.len().cast(pl.Int64),
        n_passed=pl.col("passed").sum().cast(pl.Int64),
        advantage_probability=(pl.col("judge_wins") / pl.col("n_cases")).mean(),
        verdict=pl.lit(alt_test.verdict(judge, constant)),
    )
    return outcome, tests.with_columns(
        pl.col("n_cases", "judge_wins", "human_wins").round().cast(pl.Int64),
        model=pl.lit(model),
        rater=humans.gather(judge.human),
    )
