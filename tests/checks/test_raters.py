import datetime as dt

import polars as pl
import pytest

from agreement_core import measure
from tests.checks.made_up import CROWD, by, changed, labels, said


def again(rows, old, new):
    return rows.filter(rater=old).with_columns(rater=pl.lit(new))


@pytest.mark.parametrize(
    ("rows", "old", "new"),
    [
        (labels(), "ann", "u-1042"),
        (labels(raters=CROWD, panel=3), "worker a", "worker a (2)"),
    ],
)
def test_one_person_under_two_names_is_blocked_until_they_are_joined(rows, old, new):
    found = said(rows, again(rows, old, new))
    assert f'aliases = ["{new}"]' in found["same_person"] and len(found) == 1
    assert not said(rows, again(rows, old, new), aliases={old: [new]})


def test_a_rename_is_found_in_part_of_the_work_by_the_times_of_its_labels():
    start = dt.datetime(2026, 1, 1)
    rows = labels().with_columns(labelled_at=start + pl.duration(seconds=pl.int_range(pl.len())))
    later = labels(raters=("u-7", "bo"), first=200)
    assert "same moments" in said(rows, again(rows.tail(60), "ann", "u-7"), later)["same_person"]


def test_experts_who_agree_are_two_people():
    assert not said(labels(400, care=1))
    easy = labels(40, raters=("ann", "bo", "cy"), care=1)
    assert not said(changed(easy, by("cy"), label=pl.col("label").reverse()))


def test_a_time_for_each_case_is_shared_by_all_and_shows_nothing():
    rows = labels(60, raters=("ann", "bo", "cy"), care=1)
    time = dt.datetime(2026, 1, 1) + pl.duration(seconds=pl.col("case_id").cast(int))
    assert not said(rows.with_columns(labelled_at=time))


def test_copying_on_part_of_the_work_is_left_to_the_copy_flag():
    rows = labels()
    assert not said(
        rows,
        again(rows, "ann", "cy"),
        labels(raters=("ann", "bo"), first=200),
        labels(raters=("cy", "bo"), first=400),
    )


def test_a_rater_who_only_copies_part_of_anothers_work_is_left_to_it_too():
    assert not said(labels(400), again(labels(), "ann", "cy"))


def test_a_blocker_comes_first_and_can_be_accepted_by_its_id():
    rows = pl.concat([labels(), again(labels(), "ann", "a.smith")])
    blocked = measure(rows)
    assert repr(blocked).startswith("Blocker: 'a.smith' and 'ann'")
    accepted = measure(rows, accept=blocked.notes["blocker_id"].drop_nulls().to_list())
    assert "blocker" not in accepted.notes["severity"] and "Accepted" in repr(accepted)


@pytest.mark.parametrize(
    ("models", "is_blocked"),
    [(["judge-v2"], True), (["judge_v2", "judge_v3"], False), (["oracle"], False)],
)
def test_a_role_for_nobody_blocks_if_it_is_close_to_an_independent_rater(models, is_blocked):
    rows = labels(30, raters=("ann", "bo", "judge_v2"))
    assert ("config" in said(rows, roles={"model": models})) == is_blocked


@pytest.mark.parametrize(("stray", "is_named"), [("anika", True), ("zoe", False), ("bo2", False)])
def test_a_stray_name_close_to_a_real_one_is_noted(stray, is_named):
    rows = labels(30, raters=("annika", "bo1")), labels(1, raters=(stray, "bo1"), first=99)
    assert ("stray_rater" in said(*rows, severity="note")) == is_named


def test_a_tiebreaker_among_the_raters_blocks_but_a_third_label_from_anyone_does_not():
    def with_third(rows):
        is_split = pl.col("label").head(2).n_unique().over("case_id") > 1
        return rows.filter(is_split | (pl.int_range(pl.len()).over("case_id") < 2))

    with_lead = with_third(labels(raters=("ann", "bo", "lead")))
    assert "'lead' the role tiebreak" in said(with_lead)["tiebreak"]
    assert not said(with_lead, roles={"tiebreak": ["lead"]})
    assert "tiebreak" in said(with_third(labels(raters=CROWD, panel=3)), severity="note")


def test_labels_that_were_all_discussed_get_their_own_remedy():
    rows = labels(5).with_columns(role=pl.lit("discussed"))
    assert "unaided" in said(rows, severity="note")["nothing_compared"]


def test_votes_with_no_names_are_said_to_be_pooled():
    votes = pl.DataFrame({"case_id": range(150), "yes": [3, 0, 2] * 50, "no": [0, 3, 1] * 50})
    notes = measure(votes, count_columns=["{label}"]).notes
    assert notes["topic", "severity"].rows() == [("anonymous", "note")]
