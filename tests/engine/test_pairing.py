"""Which labels meet, and where every other row ends up."""

import random

import polars as pl
import pytest

import agreement_core as agreement
from tests.campaign import Campaign

HEADER = "case_id,rater,label,labelled_at,role,case_version,rubric_version\n"
T1, T2, T3 = "2026-03-02T09:00:00Z", "2026-03-10T09:00:00Z", "2026-03-18T09:00:00Z"


def run_rows(campaign, *lines):
    campaign.write("labels.csv", HEADER + "\n".join(lines) + "\n")
    return campaign.run()


def table(campaign, comparison):
    return campaign.sql(f"""
        SELECT label_a, label_b, n FROM latest_confusion
        WHERE comparison = '{comparison}' AND rater_a = 'ann' AND slice_name = 'all' ORDER BY ALL
    """)


# Ann's rows on a case that Bo labelled A, what is counted, and the case's label.
ROWS_OF_A_RATER = [
    (["A", "A"], {"n_labels": 2, "n_duplicate": 1}, ("A", "unanimous")),
    (["A", "B"], {"n_labels": 1, "n_conflict": 2}, (None, "unresolved")),
    (["A", "A", "B"], {"n_labels": 1, "n_conflict": 2, "n_duplicate": 1}, (None, "unresolved")),
    ([f"A,{T1}", f"A,{T2}"], {"n_labels": 2, "n_duplicate": 1}, ("A", "unanimous")),
    ([f"B,{T1}", f"A,{T2}"], {"n_labels": 2, "n_revised": 1}, ("A", "unanimous")),
    ([f"A,{T1}", f"B,{T2}", f"A,{T3}"], {"n_labels": 2, "n_revised": 2}, ("A", "unanimous")),
    (
        [f"A,{T1}", f"B,{T1}", f"A,{T2}"],
        {"n_labels": 1, "n_conflict": 2, "n_duplicate": 1},
        ("A", "unanimous"),
    ),
    ([f"A,{T1}", "B"], {"n_labels": 1, "n_conflict": 2}, (None, "unresolved")),
    ([""], {"n_labels": 1, "n_missing": 1}, ("A", "single")),
    (["skip", ""], {"n_labels": 1, "n_abstained": 1, "n_outranked": 1}, ("A", "single")),
    ([f"A,{T1}", f"skip,{T2}"], {"n_labels": 2, "n_outranked": 1}, ("A", "unanimous")),
]


@pytest.fixture(scope="module")
def accounted(tmp_path_factory):
    """A project with one question for each entry above, and what its run printed."""
    questions = {f"q{at}": rows for at, (rows, _, _) in enumerate(ROWS_OF_A_RATER)}
    campaign = Campaign(tmp_path_factory.mktemp("accounted"))
    campaign.configure(rest="".join(f'[questions.{q}]\nabstain = ["skip"]\n' for q in questions))
    lines = [f"{q},c,bo,A" for q in questions]
    lines += [f"{q},c,ann,{row}" for q, rows in questions.items() for row in rows]
    campaign.write("labels.csv", f"question,{HEADER}" + "\n".join(lines) + "\n")
    return campaign, campaign.run().out


@pytest.mark.parametrize("at", range(len(ROWS_OF_A_RATER)))
def test_every_row_of_a_rater_is_accounted_for(accounted, at):
    (campaign, _), (_, left_out, verdict) = accounted, ROWS_OF_A_RATER[at]
    coverage = campaign.coverage(question=f"q{at}")
    assert {k: n for k, n in coverage.items() if k not in ("n_cases", "n_compared")} == left_out
    assert campaign.sql(f"SELECT label, basis FROM case_labels WHERE question = 'q{at}'") == [
        verdict
    ]


def test_the_summary_counts_every_row_that_was_read(accounted):
    n_rows = sum(len(rows) + 1 for rows, _, _ in ROWS_OF_A_RATER)
    assert f"{n_rows} independent labels read" in accounted[1]


def test_a_rater_with_only_conflicts_is_still_one_of_the_raters(campaign):
    campaign.configure('slices = ["role_"]', 'set = { role_ = "x" }')
    run_rows(campaign, *(f"1,r{n},A" for n in range(6)), "1,r5,B")
    assert campaign.sql("SELECT len(raters), classes FROM questions") == [(6, ["A"])]
    assert campaign.sql("FROM metrics WHERE status = 'empty'") == []


