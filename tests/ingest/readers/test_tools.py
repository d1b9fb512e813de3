import json
from datetime import datetime
from pathlib import Path

import pytest

from tests.ingest.readers.support import json_lines, mapped, refusal, rows, zipped

EXPORTS = Path(__file__).parent / "exports"


def result(question, **value):
    return {"from_name": question, "to_name": "text", "value": value}


def annotation(user, *results, **flags):
    return {"completed_by": user, "result": results, "updated_at": "2026-03-01T10:00:00Z", **flags}


LABEL_STUDIO = json.dumps(
    [
        {
            "id": 1,
            "data": {"image": "/data/upload/3/0a1b2c3d-cat.png", "label": "hint"},
            "annotations": [
                annotation(1, result("tone", choices=["calm"]), ground_truth=True),
                annotation(
                    {"id": 2, "email": "two@example.org"},
                    result("tone", choices=["angry"]),
                    result("tone", choices=["calm"], start=0, end=4),
                    result("topic", taxonomy=[["Pay", "Refund"], ["Post"]]),
                    result("entity", labels=["Name"], start=0, end=4),
                ),
                annotation(3, result("tone", choices=["calm"]), was_cancelled=True),
            ],
            "predictions": [{"model_version": "v2", "result": [result("tone", choices=["calm"])]}],
            "drafts": [annotation(4, result("tone", choices=["calm"]))],
        },
        {"id": 2, "data": {"image": "dog.png"}, "annotations": [], "predictions": [17]},
    ]
)
LABEL_STUDIO_CSV = """id,question,label,stars,annotator,annotation_id,updated_at,lead_time
1,Why?,"{""choices"": [""b"", ""a""]}","[{""rating"": 4}]",1,10,2026-03-01T10:00:00Z,3.5
1,Why?,a,,2,11,2026-03-01T11:00:00Z,1.5
2,How?,,,,,,
"""
MTURK = """\
HITId,WorkerId,AssignmentStatus,SubmitTime,Input.url,Answer.tone,Answer.spam,Approve
H1,W1,Approved,Sun Jun 26 15:59:55 PDT 2022,a.html,calm,no
H1,W2,Rejected,Sun Jun 26 16:00:00 PDT 2022,a.html,angry,no
"""
TOLOKA = """\
INPUT:text\tOUTPUT:ok\tGOLDEN:ok\tASSIGNMENT:task_id\tASSIGNMENT:worker_id\tASSIGNMENT:status
hi\t1\t1\tt1\tw1\tAPPROVED
\t\t\t\t\t
hi\t0\t1\tt1\tw2\tSUBMITTED
hi\t0\t1\tt1\tw3\tREJECTED
"""


def prodigy(session, answer, **task):
    return {
        "_input_hash": 5,
        "_task_hash": session,
        "_session_id": session,
        "answer": answer,
    } | task


def test_label_studio_json():
    found = mapped(LABEL_STUDIO, "export.json")
    assert rows(found, "case_id", "question", "rater", "role", "label") == [
        ("1", "tone", "1", "ground_truth", "calm"),
        ("1", "tone", "1", "independent", "calm"),
        ("1", "tone", "2", "independent", "angry"),
        ("1", "tone", "3", "independent", "(abstained)"),
        ("1", "tone", "v2", "model", "calm"),
        ("1", "topic", "1", "independent", "(missing)"),
        ("1", "topic", "2", "independent", "Pay > Refund|Post"),
        ("1", "topic", "3", "independent", "(abstained)"),
        ("2", "tone", None, "independent", "(unlabelled)"),
        ("2", "topic", None, "independent", "(unlabelled)"),
    ]
    assert found.multilabel == {"topic"}
    assert found.case_attributes.select("image", "data.label").row(0) == ("cat.png", "hint")


def test_a_solo_install_takes_its_rater_from_the_file_but_not_its_model():
    settings = {"set": {"rater": "{stem}"}, "columns": {"case_id": "image"}, "questions": "Tone"}
    found = mapped(LABEL_STUDIO, "ann.json", **settings)
    assert set(rows(found, "case_id", "question", "rater")) == {
        ("cat.png", "tone", "ann"),
        ("cat.png", "tone", "v2"),
        ("dog.png", "tone", "ann"),
    }


