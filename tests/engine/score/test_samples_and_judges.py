from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from agreement_core.checks import sampling
from agreement_core.checks.judges import untested_judges
from agreement_core.engine.score import score
from tests.engine.score.made_up import cases_of, close, counts_of, noisy_table, number


def queue(seed=0, n_cases=4000):
    return cases_of(noisy_table(np.random.default_rng(seed), n_cases, 2, [0.9, 0.1], care=0.8))


def audited(cases, chance, weigh=False):
    """Keep each case's second label with the given chance."""
    rng = np.random.default_rng(1)
    for case in cases:
        case.weight = 1 / chance(case) if weigh else 1.0
        if rng.random() >= chance(case):
            del case.labels["r1"]
    return cases


def flagged_first(case):
    return 1 if case.labels["r0"] == "1" else 0.05


def notes(scores):
    evidence = SimpleNamespace(scores=scores, counts=scores.first_pass.grouper.counts)
    checks = [sampling.selection, sampling.references_on_disputes, untested_judges]
    return {note.topic: note.text for check in checks for note in check(evidence)}


def topics(cases):
    return list(notes(score(counts_of(cases))))


def test_weights_estimate_the_queue_and_leave_the_count_table_alone():
    cases = audited(queue(n_cases=20_000), flagged_first, weigh=True)
    scores, twice = score(counts_of(cases)), [case for case in cases if len(case.labels) == 2]
    labels = [[case.labels[rater] for case in twice] for rater in ("r0", "r1")]
    found = number(scores, "cohen_kappa")
    assert found["value"] == close(
        cohen_kappa_score(*labels, sample_weight=[c.weight for c in twice])
    )
    assert cohen_kappa_score(*labels) < found["ci_low"] < 0.8**2 < found["ci_high"]
    assert found["weighted"]
    assert found["n_cases"] == scores.confusion.filter(rater_a="r0")["n"].sum() == len(twice)
    assert "weighted" in notes(scores)


def test_a_second_review_of_flagged_cases_is_noticed_and_a_random_one_is_not():
    assert topics(audited(queue(), flagged_first)) == ["selection"]
    assert topics(audited(queue(), lambda _: 0.1)) == []


def test_a_second_review_that_favours_a_slice_is_noticed():
    cases = queue()
    for at, case in enumerate(cases):
        case.slices = {"locale": "de" if at % 4 else "fr"}
    cases = audited(cases, lambda case: 0.5 if case.slices["locale"] == "fr" else 0.1)
    assert "locale = " in notes(score(counts_of(cases)))["selection"]


@pytest.mark.parametrize("n_raters", [2, 3, 5])
@pytest.mark.parametrize("only_disputes", [True, False])
def test_references_for_disputes_alone_are_noticed(n_raters, only_disputes):
    cases = cases_of(noisy_table(np.random.default_rng(0), 600, n_raters, [0.5, 0.5], care=0.8))
    for at, case in enumerate(cases):
        labels = list(case.labels.values())
        if len(set(labels)) > 1 if only_disputes else at % 10 == 0:
            case.reference = max(labels, key=labels.count)
    assert topics(cases) == ["reference"] * only_disputes


def judged(table, **settings):
    """The first column is the judge's."""
    cases = cases_of(table[:, 1:])
    for case, label in zip(cases, table[:, 0], strict=True):
        case.models = {"judge": str(int(label))}
    return score(counts_of(cases, **settings))


@pytest.mark.parametrize(
    ("shares", "n_humans", "judge", "verdict"),
    [
        ([0.4, 0.3, 0.3], 4, lambda own: own, "pass"),
        ([0.4, 0.3, 0.3], 4, lambda own: np.where(np.arange(500) % 2, own, own[::-1]), "fail"),
        ([0.4, 0.3, 0.3], 4, np.zeros_like, "fail"),
        ([0.97, 0.03], 4, np.zeros_like, "uninformative"),
        ([0.4, 0.3, 0.3], 2, lambda own: own, "too_few_humans"),
    ],
)
def test_verdicts(shares, n_humans, judge, verdict):
    table = noisy_table(np.random.default_rng(0), 500, 1 + n_humans, shares, care=0.85)
    table[:, 0] = judge(table[:, 0])
    scores = judged(table)
    assert scores.judges["verdict"].item() == verdict
    assert ("judge" in notes(scores)) == (verdict not in ("pass", "fail"))


def test_the_judge_stands_beside_the_humans_and_never_among_them():
    table = noisy_table(np.random.default_rng(0), 300, 4, [0.5, 0.5], care=0.85)
    table[::3, 0] = 0
    scores = judged(table)
    row = scores.judges.row(0, named=True)
    assert row["judge_kappa"] == close(number(scores, "cohen_kappa", comparison="model")["value"])
    assert row["human_alpha"] == close(number(scores, "krippendorff_alpha")["value"])
    assert row["ci_low"] < row["judge_kappa"] - row["human_alpha"] < row["ci_high"] < 0
    assert scores.summary.equals(score(counts_of(cases_of(table[:, 1:]))).summary)


@pytest.mark.parametrize("scale", ["nominal", "interval"])
@pytest.mark.parametrize("seed", range(3))
def test_the_alternative_annotator_test_case_by_case(scale, seed):
    rng = np.random.default_rng(seed)
    table = noisy_table(rng, 150, 6, [0.3, 0.3, 0.2, 0.2], care=0.8)
    table[:, 1:][rng.random((150, 5)) < [0.3, 0.3, 0.3, 0.3, 0.9]] = np.nan

    def fit(label, others):
        return np.mean(others == label) if scale == "nominal" else -np.mean((others - label) ** 2)

    p_values = []
    for human in range(1, 5):
        rest = [(row, np.delete(row, [0, human])) for row in table if np.isfinite(row[human])]
        rest = [(row, x[np.isfinite(x)]) for row, x in rest if np.isfinite(x).any()]
        advantage = [np.sign(fit(row[human], x) - fit(row[0], x)) for row, x in rest]
        p_values.append(stats.ttest_1samp(advantage, 0.15, alternative="less").pvalue)

    tests = judged(table, scale=scale, judge_margin=0.15).judge_tests
    assert tests["rater"].to_list() == ["r0", "r1", "r2", "r3"]
    assert tests["p_value"].to_list() == close(p_values)
    corrected = stats.false_discovery_control(p_values, method="by")
    assert tests["passed"].to_list() == list(corrected <= 0.05)
