from datetime import datetime

import pytest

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
    "time", ["soon", "12", "2026-02-30", "2026-03-25 25:00", "2026-03-25 10:00 IST", "14:30"]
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
    assert read("03/04/2026", "3/4/26 10:00", date_format="%m/%d/%Y") == [
        datetime(2026, 3, 4),
        datetime(2026, 3, 4, 10),
    ]
    assert read("26/03/04", date_format="%y/%m/%d") == [datetime(2026, 3, 4)]
    assert read("25 03 26 15h30 +0100", date_format="%d %m %y %Hh%M %z") == [MOMENT]
