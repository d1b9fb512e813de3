"""Long texts are worked on in smaller parts, within DuckDB's memory, and give the same results."""

import random

import polars as pl
import pytest

from agreement_core.store import cases, labels, ledger
from agreement_core.store.long_texts import abridged
from tests.campaign import Campaign

SETTINGS = 'slices = ["long"]\n[derive]\nlong = "length(text) > 2000"'
TABLES = ("latest_metrics", "disagreements", "situation_searches", "latest_notes")


def made_up(n_cases, n_bytes):
    rng = random.Random(1)
    texts = [rng.randbytes(rng.randint(n_bytes // 4, n_bytes)).hex(" ", 4) for _ in range(n_cases)]
    return [
        {"case_id": case, "rater": rater, "label": rng.choice("aab"), "text": text}
        for case, text in enumerate(texts)
        for rater in ("ann", "bob")
    ]


def results(campaign, rows):
    campaign.configure(top=SETTINGS).write("a.csv", rows)
    assert campaign.cli("run", "--no-prefect").code != 2
    return [campaign.sql(f"FROM {table} ORDER BY ALL") for table in TABLES]


@pytest.mark.thorough
def test_parts_that_are_cut_by_size_give_the_same_results(campaign, tmp_path, monkeypatch):
    rows = made_up(600, 1_200)
    whole = results(campaign, rows)
    for module in (cases, labels, ledger):
        monkeypatch.setattr(module, "BYTES_AT_ONCE", 200_000)
    (tmp_path / "parts").mkdir()
    assert results(Campaign(tmp_path / "parts"), rows) == whole
    opened = ledger.Ledger(campaign.store / "ledger.duckdb")
    with opened.db:
        assert len(cases.case_ranges(opened, "units")) == 3


@pytest.mark.thorough
def test_duckdb_gets_the_memory_to_read_the_longest_rows(campaign, monkeypatch):
    monkeypatch.setattr(ledger, "_MEMORY", 48_000_000)
    monkeypatch.setitem(ledger._SETTINGS, "memory_limit", "48MB")
    assert all(results(campaign, made_up(2_100, 16_000))[:3])
    assert campaign.cli("verify").code == 0


def test_abridged_values_are_short_and_as_distinct_as_before():
    texts = pl.DataFrame({"text": ["é", "é" * 9_000, "é" * 9_000, "é" * 9_001, None]})
    cut = ledger.Ledger(None).frame(f"SELECT {abridged('text')} AS text FROM texts", texts=texts)
    assert cut["text"].is_duplicated().equals(texts["text"].is_duplicated())
    assert cut["text"][0] == "é" and cut["text"].str.len_chars().max() < 1_100
