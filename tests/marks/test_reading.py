"""Spans and boxes in tables and in tools' exports: what is read, and what is rejected."""

import json

import pytest

from agreement_core import limits, measure
from agreement_core.errors import ConfigError
from agreement_core.model.marks import split_labels
from tests.ingest.readers.support import json_lines, mapped, notes, refusal, zipped

TEXT = "Ann met Bob Lee ."


def span(start, end, label="PER", **more):
    return {"start": start, "end": end, "label": label, **more}


def answers(result):
    """Each row's rater with its marks as tuples, or with its state if it has none."""
    labels = result.labels
    lists = split_labels(labels["label"].cast(str))["marks"]
    return [
        (rater, state if marks is None else [tuple(each.values()) for each in json.loads(marks)])
        for rater, state, marks in zip(labels["rater"], labels["state"], lists, strict=True)
    ]


def of_table(*cells, scale="spans", text=TEXT, **settings):
    rows = [{"case_id": at, "rater": "a", "label": c, "text": text} for at, c in enumerate(cells)]
    config = {"questions": {"label": {"scale": scale, **settings}}}
    return mapped(json_lines(*rows), "labels.jsonl", config=config)


@pytest.mark.parametrize(
    ("cell", "wanted"),
    [
        ([span(7, 16), span(0, 4), span(0, 3), span(3, 4)], [(0, 3, "PER"), (8, 15, "PER")]),
        ([span(8, 17)], [(8, 17, "PER")]),
        ([span(0, 3, ["B", "A"])], [(0, 3, "A"), (0, 3, "B")]),
        ([[0, 3, "PER"]], [(0, 3, "PER")]),
        ([span("0", 3.0, 7, score=0.5)], [(0, 3, "7")]),
        ("[{'start': 0, 'end': 3, 'label': 'PER'}]", [(0, 3, "PER")]),
        ([], []),
        (None, "missing"),
        (" ", "missing"),
        ("skip", "abstained"),
    ],
)
def test_a_cell_of_spans(cell, wanted):
    assert answers(of_table(cell, abstain=["skip"])) == [("a", wanted)]


