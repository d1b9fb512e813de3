"""Each layout key gives the labels that the same table would in long form."""

import json

import polars as pl
import pytest
from pydantic import ValidationError

from agreement_core.config import Source
from agreement_core.ingest.readers import from_frame, read, reshape
from tests.ingest.readers.support import json_lines, mapped, ods, refusal, rows, workbook

LABELS = [("1", "ann", "a"), ("1", "bo", "b"), ("2", "ann", "b"), ("2", "bo", "b")]
BY_ID = {"case_id": "id"}
QUALTRICS = (
    "ResponseId,IPAddress,Q1,Q2\nResponse ID,IP Address,Sign one?,Sign two?\n{ids}"
    "ann,192.0.2.1,a,b\nbo,192.0.2.2,b,b\n"
)
SURVEY = {"columns": {"rater": "ResponseId"}, "label_columns": "Q{case_id}"}
PAIRED = {"explode": ["by", "said"], "columns": {**BY_ID, "rater": "by", "label": "said"}}
SAME_LABELS = {
    "raters in rows": ("rater,1,2\nann,a,b\nbo,b,b\n", {"label_columns": "{case_id}"}),
    "google forms": (
        "Timestamp,Email,Tone? [1],Tone? [2]\n1,ann,a,b\n2,bo,b,b\n",
        {"columns": {"rater": "email"}, "label_columns": "tone? [{case_id}]"},
    ),
    "qualtrics": (QUALTRICS.format(ids=",".join(['"{""ImportId"":""x""}"'] * 4) + "\n"), SURVEY),
    "qualtrics without import ids": (QUALTRICS.format(ids=""), SURVEY),
    "redcap": (
        "Record,Q 1: what?,Sure?,Q 2: why?,Sure?\nann,a,1,b,2\nbo,b,3,b,4\n",
        {"columns": {"rater": "Record"}, "label_columns": "Q {case_id}: *"},
    ),
    "skipped columns": (
        "rater,1,2,Mean\nann,a,b,3\nbo,b,b,4\n",
        {"label_columns": "{case_id}", "skip_columns": "mean"},
    ),
    "a label column beside them": (
        "id,label,by_ann,by_bo\n1,z,a,b\n2,z,b,b\n",
        {"columns": BY_ID, "label_columns": "by_{rater}"},
    ),
    "a sheet for each rater": (
        workbook(
            ann=[["id", "label"], [1, "a"], [2, "b"]], bo=[["id", "label"], [1, "b"], [2, "b"]]
        ),
        {"sheet": "*", "columns": {**BY_ID, "rater": "sheet"}},
    ),
    "a sheet for each case": (
        workbook(**{"1": [["ann", "bo"], ["a", "b"]], "2": [["ann", "bo"], ["b", "b"]]}),
        {"sheet": "*", "columns": {"case_id": "sheet"}, "label_columns": "{rater}"},
    ),
    "ods": (
        ods([["id", "ann", "bo"], [1, "a", "b"], [2, "b", "b"]]),
        {"columns": BY_ID, "raters": ["ann", "bo"]},
    ),
    "a colon": ("case_id:rater:label\n1:ann:a\n1:bo:b\n2:ann:b\n2:bo:b\n", {"delimiter": ":"}),
    "runs of spaces": (
        "case_id  ann bo\n  1   a  b \n  2   b  b\n",
        {"delimiter": " ", "raters": ["ann", "bo"]},
    ),
    "no header": (
        "1,ann,a\n1,bo,b\n2,ann,b\n2,bo,b\n",
        {
            "header_rows": 0,
            "columns": {"case_id": "column 1", "rater": "column 2", "label": "column 3"},
        },
    ),
    "a markdown fence": ("```csv\ncase_id,ann,bo\n1,a,b\n2,b,b\n```\n", {"raters": ["ann", "bo"]}),
    "a markdown table": (
        "| case_id | ann | bo |\n|---|:-:|---|\n| 1 | a | b |\n| 2 | b | b |\n",
        {"raters": ["ann", "bo"]},
    ),
    "keyed by rater": (
        json.dumps({"ann": {"1": "a", "2": "b"}, "bo": {"1": "b", "2": "b"}}),
        {"json_keys": ["rater", "case_id"]},
    ),
    "keyed by case": (
        json.dumps({"1": {"by": "ann, bo", "said": "a,b"}, "2": {"by": "bo,ann", "said": "b,b"}}),
        {"json_keys": "id", **PAIRED},
    ),
    "paired python lists": (
        "id;by;said\n1;['ann', 'bo'];['a', 'b']\n2;[ann, bo];('b', 'b')\n",
        PAIRED,
    ),
    "an object of votes": (
        json_lines(
            {"id": 1, "v": {"ann": "a", "bo": "b"}}, {"id": 2, "v": {"ann": "b", "bo": "b"}}
        ),
        {"explode": "v", "columns": {**BY_ID, "rater": "v.key", "label": "v"}},
    ),
    "json inside json": (
        json_lines(
            *(
                {"id": case, "job": {"all": [{"by": rater, "form": json.dumps({"kind": label})}]}}
                for case, rater, label in LABELS
            )
        ),
        {
            "explode": "job.all",
            "columns": {**BY_ID, "rater": "job.all.by", "label": "job.all.form.kind"},
        },
    ),
    "one of several ticked": (
        "case_id,rater,is_a,is_b\n1,ann,1,0\n1,bo,FALSE,TRUE\n2,ann,,x\n2,bo,Unchecked,Checked\n",
        {"tick_columns": "is_{label}", "config": {"questions": {"label": {"scale": "nominal"}}}},
    ),
}


