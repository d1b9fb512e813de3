import pytest

from agreement_core.config import Config, Source
from agreement_core.ingest.mapping.last_rows import cut_row
from agreement_core.ingest.readers import read
from tests.ingest.readers.support import mapped

WIDE = "case_id,ann,bo\nT-1,refund,refund\nT-2,other,refund\nT-3,10,10\n"
LONG = "case_id,rater,label\n1,ann,refund\n1,bo,refund\n2,ann,other\n3,ann,10\n3,bo,10\n"


def bad_rows(sheet):
    result = mapped(sheet, raters=["ann", "bo"] if sheet.startswith(WIDE) else [])
    assert not result.refusal
    return result.rejected["row_number"].to_list()


def test_footers_are_bad_rows_and_never_refuse_the_file():
    assert bad_rows(f"{WIDE}Confidential\n\nPage 1\nChecked by,Maria,Tom\n") == [5, 7, 8]
    assert bad_rows(f"{LONG}Checked by,ann,bo\n") == [7]


@pytest.mark.parametrize(
    "sheet",
    [
        f"{WIDE}Bonus,rare,other\n",
        f"{WIDE}Bonus,3.5,4\n",
        f"{WIDE}T-4,rare,rarer\n",
        f"{WIDE}extra,,\n",
        f"{WIDE}gold_a,rare,\n",
        f"{WIDE}Bonus,,\nT-4,other,other\n",
        f"{LONG}Bonus,bo,rare\n",
        "case_id,rater,label\na,ann,x\nb,ann,x\nc,ann,x\nZurich,cy,y\n",
        "case_id,rater,label\nCase 1,ann,x\nCase 2,ann,x\nCase 3,ann,x\nCase 4,cy,y\n",
    ],
)
def test_a_real_last_row_is_no_footer(sheet):
    assert bad_rows(sheet) == []


@pytest.mark.parametrize(
    ("end", "classes", "expected"),
    [
        ("2,bo,ref", [], [7]),
        ("2,an", [], [7]),
        ("2,bo,ref\n", [], []),
        ("2,bo,ref", ["ref", "refund"], []),
        ("2,bo,refund", [], []),
        ("2,bo,rare", [], []),
        ("2,bo,1", [], []),
    ],
)
def test_a_last_row_is_cut_if_it_stops_inside_a_usual_value(end, classes, expected):
    data, config = (LONG + end).encode(), Config(questions={"label": {"classes": classes}})
    assert cut_row(read(data, "a.csv", Source(path="a.csv")), data, config) == expected


def test_a_class_of_one_rubric_version_is_a_whole_last_cell():
    data = (LONG + "4,ann,ref").encode()
    config = Config(questions={"label": {"rubrics": {"v2": {"classes": ["refund", "ref"]}}}})
    assert cut_row(read(data, "a.csv", Source(path="a.csv")), data, config) == []
