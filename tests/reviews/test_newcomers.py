"""What has no past is held to the rest: new slice values, and raters who earn a flag."""

import polars as pl
import pytest

from tests.reviews.made_up import IN_JAPANESE, SLICES, date, labelled, night, reviews

BEFORE, AFTER = range(10), range(10, 14)
IS_R0 = pl.col("rater") == "r0"


@pytest.mark.parametrize(("care", "expected"), [(0.5, [("weak_start", "ja")]), (0.88, [])])
def test_a_new_slice_value(found, care, expected):
    before = labelled(BEFORE).filter(~IN_JAPANESE)
    assert found(before, labelled(AFTER, careless=IN_JAPANESE, care=care)) == expected


def test_a_slice_that_was_weak_from_the_first_day_is_no_weak_start(found):
    assert found(labelled(range(14), careless=IN_JAPANESE)) == []


def test_values_that_routinely_turn_over_get_no_weak_start(found):
    def batch(number, care):
        rows = labelled(range(3 * number, 3 * number + 3), careless=IN_JAPANESE, care=care)
        return rows.with_columns(pl.col("locale").replace("ja", f"batch {number}"))

    causes = [cause for cause, _ in found(*(batch(n, 0.92) for n in range(4)), batch(4, 0.5))]
    assert "weak_start" not in causes


def sharing(rows):
    """Makes r1 give r0's label, on the cases that they share."""
    theirs = pl.col("label").filter(IS_R0).first().over("case_id")
    copied = pl.when(pl.col("rater") == "r1").then(theirs)
    return rows.with_columns(label=pl.coalesce(copied, "label"))


@pytest.mark.thorough
def test_two_raters_who_begin_to_share_answers(campaign):
    campaign.configure(SLICES)
    night(campaign, pl.concat([labelled(BEFORE, pool=5), sharing(labelled(range(10, 16), pool=5))]))
    assert campaign.sql("SELECT rater, partner, flag, first_day, recent FROM reviews") == [
        ("r0", "r1", "copy", date(10), 1.0),
        ("r1", "r0", "copy", date(10), 1.0),
    ]
    night(campaign, labelled(range(16, 24), pool=5))
    assert {state for *_, state in reviews(campaign)} == {"recovered"}


def with_guessers(days, names):
    """Each guesser gives about one label in thirty."""
    rows = labelled(days, careless=pl.col("rater").is_in(names), care=0, pool=30, cases=500)
    return rows.with_columns(pl.col("rater").replace({name: f"new {name}" for name in names}))


@pytest.mark.thorough
def test_flags_close_the_gate_only_while_their_raters_gave_many_labels(campaign):
    campaign.configure(SLICES)
    night(campaign, pl.concat([labelled(BEFORE, pool=30), with_guessers(AFTER, ["r0", "r1"])]))
    assert campaign.sql("SELECT rater, flag, first_day FROM reviews") == [
        ("new r0", "random", date(10)),
        ("new r1", "random", date(10)),
    ]
    assert campaign.cli("gate").code == 1
    campaign.cli("reviews", "dismiss", 1, "--note", "known")
    assert campaign.cli("gate").code == 0
    night(campaign, with_guessers(range(14, 16), ["r0", "r1"]))
    assert [state for *_, state in reviews(campaign)] == ["dismissed", "open"]


def test_a_guesser_who_left_long_ago_gets_no_review(found):
    assert found(with_guessers(range(4), ["r0"]), labelled(range(40, 44), pool=30)) == []


def test_of_two_raters_one_who_always_gave_one_label(found):
    lazy = pl.when(IS_R0).then(pl.lit("a")).otherwise("label")
    assert found(labelled(BEFORE, pool=2).with_columns(label=lazy)) == [("rater", "r0")]


@pytest.mark.thorough
def test_a_copy_review_ends_when_an_alias_makes_the_two_one_person(campaign):
    rows = [
        (f"c{n}", who, "abc"[(n + (who == "bo" and n % 4 == 0)) % 3])
        for n in range(300)
        for who in ("ann", "ann.smith", "bo")
    ]
    campaign.configure().write("a.csv", rows)
    campaign.run(code=1)
    assert campaign.sql("SELECT DISTINCT flag, state FROM reviews") == [("copy", "open")]
    campaign.configure(rest='[raters.ann]\naliases = ["ann.smith"]').run()
    assert campaign.sql("SELECT DISTINCT state FROM reviews") == [("recovered",)]
    assert campaign.sql("SELECT DISTINCT n_labels FROM case_labels") == [(2,)]
    assert campaign.cli("gate").code == 0
