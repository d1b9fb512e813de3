"""An attribute that holds both numbers and words, under `[derive]`."""

import polars as pl
import pytest

from agreement_core.engine.align.derive import derive, frame_types, unread_word_notes
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.folder import open_ledger

ROWS = pl.DataFrame({"turns": ["30", "5", "unknown"], "code": ["007", "A1", "12"]})


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("turns > 20", ["true", "false", None]),
        ("turns = 5", ["false", "true", None]),
        ("turns IN (5, 6)", ["false", "true", None]),
        ("turns::INT // 10", ["3", "0", None]),
        ("round(turns / 10)", ["3.0", "1.0", None]),
        ("CASE turns WHEN 5 THEN 'five' ELSE 'other' END", ["other", "five", "other"]),
        ("code = 'A1' AND turns = 5", ["false", "true", "false"]),
        ("if(turns > 20, code, 'short')", ["007", "short", "short"]),
        ("turns + code", ["37", None, None]),
        # These work on text, so it stays text.
        ("code", ["007", "A1", "12"]),
        ("code = '12'", ["false", "false", "true"]),
        ("length(code)", ["3", "2", "2"]),
        ("try_cast(turns AS DOUBLE) > 20 OR turns = 'unknown'", ["true", "false", "true"]),
        ("CASE WHEN turns = 'unknown' THEN -1 ELSE turns::INT END", ["30", "5", "-1"]),
    ],
)
def test_it_is_a_number_only_where_it_is_used_as_one(expression, wanted):
    expressions = {"first": expression, "second": "first"}
    assert derive(ROWS, expressions, frame_types(ROWS, expressions), ())[1].to_list() == wanted


def test_its_use_is_followed_through_an_earlier_expression():
    assert frame_types(ROWS, {"n": "turns", "five": "n = 5"}) == {"turns": "BIGINT"}


@pytest.mark.thorough
def test_a_bad_cell_on_a_later_night_is_no_value_and_is_noted(campaign):
    header = "case_id,rater,label,turns\n"
    campaign.configure('slices = ["long"]\n[derive]\nlong = "turns > 20"')
    campaign.write("a.csv", f"{header}1,a,x,30\n1,b,x,30\n")
    campaign.run()
    campaign.write("b.csv", f"{header}2,a,x,unknown\n2,b,y,unknown\n")
    campaign.run()
    assert campaign.sql("SELECT long FROM case_labels ORDER BY case_id") == [("true",), ("(none)",)]
    assert campaign.cli("verify").code == 0
    with open_ledger(campaign.store) as ledger:
        (note,) = unread_word_notes(AlignmentState.stored(ledger).unread_words)
    assert "'turns' as a number, so it reads 1 different word" in note
