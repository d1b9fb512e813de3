"""The pairing of marks, against brute force."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from agreement_core.stats import marks as pairing
from agreement_core.stats.marks import Marks, pair_marks
from agreement_core.stats.matching import greedy_matching, preferred_maximum_matching
from agreement_core.stats.regions import overlaps, with_positive_sizes
from tests.marks import plain

SEEDED = settings(max_examples=150, derandomize=True, deadline=None)
LINKS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), unique=True, max_size=14)


def chosen(matching, links):
    left, right = np.array(links, dtype=np.int64).reshape(-1, 2).T
    return [link for link, taken in zip(links, matching(left, right), strict=True) if taken]


@SEEDED
@given(LINKS)
@example([(0, 0), (0, 1), (1, 0)])
def test_a_link_is_passed_over_only_if_it_would_cost_a_pair(links):
    assert chosen(preferred_maximum_matching, links) == plain.best_matching(links)


@pytest.mark.parametrize("seed", range(5))
def test_large_tangles_equal_a_search_that_tries_each_link_in_turn(seed):
    def most(links):
        grid = np.zeros((40, 40))
        grid[tuple(np.array(links, dtype=int).reshape(-1, 2).T)] = 1
        return grid[linear_sum_assignment(grid, maximize=True)].sum()

    links = list(
        dict.fromkeys(map(tuple, np.random.default_rng(seed).integers(0, 40, (120, 2)).tolist()))
    )
    wanted, rest = [], links
    while rest:
        (i, j), *later = rest
        free = [(a, b) for a, b in later if a != i and b != j]
        wanted, rest = (
            ([*wanted, (i, j)], free) if most(free) + 1 == most(rest) else (wanted, later)
        )
    assert chosen(preferred_maximum_matching, links) == wanted != chosen(greedy_matching, links)


def test_a_long_chain_is_matched_greedily_from_its_start():
    chain = [((at + 1) // 2, at // 2) for at in range(400)]
    assert chosen(greedy_matching, chain) == chain[::2]


def as_marks(answers):
    flat = [mark for answer in answers for mark in answer]
    regions = [region if len(region) == 2 else (*region, 0) for region, _ in flat]
    return flat, Marks(
        np.array([len(answer) for answer in answers]),
        np.array(regions or np.zeros((0, 2)), dtype=np.float64),
        np.array([ord(klass) for _, klass in flat], dtype=np.int64),
    )


@pytest.mark.parametrize("kind", ["spans", "boxes"])
@SEEDED
@given(data=st.data(), threshold=st.sampled_from([0.05, 0.3, 0.5]))
def test_pairs_equal_those_of_brute_force_whichever_answer_is_first(kind, data, threshold):
    answers = [sorted(set(data.draw(plain.answers(kind)))) for _ in range(2)]
    flat, marks = as_marks(answers)
    paired = pair_marks(marks, np.array([0, 1]), np.array([1, 0]), threshold)
    wanted = sorted((step, *sorted(ends)) for step, *ends in plain.pairs(*answers, threshold))
    for couple in (0, 1):
        _, a, b, steps, _ = paired.where(paired.couple == couple)
        found = zip(steps, a, b, strict=True)
        assert (
            sorted((plain.OUTCOMES[s], *sorted([flat[i], flat[j]])) for s, i, j in found) == wanted
        )


def test_couples_pair_alike_in_batches_of_any_size(monkeypatch):
    random = np.random.default_rng(0)
    starts = random.integers(0, 12, (40, 5)).tolist()
    _, marks = as_marks(
        [sorted({((s, s + 3 + s % 3), "AB"[s % 2]) for s in row}) for row in starts]
    )
    couples = np.arange(39), np.arange(1, 40)
    whole = pair_marks(marks, *couples, 0.5)
    monkeypatch.setattr(pairing, "_LINKS_AT_ONCE", 30)
    assert np.array_equal(pair_marks(marks, *couples, 0.5), whole) and len(whole.a) > 100


def iou_of(one, other):
    boxes = with_positive_sizes(np.array([one, other], dtype=np.float64))
    return overlaps(boxes, np.array([0]), np.array([1]))[1].sum()


def test_a_box_turns_clockwise_about_its_corner():
    assert iou_of([10, 0, 4, 2, 90], [8, 0, 2, 4, 0]) == 1
    # A square and the same square turned by 45° about its centre share a regular octagon.
    assert iou_of([0, 0, 2, 2, 0], [1, 1 - 2**0.5, 2, 2, 45]) == pytest.approx(2**-0.5)


def test_a_negative_size_is_flipped_along_the_turned_side():
    assert iou_of([10, 10, -4, -2, 0], [6, 8, 4, 2, 0]) == 1
    assert iou_of([10, 4, -4, 2, 90], [8, 0, 2, 4, 0]) == 1
