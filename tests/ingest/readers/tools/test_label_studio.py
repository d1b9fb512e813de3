import json
from pathlib import PurePath

import pytest

from agreement_core.config import Config, Source
from agreement_core.ingest.mapping import to_labels
from agreement_core.ingest.readers import read
from tests.ingest.readers.samples import LABEL_STUDIO, LABEL_STUDIO_CSV, annotation, result
from tests.ingest.readers.support import mapped, notes, refusal, rows


def test_label_studio_json():
    assert "entity" in mapped(LABEL_STUDIO, "export.json").labels["question"]
    found = mapped(LABEL_STUDIO, "export.json", questions=["tone", "topic"])
    assert rows(found, "case_id", "question", "rater", "role", "label") == [
        ("1", "tone", "1", "ground_truth", "calm"),
        ("1", "tone", "1", "independent", "calm"),
        ("1", "tone", "2", "independent", "angry"),
        ("1", "tone", "3", "independent", "(abstained)"),
        ("1", "tone", "v2", "model", "calm"),
        ("1", "topic", "1", "ground_truth", ""),
        ("1", "topic", "1", "independent", ""),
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


CALM, ANGRY = result("tone", choices=["calm"]), result("tone", choices=["angry"])
PREDICTION = {"id": 9, "model_version": "v2", "result": [CALM]}
MULTILABEL = {"questions": {"flags": {"scale": "multilabel"}}}


def export(*annotations, predictions=()):
    return json.dumps(
        [{"id": 1, "data": {}, "annotations": annotations, "predictions": predictions}]
    )


def roles(content):
    return rows(mapped(content, "a.json"), "question", "rater", "role", "label")


@pytest.mark.parametrize(("predictions", "model"), [([PREDICTION], "v2"), ([9], "model")])
def test_a_copy_of_a_prediction_is_the_models_label_once(predictions, model):
    copies = [annotation(user, CALM, parent_prediction=9, lead_time=None) for user in (2, 3)]
    content = export(annotation(1, ANGRY), *copies, predictions=predictions)
    assert roles(content) == [
        ("tone", "1", "independent", "angry"),
        ("tone", model, "model", "calm"),
    ]
    assert "no person's: 2." in notes(content, "a.json")


@pytest.mark.parametrize(
    ("parent", "origin", "predictions", "tone_and_spam"),
    [
        (9, "manual", [PREDICTION], ["discussed", "independent"]),
        (None, "prediction-changed", [PREDICTION], ["discussed", "independent"]),
        (9, "prediction", [9], ["discussed", "discussed"]),
        (None, "manual", [PREDICTION], ["independent", "independent"]),
        (None, "prediction", [], ["independent", "independent"]),
    ],
)
def test_a_prefilled_answer_is_no_first_pass(parent, origin, predictions, tone_and_spam):
    results = ANGRY | {"origin": origin}, result("spam", choices=["no"])
    made = annotation(1, *results, parent_prediction=parent, lead_time=4.0)
    content = export(made, predictions=predictions)
    found = {question: role for question, rater, role, _ in roles(content) if rater == "1"}
    assert [found["tone"], found["spam"]] == tone_and_spam
    assert ("pre-filled" in notes(content, "a.json")) == ("discussed" in tone_and_spam)


def test_only_a_reviewers_fix_takes_a_label_out_of_the_first_pass():
    content = export(
        annotation(1, CALM, updated_by=7, last_action="fixed_and_accepted"),
        annotation(2, CALM, updated_by=7),
        annotation({"id": 3}, CALM, updated_by=3),
    )
    assert [role for _, _, role, _ in roles(content)] == ["discussed", "independent", "independent"]
    assert "author's first pass: 1." in notes(content, "a.json")


@pytest.mark.parametrize("second", [CALM, ANGRY])
def test_several_ground_truths_are_no_reference(second):
    content = export(
        annotation(1, CALM, ground_truth=True), annotation(2, second, ground_truth=True)
    )
    assert [role for _, _, role, _ in roles(content)] == ["independent", "independent"]


@pytest.mark.parametrize(
    "part",
    [
        result("kind", choices=["cat"]) | {"item_index": 0},
        result("kind", choices=["cat"], vertices=[]),
        result("kind", choices=["cat"], imageDataURL="data:"),
        result("kind", rating=3, chatmessage={"role": "assistant"}),
    ],
)
def test_an_answer_about_part_of_a_task_never_stands_for_the_task(part):
    content = export(annotation(1, CALM, part))
    assert roles(content) == [("tone", "1", "independent", "calm")]
    assert "'kind'" in notes(content, "a.json")


def test_a_question_answered_in_two_ways_has_no_label():
    content = export(annotation(1, CALM, ANGRY, CALM), annotation(2, CALM, CALM))
    assert roles(content) == [("tone", "2", "independent", "calm")]


@pytest.mark.parametrize(
    ("ticked", "config", "nothing"),
    [
        (["a"], None, "(missing)"),
        (["a"], MULTILABEL, ""),
        (["a", "b"], None, ""),
        (["a", "b"], {"questions": {"flags": {"missing": ["[]"]}}}, "(missing)"),
    ],
)
def test_no_result_is_the_empty_set_only_on_a_multilabel_question(ticked, config, nothing):
    content = export(
        annotation(1),
        annotation(2, was_cancelled=True),
        annotation(3, result("flags", choices=ticked)),
    )
    found = rows(mapped(content, "a.json", config=config), "rater", "label")
    assert found[:2] == [("1", nothing), ("2", "(abstained)")]


def test_a_task_that_nobody_opened_is_not_the_empty_set():
    content = "id,flags,annotator,annotation_id,lead_time\n1,,1,10,3.5\n2,,,,\n"
    found = mapped(content, config=MULTILABEL, questions=["flags"], set={"rater": "ann"})
    assert rows(found) == [("1", "ann", ""), ("2", "ann", "(missing)")]


def test_a_storages_file_is_one_annotation_with_its_task_inside():
    made = {
        "id": 40,
        "completed_by": {"id": 2, "email": "bo@example.org"},
        "result": [{"from_name": "tone", "value": {"choices": ["calm"]}}],
        "task": {"id": 7, "data": {"text": "Made up"}},
    }
    assert rows(mapped(json.dumps(made), "40")) == [("7", "2", "calm")]
    assert mapped(json.dumps({**made, "result": []}), "40").labels.is_empty()

    source = Source(path="")
    other = read(json.dumps(made).encode(), "40", source)
    skip = json.dumps({**made, "result": [], "was_cancelled": True}).encode()
    skipped = to_labels(read(skip, "41", source, [other]), source, Config(), PurePath("41"))
    assert rows(skipped, "question", "label") == [("tone", "(abstained)")]
