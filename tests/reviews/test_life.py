"""A review from its opening to its close, through the commands."""

import json

import polars as pl
import pytest

from agreement_core import measure
from tests.reviews.made_up import (
    EVERYWHERE,
    IN_JAPANESE,
    SLICES,
    date,
    labelled,
    night,
    reviews,
    with_a_drop,
)

OPEN = ("agreement_drop", "ja", "open")


def test_its_figures_are_the_headline_of_the_days_before_and_after(reviewed):
    (review,) = json.loads(reviewed.cli("reviews", "list", "--format", "json").out)
    assert (review["first_day"], review["opened_on"]) == (str(date(10)), str(date(12)))
    rows, is_recent = with_a_drop().filter(IN_JAPANESE), pl.col("labelled_at") >= date(10)
    for name, days in {"baseline": ~is_recent, "recent": is_recent}.items():
        whole = measure(rows.filter(days)).summary.filter(pl.col("class").is_null())
        assert review[name] == pytest.approx(whole["value"].item())
    assert review["n_cases"] == whole["n_cases"].item()


def test_show_names_the_fall_the_confusions_and_cases_to_read(reviewed):
    shown = reviewed.cli("reviews", "show", 1).out
    disputed = reviewed.sql(
        f"FROM disagreements WHERE locale = 'ja' AND labelled_on >= '{date(10)}'"
    )
    ((first,),) = reviewed.sql("SELECT case_id FROM review_cases WHERE rank = 1")
    assert "Krippendorff's alpha of locale = ja fell from 0.8" in shown
    assert all(part in shown for part in ("On its latest days", f"{date(12)}  0.", "Most confused"))
    assert f"of {len(disputed)} disputed cases\n    {first} " in shown


@pytest.mark.thorough
def test_weeks_of_trouble_stay_one_review_until_it_recovers(reviewed):
    said = night(reviewed, labelled(range(13, 110), careless=IN_JAPANESE, cases=60)).out
    assert reviews(reviewed) == [OPEN]
    assert "Review 1 is open" in said and "(new)" not in said
    night(reviewed, labelled(range(110, 114)))
    assert reviews(reviewed) == [("agreement_drop", "ja", "recovered")]
    assert reviewed.cli("gate").code == 0


def test_a_later_cause_opens_its_own_review(reviewed):
    careless = IN_JAPANESE | (pl.col("rater") == "r0")
    assert (
        "Review 2 is open: r0 (new)"
        in night(reviewed, labelled(range(13, 17), careless=careless)).out
    )
    assert reviews(reviewed) == [OPEN, ("rater", "r0", "open")]


def test_decisions_show_at_once_and_survive_a_full_run_under_a_new_config(reviewed):
    reviewed.cli("reviews", "ack", 1, "--by", "lead")
    reviewed.cli("reviews", "resolve", 1, "--by", "lead", "--note", "new guidelines")
    history = "SELECT changed_by, state, note FROM review_events ORDER BY changed_at"
    expected = [
        ("run 1", "open", None),
        ("lead", "acknowledged", None),
        ("lead", "resolved", "new guidelines"),
    ]
    assert reviewed.sql(history) == expected
    reviewed.configure('slices = ["Locale"]').run("--full")
    assert reviewed.sql(history) == expected


@pytest.mark.parametrize(("decision", "again"), [("resolve", [OPEN]), ("dismiss", [])])
@pytest.mark.thorough
def test_trouble_that_goes_on_is_news_only_if_it_was_said_to_be_mended(reviewed, decision, again):
    reviewed.cli("reviews", decision, 1, "--note", "looked at it")
    night(reviewed, labelled(range(13, 18), careless=IN_JAPANESE))
    assert reviews(reviewed)[1:] == again


def test_a_dismissed_slice_is_still_watched(reviewed):
    reviewed.cli("reviews", "dismiss", 1, "--note", "harder cases")
    milder = labelled(range(13, 25), careless=IN_JAPANESE, care=0.6)
    night(reviewed, pl.concat([milder, labelled(range(25, 30), careless=IN_JAPANESE, care=0)]))
    assert reviews(reviewed)[1:] == [OPEN]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["resolve", 1], "needs a reason"), (["ack", 2], "no review 2"), (["show", 0], "no review 0")],
)
def test_mistakes(reviewed, arguments, message):
    outcome = reviewed.cli("reviews", *arguments)
    assert (outcome.code, message in outcome.err) == (2, True)
    assert reviews(reviewed) == [OPEN]


@pytest.mark.thorough
def test_weekly_deliveries_without_times_between_two_raters(campaign):
    for week, careless in enumerate([None, EVERYWHERE]):
        rows = labelled([7 * week], careless=careless, care=0.7, pool=2)
        campaign.write(f"{week}.csv", rows.drop("labelled_at"))
        campaign.run("--as-of", date(7 * week))
    found = campaign.sql("SELECT slice_name, class, metric, opened_on FROM reviews")
    assert found == [("all", None, "cohen_kappa", date(7))]


@pytest.mark.thorough
def test_a_floor_opens_one_review_and_says_what_is_too_small_to_tell(campaign):
    def run(floors):
        campaign.configure(SLICES, rest=f"[reviews]\nfloors = [{floors}]")
        return campaign.run(code=int("dd" in floors)).out

    rows = labelled([0], careless=IN_JAPANESE, cases=900)
    campaign.write("a.csv", rows.filter((pl.col("locale") != "sv") | (pl.col("case_id") < "0-12")))
    floors = '{ slice = "locale", at_least = 0.7 }, { class = "dd", at_least = 0.5 }'
    said = run(floors)
    assert reviews(campaign) == [("below_floor", "ja", "open")]
    assert "too few cases to tell whether the floor is met for 'locale = sv'" in said
    assert "0.5 for class 'dd' matches nothing compared. The nearest is 'd'." in said
    assert "Floors: 0.7 for slice 'locale'" in campaign.cli("gate").out
    run(floors)
    run("")
    assert reviews(campaign) == [("below_floor", "ja", "recovered")]
