"""What the report says, read as text."""

import html
import json
import re

import numpy as np
import polars as pl
import pytest

from tests.diagnose.disputes import deliver, draw

N = 600


def words(path, section=None):
    page = path.read_text(encoding="utf-8")
    page = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page)
    if section:
        page = re.search(rf'<section id="{section}".*?</section>', page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def examples(path):
    return re.findall(r"T-(\d+)\s", words(path, "q1-situations"))


@pytest.fixture
def translated(campaign):
    """One locale in ten holds most of the disagreements."""
    is_hard = np.arange(N) % 10 == 0
    attributes = {
        "locale": np.where(is_hard, "ja", "en"),
        "text": [f"Chat number {case}." for case in range(N)],
        "email": [f"customer{case}@example.com" for case in range(N)],
    }
    campaign.configure(top='slices = ["locale"]')
    deliver(campaign, pl.DataFrame(attributes), draw(is_hard))
    campaign.run()
    return campaign.store / "report.html"


def test_a_run_leaves_a_report_that_leads_with_the_weak_place(campaign, translated):
    ((value, raw),) = campaign.sql(
        "SELECT value, percent_agreement FROM summary WHERE slice_name = 'all' AND class IS NULL"
    )
    ((commonest,),) = campaign.sql(
        "SELECT max(value) FROM metrics WHERE metric = 'prevalence' AND slice_name = 'all'"
    )
    page, lead = words(translated), words(translated, "attention")
    assert f"{value:.2f}Cohen's kappa" in page
    assert f"{raw:.1%}Raw agreement" in page
    assert f"scores {commonest:.1%}" in page
    assert "Rows are r1, columns are r2" in page
    assert "Agreement is not correctness" in page
    assert "locale = ja" in lead
    assert "locale = en" not in lead
    assert "example.com" not in page  # `show` does not list it


def test_examples_belong_to_their_situation_until_they_are_forgotten(campaign, translated):
    shown = examples(translated)
    assert [int(case) % 10 for case in shown] == [0, 0, 0]
    assert f"Chat number {shown[0]}." in words(translated)

    assert campaign.cli("forget", "--case", f"T-{shown[0]}").code == 0
    assert f"Chat number {shown[0]}." not in words(translated)
    after = examples(translated)
    assert len(after) == 3
    assert shown[0] not in after


def test_an_earlier_run_shows_its_own_numbers_and_none_of_todays_cases(campaign, translated):
    campaign.write("more.csv", [("new", "r1", "refund"), ("new", "r2", "other")])
    campaign.run()
    assert campaign.cli("report", "--run", 1, "--out", "old/first.html").code == 0
    page = words(campaign.folder / "old/first.html")
    assert "This is an earlier run" in page
    assert f"{N}Cases compared" in page
    assert "T-" not in page
    assert "disagreements are in" not in page
    assert f"{N + 1}Cases compared" in words(translated)


def test_small_and_skewed_slices_are_not_the_worst(campaign):
    rows = []
    for case in range(1005):
        group = "tiny" if case >= 1000 else "skewed" if case >= 800 else "usual"
        first = "yes" if group == "skewed" or case % 2 else "no"
        differs = case % {"tiny": 1, "skewed": 33, "usual": 21}[group] == 0
        second = {"yes": "no", "no": "yes"}[first] if differs else first
        labels = {"a": first, "b": second}
        rows += [{"case_id": case, "rater": r, "label": labels[r], "kind": group} for r in labels]
    campaign.configure(top='slices = ["kind"]').write("labels.csv", rows)
    campaign.run()
    low = campaign.sql("SELECT slice_value FROM summary WHERE class IS NULL AND value < 0.1")
    assert sorted(low) == [("skewed",), ("tiny",)]
    report = campaign.store / "report.html"
    assert "kind" not in words(report, "attention")
    assert "scattered" in words(report, "q1-situations")


def test_a_refused_file_and_nothing_to_compare_come_first(campaign):
    campaign.write("labels.csv", [("1", "a", "yes"), ("2", "b", "no")])
    campaign.write("broken.csv", "what,is\nthis,file\n")
    campaign.run(code=1)
    lead = words(campaign.store / "report.html", "attention")
    assert lead.startswith("Needs attention 1 broken.csv was refused")
    assert "Nothing could be compared" in lead


def test_mistakes_are_named_and_overwrite_nothing(campaign):
    assert "There are no results" in campaign.cli("report").err
    labels = campaign.write("labels.csv", [("1", "a", "yes"), ("1", "b", "yes")])
    campaign.run()
    before = labels.read_bytes()
    for arguments, message in [
        (["--run", 7], "There is no run 7"),
        (["--out", labels], "is no report"),
        (["--out", labels / "report.html"], "cannot be written"),
    ]:
        outcome = campaign.cli("report", *arguments)
        assert (outcome.code, message in outcome.err) == (2, True), outcome.text
    assert labels.read_bytes() == before


def test_spans_are_split_by_what_went_wrong_and_drawn_in_their_text(campaign):
    """Bo ends every second name early, and the model misses every fourth."""
    text = "Ada Lovelace wrote from London."

    def answer(rater, case):
        name = {"start": 0, "end": 3 if rater == "bo" and case % 2 else 12, "label": "person"}
        marks = [name, {"start": 24, "end": 30, "label": "place"}]
        return json.dumps(marks[rater == "tagger" and case % 4 == 0 :])

    rows = [
        {"case_id": case, "rater": rater, "label": answer(rater, case), "text": text}
        for case in range(200)
        for rater in ("ann", "bo", "tagger", "gold")
    ]
    roles = 'roles = { model = ["tagger"], reference = ["gold"] }'
    campaign.configure(f'{roles}\nquestions.label.scale = "spans"').write("labels.csv", rows)
    said, report = campaign.run().out, campaign.store / "report.html"
    assert "Marks: 25.0% with other boundaries, 0.0% with another class, 0.0% missed" in said
    assert "of its marks, 50.0% with other boundaries" in words(report, "attention")
    assert "person400 50.0%50.0%0.0%0.0%" in words(report, "q1-marks")
    assert "bo 2 marks Adaperson Lovelace wrote" in words(report, "q1-confusions")
    assert "tagger" in words(report, "q1-reference") and '"start"' not in words(report)
