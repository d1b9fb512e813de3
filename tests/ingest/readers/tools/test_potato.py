import pytest

from tests.ingest.readers.support import json_lines, mapped, notes, refusal, rows

NAME = "ann/annotated_instances.jsonl"
BY_FOLDER = {"set": {"rater": "{folder}"}}


def saved(*forms, **keys):
    return json_lines(
        *(
            {"id": at, "label_annotations": form, "span_annotations": [], **keys}
            for at, form in enumerate(forms)
        )
    )


@pytest.mark.parametrize(
    ("forms", "answers"),
    [
        ([{"q": {"scale_10": "0"}}], [("q", "10")]),
        ([{"q": {"yes": "q:::yes", "free_response": "so so"}}], [("q", "yes")]),
        ([{"q": {"yes": "true"}}, {"q": {"no": "2"}}], [("q", "no"), ("q", "yes")]),
        ([{"q": {"bad_text": "0"}}], [("q", "(abstained)")]),
        ([{"q": {"b": "q:::b", "a": "q:::a"}}, {}], [("q", "(missing)"), ("q", "a|b")]),
        ([{"q": {"select-one": "x"}}], [("q", "x")]),
        ([{"slider": {"q": "7"}}], [("q", "7")]),
        ([{"q": {"text_box": "7"}, "why": {"text_box": "I felt so"}}], [("q", "7")]),
        ([{"q": {"pace": "1"}}, {"q": {"pace": "3"}}], [("q: pace", "1"), ("q: pace", "3")]),
    ],
)
def test_each_kind_of_scheme_gives_its_answer(forms, answers):
    assert rows(mapped(saved(*forms), NAME, **BY_FOLDER), "question", "label") == answers


def test_a_submitted_form_with_no_box_ticked_is_the_empty_set():
    content = saved({"q": {"a": "true"}}, {"other": {"a": "true"}}, {})
    config = {"questions": {"q": {"scale": "multilabel"}}}
    result = mapped(content, NAME, questions="q", config=config, **BY_FOLDER)
    assert rows(result) == [("0", "ann", "a"), ("1", "ann", ""), ("2", "ann", "(missing)")]


def test_the_file_of_all_raters_names_them_and_its_survey_pages_are_no_cases():
    content = saved({"q": {"a": "true"}}, user_id="bo", instance_id="x")
    content += saved({"age": {"30s": "true"}}, user_id="bo", instance_id="about.html")
    assert rows(mapped(content, NAME)) == [("x", "bo", "a")]
    assert "not cases: 1" in notes(content, NAME)


def test_one_raters_file_needs_their_name():
    assert "`set`" in refusal(saved(*[{"q": {"a": "true"}}] * 3), NAME)