@pytest.mark.parametrize("layout", SAME_LABELS)
def test_a_layout_gives_the_labels_of_the_long_table(layout):
    content, keys = SAME_LABELS[layout]
    result = mapped(content, **keys)
    assert rows(result) == LABELS
    assert result.rejected.is_empty() and not result.refusal


TWO_ROWS = [["Coding"], [None, "Ann", None, "Bo", None], ["id", *"xyxy"], [7, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("id,Ann_x,Ann_y,Bo_x,Bo_y\n7,1,2,3,4\n", {"label_columns": "{rater}_{question}"}),
        ("Coding\n,Ann,,Bo,\nid,x,y,x,y\n7,1,2,3,4\n", {}),
        ("id,Ann,Ann,Bo,Bo,note\n,x,y,x,y,\n7,1,2,3,4,fine\n", {}),
        (",Ann,,Bo,\nid,x,y,x,y\n7,1,2,3,4\n,Ann,,Bo,\nid,x,y,x,y\n", {}),
        (workbook(one=TWO_ROWS), {}),
    ],
)
def test_a_header_names_raters_and_questions(content, keys):
    keys = keys or {"header_rows": 2, "label_columns": "{rater} / {question}"}
    assert rows(mapped(content, columns=BY_ID, **keys), "rater", "question", "label") == [
        ("Ann", "x", "1"),
        ("Ann", "y", "2"),
        ("Bo", "x", "3"),
        ("Bo", "y", "4"),
    ]


def test_a_name_gives_one_part_of_a_compound_id():
    keys = {"columns": {"case_id": ["doc", "case_id"]}, "label_columns": "s{case_id}"}
    result = mapped("doc,rater,s1,s2\nd,ann,a,b\n", **keys)
    assert rows(result) == [("d|1", "ann", "a"), ("d|2", "ann", "b")]


def test_rows_that_equal_the_first_all_count():
    keys = {"columns": {"case_id": "#position"}, "raters": ["column 1", "column 2"]}
    result = mapped("0\t0\n0\t0\n1\t0\n0\t0\n", header_rows=0, **keys)
    assert sorted(set(result.labels["case_id"])) == ["1", "2", "3", "4"]


def test_a_row_of_scores_that_equals_the_raters_numbers_counts():
    result = mapped("1,2\n2,1\n1,2\n", columns={"case_id": "#position"}, raters=["1", "2"])
    assert result.labels.height == 4


def test_a_surveys_other_columns_are_not_stored():
    frame = read(QUALTRICS.format(ids="").encode(), "s.csv", Source(path="s", **SURVEY)).frame
    assert [name for name in frame.columns if name[0] != "#"] == ["ResponseId", "case_id", "label"]


