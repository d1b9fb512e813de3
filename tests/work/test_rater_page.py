import html
import re

import polars as pl
import pytest

from tests.campaign import Campaign
from tests.work.made_up import team, votes

ROSTER = """
[roles]
reference = ["wyn"]
gold = ["honeypot"]
[raters.ann]
aliases = ["ann.smith"]
[raters.cy]
aliases = ["cyril"]
"""


def page(campaign, rater):
    out = campaign.folder / "page.html"
    done = campaign.cli("report", "--rater", rater, "--out", out)
    assert done.code == 0, done.text
    return re.sub(r"(?s)<(style|script)>.*?</\1>", "", out.read_text())


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@pytest.fixture(scope="module")
def crew(tmp_path_factory):
    """Over three weeks, ann always takes `d` for `c`. Texts and ids mention her colleagues."""
    is_confused = (pl.col("rater") == "ann") & (pl.col("label") == "d")
    labels = team(400).with_columns(
        label=pl.when(is_confused).then(pl.lit("c")).otherwise("label"),
        labelled_at=pl.date(2026, 3, 2 + pl.col("case_id").str.slice(2).cast(int) % 21),
    )
    newest = [
        (case, rater, label, "2026-03-23")
        for case, judge in (("secret", "honeypot"), ("from_Bo", "wyn"))
        for rater, label in (("ann", "a"), ("bo", "b"), (judge, "b"))
    ]
    rows = pl.DataFrame(newest, labels.drop("truth").columns, orient="row")
    rows = pl.concat([labels.drop("truth").cast(pl.String), rows])
    campaign = Campaign(tmp_path_factory.mktemp("crew"))
    campaign.write(
        "labels.csv", rows.with_columns(text=pl.lit("<i>Ask Cyril, Eve or WYN about it"))
    )
    campaign.configure('project = "di-team"', rest=ROSTER).run()
    return campaign


def test_it_names_nobody_else_and_keeps_gold_cases_secret(crew):
    markup = page(crew, "Ann.Smith")
    names = re.findall(r"(?i)(?<![a-z])(ann|bo|cy|cyril|di|eve|wyn|honeypot|secret)\b(?!=)", markup)
    assert set(names) == {"ann"}
    assert (
        "from_[name] 2026-03-23 <i>Ask [name], [name] or [name] about it You: a Reference: b"
        in words(markup)
    )
    assert "<i>" not in markup


def test_it_shows_their_figures_their_habit_and_their_weeks(crew):
    markup = page(crew, "ann")
    ((agreement, n_labels),) = crew.sql(
        "SELECT agreement_with_others, n_labels FROM raters WHERE rater = 'ann'"
    )
    assert f"{agreement:.0%} agreement with others" in words(markup)
    assert f"{n_labels} labelled by you" in words(markup)
    assert re.findall(r"(\w) You use it (\w+)", words(markup)) in (
        [("c", "more"), ("d", "less")],
        [("d", "less"), ("c", "more")],
    )
    assert re.search(r"Most often You said c for d on \d+ cases", words(markup))
    assert markup.count("<circle") == 3


def test_an_unknown_rater_or_an_earlier_run_is_a_mistake(crew, tmp_path):
    out = ["--out", tmp_path / "none.html"]
    assert "The nearest is 'ann'" in crew.cli("report", "--rater", "anne", *out).err
    assert crew.cli("report", "--rater", "ann", "--run", 1, *out).code == 2
    assert not out[1].exists()


def test_scores_sets_and_work_that_nobody_shares(campaign):
    scores = {f"s{n}": [f"{n}.5", f"{n}.25", f"{n}.75"] for n in range(60)}
    rows = [
        *votes("score", **scores, far=["3", "40", "50"]),
        *votes("tags", x=["a", "a|b", "a|b"]),
        *votes("tone", x="a"),
    ]
    campaign.write("labels.csv", rows)
    scales = '[questions.score]\nscale = "interval"\n[questions.tags]\nscale = "multilabel"'
    campaign.configure(rest=scales).run()
    said = words(page(campaign, "ann"))
    assert re.search(r"furthest from the others' far \S+ You: 3 Others' mean: 45.0 Question", said)
    assert "You: a Majority: a|b" in said
    assert "Nobody else has labelled any of your cases" in said


def test_a_rater_who_marked_every_span_as_agreed_gets_a_page(campaign):
    span = '[{"start": 0, "end": 3, "label": "PER"}]'
    rows = {"case_id": ["a", "a"], "rater": ["ann", "bo"], "label": [span, span]}
    campaign.write("labels.csv", pl.DataFrame(rows))
    campaign.configure(rest='[questions.label]\nscale = "spans"').run()
    assert "ann" in words(page(campaign, "ann"))
