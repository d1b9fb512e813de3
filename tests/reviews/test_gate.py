import polars as pl
import pytest

from agreement_core import open_results
from agreement_core.store.folder import open_ledger
from tests.reviews.made_up import SLICES, date, labelled, night, reviews


def is_open(campaign, **wanted):
    with open_results(campaign.store) as results:
        return bool(results.gate(**wanted))


def test_a_review_closes_it_for_the_cases_that_it_touches_even_while_the_store_is_busy(reviewed):
    with open_ledger(reviewed.store):
        outcome = reviewed.cli("gate")
        assert (outcome.code, "Review 1 is open" in outcome.out) == (1, True)
        assert not is_open(reviewed, slice="Locale=JA")
        assert not is_open(reviewed, slice="channel=chat")
        assert is_open(reviewed, slice="locale=de")


def test_acknowledging_leaves_it_closed_and_closing_opens_it(reviewed):
    reviewed.cli("reviews", "ack", 1)
    assert not is_open(reviewed)
    reviewed.cli("reviews", "dismiss", 1, "--note", "accepted")
    outcome = reviewed.cli("gate")
    assert outcome.code == 0
    assert all(fact in outcome.out for fact in ("alpha 0.8", "days old", "No floor is set"))


def test_a_rater_closes_only_the_slices_that_they_worked_in(campaign):
    is_r0 = pl.col("rater") == "r0"
    rows = pl.concat([labelled(range(10)), labelled(range(10, 13), careless=is_r0, care=0.2)])
    night(campaign.configure(SLICES), rows.filter(~is_r0 | (pl.col("locale") != "de")))
    assert reviews(campaign) == [("rater", "r0", "open")]
    assert (is_open(campaign, slice="locale=de"), is_open(campaign, slice="locale=en")) == (
        True,
        False,
    )


def test_a_shift_in_the_mix_gives_both_readings_and_leaves_it_open(campaign):
    after = labelled(range(10, 13)).with_columns(pl.col("label").replace("d", "a"))
    night(campaign, pl.concat([labelled(range(10)), after]))
    outcome = campaign.cli("gate")
    assert outcome.code == 0
    assert "Either the cases have changed, or all raters have begun to miss it" in outcome.out


def test_old_labels_and_unseen_slices_close_it(reviewed):
    assert not is_open(reviewed, slice="locale=de", max_age=7)
    assert is_open(reviewed, slice="locale=de", max_age=100_000)
    assert not is_open(reviewed, slice="locale=xx")


def test_a_partial_run_and_nothing_compared_close_it(campaign):
    campaign.write("lone.csv", [("1", "r0", "a")])
    campaign.write("broken.csv", "no,labels\n1,2\n")
    campaign.run(code=1)
    said = campaign.cli("gate").out
    assert "partial: broken.csv" in said
    assert "nothing was compared" in said


@pytest.mark.parametrize(
    ("option", "value", "hint"),
    [
        ("--question", "lable", "'label'"),
        ("--slice", "local=de", "'locale'"),
        ("--slice", "de", "="),
    ],
)
def test_a_mistyped_name_is_an_error_and_never_an_open_gate(reviewed, option, value, hint):
    outcome = reviewed.cli("gate", option, value)
    assert (outcome.code, hint in outcome.err) == (2, True)


def test_each_of_several_slices_must_pass(reviewed):
    outcome = reviewed.cli("gate", "--slice", "locale=ja", "--slice", "locale=de")
    assert outcome.code == 1
    assert is_open(reviewed, slice=["locale=de", "locale=en"])
    both = reviewed.cli("gate", "--slice", "locale=ja", "--slice", "channel=chat")
    assert both.out.count("Review 1 is open") == 1


def test_each_of_several_questions_must_pass(campaign):
    campaign.write("a.csv", "case_id,rater,label,question\n1,x,a,lone\n1,x,a,ok\n1,y,a,ok\n")
    campaign.run()
    assert campaign.cli("gate", "--question", "ok").code == 0
    assert campaign.cli("gate", "--question", "lone", "--question", "ok").code == 1
    assert campaign.cli("gate", "--question", "nope", "--question", "ok").code == 2


def test_only_peoples_first_pass_counts_as_fresh(reviewed):
    rows = "0-0,lead,a,reference\n0-1,judge,a,model\n0-2,r0,a,discussed\n"
    reviewed.write("verdicts.csv", f"case_id,rater,label,role\n{rows}")
    reviewed.run()
    assert f"({date(12)})" in reviewed.cli("gate").out
    assert not is_open(reviewed, slice="locale=de", max_age=7)
    assert "no person's label is newer" in reviewed.cli("gate", "--max-age", 7).out
