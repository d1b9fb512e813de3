"""A model's calls and blanks, its rates, and the checked cases, against plain arithmetic."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from agreement_core import measure
from agreement_core.model.judgement import concerns, verdict
from tests.engine.score.made_up import close


def measured(given, models=("judge",), **settings):
    """`given` is (rater, labels) pairs, with None where that rater gave no row."""
    about = settings.pop("about", {})
    frames = (
        pl.DataFrame({"label": [None if x is None else str(x) for x in labels], **about})
        .with_row_index("case_id")
        .with_columns(pl.col("label").cast(pl.String), rater=pl.lit(rater))
        .drop_nulls("label")
        for rater, labels in given
    )
    roles = {"model": list(models), "reference": ["gold"] * ("gold" in dict(given))}
    return measure(pl.concat(frames), roles=roles, **settings)


def noisy(rng, truth, care, n_classes=3):
    guess = rng.integers(0, n_classes, len(truth))
    return np.where(rng.random(len(truth)) < care, truth, guess)


def only(labels, keep):
    return [label if kept else None for label, kept in zip(labels, keep, strict=True)]


def test_repeated_calls_share_their_case_and_blanks_are_counted():
    found = measured(
        [
            ("gold", ["a", "a", "b", "b", "a"]),
            ("judge", ["a", "a", "b", "", ""]),
            ("judge", [None, "a", "a", "b", ""]),
            ("judge", [None, "b", None, None, None]),
        ]
    )
    score, judge = found.judge_scores.row(0, named=True), found.judges.row(0, named=True)
    assert (score["accuracy"], score["n_cases"], score["n_missing"]) == close((19 / 24, 4, 1))
    assert (judge["n_labelled"], judge["n_missing"], judge["n_repeated"]) == (4, 1, 2)
    assert judge["self_agreement"] == close(1 - (4 / 5) / (12 / 20))
    assert found.confusion["n"].sum() == 7 and found.workings["weighted_n"].sum() == close(4)


def test_calling_again_narrows_the_interval_only_as_far_as_the_calls_differ():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 400)
    calls = [noisy(rng, truth, 0.6) for _ in range(6)]

    def reach(calls):
        row = measured([("gold", truth), *(("judge", each) for each in calls)]).judge_scores
        return (row["ci_high"] - row["ci_low"]).item()

    def kappa(draw):
        return cohen_kappa_score(np.tile(truth[draw], 6), np.concatenate([c[draw] for c in calls]))

    assert reach(calls[:1] * 6) == close(reach(calls[:1]))
    spread = np.std([kappa(rng.integers(0, 400, 400)) for _ in range(150)])
    assert reach(calls) == pytest.approx(2 * 1.96 * spread, rel=0.15)


def test_a_model_with_only_blanks_or_with_no_standard_still_has_a_row():
    given = [("ann", "ab"), ("mute", ["", ""]), ("alone", [None, None, "a"])]
    found = measured(given, models=["mute", "alone"])
    rows = found.judges["model", "n_labelled", "n_missing", "status"].rows()
    assert rows == [("alone", 1, 0, "empty"), ("mute", 0, 2, "empty")]
    assert found.judge_scores["model", "status", "n_missing"].rows() == [("mute", "empty", 2)]


@pytest.fixture(scope="module")
def lenient():
    """True labels and a judge's, of which a fifth are passes."""
    rng = np.random.default_rng(1)
    truth = (rng.random(3000) < 0.3).astype(int)
    return truth, (rng.random(3000) < np.where(truth, 0.5, 0.08)).astype(int)


def first_of_each(calls, *sizes):
    return np.sum([(calls == c) & (np.cumsum(calls == c) <= n) for c, n in enumerate(sizes)], 0) > 0


