"""Floors, baselines and recovery at their edges, on counts with no chance in them."""

import numpy as np
import polars as pl
import pytest

from agreement_core.config.reviews import Floor
from agreement_core.reviews.detect import general_drop
from agreement_core.reviews.floors import Floors
from agreement_core.reviews.recovery import Line, last_bad_day
from agreement_core.reviews.review import WHOLE, Cause, Figures, Review
from agreement_core.reviews.scan import Scan
from agreement_core.reviews.signals import Signals
from agreement_core.stats.drift import Rates
from tests.reviews.made_up import date

MIN_DROP, FALSE_ALARMS = 0.05, 0.005

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a rate of no cases is NaN


def floors(value, *levels, by_locale=None):
    """The whole and its one locale both have `value`, give or take 0.1."""
    row = {"question": "label", "rubric_version": "", "class": None, "status": "ok"}
    row |= {"metric": "cohen_kappa", "weights": "nominal", "n_cases": 100}
    row |= {"value": value, "ci_low": value - 0.1, "ci_high": value + 0.1}
    places = [("all", "all"), ("locale", "ja")]
    summary = pl.DataFrame([row | {"slice_name": n, "slice_value": v} for n, v in places])
    sliced = [Floor(at_least=by_locale, slice="locale")] if by_locale else []
    return Floors([*(Floor(at_least=level) for level in levels), *sliced], summary)


@pytest.mark.parametrize(("value", "n_reviews"), [(0.59, 1), (0.61, 0)])
def test_the_whole_interval_must_be_under_the_highest_floor(value, n_reviews):
    assert len(list(floors(value, 0.3, 0.7).breaches([]))) == n_reviews


@pytest.mark.parametrize(("of_whole", "subject"), [(0.7, "all"), (0.3, "ja")])
def test_a_slice_is_news_only_while_the_whole_is_not_under_its_floor(of_whole, subject):
    (review,) = floors(0.5, of_whole, by_locale=0.7).breaches([])
    assert review.subject.name == subject


def test_a_floor_is_cleared_by_the_value_and_not_by_its_interval():
    (review,) = floors(0.5, 0.7).breaches([])
    assert floors(0.69, 0.7).cleared(review) is None
    assert floors(0.7, 0.7).cleared(review) == "It has reached the floor."


def scan(kappas, cases):
    """A kappa for each day, where chance agreement is a half."""
    kappas, cases = np.broadcast_arrays(np.array([kappas]), np.array(cases, dtype=float))
    disputes = Rates.of_counts(cases * (1 - kappas) / 2, cases)
    chance, lone = Rates.of_counts(cases / 2, cases), Rates.of_counts(cases * 0, cases)
    days = pl.Series([date(day) for day in range(kappas.size)])
    return Scan(days, [WHOLE], Signals(disputes, chance, disputes, chance, lone))


@pytest.mark.parametrize(("recent", "is_drop"), [(0.855, False), (0.845, True)])
def test_a_fall_must_reach_all_of_min_drop(recent, is_drop):
    days = scan([0.9] * 5 + [recent] * 3, 100_000)
    assert bool(general_drop(days, MIN_DROP, FALSE_ALARMS)) is is_drop


@pytest.mark.parametrize(("cases", "is_drop"), [(19, False), (20, True)])
def test_a_baseline_needs_twenty_cases(cases, is_drop):
    assert bool(general_drop(scan([1, 0], [cases, 500]), MIN_DROP, FALSE_ALARMS)) is is_drop


@pytest.mark.parametrize(
    ("since_then", "cases", "last_bad"),
    [
        ([0.9] * 3, 1000, date(7)),
        ([0.9] * 2, 1000, None),
        ([0.9] * 3, 10, None),
        ([0.8] * 3, 1000, None),
    ],
    ids=["three good days", "only two", "too few cases to be sure", "better, but not back"],
)
def test_recovery_from_a_fall_from_90_to_50(since_then, cases, last_bad):
    review = Review(
        question="label",
        rubric_version="",
        subject=WHOLE,
        cause=Cause.AGREEMENT_DROP,
        figures=Figures(metric="cohen_kappa", baseline=0.9, recent=0.5, n_cases=3 * cases),
        since=date(5),
        usual_loss=0.1,
        loss=0.5,
    )
    days = scan([0.9] * 5 + [0.5] * 3 + since_then, cases)
    assert last_bad_day(Line.of(days, 0), review, MIN_DROP) == last_bad
