"""What must hold for every number, and what must never change one."""

from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from agreement_core.engine.score import headline, score, score_trend, tables
from agreement_core.support.normalize import MEMBER_SEPARATOR
from tests.engine.score.made_up import cases_of, counts_of, noisy_table

KEY = [
    "comparison",
    "slice_name",
    "slice_value",
    "class",
    "rater_a",
    "rater_b",
    "metric",
    "weights",
]
SETS = ["", "a", f"a{MEMBER_SEPARATOR}b", f"b{MEMBER_SEPARATOR}c"]
SCALES = ["nominal", "ordinal", "interval", "ratio", "multilabel"]


def campaign(seed, scale, n_cases=90, n_raters=3):
    """Gaps, small slices, sample weights, a reference and a model, all at once."""
    rng = np.random.default_rng(seed)
    names = SETS if scale == "multilabel" else ["0", "1", "2.5", "7"]
    table = noisy_table(rng, n_cases, n_raters, [0.7, 0.15, 0.1, 0.05], gaps=0.2)
    cases = [case for case in cases_of(table, names) if case.labels]
    for case in cases:
        case.slices = {"team": f"t{rng.geometric(0.3)}"}
        case.weight = rng.choice([1, 1 / 0.3, 1 / 0.07]) if seed % 2 else 1.0
        case.reference, case.models = rng.choice(names), {"judge": rng.choice(names)}
    return cases


def frames(scores):
    found = vars(scores) | getattr(scores, "of_models", {})
    return {name: frame for name, frame in found.items() if isinstance(frame, pl.DataFrame)}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(("n_cases", "n_raters"), [(0, 2), (1, 2), (2, 3), (5, 1), (9, 2), (90, 7)])
@pytest.mark.filterwarnings("error")
def test_every_number_is_well_formed(scale, n_cases, n_raters):
    for seed in range(4):
        scores = score(counts_of(campaign(seed, scale, n_cases, n_raters), scale=scale))
        for name, frame in frames(scores).items():
            assert frame.schema == tables.scored_columns(name.replace("summary", "summary_history"))
        assert not scores.metrics.select(KEY).is_duplicated().any()
        for row in scores.metrics.iter_rows(named=True):
            assert_well_formed(row)


def assert_well_formed(row):
    assert (row["status"] == "empty") == (row["n_cases"] == 0), row
    if row["status"] != "ok":
        assert {row["value"], row["ci_low"], row["ci_high"], row["ci_method"]} == {None}, row
        return
    assert -np.inf < row["ci_low"] <= row["value"] <= row["ci_high"] <= 1, row
    if row["ci_method"] == "beta":
        assert row["ci_low"] < row["ci_high"], row
    if row["expected"] is not None:
        corrected = (row["observed"] - row["expected"]) / (1 - row["expected"])
        assert row["value"] == pytest.approx(corrected, abs=1e-9), row


@pytest.mark.parametrize("scale", SCALES)
def test_row_order_and_pattern_numbers_change_no_bit(scale):
    cases = campaign(1, scale)
    first, second = counts_of(cases, scale=scale), counts_of(cases[::-1], scale=scale)
    shuffled = {
        name: frame.sample(fraction=1, shuffle=True, seed=0)
        for name, frame in frames(second).items()
    }
    second = replace(second, **shuffled, labels=second.labels[::-1], raters=second.raters[::-1])
    expected = frames(score(first))
    for name, frame in frames(score(second)).items():
        assert_frame_equal(frame, expected[name], check_exact=True)


@pytest.mark.parametrize("scale", SCALES)
def test_other_slices_change_no_bit(scale):
    cases = campaign(1, scale)
    everything = counts_of(cases, scale=scale)
    part = counts_of([case for case in cases if case.slices["team"] == "t2"], scale=scale)
    part = replace(part, labels=everything.labels, raters=everything.raters)
    together, alone = (score(c).metrics.filter(slice_value="t2") for c in (everything, part))
    assert len(alone) > 50
    assert_frame_equal(together, alone, check_exact=True)


def test_renaming_the_classes_changes_nothing():
    table = noisy_table(np.random.default_rng(0), 80, 4, [0.5, 0.3, 0.2], gaps=0.2)
    before = score(counts_of(cases_of(table, ["a", "b", "c"]))).metrics
    after = score(counts_of(cases_of(table, ["z", "x", "y"]))).metrics
    after = after.with_columns(pl.col("class").replace({"z": "a", "x": "b", "y": "c"}))
    assert_frame_equal(before.sort(KEY), after.sort(KEY), rel_tol=0, abs_tol=1e-9)


@pytest.mark.parametrize("scale", ["ordinal", "interval"])
def test_the_unit_of_sample_weights_changes_nothing(scale):
    cases = campaign(1, scale)
    larger = [replace(case, weight=case.weight * 40) for case in cases]
    before, after = (score(counts_of(c, scale=scale)).metrics for c in (cases, larger))
    assert_frame_equal(before.drop("weighted"), after.drop("weighted"), rel_tol=0, abs_tol=1e-9)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("n_raters", [2, 3])
def test_a_period_of_the_trend_is_the_summary_of_its_cases(scale, n_raters):
    weeks = {
        date(2026, 1, 5 + 7 * seed): counts_of(campaign(seed, scale, 150, n_raters), scale=scale)
        for seed in range(2)
    }

    def stacked(name):
        return pl.concat(
            getattr(counts, name).with_columns(
                pl.selectors.by_name("pattern", require_all=False) + 1000 * start.day,
                period_start=start,
            )
            for start, counts in weeks.items()
        )

    both = replace(
        weeks[date(2026, 1, 5)],
        patterns=stacked("patterns"),
        cases=stacked("cases"),
        pairs=stacked("pairs").filter(comparison="independent"),
    )
    trend = score_trend(both)
    assert trend.schema == tables.scored_columns("trend")
    for start, counts in weeks.items():
        period = trend.filter(period_start=start).drop("period_start")
        summary = score(counts).summary.filter(
            pl.col("class").is_null() | (pl.col("slice_name") == "all")
        )
        assert_frame_equal(period, summary[period.columns], check_exact=True)
        assert period["metric", "weights"].row(0) == headline(counts)
