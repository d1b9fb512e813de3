import csv
import io
import json
from datetime import datetime

import pytest

from tests.ingest.readers.samples import (
    MTURK,
)
from tests.ingest.readers.support import mapped, notes, refusal, rows


def test_mturk():
    submitted = datetime(2022, 6, 26, 22, 59, 55)
    assert rows(mapped(MTURK), "case_id", "question", "rater", "label", "labelled_at") == [
        ("H1", "spam", "W1", "no", submitted),
        ("H1", "tone", "W1", "calm", submitted),
    ]


def test_a_config_may_use_the_tools_own_names():
    columns = {"case_id": "Input.url", "rater": "WorkerId", "label": "Answer.tone"}
    found = mapped(MTURK, columns=columns)
    assert rows(found, "case_id", "question", "rater", "label") == [
        ("a.html", "label", "W1", "calm")
    ]
    assert rows(mapped(MTURK, questions=["Answer.spam"])) == [("H1", "W1", "no")]


def batch(*forms):
    csv.writer(text := io.StringIO()).writerows(
        [
            ["HITId", "WorkerId", "Answer.taskAnswers"],
            *(["H1", f"W{at}", json.dumps([form])] for at, form in enumerate(forms)),
        ]
    )
    return text.getvalue()


@pytest.mark.parametrize(
    ("answers", "labels"),
    [
        ([{"label": "calm"}, {}], ["calm", "(missing)"]),
        ([{"labels": ["b", "a"]}, {"labels": []}], ["a|b", ""]),
        ([{"yes": True, "no": False}, {"yes": False, "no": False}], ["yes", "(missing)"]),
        ([{"a": True, "b": True}, {"a": False, "b": False}], ["a|b", ""]),
        ([{"on": True}, {"on": False}], ["true", "false"]),
        ([4, "5"], ["4", "5"]),
    ],
)
def test_each_element_of_a_crowd_form_is_a_question(answers, labels):
    found = mapped(batch(*({"q": answer} for answer in answers)))
    assert rows(found, "question", "rater", "label") == [
        ("q", "W0", labels[0]),
        ("q", "W1", labels[1]),
    ]


def test_boxes_in_a_crowd_form_are_named_and_not_scored():
    content = batch({"cars": {"boundingBoxes": [{"left": 1}]}})
    assert mapped(content).labels.is_empty()
    assert "not scored: 'cars'" in notes(content, "a.csv")


def test_a_broken_crowd_form_is_refused_with_its_row():
    assert "Row 2: 'Answer.taskAnswers'" in refusal("HITId,WorkerId,Answer.taskAnswers\nH,W,[{\n")
