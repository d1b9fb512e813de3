"""What is published beside a review: its days, where its fall is, and its cases."""

import polars as pl
import pytest

from agreement_core import measure
from agreement_core.store.folder import open_ledger
from tests.reviews.made_up import IN_JAPANESE, SLICES, date, labelled, night, reviews, with_a_drop


def test_each_day_has_its_headline_and_the_cases_are_from_the_fall(reviewed):
    days = dict(reviewed.sql("SELECT day, value FROM review_days"))
    last = with_a_drop().filter(IN_JAPANESE, labelled_at=date(12))
    assert sorted(days) == list(map(date, range(13)))
    assert days[date(12)] == pytest.approx(measure(last).summary["value"][0])
    cases = reviewed.sql(
        "SELECT locale, labelled_on FROM disagreements SEMI JOIN review_cases USING (case_id)"
    )
    assert len(cases) == 10
    assert all(locale == "ja" and day >= date(10) for locale, day in cases)


def test_the_place_of_a_fall_is_named_and_one_that_was_always_hard_is_not(campaign):
    is_new, is_hard = pl.col("case_id").str.contains("[0-2]$"), pl.col("channel") == "chat"

    def days(numbers, careless):
        rows = labelled(numbers, careless=careless, care=0.5, cases=800)
        return rows.with_columns(tool=pl.when(is_new).then(pl.lit("beta")).otherwise(pl.lit("v1")))

    campaign.configure()
    night(campaign, pl.concat([days(range(10), is_hard), days(range(10, 16), is_hard | is_new)]))
    ((description, predicate),) = campaign.sql("SELECT description, predicate FROM reviews")
    assert "tool is 'beta'" in description
    assert "beta" in predicate
    assert all(case[-1] in "012" for (case,) in campaign.sql("SELECT case_id FROM review_cases"))


@pytest.mark.thorough
def test_a_recovered_review_counts_the_cases_that_nobody_looked_at_again(reviewed):
    night(reviewed, labelled(range(13, 18)))
    bad = with_a_drop().filter(IN_JAPANESE, pl.col("labelled_at") >= date(10)).unique("case_id")
    assert reviewed.sql("SELECT state, n_unchecked FROM reviews") == [("recovered", bad.height)]
    settled = bad.head(7).with_columns(rater=pl.lit("lead"), role=pl.lit("reference"))
    night(reviewed, settled.with_columns(labelled_at=date(18)))
    assert f"looked again at {bad.height - 7} of" in reviewed.cli("reviews", "show", 1).out


def test_a_forgotten_case_leaves_the_cases_to_read(reviewed):
    (case_id,), *_ = reviewed.sql("SELECT case_id FROM review_cases")
    assert reviewed.cli("forget", "--case", case_id).code == 0
    left = reviewed.sql("SELECT case_id FROM review_cases")
    assert len(left) == 10 and (case_id,) not in left


@pytest.mark.thorough
@pytest.mark.parametrize(("day", "n_reviews"), [(20, 1), (60, 0)])
def test_an_upgrade_opens_nothing_for_what_is_long_past(campaign, day, n_reviews):
    campaign.configure(SLICES, rest="[reviews]\nmin_drop = 1")
    night(campaign, with_a_drop(cases=150))
    with open_ledger(campaign.store) as ledger:  # as a release that kept no such day left it
        ledger.execute("DELETE FROM meta WHERE key = 'reviews_from'")
    campaign.configure(SLICES).run("--as-of", date(day))
    assert len(reviews(campaign)) == n_reviews