def test_a_revision_changes_current_and_leaves_the_first_pass(campaign):
    run_rows(campaign, f"1,ann,A,{T2}", f"1,ann,B,{T1}", f"1,bo,A,{T1}", "2,ann,B", "2,bo,B")
    assert table(campaign, "independent") == [("B", "A", 1), ("B", "B", 1)]
    assert table(campaign, "current") == [("A", "A", 1), ("B", "B", 1)]
    assert campaign.sql("SELECT case_id, labels, resolved FROM disagreements") == [
        ("1", {"ann": "B", "bo": "A"}, True)
    ]


def test_current_exists_only_after_a_revision_or_discussion(campaign):
    run_rows(campaign, "1,ann,A", "1,ann,A", "1,bo,B")
    assert table(campaign, "current") == []
    run_rows(campaign, "1,ann,B,,discussed")
    assert table(campaign, "independent") == [("A", "B", 1)]
    assert table(campaign, "current") == [("B", "B", 1)]


def test_a_tiebreak_settles_the_case_and_enters_no_number(campaign):
    campaign.configure(rest='[roles]\ntiebreak = ["lead"]')
    run_rows(campaign, "1,ann,A", "1,bo,B", "1,lead,B", "2,ann,A", "2,bo,B", "2,lead,C")
    assert campaign.coverage()["n_labels"] == 4
    assert campaign.sql("SELECT label, basis, n_labels FROM case_labels ORDER BY case_id") == [
        ("B", "majority", 3),
        (None, "unresolved", 3),
    ]


def test_the_latest_reference_wins_and_is_scored_against_the_first_pass(campaign):
    references = [f"1,lead,A,{T1},reference", f"1,boss,B,{T2},reference"]
    run_rows(campaign, f"1,ann,A,{T1}", f"1,ann,B,{T3}", "1,judge,C,,model", *references)
    assert campaign.sql("SELECT label, basis FROM case_labels") == [("B", "reference")]
    assert table(campaign, "reference") == [("A", "B", 1)]


def test_a_label_is_not_scored_against_the_reference_made_from_it(campaign):
    run_rows(campaign, "1,ann,A", "1,ann,A,,ground_truth", "1,bo,B")
    scored = "SELECT DISTINCT rater_a FROM latest_confusion WHERE comparison = 'reference'"
    assert campaign.sql(scored) == [("bo",)]


def test_labels_meet_only_within_a_version(campaign):
    rows = [
        "1,ann,A,,,v9",
        "1,bo,B,,,v10",
        "2,ann,A,,,v1",
        "2,bo,A,,,v1",
        "2,ann,B,,,v2",
        "2,bo,B,,,v2",
    ]
    outcome = run_rows(campaign, *rows)
    assert campaign.coverage() == {
        "n_cases": 4,
        "n_compared": 2,
        "n_labels": 6,
        "n_version_mismatch": 1,
    }
    assert "different versions" in outcome.out
    assert campaign.sql("SELECT case_version, label FROM case_labels ORDER BY case_id") == [
        ("v10", "B"),
        ("v2", "B"),
    ]


def test_the_newest_version_is_the_one_begun_last_whatever_its_name(campaign):
    run_rows(campaign, f"1,ann,A,{T1},,z", f"1,bo,A,{T3},,z", f"1,ann,B,{T2},,a")
    assert campaign.sql("SELECT case_version, label FROM case_labels") == [("a", "B")]


@pytest.mark.thorough
def test_a_new_rubric_marks_the_cases_that_it_has_not_reached(campaign):
    run_rows(campaign, f"1,ann,A,{T2},,,old", f"2,ann,A,{T2},,,old")
    reassess = "SELECT rubric_version, needs_reassessment FROM case_labels ORDER BY case_id"
    run_rows(campaign, f"1,ann,B,{T3},,,new")
    assert campaign.sql(reassess) == [("new", False), ("old", True)]
    run_rows(campaign, f"3,ann,B,{T1},,,new")  # so `new` was begun first after all
    assert campaign.sql(reassess) == [("old", False), ("old", False), ("new", True)]


def test_a_case_falls_in_the_week_of_its_second_label(campaign):
    run_rows(campaign, f"1,ann,A,{T1}", f"1,bo,A,{T2}", f"1,cy,B,{T3}")
    assert campaign.sql("SELECT DISTINCT period_start::VARCHAR FROM trend") == [("2026-03-09",)]


def test_slices_ignore_spelling_and_name_the_mixed_and_the_empty(campaign):
    campaign.configure('slices = ["Locale"]')
    rows = "1,a,x,EN\n1,b,x, en\n2,a,x,en\n2,b,x,de\n3,a,x,\n3,b,x,\n4,a,x,en\n4,b,x,\n"
    campaign.write("labels.csv", f"case_id,rater,label,locale\n{rows}")
    campaign.run()
    found = campaign.sql("SELECT locale FROM case_labels ORDER BY case_id")
    assert found == [("en",), ("(mixed)",), ("(none)",), ("en",)]


