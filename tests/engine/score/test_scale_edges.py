import numpy as np
from sklearn.metrics import cohen_kappa_score

from agreement_core.engine.score import score
from tests.engine.score.made_up import Case, cases_of, close, counts_of, noisy_table, number


def test_ordinal_grades_are_a_step_apart_whatever_their_numbers():
    table = noisy_table(np.random.default_rng(0), 60, 2, [1 / 3] * 3, care=0.5)
    scores = score(counts_of(cases_of(table, ["1", "2", "10"]), scale="ordinal"))
    found = number(scores, "cohen_kappa", "quadratic")["value"]
    assert found == close(cohen_kappa_score(*table.T, weights="quadratic"))


def test_congers_kappa_of_two_raters_is_cohens_whatever_they_labelled_alone():
    table = noisy_table(np.random.default_rng(0), 60, 2, [0.5, 0.5])
    scores = score(counts_of([*cases_of(table), *[Case({"r0": "1"})] * 40]))
    assert number(scores, "conger_kappa")["value"] == close(cohen_kappa_score(*table.T))
