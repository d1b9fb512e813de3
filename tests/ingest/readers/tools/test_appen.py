import datetime as dt

from agreement_core.config import Source
from agreement_core.ingest.readers import read
from tests.ingest.readers.support import mapped, notes, rows

REPORT = """\
_unit_id,_created_at,_golden,_tainted,_trust,_worker_id,_city,_ip,tone,tone_gold,question
1,3/4/2026 09:00:00,false,false,1,7,Town,192.0.2.1,calm,,Why?
1,3/4/2026 09:01:00,false,true,0.2,8,Town,192.0.2.2,angry,,Why?
2,3/4/2026 09:02:00,true,false,1,7,Town,192.0.2.1,calm,angry,How?
2,3/4/2026 09:03:00,true,false,1,9,Town,192.0.2.3,angry,angry,How?
3,3/4/2026 09:04:00,true,false,1,9,Town,192.0.2.3,calm,"calm
angry",Who?
"""


def test_trusted_judgments_count_and_a_test_questions_one_answer_is_the_reference():
    assert rows(mapped(REPORT, questions="tone")) == [
        ("1", "7", "calm"),
        ("2", "7", "calm"),
        ("2", "9", "angry"),
        ("2", "reference", "angry"),
        ("3", "9", "calm"),
    ]
    assert "do not count: 1" in notes(REPORT, "f1.csv")


def test_times_are_month_first():
    times = mapped(REPORT, questions="tone").labels["labelled_at"].drop_nulls()
    assert set(times.dt.date()) == {dt.date(2026, 3, 4)}


def test_where_a_worker_lives_is_not_stored():
    stored = read(REPORT.encode(), "f1.csv", Source(path="f1.csv")).frame.write_csv()
    assert "192.0.2" not in stored and "Town" not in stored


def test_a_config_may_name_the_reports_own_columns():
    report = "_unit_id,_created_at,_worker_id,label\n1,3/4/2026 09:00:00,7,calm\n"
    columns = {"case_id": "_unit_id", "rater": "_worker_id", "labelled_at": "_created_at"}
    result = mapped(report, columns=columns, date_format="%m/%d/%Y %H:%M:%S")
    assert rows(result) == [("1", "7", "calm")]