def test_derive_joins_attributes_from_labels_and_a_case_file(campaign):
    derive = "[derive]\nlong = 'turns > 20'\nlong_en = \"long AND locale = 'en'\""
    campaign.configure(f'slices = ["long_en"]\n{derive}', rest='[[cases]]\npath = "cases.csv"')
    campaign.write("labels.csv", "case_id,rater,label,locale\n1,a,x,en\n2,a,x,en\n3,a,x,en\n")
    campaign.write("cases.csv", "case_id,turns\n1,100\n2,3\n3,NA\n9,50\n")
    campaign.run()
    found = campaign.sql("SELECT long_en FROM case_labels ORDER BY case_id")
    assert found == [("true",), ("false",), ("(none)",)]


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("turn > 20", "nearest is 'turns'"),
        ("turns > avg(turns) OVER ()", "one case"),
        ("(SELECT count(*) FROM 'labels.csv')", "derive.long"),
        ("locale > 20", "try_cast"),
    ],
)
def test_a_bad_derive_is_named(campaign, expression, says):
    campaign.configure(f'slices = ["long"]\n[derive]\nlong = "{expression}"')
    campaign.write("labels.csv", "case_id,rater,label,turns,locale\n1,a,x,3,en\n")
    assert says in campaign.run(code=2).err


def test_slice_columns_need_no_quoting_and_hide_no_other(campaign):
    campaign.configure('slices = ["group", "Chat Length", "basis"]')
    campaign.write("labels.csv", "case_id,rater,label,group,chat length,basis\n1,a,x,g,3,b\n")
    campaign.run()
    found = campaign.sql("SELECT group_, chat_length, basis_, basis FROM case_labels")
    assert found == [("g", "3", "b", "single")]


def test_only_slices_and_shown_attributes_reach_the_results(campaign):
    rows = "1,a,x,hello,top-secret\n1,b,y,hello,top-secret\n"
    campaign.write("labels.csv", f"case_id,rater,label,text,customer\n{rows}")
    campaign.run()
    assert campaign.sql("SELECT text FROM disagreements") == [("hello",)]
    assert b"top-secret" not in (campaign.store / "results.duckdb").read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_row_order_file_split_and_class_names_change_nothing(campaign, seed):
    draw = random.Random(seed)
    rows = [
        (f"c{case}", f"r{rater}", draw.choice(["abc"[case % 3]] * 3 + [*"abc", None]))
        for case in range(60)
        for rater in draw.sample(range(2 + seed), draw.randint(1, 2 + seed))
    ]
    frame = pl.DataFrame(rows, ["case_id", "rater", "label"], orient="row")
    keys = ["class", "rater_a", "rater_b", "metric"]
    whole = agreement.measure(frame).metrics.sort(keys)

    draw.shuffle(rows)
    for part in range(3):
        campaign.write(f"part-{part}.csv", rows[part::3])
    campaign.run()
    assert campaign.frame("FROM metrics").sort(keys).rows() == whole.rows()

    names = {"a": "z", "b": "y", "c": "x"}
    renamed = agreement.measure(frame.with_columns(pl.col("label").replace(names))).metrics
    back = renamed.with_columns(pl.col("class").replace({v: k for k, v in names.items()}))
    assert back.sort(keys)["value"].to_list() == pytest.approx(whole["value"].to_list(), abs=1e-9)


def test_slices_with_awkward_names_and_values(campaign):
    campaign.configure('slices = ["app", "App", "case_no"]\nshow = ["unit"]')
    rows = [
        f"{n},{r},{r},{app},x,y" for n, app in enumerate(["1.1", "1.10", "2", "2.0"]) for r in "ab"
    ]
    campaign.write("labels.csv", "\n".join(["case_id,rater,label,app,case_no,unit", *rows]))
    campaign.run()
    found = campaign.sql("SELECT slice_value, n_cases FROM coverage ORDER BY 1")
    assert found == [("1.1", 1), ("1.10", 1), ("2", 2), ("all", 4), ("x", 4)]
    assert "[derive]" in campaign.configure('slices = ["All"]').run(code=2).err


def test_references_without_a_rubric_do_not_begin_a_new_one(campaign):
    said = run_rows(campaign, f"1,a,A,{T1},,,v1", f"1,b,B,{T1},,,v1", f"1,,A,{T2},reference").out
    assert "rubric_version" in said
    assert campaign.sql("SELECT needs_reassessment FROM case_labels") == [(False,)]