@pytest.mark.parametrize(
    ("none", "empty"), [("0,0\n3,ann,,", ["", "(missing)"]), (",", [""])], ids=["zeros", "blanks"]
)
def test_empty_ticks_are_the_empty_set_only_where_no_zero_is_written(none, empty):
    result = mapped(f"case_id,rater,p,q\n1,ann,1,1\n2,ann,{none}\n", tick_columns=["p", "q"])
    assert [label for *_, label in rows(result)] == ["p|q", *empty]


def test_a_raters_rows_are_collected_into_one_set_for_each_question():
    table = (
        "case_id,rater,question,label\n"
        "1,ann,x,q\n1,bo,x,p\n1,Ann ,x,p\n1,ann,y,r\n1,ann,x,p\n1,bo,x,null\n2,ann,x,\n"
    )
    assert rows(mapped(table, collect=True), "case_id", "rater", "question", "label") == [
        ("1", "ann", "x", "p|q"),
        ("1", "ann", "y", "r"),
        ("1", "bo", "x", "p"),
        ("2", "ann", "x", "(missing)"),
    ]


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("id,a,b\n1,2,1.0\n2,,1\n3,0,0\n", {"count_columns": ["a", "b"]}),
        ("id,n_b,n_a\n1,1,2e0\n2,1,0\n3,,\n", {"count_columns": "n_{label}"}),
        (
            json_lines({"id": 1, "n": {"a": 2, "b": 1}}, {"id": 2, "n": {"b": 1}}, {"id": 3}),
            {"count_columns": "n.{label}"},
        ),
        ("id,v1,v2,v3\n1,a,a,b\n2,,b,\n3,,,\n", {"label_columns": "v*", "anonymous": True}),
        ("id,label\n1,a\n2,b\n1,a\n1,b\n3,\n", {"anonymous": True}),
        ('id,label\n1,"a,a,b"\n2,b\n3,[]\n', {"explode": "label", "anonymous": True}),
    ],
)
def test_votes_without_names_are_numbered_within_their_case(content, keys):
    assert rows(mapped(content, columns=BY_ID, **keys)) == [
        ("1", "#vote 1", "a"),
        ("1", "#vote 2", "a"),
        ("1", "#vote 3", "b"),
        ("2", "#vote 1", "b"),
        ("3", None, "(unlabelled)"),
    ]


@pytest.mark.parametrize(
    ("content", "keys", "row", "reason"),
    [
        ("case_id,a,b\n1,1,1\n\n2,0.5,1\n", {"count_columns": "{label}"}, 4, "'0.5' under 'a'"),
        ("case_id,a,b\n1,1,1\n2,1,-1\n", {"count_columns": "{label}"}, 3, "no whole number"),
        ("case_id,a,b\n1,1,1\nTotal,1,1\n", {"count_columns": "{label}"}, 3, "totals"),
        ("case_id,rater,a\n1,ann,1\n2,ann,7\n", {"tick_columns": "a"}, 3, "no tick"),
        ('id,by,said\n1,ann,a\n2,"ann,bo",a\n', PAIRED, 3, "differ in length"),
        ("case_id,rater,label\n,ann,a\n1,ann,a\n", {"collect": True}, 2, "no case id"),
        ("rater,1,2\nann,a,b\n,a,\n", {"label_columns": "{case_id}"}, 3, "no rater"),
        (",A\ncase_id,x\n1,a\n2,a,b\n", {"header_rows": 2, "raters": "A / x"}, 4, "more cells"),
        (ods([[], ["case_id", "ann"], [1, "a"], [None, "b"]]), {"raters": "ann"}, 4, "no case id"),
    ],
)
def test_a_bad_row_has_the_spreadsheets_number(content, keys, row, reason):
    [(number, why)] = mapped(content, **keys).rejected.rows()
    assert number == row and reason in why


