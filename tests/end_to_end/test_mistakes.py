"""Set-ups that would give a believable wrong number, or none, are named with their remedy."""

import pytest

from agreement_core import limits
from agreement_core.model.scales import SCALES


def sheet(week, text="text"):
    rows = (f"{n},{r},A,Chat {n} of week {week} is about a parcel" for n in range(9) for r in "xy")
    return "\n".join([f"case_id,rater,label,{text}", *rows, ""])


def test_files_that_all_call_their_rater_1(campaign):
    campaign.write("ann.csv", [("1", "1", "A"), ("2", "1", "A")])
    campaign.write("bo.csv", [("1", "1", "A"), ("2", "1", "B")])
    assert 'set = { rater = "{stem}" }' in campaign.run().out
    campaign.configure(source='set = { rater = "{stem}" }').run()
    assert campaign.coverage()["n_compared"] == 2


@pytest.mark.parametrize(
    ("form", "says", "code"), [("{:03}", "'001' and '1'", 1), ("T-{}", "'T-0'", 0)]
)
def test_ids_that_do_not_meet(campaign, form, says, code):
    campaign.write("ann.csv", [(str(n), "ann", "A") for n in range(1, 150)])
    campaign.write("bo.csv", [(form.format(n), "bo", "A") for n in range(150)])
    said = campaign.run(code=code).out
    assert says in said and "case_id" in said


@pytest.mark.parametrize("column", ["text", "message"])
@pytest.mark.parametrize("in_one_run", [True, False])
@pytest.mark.thorough
def test_weekly_sheets_that_reuse_ids(campaign, column, in_one_run):
    campaign.write("week-9.csv", sheet(9, column))
    if not in_one_run:
        campaign.run()
    campaign.write("week-10.csv", sheet(10, column))
    assert "compound case_id" in campaign.run(code=1).out
    assert campaign.sql("SELECT path FROM files WHERE status = 'refused'") == [("week-10.csv",)]

    remedy = 'columns = { case_id = ["week", "case_id"] }\nset = { week = "{stem}" }'
    campaign.configure(source=remedy).run()
    assert campaign.coverage()["n_compared"] == 18


def test_the_same_texts_under_the_same_ids_are_welcome(campaign):
    campaign.write("a.csv", sheet(1))
    campaign.write("b.csv", sheet(1).replace(",x,", ",z,").replace("parcel", "PARCEL!"))
    campaign.run()
    assert campaign.coverage()["n_labels"] == 27


def test_third_labels_that_fall_only_on_disputes(campaign):
    rows = [(str(n), rater, "AB"[n % 2]) for n in range(30) for rater in ("ann", "bo")]
    for n in range(30, 38):
        rows += [(str(n), "ann", "A"), (str(n), "bo", "B"), (str(n), "lead", "A")]
    campaign.write("labels.csv", rows)
    assert "'lead' the role tiebreak" in campaign.run().out
    assert "disputes" not in campaign.configure(rest='[roles]\ntiebreak = ["lead"]').run().out


def test_a_role_for_a_mistyped_rater(campaign):
    campaign.write("labels.csv", [("1", "ann", "A"), ("1", "judge_v2", "A")])
    said = campaign.configure(rest='[roles]\nmodel = ["judge_2"]').run().out
    assert "'judge_2'" in said and "nearest is 'judge_v2'" in said


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ([("1", "ann", "A"), ("2", "ann", "B")], "one rater"),
        ([("1", "ann", None), ("1", "bo", None)], "no independent labels"),
        ([], "no labels"),
    ],
)
def test_nothing_to_compare_is_no_failure_and_names_a_cause(campaign, rows, says):
    campaign.write("labels.csv", rows)
    assert says in campaign.run().out
    assert campaign.sql("FROM metrics WHERE value IS NOT NULL") == []


@pytest.mark.parametrize(
    ("top", "rest", "says"),
    [
        ('slices = ["local"]', "", "nearest is 'locale'"),
        ('slice = ["locale"]', "", "nearest is 'slices'"),
        ("", 'colums = { rater = "x" }', "nearest is 'columns'"),
        ("", 'columns = { ratr = "x" }', "nearest is 'rater'"),
        ("", '[questions.lable]\nscale = "ordinal"', "nearest is 'label'"),
        ("", '[questions.label]\nclases = ["A"]', "nearest is 'classes'"),
        ("", '[[cases]]\npath = "absent.csv"', "absent.csv"),
        ("trend = ", "", "line 1"),
    ],
)
def test_a_slip_in_the_config_is_named_and_nothing_is_published(campaign, top, rest, says):
    campaign.write("labels.csv", "case_id,rater,label,locale\n1,a,A,en\n")
    assert says in campaign.configure(top, rest=rest).run(code=2).err
    assert not (campaign.store / "results.duckdb").exists()


def test_all_slips_are_named_at_once(campaign):
    said = campaign.configure('projct = "x"\ntrend = "year"').run(code=2).err
    assert "projct" in said and "trend" in said


@pytest.mark.parametrize("limit", ["MAX_CLASSES", "MAX_SLICE_VALUES", "MAX_RATERS_PER_CASE"])
def test_limits_hold_across_files(campaign, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    monkeypatch.setattr(SCALES["nominal"], "max_labels", limits.MAX_CLASSES)
    for n in range(4):
        campaign.write(f"{n}.csv", f"case_id,rater,label,shop\nshared,r{n},A,\n{n},r,L{n},s{n}\n")
    assert "the limit is 3" in campaign.configure('slices = ["shop"]').run(code=2).err


def test_a_reference_that_no_rater_ever_chose(campaign):
    rows = [("1", "ann", "returns"), ("1", "bo", "billing"), ("1", "lead", "retruns")]
    campaign.configure(rest='[roles]\nreference = ["lead"]').write("a.csv", rows)
    assert "'retruns' in 1 row is left out" in campaign.run().out


def test_a_suggested_command_can_be_pasted(campaign):
    for label in "AB":
        campaign.write("Q3 coding.csv", [("1", "ann", "A"), ("1", "bo", label)])
        said = campaign.run().out
    assert "--replace 'Q3 coding.csv'" in said
