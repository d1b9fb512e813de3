"""Where a rejection, a refusal or a doubt stops applying."""

import pytest

from tests.ingest.readers.support import mapped, refusal

HEADER = "case_id,rater,label,role,labelled_at,sample_weight\n"
CLASSES = {"questions": {"label": {"classes": ["a", "b"], "abstain": ["skip"]}}}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2,,skip", "no rater"),
        ("2,ann,,boss", "role 'boss'"),
        ("2,ann,a,,,1e999", "sample_weight '1e999'"),
        (",ann,z,boss,soon,0", "no case id"),
    ],
)
def test_a_row_is_rejected_for_its_first_fault_with_or_without_a_label(row, reason):
    [given] = mapped(f"{HEADER}1,ann,a\n{row}\n", config=CLASSES).rejected["reason"]
    assert reason in given


def test_a_wide_row_with_many_bad_cells_is_one_bad_row():
    sheet = "case_id,ann,bo,cy\n1,a,a,a\n2,x,y,z\n"
    assert refusal(sheet, raters=["ann", "bo", "cy"], config=CLASSES) == ""


def test_a_refusal_quotes_the_commonest_fault():
    said = refusal(f"{HEADER}1,ann,a,boss\n2,,a\n3,,a\n", config=CLASSES)
    assert "Row 3: a label with no rater" in said


def test_a_file_may_lack_some_of_its_questions_but_not_all():
    text = "case_id,rater,question,label\n1,ann,tone,a\n"
    result = mapped(text, questions=["tone", "topic"])
    assert result.refusal is None
    assert "no question 'topic'" in result.notes[0]
    assert "no question 'topic'" in refusal(text, questions=["topic"])


def test_declared_classes_are_never_free_text():
    classes = [f"where is my parcel number {n}" for n in range(30)]
    text = "case_id,rater,label\n" + "".join(f"{n},ann,{c}\n" for n, c in enumerate(classes))
    assert refusal(text, config={"questions": {"label": {"classes": classes}}}) == ""


def test_a_long_checklist_on_few_cases_is_still_questions():
    lines = (f"{case},ann,check {n},a\n" for case in range(3) for n in range(30))
    assert refusal("case_id,rater,question,label\n" + "".join(lines)) == ""
