"""Seeded random labels give the values that other libraries give."""

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from nltk.metrics.agreement import AnnotationTask
from nltk.metrics.distance import jaccard_distance, masi_distance
from sklearn import metrics as sklearn
from statsmodels.stats import inter_rater

from agreement_core.engine.score import score
from agreement_core.support.normalize import MEMBER_SEPARATOR
from tests.engine.score.made_up import cases_of, close, counts_of, noisy_table, number

pytestmark = pytest.mark.parametrize("seed", range(3))


def random_table(seed, n_raters=None, gaps=0.0):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(rng.integers(3, 7), 3))
    return noisy_table(
        rng, rng.integers(60, 150), n_raters or rng.integers(3, 8), shares, gaps=gaps
    )


def compared(table):
    return table[np.isfinite(table).sum(axis=1) > 1]


@pytest.mark.parametrize("weights", ["nominal", "linear", "quadratic"])
def test_cohen_kappa_of_each_pair(seed, weights):
    table = random_table(seed, n_raters=3, gaps=0.2)
    scores = score(counts_of(cases_of(table), scale="ordinal", classes=list(range(7))))
    for a, b in [(0, 1), (0, 2), (1, 2)]:
        shared = compared(table[:, [a, b]])
        expected = sklearn.cohen_kappa_score(
            *shared.T, labels=range(7), weights=None if weights == "nominal" else weights
        )
        found = number(scores, "cohen_kappa", weights, rater_a=f"r{a}", rater_b=f"r{b}")
        assert (found["value"], found["n_cases"]) == (close(expected), len(shared))


def test_a_weight_matrix_of_the_users_own(seed):
    table = noisy_table(np.random.default_rng(seed), 80, 2, [0.5, 0.3, 0.2])
    credit = np.array([[1, 0.8, 0], [0.8, 1, 0.1], [0, 0.1, 1]])
    settings = {"scale": "ordinal", "classes": [0, 1, 2], "weights": credit.tolist()}
    scores = score(counts_of(cases_of(table), **settings))
    expected = inter_rater.cohens_kappa(sklearn.confusion_matrix(*table.T), weights=1 - credit)
    assert number(scores, "cohen_kappa", "custom")["value"] == close(expected.kappa)


@pytest.mark.parametrize(
    ("metric", "method"), [("fleiss_kappa", "fleiss"), ("brennan_prediger", "randolph")]
)
def test_pooled_kappas_overall_and_per_class(seed, metric, method):
    table = random_table(seed)
    scores = score(counts_of(cases_of(table)))
    views = {None: table} | {str(int(c)): table == c for c in np.unique(table)}
    for name, labels in views.items():
        expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(labels)[0], method)
        assert number(scores, metric, class_=name)["value"] == close(expected)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval", "ratio"])
def test_alpha_with_gaps_in_every_slice(seed, level):
    table = random_table(seed, gaps=0.3) ** 1.5
    cases = cases_of(table)
    for at, case in enumerate(cases):
        case.slices = {"half": str(at % 2)}
    scores = score(counts_of(cases, scale=level))
    for name, rows in {"all": table, "0": table[::2], "1": table[1::2]}.items():
        expected = krippendorff.alpha(rows.T, level_of_measurement=level)
        found = number(scores, "krippendorff_alpha", level, slice_value=name)
        assert (found["value"], found["n_cases"]) == (close(expected), len(compared(rows)))


def test_alpha_per_class_with_gaps(seed):
    table = random_table(seed, gaps=0.3)
    scores = score(counts_of(cases_of(table)))
    for c in np.unique(compared(table))[:-1]:
        yes = np.where(np.isnan(table), np.nan, table == c)
        expected = krippendorff.alpha(yes.T, level_of_measurement="nominal")
        assert number(scores, "krippendorff_alpha", class_=str(int(c)))["value"] == close(expected)


@pytest.mark.parametrize("level", ["interval", "ratio"])
def test_alpha_of_continuous_scores(seed, level):
    rng = np.random.default_rng(seed)
    table = rng.gamma(3, size=(45, 1)) + rng.random((45, 3))
    scores = score(counts_of(cases_of(table), scale=level))
    expected = krippendorff.alpha(table.T, level_of_measurement=level)
    assert number(scores, "krippendorff_alpha", level)["value"] == close(expected)
    assert scores.confusion.is_empty()
    assert [topic for topic, _ in scores.first_pass.scale.notes()] == ["continuous"]


def test_sets_and_their_members(seed):
    rng = np.random.default_rng(seed)
    names = np.array([f"tag{at}" for at in range(70)])
    ticked = (rng.random((40, 1, 70)) < 0.05) ^ (rng.random((40, 3, 70)) < 0.01)
    ticked[..., 0] |= ~ticked.any(axis=2)
    sets = [[frozenset(names[answer]) for answer in case] for case in ticked]
    table = [[MEMBER_SEPARATOR.join(sorted(answer)) for answer in case] for case in sets]
    scores = score(counts_of(cases_of(table), scale="multilabel"))

    triples = [(r, i, answer) for i, case in enumerate(sets) for r, answer in enumerate(case)]
    for weights, distance in {"jaccard": jaccard_distance, "masi": masi_distance}.items():
        expected = AnnotationTask(triples, distance).alpha()
        assert number(scores, "krippendorff_alpha", weights)["value"] == close(expected)
    member = ticked.sum(axis=(0, 1)).argmax()
    expected = krippendorff.alpha(ticked[..., member].T * 1, level_of_measurement="nominal")
    assert number(scores, "krippendorff_alpha", class_=names[member])["value"] == close(expected)


