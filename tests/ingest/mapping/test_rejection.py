import pytest
from pandera.config import config_context

from tests.ingest.readers.support import mapped, refusal, rows

HEADER = "case_id,rater,label,role,labelled_at,sample_weight\n"
CLASSES = {"questions": {"label": {"classes": ["a", "b"]}}}


def table(labels, raters=1):
    lines = (f'{at},r{r},"{label}"\n' for at, label in enumerate(labels) for r in range(raters))
    return "case_id,rater,label\n" + "".join(lines)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (" ,ann,a", "no case id"),
        ("2,,a", "no rater"),
        ("2,ann,z", "not in `classes`"),
        ("2,ann,a,boss", "role 'boss'"),
        ("2,ann,a,,soon", "time 'soon'"),
        ("2,ann,a,,,0", "sample_weight '0'"),
        ("2,ann,a,,,heavy", "sample_weight 'heavy'"),
    ],
)
def test_each_check_can_fail(row, reason):
    result = mapped(f'{HEADER}1,ann,a,Discussed,,"2,5"\n{row}\n', config=CLASSES)
    assert rows(result, "case_id", "role", "sample_weight") == [("1", "discussed", 2.5)]
    assert result.case_attributes["case_id"].to_list() == ["1"]
    [(number, given)] = result.rejected.rows()
    assert number == 3
    assert reason in given


def test_the_checks_hold_where_pandera_is_turned_off():
    with config_context(validation_enabled=False):
        assert mapped(f"{HEADER},ann,a\n").rejected.rows() == [(2, "no case id")]


def test_rows_that_need_no_rater():
    result = mapped(f"{HEADER}1,,a,reference\n2,,\n3,Nan,a\n")
    assert rows(result) == [("1", "reference", "a"), ("2", None, "(unlabelled)"), ("3", "Nan", "a")]


def test_a_file_of_references_needs_no_column_of_raters():
    result = mapped("case_id,label\n1,a\n", set={"role": "reference"})
    assert rows(result) == [("1", "reference", "a")]


def test_one_bad_cell_of_a_wide_row_leaves_the_others():
    result = mapped("case_id,ann,bo\n1,a,z\n,a,b\n", raters=["ann", "bo"], config=CLASSES)
    assert rows(result) == [("1", "ann", "a")]
    assert result.rejected["row_number"].to_list() == [2, 3]


def test_a_reason_does_not_copy_a_long_text():
    assert len(mapped(table(["secret " * 500]), config=CLASSES).rejected["reason"][0]) < 150


@pytest.mark.parametrize(("bad", "good", "refused"), [(2, 0, False), (3, 27, False), (3, 26, True)])
def test_a_file_is_refused_past_a_tenth_and_two_bad_rows(bad, good, refused):
    assert bool(refusal(table("z" * bad + "a" * good), config=CLASSES)) is refused


def test_na_is_a_gap_among_numbers_and_must_be_declared_among_words():
    assert rows(mapped(table(["1", "NA"])))[1][2] == "(missing)"
    assert refusal(table(["1", "NA"])) == ""
    assert refusal(table(["yes", "n/a"])).startswith("Row 3: among words, 'n/a'")
    assert refusal(table(["yes", "n/a"]), config={"questions": {"label": {"missing": "N/A"}}}) == ""


@pytest.mark.parametrize(
    ("cells", "refused"),
    [
        (["1,234", "7"], True),
        (["1,234", "7,5"], False),
        (["1.234", "7,5"], True),
        (["1.234"], False),
    ],
)
def test_a_mark_that_could_set_off_thousands_is_not_guessed(cells, refused):
    config = {"questions": {"label": {"scale": "interval"}}}
    assert ("thousands" in refusal(table(cells), config=config)) is refused


def test_a_weight_is_read_as_carefully_as_a_score():
    assert refusal(f'{HEADER}1,ann,a,,,"1,000"\n').startswith("Row 2: the mark in '1,000'")
    gaps = mapped(f"{HEADER}1,ann,a,,NA,NA\n")
    assert rows(gaps, "labelled_at", "sample_weight") == [(None, None)]


def test_free_text_is_refused_unless_it_stands_beside_a_real_question():
    texts = [f"where is my parcel number {at}" for at in range(30)]
    assert "free text" in refusal(table(texts, raters=3))
    assert "free text" in refusal(
        table([f"我的第{at}个包裹现在在哪里" for at in range(30)], raters=3)
    )
    lines = (f"{at},ann,calm,{text}\n" for at, text in enumerate(["N/A", *texts]))
    result = mapped("case_id,rater,tone,why\n" + "".join(lines), questions=["tone", "why"])
    assert result.refusal is None


def test_a_column_of_prompts_is_not_taken_for_questions():
    lines = (f"{at},{rater},a,What is {at}?\n" for at in range(20) for rater in "xy")
    text = "case_id,rater,label,question\n" + "".join(lines)
    assert 'text = "question"' in refusal(text)
    assert set(mapped(text, columns={"text": "question"}).labels["question"]) == {"label"}


def test_an_empty_list_among_single_labels_is_pointed_out():
    [note] = mapped(table(["['a']", "[]"])).notes
    assert 'missing = ["[]"]' in note
    assert "could be an answer or a gap" in mapped(table(["['a']", "[]"] * 20)).refusal


def test_lines_under_a_sheet_are_no_cases_and_do_not_refuse_it():
    footers = "Coded in October,,\nChecked: Priya\nDo not edit this,,\n"
    result = mapped(f"case_id,ann,bo\n1,a,a\nT 2,,\nan odd id,a,\n{footers}", raters=["ann", "bo"])
    assert set(result.labels["case_id"]) == {"1", "T 2", "an odd id"}
    assert result.rejected["row_number"].to_list() == [5, 6, 7] and not result.refusal


def test_a_sentence_that_nobody_has_coded_yet_is_a_case():
    sheet = "sentence,ann,bo\nI like it,a,a\nNot for me,,\n"
    assert mapped(sheet, raters=["ann", "bo"], columns={"case_id": "sentence"}).rejected.is_empty()


@pytest.mark.parametrize(
    ("rare", "common", "is_typo"),
    [
        ("Biling", "billing", True),
        ("saftey", "safety", True),
        ("refunds", "refund", True),
        ("scam", "spam", False),
        ("atypical", "typical", False),
        ("tier_b", "tier_a", False),
        ("level12", "level1", False),
    ],
)
def test_a_rare_label_one_typo_from_a_common_one_is_pointed_out(rare, common, is_typo):
    assert bool(mapped(table([rare, *[common] * 10])).notes) == is_typo
