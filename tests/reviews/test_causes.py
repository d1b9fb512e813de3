"""Each planted cause gets one review that names it. These stop short of scoring and publishing."""

import numpy as np
import polars as pl
import pytest

from tests.reviews.made_up import CLASSES, EVERYWHERE, IN_JAPANESE, labelled, with_a_drop

BEFORE, AFTER = range(10), range(10, 14)
IS_R0 = pl.col("rater") == "r0"
JAPANESE_DROP = [("agreement_drop", "ja")]


def test_steady_work_opens_nothing(found):
    assert found(labelled(range(30))) == []


@pytest.mark.parametrize(
    ("careless", "expected"),
    [
        (EVERYWHERE, [("agreement_drop", "all")]),
        (IS_R0, [("rater", "r0")]),
        (pl.col("channel") == "chat", [("agreement_drop", "chat")]),
        (IS_R0 | IN_JAPANESE, [*JAPANESE_DROP, ("rater", "r0")]),
    ],
    ids=["everywhere", "rater", "half of the cases", "two at once"],
)
def test_one_review_for_each_cause(found, careless, expected):
    assert found(labelled(BEFORE), labelled(AFTER, careless=careless, care=0.4)) == expected


def test_one_of_three_raters_who_label_everything(found):
    trio = {"pool": 3, "panel": 3}
    after = labelled(AFTER, careless=IS_R0 | IN_JAPANESE, **trio)
    assert found(labelled(BEFORE, **trio), after) == [*JAPANESE_DROP, ("rater", "r0")]


def test_of_two_raters_only_one_whose_labels_changed_can_be_named(found):
    before, after = labelled(BEFORE, pool=2), labelled(AFTER, pool=2)
    lazy = after.with_columns(label=pl.when(IS_R0).then(pl.lit("a")).otherwise("label"))
    assert found(before, lazy) == [("rater", "r0")]
    assert found(before, labelled(AFTER, careless=IS_R0, pool=2)) == [("agreement_drop", "all")]


def test_a_careless_newcomer(found):
    after = labelled(AFTER, careless=IS_R0, care=0.3)
    renamed = after.with_columns(pl.col("rater").replace("r0", "new"))
    assert found(labelled(BEFORE), renamed) == [("rater", "new")]


def test_a_rare_class_confused_with_a_common_one(found):
    def truth(rng, locales):
        return rng.choice(CLASSES, len(locales), p=[0.5, 0.3, 0.16, 0.04])

    slips = (pl.col("label") == "d") & (pl.int_range(pl.len()).shuffle(1) % 2 == 0)
    after = labelled(AFTER, truth=truth, cases=1000)
    after = after.with_columns(label=pl.when(slips).then(pl.lit("b")).otherwise("label"))
    assert found(labelled(BEFORE, truth=truth, cases=1000), after) == [("agreement_drop", "d")]


def test_a_slice_that_becomes_one_class_is_a_shift_in_the_mix(found):
    def truth(rng, locales):
        is_skewed = (locales == "ja") & (rng.random(len(locales)) < 0.9)
        return np.where(is_skewed, "a", rng.choice(CLASSES, len(locales)))

    assert found(labelled(BEFORE), labelled(AFTER, truth=truth)) == [("mix_shift", "ja")]


def test_a_class_that_gets_rarer_among_raters_as_good_as_ever_is_a_shift_in_the_mix(found):
    def days(numbers, share):
        def truth(rng, locales):
            return rng.choice(CLASSES, len(locales), p=[0.4 - share, 0.3, 0.3, share])

        rows = labelled(numbers, truth=truth, cases=1000)
        slips = pl.int_range(pl.len()).shuffle(1) % 200 == 0
        return rows.with_columns(label=pl.when(slips).then(pl.lit("d")).otherwise("label"))

    assert found(days(BEFORE, 0.08), days(range(10, 16), 0.015)) == [("mix_shift", "d")]


def test_a_class_that_every_rater_stops_giving_is_a_shift_in_the_mix(found):
    after = labelled(AFTER).with_columns(pl.col("label").replace("d", "a"))
    assert found(labelled(BEFORE), after) == [("mix_shift", "d")]


def test_a_fall_smaller_than_min_drop_is_left_alone_however_sure(found):
    days = labelled(BEFORE, cases=2000), labelled(AFTER, careless=EVERYWHERE, care=0.85, cases=2000)
    assert found(*days) == [("agreement_drop", "all")]
    assert found(*days, settings="[reviews]\nmin_drop = 0.15") == []


def test_trouble_that_is_over_opens_nothing(found):
    assert found(with_a_drop(), labelled(range(13, 25))) == []


def test_fewer_raters_a_case_is_no_drop(found):
    assert found(labelled(BEFORE, panel=5), labelled(AFTER, panel=2)) == []


