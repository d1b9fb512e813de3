from datetime import datetime
from pathlib import PurePath

import polars as pl
import pytest
from pydantic import ValidationError

from agreement_core.config import CaseFile, Config, Source
from agreement_core.ingest.mapping import to_labels
from agreement_core.ingest.readers import Records, read
from tests.ingest.readers.support import mapped, refusal, rows


def test_a_column_for_each_rater():
    roles = {"roles": {"reference": ["GOLD"]}}
    result = mapped("case_id,Ann,gold,locale\n1,,a, de \n", raters=["ann", "gold"], config=roles)
    assert rows(result, "rater", "role", "label") == [
        ("GOLD", "reference", "a"),
        ("ann", "independent", "(missing)"),
    ]
    assert result.case_attributes.select("case_id", "locale").rows() == [("1", "de")]


def test_a_column_for_each_question_beside_one_that_is_only_called_question():
    result = mapped(
        "case_id,rater,question,tone,spam\n1,ann,Why?,calm,no\n", questions=["tone", "spam"]
    )
    assert rows(result, "question", "label") == [("spam", "no"), ("tone", "calm")]
    assert result.case_attributes["question"].to_list() == ["Why?"]


def test_questions_picks_among_rows_that_name_theirs():
    text = "case_id,rater,question,label\n1,ann,tone,calm\n2,ann,spam,no\n"
    result = mapped(text, questions=["spam"])
    assert rows(result) == [("2", "ann", "no")]
    assert result.case_attributes["case_id"].to_list() == ["2"]


def test_constants_from_the_path_can_join_a_compound_id():
    settings = {
        "set": {"rater": "{stem}", "week": "{folder}"},
        "columns": {"case_id": ["week", "id"]},
    }
    assert rows(mapped("id,label\n1,a\n", "w3/ann.csv.gz", **settings)) == [("w3|1", "ann", "a")]
    assert Source(path="", **settings).names_files
    assert not Source(path="", set={"rater": "ann"}).names_files


def test_compound_ids_never_collide():
    text = "a,b,rater,label\nx|y,z,r,1\nx,y|z,r,1\nx\\,y|z,r,1\nx|y\\,z,r,1\n"
    assert mapped(text, columns={"case_id": ["a", "b"]}).labels["case_id"].n_unique() == 4


def test_position_can_stand_for_an_id():
    result = mapped("ann,bo\na,a\na,a\n", columns={"case_id": "#position"}, raters=["ann", "bo"])
    assert set(result.labels["case_id"]) == {"2", "3"}


def test_a_path_into_json_is_a_column():
    text = '{"case_id": 1, "label": "a", "by": {"user": {"name": "ann"}}}'
    result = mapped(text, "a.jsonl", columns={"rater": "by.user.name"})
    assert rows(result) == [("1", "ann", "a")]


def test_an_optional_field_is_found_however_its_words_are_joined():
    result = mapped("caseId,rater,label,Rubric Version,labeled_at\n1,ann,a,v2,2026-03-01\n")
    assert rows(result, "rubric_version", "labelled_at") == [("v2", datetime(2026, 3, 1))]


def test_a_missing_column_is_refused_with_the_nearest():
    text = "case_id,rater,intent\n1,ann,a\n"
    assert "The nearest is 'intent'" in refusal(text, columns={"label": "intnet"})


def test_a_repeated_header_is_refused_only_where_it_is_needed():
    text = "case_id,rater,label,Label,x,x\n1,ann,a,b,1,2\n"
    assert "'label (column 3)' or 'Label (column 4)'" in refusal(text)
    assert rows(mapped(text, columns={"label": "label (column 4)"})) == [("1", "ann", "b")]


def test_a_file_of_cases_gives_facts_alone():
    source = CaseFile(path="", columns={"case_id": "ticket"})
    records = read(b"ticket,Locale,label\n1,de,x\n,fr,y\n", "cases.csv", source)
    result = to_labels(records, source, Config(), PurePath("cases.csv"))
    assert result.labels.is_empty()
    assert result.case_attributes.rows() == [("1", None, None, None, "de", "x")]
    assert result.rejected.rows() == [(3, "no case id")]


@pytest.mark.parametrize(
    "settings",
    [
        {"encoding": "excel"},
        {"columns": {"label": ["a", "b"]}},
        {"columns": {"rater": "who"}, "set": {"rater": "ann"}},
        {"columns": {"label": "intent"}, "raters": ["ann"]},
        {"set": {"rater": "{name}"}},
    ],
)
def test_a_source_that_makes_no_sense_is_a_config_error(settings):
    with pytest.raises(ValidationError):
        Source(path="", **settings)


@pytest.mark.parametrize("query", [None, "SELECT * FROM file WHERE case_id IS DISTINCT FROM '5'"])
def test_any_subset_of_records_gives_its_share_of_the_rows(query):
    text = (
        "case_id,ann,bo,labelled_at,locale\n1,1,NA,03/04/2026,de\n2,[1],2,25/04/2026,\n"
        ',1,1,,\n4,"[1, 2]",,2026-04-01 10:00:00,fr\n5,1,1,,\n6,2,2,never,de\n'
    )
    source = Source(path="", raters=["ann", "bo"], query=query)
    frame = read(text.encode(), "a.csv", source).frame

    def of(part, day_first=None):
        return to_labels(Records(part, "table"), source, Config(), PurePath(), day_first=day_first)

    whole = of(frame)
    parts = [of(part, whole.day_first) for part in (frame.clear(), *frame.iter_slices(1))]
    for table in ("labels", "case_attributes", "rejected"):
        together = pl.concat(getattr(part, table) for part in parts)
        assert sorted(together.rows(), key=repr) == sorted(getattr(whole, table).rows(), key=repr)
