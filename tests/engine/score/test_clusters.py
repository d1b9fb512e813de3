"""Intervals whose unit is a cluster, against the jackknife and against plain intervals."""

import numpy as np
import polars as pl
import pytest

from agreement_core import measure

ROLES = {"model": ["judge"]}


def threads(n_threads, turns, seed=0):
    """Made-up labels in which a thread is easy or hard as a whole."""
    rng = np.random.default_rng(seed)
    thread = np.repeat(np.arange(n_threads), turns)
    care = rng.choice([0.98, 0.3], n_threads)[thread]
    truth = rng.integers(0, 3, len(thread))
    columns = {
        who: np.where(rng.random(len(truth)) < care, truth, rng.integers(0, 3, len(truth)))
        for who in ("ann", "bo", "judge")
    }
    return pl.DataFrame({"case_id": np.arange(len(truth)), "thread": thread, **columns})


def measured(rows, **settings):
    return measure(rows, raters=["ann", "bo", "judge"], roles=ROLES, **settings)


def width(rows, low="ci_low", high="ci_high"):
    return (rows[high] - rows[low]).to_numpy()


def kappa(a, b):
    chance = sum(np.mean(a == label) * np.mean(b == label) for label in np.unique(a))
    return (np.mean(a == b) - chance) / (1 - chance)


def test_the_intervals_of_the_headline_and_of_a_class_match_the_jackknife_over_threads():
    rows = threads(120, 12)
    summary = measured(rows, cluster="thread").summary
    thread, ann, bo = (rows[name].to_numpy() for name in ("thread", "ann", "bo"))
    for name, (a, b) in {None: (ann, bo), "1": (ann == 1, bo == 1)}.items():
        without = [kappa(a[thread != each], b[thread != each]) for each in range(120)]
        jackknife = 2 * 1.98 * np.std(without) * np.sqrt(119)
        row = summary.filter(pl.col("class").eq_missing(name))
        assert width(row) == pytest.approx([jackknife], rel=0.04)


def test_clusters_change_no_value_and_widen_every_interval_of_a_model():
    rows = threads(40, 30)
    plain, clustered = measured(rows), measured(rows, cluster="thread")
    assert clustered.metrics["value"].to_list() == pytest.approx(plain.metrics["value"].to_list())
    for table, limits in {
        "judge_scores": ("ci_low", "ci_high"),
        "judge_classes": ("true_negative_rate_low", "true_negative_rate_high"),
    }.items():
        before, after = (width(getattr(each, table), *limits) for each in (plain, clustered))
        assert (after > 1.5 * before).all()


def test_clusters_of_one_case_give_the_plain_intervals():
    rows = threads(500, 1)
    plain, clustered = measured(rows), measured(rows, cluster="thread")
    for table in ("metrics", "corrected_rates"):
        before, after = (width(getattr(each, table)) for each in (plain, clustered))
        assert after == pytest.approx(before, rel=0.01)


def test_a_case_without_a_cluster_is_one_of_its_own():
    rows = threads(30, 10)
    is_loose = pl.col("case_id") % 2 == 0
    blank = rows.with_columns(thread=pl.when(~is_loose).then("thread"))
    named = rows.with_columns(
        thread=pl.when(is_loose).then(100 + pl.col("case_id")).otherwise("thread")
    )
    blank, named = (measured(each, cluster="thread").metrics for each in (blank, named))
    assert width(blank) == pytest.approx(width(named))


def test_a_single_cluster_rules_nothing_out():
    summary = measured(threads(1, 400, seed=3), cluster="thread").summary
    assert (summary["ci_low"] < 0).all() and (summary["ci_high"] > 0.999).all()


def test_one_expert_and_a_judge_have_clusters_too():
    rows = threads(40, 30).drop("bo")
    plain, clustered = (
        measure(rows, raters=["ann", "judge"], roles=ROLES, cluster=each).judge_scores
        for each in (None, "thread")
    )
    assert width(clustered) > 1.5 * width(plain)
