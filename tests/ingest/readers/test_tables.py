import gzip
import json
from datetime import datetime

import polars as pl
import pytest

from agreement_core.config import Source
from agreement_core.ingest.readers import from_frame, read
from tests.ingest.readers.support import (
    json_lines,
    mapped,
    parquet,
    refusal,
    rows,
    workbook,
    zipped,
)

CLEAN = "case_id,rater,label\n007,ann,yes\n007,bo,no\n7,ann,\n"
EXPECTED = [("007", "ann", "yes"), ("007", "bo", "no"), ("7", "ann", "(missing)")]
GRID = [line.split(",") for line in CLEAN.splitlines()]
OBJECTS = [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]]
COLUMNS = {name: [item[name] for item in OBJECTS] for name in GRID[0]}

SAVED = {
    "semicolons.csv": CLEAN.replace(",", ";"),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "pipes.txt": CLEAN.replace(",", "|"),
    "spaces.csv": CLEAN.replace(",", " , "),
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "doubled-cr.csv": CLEAN.replace("\n", "\r\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "title.csv": 'Week 3; final, checked\n"two\nlines"\n\n' + CLEAN,
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "short-row.csv": CLEAN.replace("ann,\n", "ann"),
    "trailing-commas.csv": CLEAN.replace("yes", "yes,,"),
    "empty-columns.csv": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "header-again.csv": CLEAN.replace("7,ann,\n", "case_id,rater,label\n7,ann,\n"),
    "capitals.csv": CLEAN.replace("case_id,rater", " Case_ID ,RATER"),
    "words.csv": CLEAN.replace("case_id", "Case ID"),
    "quoted.csv": "\n".join(", ".join(f'"{cell}"' for cell in row) for row in GRID),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped({"labels.csv": CLEAN, "__MACOSX/._labels.csv": b"\0"}),
    "list.json": json.dumps(OBJECTS, indent=1),
    "wrapped.json": json.dumps({"count": 3, "data": OBJECTS}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "lines.jsonl": json_lines(*OBJECTS),
    "lines.txt": json_lines(*OBJECTS),
    "typed.parquet": parquet(**COLUMNS),
    "book.xlsx": workbook(notes=[["Read me"]], labels=[[], ["Week 3"], *GRID]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_labels_however_it_was_saved(name):
    result = mapped(SAVED[name], name)
    assert rows(result) == EXPECTED
    assert result.rejected.is_empty()


@pytest.mark.parametrize(
    "content",
    [
        'Title\n\ncase_id,rater,label\n1,ann,"two\nlines"\n\n,bo,no\n',
        workbook(labels=[[], ["Title"], GRID[0], [1, "ann", "two\nlines"], [], [None, "bo", "no"]]),
    ],
    ids=["csv", "xlsx"],
)
def test_rows_are_numbered_as_a_spreadsheet_shows_them(content):
    assert mapped(content).rejected.rows() == [(6, "no case id")]


def test_a_row_with_too_many_cells_is_rejected_and_changes_no_other_record():
    source = Source(path="")
    plain = 'case_id,rater,label\n1, ann,""\n2,bo ,"a ""b"""\n'
    ragged = plain + "3,ann,yes,really\n"
    before, after = (read(text.encode(), "a.csv", source).frame for text in (plain, ragged))
    assert after.select(before.columns).head(2).equals(before)
    assert mapped(ragged).rejected["row_number"].to_list() == [4]


def test_a_row_of_totals_is_no_case():
    result = mapped("case_id,ann,bo\nsum,1,2\na,1,1\nb,2,2\nTotal,4,5\n", raters=["ann", "bo"])
    assert set(result.labels["case_id"]) == {"sum", "a", "b"}
    assert result.rejected.rows() == [(5, "a row of totals, not a case")]


def test_a_label_called_average_is_no_total():
    assert mapped("label,case_id,rater\naverage,1,1\naverage,1,2\n").rejected.is_empty()


def test_an_unclosed_quote_does_not_swallow_the_rows_after_it():
    text = 'case_id,rater,label,text\n1,ann,a,"oops\n1,bo,b,x\n2,ann,a,"fine"\n'
    assert refusal(text).startswith("Row 2: a cell opens with a quote")
    assert len(rows(mapped(text.replace(",", "\t")))) == 3


def test_a_quote_within_a_cell_is_text():
    assert rows(mapped('case_id,rater,label\n1,ann,5" disk\n2,bo,b\n'))[0][2] == '5" disk'


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    data = "case_id,rater,label\n1,ann,café\n".encode(encoding)
    assert "encoding = " in refusal(data)
    assert rows(mapped(data, encoding=encoding)) == [("1", "ann", "café")]


@pytest.mark.parametrize(("name", "content"), [("a.csv", "case_id,rater,label"), ("a.json", "[]")])
def test_a_file_with_no_rows_is_valid(name, content):
    result = mapped(content, name)
    assert result.labels.is_empty()
    assert result.refusal is None


def test_a_workbook_keeps_words_among_numbers_and_reads_its_dates():
    noon = datetime(2026, 4, 3, 12)
    grid = [[*GRID[0], "labelled_at"], [1, "ann", 2, noon], [2, "ann", 2.5], [3, "ann", "None"]]
    assert rows(mapped(workbook(labels=grid)), "case_id", "label", "labelled_at") == [
        ("1", "2", noon),
        ("2", "2.5", None),
        ("3", "None", None),
    ]


def test_sheets_that_could_each_be_the_labels_need_a_choice():
    header = ["case_id", "label"]
    book = workbook(ann=[header, [1, "yes"]], bo=[header, [1, "no"]], help=[["Read", "me"]])
    assert 'sheet = "ann"' in refusal(book)
    assert "The nearest is 'ann'" in refusal(book, sheet="anne")
    assert rows(mapped(book, sheet="BO", set={"rater": "x"})) == [("1", "x", "no")]
    both = mapped(book, sheet="*", columns={"rater": "sheet"})
    assert rows(both) == [("1", "ann", "yes"), ("1", "bo", "no")]


def test_a_key_that_first_appears_late_is_kept():
    late = {"case_id": 2, "rater": "bo", "label": True, "locale": "\ud83d de"}
    result = mapped(json_lines(*OBJECTS * 100, late), "a.jsonl")
    assert result.case_attributes["locale"].drop_nulls().to_list() == ["? de"]
    assert ("2", "bo", "true") in rows(result)


def test_broken_json_is_refused_by_its_line():
    assert refusal(json_lines(*OBJECTS) + '{"case_id": ', "a.jsonl").startswith("Line 4")


def test_typed_columns_become_text():
    frame = pl.DataFrame(
        {
            "id": [7.0, float("nan")],
            "ok": [True, None],
            "tags": [["b", "a"], []],
            "at": pl.Series([datetime(2026, 1, 1), None]).dt.replace_time_zone("Asia/Tokyo"),
        }
    )
    assert from_frame(frame).frame.rows() == [
        (2, "7", "true", '["b", "a"]', "2025-12-31T15:00:00Z"),
        (3, None, None, "[]", None),
    ]