@pytest.mark.parametrize(
    ("content", "keys", "remedy"),
    [
        ("rater,1\nann,a\n", {"label_columns": "Q{case_id}"}, "Fix `label_columns`"),
        ("case_id,a\n1,2\n", {"count_columns": ["a", "b"]}, "Fix `count_columns`"),
        ("rater,1_x,1_y\nann,a,b\n", {"label_columns": "{case_id}_*"}, "{question}"),
        ("rater,1,Total\nann,2,2\n", {"label_columns": "{case_id}"}, "`skip_columns`"),
        ("case_id,a,b,total\n1,1,2,3\n", {"count_columns": "{label}"}, "`skip_columns`"),
        ("case_id,a,b,n\n" + "1,1,2,3\n" * 5, {"count_columns": "{label}"}, "`skip_columns`"),
        (
            "when,rater,1,2\n" + "".join(f"9:0{n},r{n},a,b\n" for n in range(5)),
            {"label_columns": "{case_id}"},
            "'when' for a case",
        ),
        ("no,ann\n1,a\n", {"label_columns": "{rater}", "columns": BY_ID}, "has 'no', 'ann'"),
        ("a,b\n1,2\n", {"count_columns": "{label}"}, "#position"),
        ("case_id,label\n1,a\n", {"explode": "votes"}, "Fix `explode`"),
        ("case_id,label\n1,a\n", {}, "anonymous = true"),
        ('{"1": "a"}', {"json_keys": ["case_id", "rater"]}, "Fix `json_keys`"),
        ("case_id,rater,label\n", {"json_keys": "case_id"}, "`json_keys`"),
        ('[{"case_id": 1}]', {"header_rows": 2}, "`header_rows`"),
        ("case_id,label\n1,a\n", {"delimiter": ";"}, "Fix `delimiter`"),
        ("case_id,label\n", {"header_rows": 3}, "Fix `header_rows`"),
        (ods([["a", "b"]], repeat=10**8), {}, "past the limit"),
    ],
)
def test_a_key_that_does_not_fit_refuses_the_file(content, keys, remedy):
    assert remedy in refusal(content, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"label_columns": "{coder}"}, "can hold only"),
        ({"label_columns": "{label}"}, "can hold only"),
        ({"label_columns": "{rater}{rater}"}, "each once"),
        ({"label_columns": ["{rater}", "{case_id}"]}, "same fields"),
        ({"label_columns": "{rater}", "set": {"rater": "ann"}}, "keep one"),
        ({"label_columns": "{rater}", "questions": "x"}, "{question}"),
        ({"label_columns": "{question}", "raters": "ann"}, "two layouts"),
        ({"count_columns": "a", "columns": {"rater": "by"}}, "no rater"),
        ({"collect": True, "query": "FROM file"}, "`query`"),
        ({"skip_columns": "a"}, "needs one of"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"json_keys": ["id", "ID"]}, "name of its own"),
    ],
)
def test_keys_that_contradict_each_other_are_config_errors(keys, message):
    with pytest.raises(ValidationError) as error:
        Source(path="a.csv", **keys)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "keys",
    [
        {"label_columns": "{rater}"},
        {"tick_columns": "{rater}{label}"},
        {"count_columns": "{label}"},
        {"explode": "ab", "anonymous": True, "columns": {"label": "ab"}},
        {"collect": True, "set": {"rater": "ann"}, "columns": {"label": "ab"}},
    ],
)
def test_a_table_with_no_rows_yet_has_no_labels(keys):
    assert mapped("case_id,ab\n", **keys).labels.is_empty()


def test_a_file_may_be_one_cases_votes():
    result = mapped("label\na\nb\n", "7.csv", anonymous=True, set={"case_id": "{stem}"})
    assert rows(result) == [("7", "#vote 1", "a"), ("7", "#vote 2", "b")]


def test_a_frame_in_memory_is_reshaped_too():
    records = from_frame(pl.DataFrame({"label": [["a", "b"], ["b"]]}))
    keys = {"explode": "label", "anonymous": True, "columns": {"case_id": "#position"}}
    frame = reshape(records, Source(path="frame", **keys)).frame
    assert frame["#position", "label"].rows() == [("2", "a"), ("2", "b"), ("3", "b")]


def test_a_source_without_these_keys_is_not_read_again():
    assert Source(path="a", columns=BY_ID, raters=["ann"]).reading == "None utf-8 None False"