def test_cases_chosen_by_the_verdict_are_reweighted_and_give_a_corrected_rate(lenient):
    truth, calls = lenient
    checked = first_of_each(calls, 100, 100)
    found = measured([("judge", calls), ("ann", only(truth, checked))])
    weight = (np.bincount(calls) / 100)[calls] * checked
    passes = found.judge_classes.filter(**{"class": "1"}).row(0, named=True)
    assert passes["true_positive_rate"] == close(np.average(calls, weights=weight * truth))
    assert passes["true_negative_rate"] == close(
        np.average(1 - calls, weights=weight * (1 - truth))
    )
    kappa = cohen_kappa_score(calls, truth, sample_weight=weight)
    assert found.judge_scores["value", "by_verdict", "n_cases"].row(0) == (close(kappa), True, 200)
    rate = found.corrected_rates.filter(**{"class": "1"}).row(0, named=True)
    assert (rate["raw"], rate["value"]) == close((calls.mean(), np.average(truth, weights=weight)))
    assert rate["raw"] < rate["ci_low"] < truth.mean() < rate["ci_high"]
    assert found.notes["topic"].to_list() == ["roles", "checked"]


def test_neither_a_random_sample_nor_one_with_sample_weights_is_reweighted(lenient):
    truth, calls = lenient
    at_random = measured([("judge", calls), ("ann", truth[:300])])
    assert at_random.judge_scores["weighted", "by_verdict"].row(0) == (False, False)
    weights = {"sample_weight": (np.bincount(calls) / 100)[calls]}
    given = [("judge", calls), ("ann", only(truth, first_of_each(calls, 100, 100)))]
    declared = measured(given, about=weights).judge_scores
    assert declared["weighted", "by_verdict"].row(0) == (True, False)
    assert declared["value"].item() == close(measured(given).judge_scores["value"].item())


def test_there_is_no_corrected_rate_while_a_verdict_was_never_checked(lenient):
    truth, calls = lenient
    found = measured([("judge", calls), ("ann", only(truth, first_of_each(calls, 100, 0)))])
    assert found.corrected_rates["value", "ci_low"].rows() == [(None, None)] * 2
    assert "no corrected rates" in found.notes.filter(topic="checked")["note"][-1]


def test_the_corrected_rate_of_a_class_in_sets():
    calls, truth = ["a|b", "a", "b", "b", "a|c", "c"], ["a", "b", "a|b", "b"]
    found = measured([("judge", calls), ("ann", truth)], scale="multilabel").corrected_rates
    assert found.filter(**{"class": "b"})["raw", "value"].row(0) == close((1 / 2, 1 / 3 + 1 / 2))


@pytest.mark.parametrize("digits", [0, 3])
def test_offset_and_rank_correlation_on_ratings(digits):
    rng = np.random.default_rng(2)
    quality = rng.normal(size=300)
    ann, bo, judge = ((quality + rng.normal(shift, 0.6, 300)).round(digits) for shift in (0, 0, 1))
    given = [("ann", ann), ("bo", bo), ("judge", judge)]
    row = measured(given, scale="interval").judge_scores.row(0, named=True)

    def both(draw):
        own, others = np.tile(judge[draw], 2), np.concatenate([ann[draw], bo[draw]])
        return np.mean(own - others), spearmanr(own, others).statistic

    spreads = np.std([both(rng.integers(0, 300, 300)) for _ in range(300)], axis=0)
    names = ("mean_offset", "rank_correlation")
    for name, value, spread in zip(names, both(np.arange(300)), spreads, strict=True):
        assert row[name] == close(value)
        assert row[f"{name}_high"] - row[f"{name}_low"] == pytest.approx(3.92 * spread, rel=0.2)


@pytest.mark.parametrize(
    ("people", "phrase"),
    [(["ann"], "weak where part = 3"), (["ann", "bo", "cy"], "below the people where part = 3")],
)
def test_a_slice_at_chance_is_named_and_a_good_judge_is_not(people, phrase):
    rng = np.random.default_rng(3)
    truth, part = rng.integers(0, 3, 1500), np.arange(1500) % 15
    cares = dict.fromkeys(people, 0.88) | {"good": 0.95, "judge": np.where(part == 3, 0, 0.95)}
    given = [(who, noisy(rng, truth, care)) for who, care in cares.items()]
    found = measured(given, ["good", "judge"], about={"part": part}, slices=["part"])
    good, judge = (found.judge_scores.filter(model=m).to_dicts() for m in ("good", "judge"))
    assert concerns(good) == []
    assert [phrase in each for each in concerns(judge)] == [True]
    if len(people) > 1:
        said = verdict(found.judges.row(1, named=True), judge)
        assert said.startswith("pass") and phrase in said


