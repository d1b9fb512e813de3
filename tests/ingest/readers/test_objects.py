"""JSON is read a batch at a time, which must not show in the records or the refusals."""

import json
import tracemalloc

import pytest

from agreement_core.config import Source
from agreement_core.ingest.readers import read
from tests.ingest.readers.support import json_lines, refusal, zipped

MANY = 1_000  # several batches, and more than are previewed for questions


def records(text):
    return read(text.encode(), "a.json", Source(path="a.json"))


def task(number, question="topic"):
    result = {"from_name": question, "value": {"choices": ["a"]}}
    return {"id": number, "data": {}, "annotations": [{"completed_by": 1, "result": [result]}]}


def record(number, **values):
    responses = {name: [{"user_id": "ann", "value": value}] for name, value in values.items()}
    return {"id": number, "fields": {}, "responses": responses}


def test_a_key_of_only_one_late_object():
    objects = [{"a": 1}] * MANY + [{"late": 2}] + [{"a": 1}] * MANY
    frame = records(json.dumps(objects)).frame
    assert frame.drop_nulls("late").rows() == [(MANY + 1, None, "2")]


def test_a_late_label_studio_question_is_asked_of_every_task():
    frame = records(json.dumps([*map(task, range(MANY)), task(MANY, "late")])).frame
    assert frame["question"].to_list() == ["late", "topic"] * (MANY + 1)


def test_late_spans_leave_out_the_whole_argilla_question():
    early = [record(at, topic="a", names=[]) for at in range(MANY)]
    found = records(json_lines(*early, record(MANY, names=[{"start": 0}])))
    assert found.frame["question"].to_list() == ["topic"] * (MANY + 1)
    assert "'names'" in found.notes[0]


def test_a_tool_is_known_by_a_late_or_escaped_key():
    last = r'{"answer": "accept", "\u005finput_hash": 1}'
    assert records("{}\n" * MANY + last).format == "prodigy"


@pytest.mark.parametrize("faulty", [7, {"annotations": 7}])
def test_a_cut_outranks_an_earlier_fault(faulty):
    text = json.dumps([task(0), faulty, *map(task, range(MANY))])
    assert refusal(text, "a.json").startswith("Record 2 is not")
    assert "not valid JSON" in refusal(text[:-1], "a.json")
    assert refusal(zipped({"a.json": text[:-1]})).startswith("In 'a.json': Line 1")


@pytest.mark.parametrize("text", ['[{"a": 1},]', '[{"a": 1} {"a": 2}]', '[{"a": 1}]]', "["])
def test_a_list_must_be_valid_between_its_members(text):
    assert "not valid JSON" in refusal(text, "a.json")


def test_a_second_list_is_not_ignored():
    assert refusal('[{"a": 1}]\n[{"a": 2}]', "a.json").startswith("Record 1 is not a JSON object")


def test_the_objects_are_never_all_in_memory():
    text = json.dumps([task(at) for at in range(10 * MANY)])
    records(json.dumps([task(0)]))  # so that imports are not measured
    tracemalloc.start()
    try:
        records(text)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(text)
