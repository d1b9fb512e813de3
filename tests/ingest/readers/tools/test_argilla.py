import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.ingest.readers.samples import EXPORTS
from tests.ingest.readers.support import mapped, notes, rows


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
    assert set(found.labels["question"]) == {"tone", "topics", "entities"}
    assert found.multilabel == {"topics"}
    assert set(found.case_attributes.columns[4:]) == {"locale", "text"}


TONE = {"_type": "ClassLabel", "names": ["calm", "angry"]}


@pytest.mark.parametrize(
    ("suggestion", "feature", "label"),
    [
        (1, TONE, "angry"),
        (-1, TONE, "(missing)"),
        ([1, 0], {"_type": "List", "feature": TONE}, "angry|calm"),
        (1, {"_type": "Value", "dtype": "int64"}, "1"),
    ],
)
def test_a_suggested_class_number_takes_its_name_from_the_metadata(suggestion, feature, label):
    row = {
        "id": "r1",
        "q.responses": ["calm"],
        "q.responses.users": ["u"],
        "q.suggestion": suggestion,
    }
    about = json.dumps({"info": {"features": {"q.suggestion": feature}}})
    table = pa.Table.from_pylist([row]).replace_schema_metadata({"huggingface": about})
    pq.write_table(table, data := io.BytesIO())
    assert ("model", label) in rows(mapped(data.getvalue(), "a.parquet"), "rater", "label")


def test_a_ranking_is_not_read_as_a_set_but_a_set_is():
    def answers(*values):
        return [{"user_id": f"u{at}", "value": value} for at, value in enumerate(values)]

    responses = {
        "best": answers(["a", "b"], ["b", "a"]),
        "tags": answers(["a", "b"], ["b", "a"], ["a"]),
    }
    export = json.dumps([{"id": "r1", "fields": {}, "responses": responses}])
    assert set(mapped(export, "a.json").labels["question"]) == {"tags"}
    assert "Rankings are not scored: 'best'" in notes(export, "a.json")
    assert "may be drafts" in notes(export, "a.json")