def test_classes_are_recoded_and_a_missing_one_is_dropped():
    cell = [span(0, 3, "person"), span(4, 7, "junk")]
    found = of_table(cell, classes=["PER"], recode={"person": "PER"}, missing=["junk"])
    assert answers(found) == [("a", [(0, 3, "PER")])]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ([span(8, 18)], "the span from 8 to 18 lies outside its text of 17 characters"),
        ([span(5, 2)], "the span from 5 to 2 is no range"),
        ([span(-1, 2)], "is no range"),
        ([span(0.5, 2)], "is no range"),
        ([{"start": 0, "label": "PER"}], "lacks a field"),
        ([span(0, 3, "")], "lacks a field"),
        ([span(0, 3, "ORG")], "label 'ORG' is not in `classes`"),
        ('[{"start": 0', "is no list of spans"),
        ('[{"start": NaN, "end": 1e999, "label": "PER"}]', "is no list of spans"),
        ("PER", "is no list of spans"),
        ([span(0, 3)] * (limits.MAX_MARKS + 1), "has 2,001 marks; the limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_rejects_its_row_alone(cell, reason):
    result = of_table([span(0, 3)], cell, [span(8, 11)], classes=["PER"])
    assert result.rejected["row_number"].to_list() == [2] and result.labels.height == 2
    assert reason in result.rejected["reason"].item()


def test_texts_that_most_spans_overrun_were_removed():
    result = of_table([span(0, 40)], [span(8, 11)], [span(0, 2)], [], text="x y")
    assert result.rejected.is_empty() and "removed" in result.notes[0]
    assert answers(result)[2] == ("a", [(0, 2, "PER")])  # not trimmed by the wrong text


@pytest.mark.parametrize("start", [3, 5])
def test_quotes_tell_code_points_from_utf_16(start):
    cell = [span(start, start + 3, text="Bob")]
    assert answers(of_table(cell, text="😀😀 Bob ran")) == [("a", [(3, 6, "PER")])]


def test_a_box_is_flipped_and_one_without_area_is_dropped():
    boxes = [
        {"x": 9, "y": 9, "width": -4, "height": 2, "label": "a"},
        {"x": 1, "y": 1, "width": 0, "height": 2, "label": "a"},
    ]
    assert answers(of_table(boxes, scale="boxes")) == [("a", [(5, 9, 4, 2, "a")])]


def test_a_question_cannot_mix_kinds_of_answer(campaign):
    campaign.configure(path="*.json*").write("a.json", json.dumps([task([made(1, [words(0, 3)])])]))
    campaign.write("b.jsonl", json_lines({"case_id": 9, "rater": "x", "label": "yes"}))
    assert "several kinds among labels, spans and boxes" in campaign.cli("check").text
    with pytest.raises(ConfigError, match="`iou` says when two boxes agree"):
        measure([{"case_id": 1}], questions={"label": {"scale": "spans", "iou": 0.7}})


def words(start, end, question="label", **more):
    value = {"start": start, "end": end, "labels": ["PER"], **more}
    return {"from_name": question, "to_name": "t", "type": "labels", "value": value}


def made(user, results, **more):
    return {"completed_by": user, "result": results, **more}


def task(annotations, data=None, **more):
    return {"id": 1, "data": data or {"text": TEXT}, "annotations": annotations, **more}


def of_studio(*tasks):
    return answers(mapped(json.dumps(tasks), "export.json"))


def test_label_studio_tells_marked_nothing_from_a_skip():
    annotations = [made(1, [words(0, 4)]), made(2, []), made(3, [], was_cancelled=True)]
    assert of_studio(task(annotations)) == [("1", [(0, 3, "PER")]), ("2", []), ("3", "abstained")]


def test_label_studio_finds_the_text_that_was_marked():
    data = {"text": "no", "body": TEXT}
    assert of_studio(task([made(1, [words(7, 11, text=" Bob")])], data)) == [
        ("1", [(8, 11, "PER")])
    ]


def test_a_prediction_takes_the_image_size_and_marks_nothing_only_on_its_own_questions():
    box = {"x": 10, "y": 10, "width": 20, "height": 50, "rotation": 30, "rectanglelabels": ["car"]}
    result = {"from_name": "label", "to_name": "image", "value": box}
    sized = {**result, "original_width": 200, "original_height": 50}
    found = of_studio(
        task([made(1, [sized])], predictions=[{"model_version": "m", "result": [result]}]),
        task([], predictions=[{"model_version": name, "result": []} for name in ("m", "other")]),
    )
    wanted = [(20, 5, 40, 25, 30, "car")]
    assert found == [("1", wanted), ("m", wanted), (None, "unlabelled"), ("m", [])]


@pytest.mark.parametrize(
    "result",
    [
        {"value": {"points": [[1, 2]], "polygonlabels": ["a"]}},
        {"value": {"start": 0.5, "end": 2.0, "labels": ["a"]}},
        {"value": {"start": 1, "end": 2, "channel": 0, "labels": ["a"]}},
        {"value": {"x": 1, "y": 1, "width": 1, "keypointlabels": ["a"]}},
    ],
)
def test_other_shapes_are_named_and_not_scored(result):
    export = json.dumps([task([made(1, [words(0, 3), {**result, "from_name": "shape"}])])])
    assert "not scored: 'shape'" in notes(export, "export.json")
    assert set(mapped(export, "export.json").labels["question"]) == {"label"}


def test_prodigy_submits_spans_only_with_accept():
    base = {"text": TEXT, "_input_hash": 1, "_view_id": "ner_manual"}
    lines = json_lines(
        {**base, "_annotator_id": "a", "answer": "accept", "spans": [span(0, 3, token_start=0)]},
        {**base, "_annotator_id": "b", "answer": "accept"},
        {**base, "_annotator_id": "c", "answer": "reject", "spans": [span(0, 3)]},
    )
    wanted = [("a", [(0, 3, "PER")]), ("b", []), ("c", "abstained")]
    assert answers(mapped(lines, "db.jsonl")) == wanted


@pytest.mark.parametrize(
    "keys",
    [
        lambda spans: {"label": [[s["start"], s["end"], s["label"]] for s in spans]},
        lambda spans: {
            "entities": [
                {"id": 1, "label": s["label"], "start_offset": s["start"], "end_offset": s["end"]}
                for s in spans
            ],
            "relations": [],
        },
    ],
)
def test_doccano_lists_every_example_so_an_empty_list_is_missing(keys):
    examples = [
        {"id": at, "text": TEXT, **keys(s), "Comments": []}
        for at, s in enumerate([[span(0, 4)], []])
    ]
    assert answers(mapped(json_lines(*examples), "ann.jsonl")) == [
        ("ann", [(0, 3, "PER")]),
        ("ann", "missing"),
    ]


def test_argilla_spans_are_in_the_records_only_field():
    given = [{"user_id": "a", "value": []}, {"user_id": "b", "value": [span(0, 4)]}]
    record = {"id": 1, "fields": {"body": TEXT}, "responses": {"names": given}}
    result = mapped(json.dumps([record]), "records.json")
    assert answers(result) == [("a", []), ("b", [(0, 3, "PER")])] and not result.multilabel


def coco(*annotations):
    images = [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}]
    listed = [
        {"image_id": 7, "category_id": 3, "bbox": [1, 2, 3, 4], **each} for each in annotations
    ]
    categories = [{"id": 3, "name": "car"}, {"id": 4, "name": "bus"}]
    return json.dumps({"images": images, "annotations": listed, "categories": categories})


def test_spans_with_no_scale_are_not_taken_for_sets_of_labels():
    cells = ["[]", json.dumps([span(0, 3)])] * 30
    rows = [{"case_id": at, "rater": "a", "label": cell} for at, cell in enumerate(cells)]
    assert 'scale = "spans"' in mapped(json_lines(*rows), "a.jsonl").refusal


def test_coco_names_cases_classes_and_raters():
    result = mapped(zipped({"ann.json": coco({}, {"iscrowd": 1}), "bo.json": coco()}), "all.zip")
    assert result.labels["case_id"].to_list() == ["a.jpg", "b.jpg"] * 2
    assert answers(result) == [("ann", [(1, 2, 3, 4, "car")]), ("ann", []), ("bo", []), ("bo", [])]
    assert "only their boxes" in notes(coco({"segmentation": [[1, 2]]}, {}), "ann.json")


def test_coco_with_numbers_as_text_keeps_its_boxes():
    result = mapped(coco({"iscrowd": "0"}, {"iscrowd": "1"}), "ann.json")
    assert answers(result) == [("ann", [(1, 2, 3, 4, "car")]), ("ann", [])]


def test_coco_with_an_unlisted_id_is_refused():
    assert "Annotation 2 has an `image_id`" in refusal(coco({}, {"image_id": 9}), "ann.json")
