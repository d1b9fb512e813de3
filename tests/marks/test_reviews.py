"""A fall in the agreement on spans or boxes opens one review, which names its cause."""

import numpy as np
import polars as pl
import pytest

from tests.marks import plain
from tests.reviews.made_up import date, night, reviews

thorough = pytest.mark.thorough


def marked(kind, days, is_careless, cases=60, extra=()):
    """Three of six raters mark each case, and get a mark wrong one time in ten, or in two.

    `is_careless` is given the day, the desk, the rater and the mark's class.
    """
    random, rows = np.random.default_rng(days[0]), []
    for day, case in ((day, case) for day in days for case in range(cases)):
        desk, classes = "xyz"[case % 3], random.choice([*"ABCD"], random.integers(1, 6)).tolist()
        people = [f"r{number}" for number in random.permutation(6)[:3]]
        for rater in (*people, *extra):
            marks = []
            for place, name in enumerate(classes):
                rate = 0.5 if is_careless(day, desk, rater, name) else 0.1 * (rater != "truth")
                start = 20 * place + 6 * (random.random() < rate) * int(random.choice([1, 2]))
                marks.append(((start, start + 7) if kind == "spans" else (start, 0, 7, 7), name))
            rows.append((f"{day}-{case}", rater, plain.cell(kind, marks), desk, date(day)))
    return pl.DataFrame(rows, ["case_id", "rater", "label", "desk", "labelled_at"], orient="row")


def configure(campaign, kind, rest=""):
    campaign.configure('slices = ["desk"]', rest=f'[questions.label]\nscale = "{kind}"\n{rest}')


@pytest.mark.parametrize(
    ("kind", "place", "wanted"),
    [
        ("spans", "y", ("agreement_drop", "y")),
        pytest.param("boxes", "r2", ("rater", "r2"), marks=thorough),
        pytest.param("spans", "B", ("agreement_drop", "B"), marks=thorough),
        pytest.param("boxes", None, ("agreement_drop", "all"), marks=thorough),
    ],
)
def test_a_planted_fall_opens_one_review(campaign, kind, place, wanted):
    configure(campaign, kind)
    night(campaign, marked(kind, range(14), lambda day, *of: day > 9 and place in (None, *of)))
    assert reviews(campaign) == [(*wanted, "open")]
    assert campaign.cli("gate", "--slice", "desk=y").code == 1
    assert campaign.cli("reviews", "show", 1).code == 0


@thorough
def test_steady_work_opens_none_and_a_review_recovers(campaign):
    configure(campaign, "spans")
    for days, wanted in ((range(10), None), (range(10, 14), "open"), (range(14, 20), "recovered")):
        night(campaign, marked("spans", days, lambda day, desk, *_: 9 < day < 14 and desk == "y"))
        assert reviews(campaign) == ([("agreement_drop", "y", wanted)] if wanted else [])


@thorough
def test_a_model_that_gets_worse_opens_a_review_of_its_own(campaign):
    configure(campaign, "spans", '[roles]\nmodel = ["bot"]\nreference = ["truth"]')
    rows = marked(
        "spans", range(15), lambda day, _, who, __: day > 9 and who == "bot", 40, ["bot", "truth"]
    )
    night(campaign, rows)
    assert reviews(campaign) == [("judge_drop", "bot", "open")]


@thorough
def test_raters_who_drift_together_from_the_reference_open_a_review(campaign):
    configure(campaign, "boxes", '[roles]\nreference = ["truth"]')
    rows = marked(
        "boxes", range(15), lambda day, _, who, __: day > 9 and who == "truth", 60, ["truth"]
    )
    night(campaign, rows)
    assert reviews(campaign) == [("accuracy_drop", "all", "open")]


@thorough
def test_a_rater_who_marks_nothing_is_flagged_and_a_floor_holds(campaign):
    configure(campaign, "spans", "[[reviews.floors]]\nat_least = 0.95")
    rows = marked("spans", range(3), lambda *_: False)
    night(
        campaign, rows.with_columns(label=pl.when(rater="r1").then(pl.lit("[]")).otherwise("label"))
    )
    assert campaign.sql("SELECT rater, flag FROM raters WHERE flag IS NOT NULL") == [
        ("r1", "constant")
    ]
    assert sorted(reviews(campaign)) == [("below_floor", "all", "open"), ("rater", "r1", "open")]


@pytest.mark.parametrize("lazy", ["r2", pytest.param(None, marks=thorough)])
def test_a_rater_who_works_alone_is_found_on_the_gold(campaign, lazy):
    configure(campaign, "spans", '[roles]\ngold = ["truth"]')
    rows = marked("spans", range(2), lambda *_: False, extra=["truth"])
    rater, is_gold = pl.col("rater"), pl.col("case_id").str.starts_with("0")
    rows = rows.filter(is_gold | (pl.int_range(pl.len()).over("case_id") == 0))
    label = pl.when(rater == lazy).then(pl.lit("[]")).otherwise("label") if lazy else "label"
    night(campaign, rows.with_columns(label=label))
    assert reviews(campaign) == [("rater", "r2", "open")] * bool(lazy)
    assert ("matches the gold" in campaign.cli("gate").out.split("\n\n")[0]) == bool(lazy)
