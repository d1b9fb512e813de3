import numpy as np
import pytest

from agreement_core.stats.consensus import TIE, consensus
from benchmarks.consensus import made_up_crowd, majority_credit


def weighed(crowd, n_classes):
    """Returns the points gained over the majority, and the mean probability less the accuracy."""
    case, rater, label, truth = crowd
    found = consensus(case, rater, label, n_classes)
    plain = majority_credit(case, label, truth)
    right = np.where(found.label == TIE, plain, found.label == truth)
    return 100 * (right - plain).mean(), (found.probability - right).mean()


@pytest.mark.parametrize(("n_raters", "n_classes"), [(20, 3), (30, 5), (300, 100), (50, 3000)])
def test_it_beats_the_majority_and_is_not_too_sure(n_raters, n_classes):
    gain, excess = weighed(made_up_crowd(4000, n_raters, n_classes, per_case=3), n_classes)
    assert gain > 0.5
    assert -0.12 < excess < 0.03


@pytest.mark.parametrize(("n_raters", "n_classes", "per_case"), [(20_000, 4, 3), (900, 500, 100)])
def test_it_loses_nothing_to_raters_seen_once_or_huge_panels(n_raters, n_classes, per_case):
    crowd = made_up_crowd(30_000 // per_case, n_raters, n_classes, per_case)
    assert weighed(crowd, n_classes)[0] > -0.5


def test_order_and_numbering_change_nothing():
    case, rater, label, _ = made_up_crowd(500, 12, 4, per_case=2)
    rng = np.random.default_rng(1)
    rows, raters, classes = (rng.permutation(n) for n in (len(case), 12, 4))
    first = consensus(case, rater, label, 4)
    second = consensus(case[rows], raters[rater][rows], classes[label][rows], 4)
    assert (np.append(classes, TIE)[first.label] == second.label).all()
    np.testing.assert_allclose(first.probability, second.probability, atol=2e-9)


def test_three_raters_get_the_majority_and_its_smoothed_share():
    case, rater, label = np.array([[0, 0, 0, 1, 1, 2], [0, 1, 2, 0, 1, 2], [1, 1, 0, 0, 1, 3]])
    found = consensus(case, rater, label, 4)
    assert found.label.tolist() == [1, TIE, 3]
    assert found.probability == pytest.approx([2.25 / 4, 1.25 / 3, 1.25 / 2])


def test_raters_who_cannot_be_told_apart_tie():
    found = consensus(np.array([0, 0, 1, 1]), np.arange(4), np.array([0, 1, 0, 1]), 2)
    assert found.label.tolist() == [TIE, TIE]
    assert found.probability.tolist() == [0.5, 0.5]


def test_lone_labels_do_not_vouch_for_a_spammer():
    case, rater, label, truth = made_up_crowd(600, 6, 4, per_case=3)
    label[rater == 0] = np.random.default_rng(2).integers(4, size=(rater == 0).sum())
    alone = np.arange(20_000)
    found = consensus(
        np.append(case, alone + len(truth)),
        np.append(rater, alone * 0),
        np.append(label, alone % 4),
        4,
    )
    assert found.probability[len(truth) :].mean() < 0.45


def test_a_question_with_one_class():
    found = consensus(np.array([0, 0, 1, 1]), np.arange(4), np.zeros(4, int), 1)
    assert (found.label.tolist(), found.probability.tolist()) == ([0, 0], [1, 1])
