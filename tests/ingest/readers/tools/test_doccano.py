from tests.ingest.readers.support import json_lines, mapped, refusal, rows, zipped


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


def test_an_intent_export_has_its_labels_in_cats():
    ann = json_lines(
        {"id": 1, "text": "x", "cats": ["ask"], "entities": [[0, 1, "X"]], "Comments": []}
    )
    archive = zipped({"ann.jsonl": ann, "bo.jsonl": ann})
    assert rows(mapped(archive, "a.zip", questions=["label"])) == [
        ("1", "ann", "ask"),
        ("1", "bo", "ask"),
    ]
    assert rows(mapped(ann, "ann.jsonl"), "question") == [("entities",), ("label",)]


def test_a_csv_with_metadata_still_joins_labels_with_a_hash():
    assert rows(mapped("id,text,desk,label,Comments\n1,x,web,b#a,\n", "ann.csv")) == [
        ("1", "ann", "a|b")
    ]


def test_a_teams_own_sheet_with_the_same_columns_stays_a_table():
    sheet = "id,text,who,label,Comments\n1,x,ann,b#a,\n1,x,bo,b,\n"
    found = mapped(sheet, columns={"case_id": "id", "rater": "who"})
    assert rows(found) == [("1", "ann", "b#a"), ("1", "bo", "b")]
