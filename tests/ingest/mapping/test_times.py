import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import pytest

from agreement_core.config import Config, Source
from agreement_core.ingest import readers
from agreement_core.ingest.mapping import to_labels
from tests.ingest.readers.support import mapped, refusal

MOMENT = datetime(2026, 3, 25, 14, 30)


def table(*times):
    lines = (f'{at},ann,a,"{time}"\n' for at, time in enumerate(times))
    return "case_id,rater,label,labelled_at\n" + "".join(lines)


def read(*times, **settings):
    return mapped(table(*times), **settings).labels["labelled_at"].to_list()


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-25T14:30:00Z",
        "2026-03-25 14:30:00.000",
        " 2026-03-25T14:30 ",
        "2026-03-25T20:00:00+05:30",
        "2026-03-25 09:30:00-05",
        "2026-03-25 14:30:00 UTC",
        "2026/03/25 14:30",
        "25.03.2026 14:30",
        "3/25/26 2:30 PM",
        "25-Mar-26 14:30",
        "25 March 2026 14:30:00,000",
        "2026/03/25 3:30:00\u202fPM GMT+1",
        "March 25th, 2026 at 2:30 p.m.",
        "Wed Mar 25 07:30:00 PDT 2026",
        "Wed Mar 25 14:30:00 2026",
        "Wed, 25 Mar 2026 15:30:00 +0100",
        "Wed Mar 25 2026 15:30:00 GMT+0100 (Central European Time)",
        "20260325T143000Z",
        "1774449000",
        "1774449000000",
        "46106.6041666667",
    ],
)
def test_spellings_of_one_moment(time):
    assert read(time, "2026-03-25T14:30:00Z", "") == [MOMENT, MOMENT, None]


def test_midnight_and_noon():
    midnight = datetime(2026, 3, 25)
    times = ["2026-03-25", "20260325", "25 March 2026 12:00 AM", "25 March 2026 12:00 PM"]
    assert read(*times) == [midnight, midnight, midnight, midnight.replace(hour=12)]


@pytest.mark.parametrize(
    "time",
    [
        "soon",
        "12",
        "202611",
        "1.2.3",
        "25 marraskuu 2026",
        "2026-03-25 10:00 (EST)",
        "2026-02-30",
        "2026-03-25 25:00",
        "2026-03-25 10:00 IST",
        "14:30",
    ],
)
def test_an_unreadable_time_rejects_its_row(time):
    assert mapped(table(time)).rejected["reason"].str.contains("cannot be read").to_list() == [True]


def test_day_and_month_are_never_guessed():
    assert refusal(table("2026-01-01", "03/04/2026")).startswith("Row 3: the time '03/04/2026'")
    assert "date_format" in refusal(table("25/03/2026", "03/25/2026"))
    assert read("04/04/2026") == [datetime(2026, 4, 4)]


def test_another_row_or_the_config_settles_day_and_month():
    assert read("03/04/2026", "25/04/2026")[0] == datetime(2026, 4, 3)
    assert read("03/04/2026", "04/25/2026")[0] == datetime(2026, 3, 4)
    assert read("26/03/04", date_format="%y/%m/%d") == [datetime(2026, 3, 4)]
    assert read("25 03 26 15h30 +0100", date_format="%d %m %y %Hh%M %z") == [MOMENT]
    assert read("25.3.2026 16:30 EET", date_format="%d.%m.%Y %H:%M %Z") == [MOMENT]
    assert read("2026032514", date_format="%Y%m%d%H") == [MOMENT.replace(minute=0)]


def test_months_by_name():
    assert read("1 August 2025", "Sept 2, 2025") == [datetime(2025, 8, 1), datetime(2025, 9, 2)]


def test_a_short_year_is_read_only_where_it_cannot_come_first():
    assert read("03/25/99", "3/4/26") == [datetime(1999, 3, 25), datetime(2026, 3, 4)]
    assert 'date_format = "%d-%m-%y" or "%y-%m-%d" on' in refusal(table("26-03-25"))
    assert 'date_format = "%y-%m-%d" on' in refusal(table("99-03-25"))


@pytest.mark.parametrize(
    "time", ["03/04/2026", "3/4/26 2:30 PM", "03.04.2026 14:30:00.5 CET", "3-4-2026 14:30+01:00"]
)
def test_each_format_that_a_refusal_offers_reads_the_time(time):
    offered = re.findall(r'"(%.*?)"', refusal(table(time)))
    assert len({read(time, date_format=each)[0] for each in offered}) == len(offered) > 1


def test_a_declared_format_is_strict():
    times = [" 03/04/2026 ", "n/a", "03/04/2026 10:00", "2026-03-04", "03/04/26"]
    result = mapped(table(*times), date_format="%m/%d/%Y")
    assert result.labels["labelled_at"].to_list() == [datetime(2026, 3, 4), None]
    assert result.rejected["row_number"].to_list() == [4, 5, 6]
    assert "does not fit date_format" in result.rejected["reason"][0]


def test_a_part_of_a_file_reads_as_the_whole_did():
    source = Source(path="a.csv")
    records = readers.read(table("3/25/26", "03/04/26", "2026-01-02").encode(), "a.csv", source)
    whole = to_labels(records, source, Config(), PurePath("a.csv"))
    for at, expected in enumerate(whole.labels["labelled_at"]):
        part = replace(records, frame=records.frame[at])
        alone = to_labels(part, source, Config(), PurePath("a.csv"), day_first=whole.day_first)
        assert alone.labels["labelled_at"].to_list() == [expected]


def test_a_time_more_than_a_day_ahead_rejects_its_row():
    near, far = (datetime.now(UTC) + timedelta(hours=hours) for hours in (23, 25))
    ((row, reason),) = mapped(table(near.isoformat(), far.isoformat())).rejected.rows()
    assert row == 3 and "more than a day after" in reason