def test_label_names_a_question_and_never_the_tasks_own_data():
    assert "no question 'label'" in refusal(LABEL_STUDIO, "a.json", columns={"label": "label"})


def test_a_mistyped_question_is_refused():
    assert "The nearest is 'tone'" in refusal(LABEL_STUDIO, "a.json", questions=["tome"])


def test_label_studio_csv_needs_its_questions_named():
    assert "questions = " in refusal(LABEL_STUDIO_CSV)
    found = mapped(LABEL_STUDIO_CSV, questions=["label", "stars"])
    assert rows(found, "case_id", "question", "rater", "label") == [
        ("1", "label", "1", "a|b"),
        ("1", "label", "2", "a"),
        ("1", "stars", "1", "4"),
        ("1", "stars", "2", "(missing)"),
        ("2", "label", None, "(unlabelled)"),
        ("2", "stars", None, "(unlabelled)"),
    ]


@pytest.mark.parametrize(("style", "nothing"), [("single", "(missing)"), ("multiple", "")])
def test_prodigy_choices(style, nothing):
    task = {"options": [{"id": 0}, {"id": 1}], "config": {"choice_style": style}}
    export = json_lines(
        prodigy("a", "accept", accept=[0], **task),
        prodigy("b", "accept", accept=[], **task),
        prodigy("c", "reject", accept=[1], **task),
    )
    found = mapped(export, "export.jsonl")
    assert rows(found) == [("5", "a", "0"), ("5", "b", nothing), ("5", "c", "(abstained)")]
    assert found.multilabel == ({"label"} if style == "multiple" else set())


def test_prodigy_verdicts():
    export = json_lines(
        prodigy("a", "reject", label="SPAM", _annotator_id="ann", _timestamp=1_772_359_200),
        prodigy("b", "ignore", label="SPAM"),
    )
    assert rows(mapped(export, "export.jsonl"), "question", "rater", "label", "labelled_at") == [
        ("SPAM", "ann", "reject", datetime(2026, 3, 1, 10)),
        ("SPAM", "b", "(abstained)", None),
    ]


@pytest.mark.parametrize(("form", "discarded"), [("nested", "calm"), ("flat", "(abstained)")])
def test_argilla(form, discarded):
    one, two = (f"00000000-0000-0000-0000-00000000000{n}" for n in (1, 2))
    export = (EXPORTS / f"argilla_{form}.json").read_bytes()
    assert rows(
        mapped(export, "a.json", questions=["tone"]), "case_id", "rater", "role", "label"
    ) == [
        ("r1", one, "independent", "calm"),
        ("r1", two, "independent", "angry"),
        ("r1", "judge", "model", "calm"),
        ("r2", one, "independent", "calm"),
        ("r2", two, "independent", discarded),
        ("r3", None, "independent", "(unlabelled)"),
    ]
    found = mapped(export, "a.json")
    assert set(found.labels["question"]) == {"tone", "topics"}
    assert found.multilabel == {"topics"}
    assert set(found.case_attributes.columns[3:]) == {"locale", "text"}


def test_doccano():
    ann = json_lines(
        {"id": 1, "text": "x", "label": ["B", "A"], "Comments": []},
        {"id": 2, "text": "y", "label": [], "Comments": [], "locale": "de"},
    )
    bo = "id,text,label,Comments\n1,x,A#B,\n2,y,C#,\n"
    of_ann = [("1", "ann", "A|B"), ("2", "ann", "(missing)")]
    of_bo = [("1", "bo", "A|B"), ("2", "bo", "C#")]
    archive = zipped({"ann.jsonl": ann, "bo.csv": bo, "all.jsonl": ann})
    assert rows(mapped(archive, "export.zip")) == sorted(of_ann + of_bo)
    assert rows(mapped(ann, "ann.jsonl")) == of_ann
    assert "does not say who" in refusal(ann, "all.jsonl")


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


def test_toloka():
    assert rows(mapped(TOLOKA, "pool.tsv"), "question", "rater", "role", "label") == [
        ("ok", "reference", "reference", "1"),
        ("ok", "w1", "independent", "1"),
        ("ok", "w2", "independent", "0"),
    ]


def test_a_declared_format_overrules_the_shape():
    assert "fields of a prodigy export" in refusal(MTURK, format="prodigy")
    assert "no column 'case_id'" in refusal(MTURK, format="table")