def test_a_coin_flip_is_named_once_and_not_for_each_slice():
    rng = np.random.default_rng(4)
    truth, about = rng.integers(0, 3, 600), {"part": np.arange(600) % 4}
    given = [
        (who, noisy(rng, truth, care)) for who, care in [("judge", 0), ("ann", 0.9), ("bo", 0.9)]
    ]
    for n, phrase in {2: "not clearly better than chance", 3: "clearly below the people:"}.items():
        scores = measured(given[:n], about=about, slices=["part"]).judge_scores
        assert [each.startswith(phrase) for each in concerns(scores.to_dicts())] == [True]


def test_two_models_are_compared_on_all_cases_when_one_chose_the_checked_ones(lenient):
    truth, old = lenient
    new = np.where(np.arange(3000) % 3 == 0, truth, old)
    checked = first_of_each(old, 300, 300)
    given = [("old", old), ("prompt_2", new), ("gold", only(truth, checked))]
    row = measured(given, ["old", "prompt_2"]).judge_comparisons.row(0, named=True)
    weight = np.bincount(old)[old] * checked
    kappas = [cohen_kappa_score(calls, truth, sample_weight=weight) for calls in (old, new)]
    assert row["weighted"] and row["difference"] == close(kappas[1] - kappas[0])
    on_all_cases = cohen_kappa_score(new, truth) - cohen_kappa_score(old, truth)
    assert row["ci_low"] < on_all_cases < row["ci_high"]
    assert (row["n_fixed"], row["n_broken"]) == ((checked & (old != new)).sum(), 0)


@pytest.mark.parametrize("chosen_by", ["one model", "their disagreement"])
def test_every_model_is_weighted_by_the_labels_that_chose_the_checked_cases(lenient, chosen_by):
    truth, old = lenient
    rng, part = np.random.default_rng(5), np.arange(3000) % 2
    new, third = noisy(rng, truth, 0.6, 2), noisy(rng, truth, 0.7, 2)
    stratum = old if chosen_by == "one model" else 2 * old + new
    checked = rng.random(3000) < np.where(old if chosen_by == "one model" else old != new, 0.8, 0.1)
    given = {"old": old, "new": new} | ({"third": third} if chosen_by == "one model" else {})
    people = [("ann", only(truth, checked))]
    found = measured([*given.items(), *people], given, about={"part": part}, slices=["part"])
    for name, rows in {"all": part >= 0, "1": part == 1}.items():
        weight = (np.bincount(stratum, rows) / np.bincount(stratum, rows & checked))[stratum]
        for model, calls in given.items():
            kappa = cohen_kappa_score(calls, truth, sample_weight=weight * (rows & checked))
            row = found.judge_scores.filter(model=model, slice_value=name)
            assert row["value", "by_verdict"].row(0) == (close(kappa), True)
    rates = found.corrected_rates.filter(slice_name="all", **{"class": "1"})
    assert (rates["value"] - truth.mean()).abs().max() < 0.03


def test_continuous_scores_that_were_checked_where_high_are_reweighted():
    rng = np.random.default_rng(6)
    quality = rng.normal(size=2000)
    ann, judge = ((quality + rng.normal(0, 0.6, 2000)).round(3) for _ in range(2))
    checked = rng.random(2000) < np.where(judge > np.quantile(judge, 0.75), 0.9, 0.1)
    row = measured([("judge", judge), ("ann", only(ann, checked))], scale="interval").judge_scores
    assert np.mean((judge - ann)[checked]) > 0.2
    assert row["by_verdict"].item() and abs(row["mean_offset"].item()) < 0.1
