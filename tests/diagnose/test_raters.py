"""Raters' figures against direct computation, and flags on made-up panels."""

from collections import Counter
from itertools import combinations

import krippendorff
import numpy as np
import polars as pl
import pytest

from agreement_core import measure
from agreement_core.diagnose.raters import flag_raters
from benchmarks.planted import panel_of, rated

FIVE = [0.4, 0.3, 0.15, 0.1, 0.05]


def as_rows(labels):
    case, rater = np.nonzero(labels >= 0)
    return pl.DataFrame({"case_id": case, "rater": rater, "label": labels[case, rater]})


def ragged(seed=0):
    """Four raters, with from none to all of them on a case."""
    rng = np.random.default_rng(seed)
    return rated(rng, 120, [0.7] * 4, FIVE, rng.integers(0, 5, (120, 1)))


def kinds(labels):
    return {rater: flag.kind for rater, flag in flag_raters(panel_of(labels)).items()}


def test_alpha_without_is_alpha_of_the_others_on_every_scale(campaign):
    labels, scales = ragged(), ["nominal", "ordinal", "interval", "ratio"]
    campaign.configure(rest="".join(f'[questions.{s}]\nscale = "{s}"\n' for s in scales))
    rows = [as_rows(labels).with_columns(question=pl.lit(scale)) for scale in scales]
    campaign.write("labels.csv", pl.concat(rows))
    campaign.run()
    published = campaign.sql("SELECT question, rater::INT, alpha_without FROM raters")
    assert len(published) == 16
    for scale, rater, alpha in published:
        others = np.delete(np.where(labels < 0, np.nan, labels), rater, axis=1)
        assert alpha == pytest.approx(krippendorff.alpha(others.T, level_of_measurement=scale))


def test_alpha_without_follows_sets_and_sample_weights(campaign):
    sets = pl.Series(["a", "a|b", "b", "b|c", "a|b|c"])
    rows = as_rows(ragged())
    rows = rows.with_columns(label=sets[rows["label"]], sample_weight=1 + pl.col("case_id") % 3)
    settings = {"label": {"scale": "multilabel", "separator": "|"}}
    campaign.configure(rest='[questions.label]\nscale = "multilabel"\nseparator = "|"')
    campaign.write("labels.csv", rows)
    campaign.run()
    others = measure(rows.filter(pl.col("rater") != 0), questions=settings).summary
    expected = others.filter(pl.col("class").is_null())["value"].item()
    assert campaign.sql("SELECT alpha_without FROM raters WHERE rater = '0'") == [
        (pytest.approx(expected),)
    ]


def test_figures_match_counting_by_hand(campaign):
    labels = ragged()
    campaign.write("labels.csv", as_rows(labels))
    campaign.run()

    own, others = labels[:, :1], labels[:, 1:]
    met = (own >= 0) & (others >= 0)
    shared = met.any(axis=1)
    query = "SELECT n_labels, n_compared, agreement_with_others FROM raters WHERE rater = '0'"
    assert campaign.sql(query) == [
        ((own >= 0).sum(), shared.sum(), pytest.approx((own == others)[met].mean()))
    ]
    theirs = (others[shared] == 1).sum(axis=1) / met[shared].sum(axis=1)
    query = "SELECT share, others_share FROM rater_classes WHERE rater = '0' AND class = '1'"
    assert campaign.sql(query)[0] == pytest.approx(((own[shared] == 1).mean(), theirs.mean()))

    pairs = Counter(pair for row in labels for pair in combinations(sorted({*row} - {-1}), 2))
    ranked = campaign.sql(
        "SELECT label_a::INT, label_b::INT, n_cases FROM confused_pairs ORDER BY rank"
    )
    assert {(a, b): n for a, b, n in ranked} == pairs
    assert [n for *_, n in ranked] == sorted(pairs.values(), reverse=True)


def test_each_habit_gets_its_own_flag():
    habits = ("constant", "random", "inverted", "copy")
    labels = rated(np.random.default_rng(0), 1500, [0.85] * 9, [0.6, 0.4], 5, habits)
    assert kinds(labels) == {**dict(enumerate(habits)), 8: "copy"}


@pytest.mark.parametrize("habit", ["constant", "random", "inverted"])
@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03]])
def test_one_bad_rater_of_three_does_not_taint_the_others(habit, shares):
    labels = rated(np.random.default_rng(0), 1000, [0.9] * 3, shares, 3, [habit])
    assert list(kinds(labels)) == [0]


@pytest.mark.parametrize(
    ("n", "accuracies", "shares", "habits"),
    [
        pytest.param(25, [0.9] * 6, FIVE, ["constant", "random", "copy"], id="few labels"),
        pytest.param(1000, [0.9] * 5, [0.99, 0.01], [], id="skewed"),
        pytest.param(1000, [0.1] * 5, FIVE, [], id="nobody agrees"),
        pytest.param(1000, [0.98, 0.98, 0.7, 0.7, 0.7], FIVE, [], id="two experts"),
        pytest.param(1000, [1, 1, 1, 0.5], FIVE, [], id="three who never err"),
        pytest.param(1000, [0.5, 0.9, 0.9, 0.9], FIVE, [], id="weak but honest"),
        pytest.param(1000, [0.9, 0.9], FIVE, ["random"], id="either of two"),
    ],
)
def test_no_flag_without_evidence(n, accuracies, shares, habits):
    rng = np.random.default_rng(0)
    assert kinds(rated(rng, n, accuracies, shares, len(accuracies), habits)) == {}


def test_a_flag_reaches_the_table_and_the_summary(campaign):
    labels = rated(np.random.default_rng(0), 200, [0.9] * 3, FIVE, 3, ["constant"])
    campaign.write("labels.csv", as_rows(labels))
    out = campaign.run().out
    ((rater, flag, evidence),) = campaign.sql(
        "SELECT rater, flag, evidence FROM raters WHERE flag IS NOT NULL"
    )
    assert (rater, flag) == ("0", "constant")
    assert evidence.startswith("Gave '0' to 100% of 200 shared cases")
    assert "Rater '0' gives one label to nearly every case" in " ".join(out.split())
