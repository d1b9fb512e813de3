"""The report's size and cost do not follow those of the project."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agreement_core.present.report import page, selections
from agreement_core.present.report.room import fair_share
from agreement_core.store.results import ResultsFile
from tests.present.report.test_report import words


def deliver(campaign, n_questions, n_cases, text="Hello."):
    """On every second case that is `a`, one of three raters in turn gives `b`."""
    case = np.arange(n_cases)
    truth = np.array(["a", "b"])[case % 2]
    given = {f"r{seat}": np.where(case % 12 == 4 * seat, "b", truth) for seat in range(3)}
    cases = pl.DataFrame({"case_id": case, "team": case % 29}).with_columns(text=pl.lit(text))
    rows = [
        cases.with_columns(question=pl.lit(f"q{number}"), rater=pl.lit(rater), label=labels)
        for number in range(n_questions)
        for rater, labels in given.items()
    ]
    campaign.configure('slices = ["team"]').write("labels.csv", pl.concat(rows))
    campaign.run()


@pytest.mark.thorough
def test_more_questions_take_no_more_queries(campaign, monkeypatch):
    queries, sql = [], ResultsFile.sql

    def n_queries(n_questions):
        deliver(campaign, n_questions, 60)
        with monkeypatch.context() as patch:
            patch.setattr(ResultsFile, "sql", lambda *a, **k: queries.append(a) or sql(*a, **k))
            queries.clear()
            assert campaign.cli("report").code == 0
        return len(queries)

    assert n_queries(2) == n_queries(8)


@pytest.mark.thorough
def test_a_page_that_is_too_large_keeps_the_worst_and_says_what_it_left_out(campaign, monkeypatch):
    deliver(campaign, 8, 120, text="word " * 400)
    assert (campaign.store / "report.html").stat().st_size > 90_000
    monkeypatch.setattr(page, "MOST_BYTES", 90_000)
    assert campaign.cli("report").code == 0
    small = campaign.folder / "report.html"
    assert small.stat().st_size <= 90_000
    assert "room for the detail of only the first" in words(small)
    assert all(f"q{number}" in words(small, "overview") for number in range(8))
    html = small.read_text("utf-8")
    assert set(re.findall(r'href="#(.*?)"', html)) <= set(re.findall(r' id="(.*?)"', html))


def test_many_disputes_are_sampled_and_said_to_be(campaign, monkeypatch):
    deliver(campaign, 1, 4_000)
    whole = words(campaign.store / "report.html", "q1-confusions")
    assert "Among 1,000 disputed cases. a taken for b: 1,000 cases (100%)" in whole
    monkeypatch.setattr(selections, "_MOST_LABELS", 100)
    campaign.cli("report")
    sampled = words(campaign.folder / "report.html", "q1-confusions")
    found = re.search(r"a sample of (\d+) disputed cases. a taken for b: \1 cases", sampled)
    assert 400 < int(found[1]) < 600


@given(st.lists(st.integers(0, 50), max_size=8), st.integers(0, 200))
def test_a_fair_share_is_the_greatest_limit_that_fits(sizes, total):
    fitting = (
        n for n in range(max(sizes, default=0) + 1) if sum(min(s, n) for s in sizes) <= total
    )
    assert fair_share(sizes, total) == max(fitting)