@pytest.mark.parametrize(("care", "expected"), [(0.88, []), (0.7, [("weak_start", "all")])])
def test_a_new_rubric_version_is_a_new_baseline_unless_it_is_far_lower(found, care, expected):
    old, new = labelled(BEFORE), labelled(AFTER, careless=EVERYWHERE, care=care)
    rubrics = old.with_columns(rubric_version=1), new.with_columns(rubric_version=2)
    assert found(*rubrics) == expected


def test_the_baseline_is_the_level_last_held(found):
    learning = labelled(range(20), careless=EVERYWHERE, care=0.6)
    held, relapse = labelled(range(20, 26)), labelled(range(26, 29), careless=EVERYWHERE, care=0.8)
    assert found(learning, held, relapse) == [("agreement_drop", "all")]


def more_japanese(days, **settings):
    """The hard locale has half of the cases, and all of those are chats."""
    is_moved = pl.col("locale").is_in(["ja", "pt", "sv"])
    rows = labelled(days, careless=is_moved, care=0.65, **settings)
    return rows.with_columns(
        locale=pl.when(is_moved).then(pl.lit("ja")).otherwise("locale"),
        channel=pl.when(is_moved).then(pl.lit("chat")).otherwise("channel"),
    )


def test_a_hard_slice_that_grows_blames_nobody(found):
    before = labelled(BEFORE, careless=IN_JAPANESE, care=0.65)
    assert found(before, more_japanese(AFTER)) == [("mix_shift", "ja")]


def test_a_hard_slice_that_shrinks_hides_no_fall(found):
    after = labelled(AFTER, careless=EVERYWHERE, care=0.8).filter(pl.col("locale") < "ja")
    before = more_japanese(BEFORE).with_columns(channel=labelled(BEFORE)["channel"])
    assert found(before, after) == [("agreement_drop", "all")]


def test_a_weaker_crew_is_no_news_on_its_usual_days_but_is_if_it_takes_over(found):
    def crew(days):
        rows = labelled(days, careless=EVERYWHERE, care=0.75, cases=150)
        return rows.with_columns(pl.col("rater") + "w")

    weeks = [
        part for n in (0, 7, 14, 21) for part in (labelled(range(n, n + 5)), crew([n + 5, n + 6]))
    ][1:]
    assert found(*weeks) == []
    assert found(*weeks, crew(range(28, 36))) == [("agreement_drop", "all")]


def test_a_class_that_comes_and_goes_with_the_batches_is_no_shift(found):
    def week(number, share):
        def truth(rng, locales):
            return rng.choice(CLASSES, len(locales), p=[0.4 - share, 0.3, 0.3, share])

        return labelled(range(7 * number, 7 * number + 7), truth=truth)

    def gone(rows):
        return rows.with_columns(pl.col("label").replace("d", "a"))

    assert found(week(0, 0.1), gone(week(1, 0.1)), week(2, 0.2), gone(week(3, 0.1))) == []


@pytest.mark.parametrize("where", ["all", "ja"])
def test_double_review_drying_up(found, where):
    is_kept = pl.col("case_id").is_first_distinct() | (~IN_JAPANESE & (where == "ja"))
    assert found(labelled(BEFORE), labelled(AFTER).filter(is_kept)) == [("coverage_drop", where)]


def test_second_labels_that_always_come_at_the_weeks_end_are_awaited(found):
    is_first, day = pl.col("case_id").is_first_distinct(), pl.col("labelled_at")
    sunday = day.dt.truncate("1w").dt.offset_by("6d")
    rows = labelled(range(30), cases=100).with_columns(
        pl.when(is_first).then(day).otherwise(sunday)
    )
    assert found(rows.filter(day <= day.filter(is_first).max())) == []


@pytest.mark.parametrize(
    ("scale", "truth"),
    [
        ("ordinal", lambda rng, locales: rng.integers(1, 6, len(locales))),
        ("ratio", lambda rng, locales: rng.integers(0, 40, len(locales))),
        ("interval", lambda rng, locales: rng.normal(50, 10, len(locales)).round(3)),
        ("multilabel", lambda rng, locales: rng.choice(["a", "b", "a|b", "b|c"], len(locales))),
    ],
    ids=["ordinal", "ratio", "continuous", "multilabel"],
)
def test_every_scale(found, scale, truth):
    assert found(with_a_drop(truth=truth), scale=scale) == JAPANESE_DROP


def test_an_audit_that_starts_to_seek_out_disputes_is_weighted_back(found):
    is_disputed = pl.col("label").n_unique().over("case_id") > 1
    is_drawn = is_disputed | pl.col("case_id").str.ends_with("0")
    before, audit = labelled(BEFORE), labelled(AFTER, cases=1000).filter(is_drawn)
    weight = pl.when(is_disputed).then(1).otherwise(10)
    assert found(before, audit) == [("agreement_drop", "all")]
    assert (
        found(before.with_columns(sample_weight=1), audit.with_columns(sample_weight=weight)) == []
    )