def test_conger_kappa(seed):
    table = random_table(seed)
    task = AnnotationTask([(r, i, label) for (i, r), label in np.ndenumerate(table)])
    found = number(score(counts_of(cases_of(table))), "conger_kappa")
    assert found["value"] == close(task.multi_kappa())


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # pingouin's
@pytest.mark.parametrize("decimals", [0, 6])
def test_iccs_and_their_intervals(seed, decimals, monkeypatch):
    rng = np.random.default_rng(seed)
    table = (rng.normal(50, 3, (40, 1)) + rng.normal([0, 1, 0.5], 1.5, (40, 3))).round(decimals)
    long = pd.DataFrame([(*at, x) for at, x in np.ndenumerate(table)], columns=["case", "by", "x"])
    monkeypatch.delitem(pingouin.options, "round.column.CI95")
    expected = pingouin.intraclass_corr(long, "case", "by", "x")
    scores = score(counts_of(cases_of(table), scale="interval"))
    names = ["icc_1", "icc_2", "icc_3", "icc_1_k", "icc_2_k", "icc_3_k"]
    for metric, value, limits in zip(names, expected["ICC"], expected["CI95"], strict=True):
        found = number(scores, metric)
        assert [found["value"], found["ci_low"], found["ci_high"]] == close([value, *limits])


def test_each_rater_against_the_reference(seed):
    table = random_table(seed, n_raters=3)
    cases = cases_of(table[:, :2])
    for case, label in zip(cases, table[:, 2], strict=True):
        case.reference = str(int(label))
    scores = score(counts_of(cases))
    assert_scored_like_a_classifier(
        scores, table[:, 1], table[:, 2], comparison="reference", rater_a="r1"
    )


def test_a_model_against_its_summed_tables_with_the_humans(seed):
    table = random_table(seed, n_raters=4)
    humans = np.where(
        np.random.default_rng(seed).random((len(table), 3)) < 0.3, np.nan, table[:, 1:]
    )
    cases = cases_of(humans)
    for case, label in zip(cases, table[:, 0], strict=True):
        case.models = {"judge": str(int(label))}
    scores = score(counts_of(cases))
    case, rater = np.nonzero(np.isfinite(humans))
    assert_scored_like_a_classifier(
        scores, table[case, 0], humans[case, rater], comparison="model", rater_b="humans"
    )
    assert number(scores, "accuracy", comparison="model")["n_cases"] == len(set(case))


def assert_scored_like_a_classifier(scores, given, right, **where):
    assert number(scores, "accuracy", **where)["value"] == close(np.mean(given == right))
    kappa = sklearn.cohen_kappa_score(given, right)
    assert number(scores, "cohen_kappa", **where)["value"] == close(kappa)
    per_class = sklearn.precision_recall_fscore_support(right, given, zero_division=np.nan)
    for metric, values in zip(["precision", "recall", "f1"], per_class, strict=False):
        for c, value in zip(np.union1d(given, right), values, strict=True):
            found = number(scores, metric, class_=str(int(c)), **where)["value"]
            assert found == (None if np.isnan(value) else close(value))


@pytest.mark.parametrize("weights", ["nominal", "linear", "quadratic"])
def test_unequal_panels_follow_gwets_formulas(seed, weights):
    """irrCAC pins an old pandas, so its formulas are spelt out here on dense arrays."""
    table, q = compared(random_table(seed, gaps=0.3)), 8
    scores = score(counts_of(cases_of(table), scale="ordinal", classes=list(range(q))))
    gap = np.abs(np.subtract.outer(range(q), range(q))) / (q - 1)
    w = 1 - {"nominal": gap > 0, "linear": gap, "quadratic": gap**2}[weights]
    chose = table[..., None] == np.arange(q)
    votes, r = chose.sum(axis=1), chose.sum(axis=(1, 2))
    observed = np.mean((votes * (votes @ w - 1)).sum(axis=1) / (r * (r - 1)))
    pi, own = (votes / r[:, None]).mean(axis=0), chose.sum(axis=0) / chose.sum(axis=(0, 2))[:, None]
    chances = {
        "fleiss_kappa": pi @ w @ pi,
        "gwet_ac": w.sum() / (q * (q - 1)) * (pi * (1 - pi)).sum(),
        "brennan_prediger": w.mean(),
        "conger_kappa": (own @ w @ own.T)[~np.eye(len(own), dtype=bool)].mean(),
    }
    assert number(scores, "percent_agreement", weights)["value"] == close(observed)
    for metric, chance in chances.items():
        found = number(scores, metric, weights)
        expected = [(observed - chance) / (1 - chance), observed, chance]
        assert [found["value"], found["observed"], found["expected"]] == close(expected)
