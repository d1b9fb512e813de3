"""People against the reference, and models against both. A fall of the people is one cause."""

import polars as pl
import pytest

from tests.reviews.made_up import EVERYWHERE, IN_JAPANESE, SLICES, date, labelled, night, reviews

BEFORE, AFTER = range(10), range(10, 14)
BOTH = {"also": ["judge", "expert"]}
IS_JUDGE, IS_PERSON = pl.col("rater") == "judge", pl.col("rater").str.contains(r"^r\d")
ROLES = '[roles]\nmodel = ["judge"]\nreference = ["expert"]\n'


def drifted(rows):
    """On half of the cases, all people call the class c the class a."""
    slips = IS_PERSON & (pl.col("label") == "c") & pl.col("case_id").str.contains("[02468]$")
    return rows.with_columns(label=pl.when(slips).then(pl.lit("a")).otherwise("label"))


def test_people_who_drift_together_are_the_cause_and_not_the_model(found):
    after = drifted(labelled(AFTER, **BOTH))
    assert found(labelled(BEFORE, **BOTH), after) == [("accuracy_drop", "c")]


def test_gold_is_dated_by_each_label_when_its_cases_come_round_again(found):
    def gold(day):
        truths = {"truth": lambda rng, locales: ["a", "b", "c", "d"] * 25}
        rows = labelled([day], cases=100, panel=1, also=["honeypot"], **truths)
        return rows.with_columns(
            pl.col("case_id").str.replace(r"^\d+", "gold"),
            rater=pl.when(IS_PERSON).then(pl.lit(f"r{day}")).otherwise("rater"),
            locale=pl.lit("en"),
            channel=pl.lit("chat"),
        )

    days = [*map(gold, BEFORE), *(drifted(gold(day)) for day in AFTER)]
    assert found(labelled(range(14)), *days) == [("accuracy_drop", "c")]


@pytest.mark.parametrize("careless", [range(0), range(14), range(9, 14)])
def test_a_rater_who_works_alone_is_found_on_the_gold(found, careless):
    rows = labelled(range(14), panel=1, also=["honeypot"])
    is_careless = (pl.col("rater") == "r1") & pl.col("labelled_at").is_in(list(map(date, careless)))
    any_label = pl.col("label").shuffle(seed=1)
    rows = rows.with_columns(label=pl.when(is_careless).then(any_label).otherwise("label"))
    work = rows.filter(IS_PERSON | pl.col("case_id").str.contains("[0-3]$"))
    assert found(work) == [("rater", "r1")] * bool(careless)


@pytest.mark.parametrize("panel", [2, 3])
def test_references_that_settle_disputes_do_not_count(found, panel):
    rows = labelled(range(14), also=["expert"], panel=panel)
    is_disputed = pl.col("label").filter(IS_PERSON).n_unique().over("case_id") > 1
    is_audited, is_late = pl.col("case_id").str.ends_with("0"), pl.col("labelled_at") >= date(10)
    assert found(rows.filter(IS_PERSON | is_audited | (is_disputed & is_late))) == []


@pytest.mark.parametrize(("careless", "subject"), [(EVERYWHERE, "all"), (IN_JAPANESE, "ja")])
def test_harder_cases_open_one_review(found, careless, subject):
    after = labelled(AFTER, careless=careless, **BOTH)
    assert found(labelled(BEFORE, **BOTH), after) == [("agreement_drop", subject)]


@pytest.mark.parametrize(
    "kept", [EVERYWHERE, pl.col("rater") != "expert", ~IS_PERSON], ids=["both", "people", "gold"]
)
def test_a_model_that_gets_worse(found, kept):
    days = labelled(BEFORE, **BOTH), labelled(AFTER, careless=IS_JUDGE, care=0.7, **BOTH)
    assert found(pl.concat(days).filter(kept)) == [("judge_drop", "judge")]


def test_a_model_that_begins_to_leave_blanks(found):
    is_blank = IS_JUDGE & pl.col("case_id").str.contains("[05]$")
    after = labelled(AFTER, **BOTH).with_columns(pl.when(~is_blank).then("label"))
    assert found(labelled(BEFORE, **BOTH), after) == [("judge_drop", "judge")]


def test_a_models_fall_closes_the_gate_for_that_model_and_slice_only(campaign):
    campaign.configure(SLICES, rest=ROLES + "[questions.label]\njudge_margin = 0.5")
    after = labelled(AFTER, careless=IS_JUDGE & IN_JAPANESE, care=0.2, **BOTH)
    night(campaign, pl.concat([labelled(BEFORE, **BOTH), after]))
    assert campaign.sql("SELECT cause, rater, slice_value FROM reviews") == [
        ("judge_drop", "judge", "ja")
    ]
    assert campaign.cli("gate").code == 0
    assert "Review 1 is open" in str(campaign.cli("gate", "--model", "judge").out.split("\n\n")[0])
    assert campaign.cli("gate", "--model", "judge", "--slice", "locale=de").code == 0
    assert all("judge: " in labels for (labels,) in campaign.sql("SELECT labels FROM review_cases"))


def test_a_floor_on_a_model_in_each_slice(campaign):
    floors = '[reviews]\nfloors = [{ at_least = 0.6, model = "judge", slice = "locale" }]'
    campaign.configure(SLICES, rest=ROLES + floors)
    night(campaign, labelled(range(3), careless=IS_JUDGE & IN_JAPANESE, care=0.3, **BOTH))
    assert reviews(campaign) == [("below_floor", "judge", "open")]
    assert "model 'judge' in locale = ja" in campaign.cli("gate").out
    assert campaign.cli("gate", "--slice", "locale=de").code == 0
