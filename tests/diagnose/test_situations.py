"""Situations, from made-up exports to the published table."""

import duckdb
import numpy as np
import polars as pl
import pytest

from agreement_core.diagnose.bitsets import size
from agreement_core.diagnose.candidates import families
from agreement_core.diagnose.conditions import Compares, Contains, Is, predicate
from agreement_core.diagnose.search import search
from agreement_core.pipeline import diagnose
from benchmarks.planted import chats
from tests.diagnose.disputes import deliver, draw

N = 1500


@pytest.fixture(scope="module")
def made_up():
    return chats(np.random.default_rng(0), N)


def test_the_search_recovers_what_was_planted_and_nothing_in_noise(made_up):
    attributes, masks = made_up
    conditions = [family for column in attributes for family in families(column.name, column)]
    half = np.arange(N) % 2 == 0

    both = search(conditions, draw(masks["long_de"] | masks["word"]), half)
    assert {frozenset(each.conditions) for each in both} == {
        frozenset([Is("locale", "de"), Compares("turns", ">", 20)]),
        frozenset([Contains("text", "forwarded")]),
    }
    noise = [search(conditions, draw(np.zeros(N), seed), half) for seed in range(40)]
    assert sum(map(bool, noise)) <= 2


def test_what_only_one_half_shows_is_not_confirmed(made_up):
    attributes, masks = made_up
    half = np.arange(N) % 2 == 0
    assert not search(families("text", attributes["text"]), draw(masks["word"] & half), half)


# By question: an attribute, its value inside and outside the situation, and the words for that.
PLANTS = {
    "value": ('the "o\'clock" day', "It's; --", "plain", "is 'It's; --'"),
    "truth": ("unit", "Yes", "no", "unit is true"),
    "number": ("day", "40.5", "3", "day is 40.5"),
    "gap": ("owner", None, "someone", "owner is empty"),
    "word": ("text", "Ist GRÜN, ja.", "ist grüner ja", "contains 'grün'"),
}


def test_a_predicate_selects_its_cases_as_text_or_typed(campaign):
    masks = {question: np.arange(N) % 11 == at for at, question in enumerate(PLANTS)}
    attributes = pl.DataFrame(
        pl.Series(name, [inside if is_in else outside for is_in in masks[question]])
        for question, (name, inside, outside, _) in PLANTS.items()
    )
    for question, planted in masks.items():
        cases = attributes.with_columns(question=pl.lit(question))
        path = deliver(campaign, cases, draw(planted), f"{question}.csv")
    campaign.run()

    situations = campaign.frame("FROM situations").to_dicts()
    assert sorted(found["question"] for found in situations) == sorted(PLANTS)
    tables = [duckdb.read_csv(str(path), all_varchar=as_text) for as_text in (True, False)]
    for found in situations:
        planted = masks[found["question"]]
        disputed = draw(planted)
        hits = (planted & disputed).sum()
        assert PLANTS[found["question"]][-1] in found["description"]
        assert (found["n_cases"], found["n_disagreements"]) == (planted.sum(), hits)
        assert found["share"] == pytest.approx(hits / disputed.sum())
        assert found["lift"] == pytest.approx(disputed[planted].mean() / disputed.mean())
        for table in tables:
            selected = table.filter(found["predicate"]).pl()["case_id"]
            assert set(selected) == {f"T-{at}" for at in np.flatnonzero(planted)}


def test_a_phrase_is_whole_words_in_one_case():
    texts = pl.Series("text", ["Ist NICHT, grün.", "nicht grüner", "gar nicht", "grün"] * 20)
    pairs = families("text", texts)[1]
    assert sorted(pairs.arguments) == ["gar nicht", "ist nicht", "nicht grün", "nicht grüner"]
    table = duckdb.connect().from_arrow(texts.to_frame().to_arrow())
    selected = table.filter(predicate([Contains("text", "nicht grün")]))
    assert set(selected.fetchall()) == {("Ist NICHT, grün.",)}


def test_counts_cover_every_case_when_only_a_sample_is_searched(campaign, made_up, monkeypatch):
    monkeypatch.setattr(diagnose, "SHARED_SAMPLE", 600)
    monkeypatch.setattr(diagnose, "SMALLEST_SAMPLE", 600)
    attributes, masks = made_up
    deliver(campaign, attributes, draw(masks["word"]))
    campaign.run()
    assert campaign.sql("SELECT n_cases FROM situations") == [(masks["word"].sum(),)]
    assert campaign.sql("SELECT n_searched FROM situation_searches")[0][0] < N / 2


def test_leaks_ids_and_rare_words_are_no_situations(campaign):
    disputed = (np.arange(N) < 12) | draw(np.zeros(N))
    truth = np.arange(N) % 3
    attributes = {
        "agreement": ~disputed,
        "votes_for_refund": (truth == 0).astype(int) + ((truth + disputed) % 3 == 0),
        "confidence": np.where(disputed, np.linspace(0.5, 0.6, N), 1),
        "adjudicator": np.where(disputed, "lead", ""),
        "final": np.where(disputed, "other", "refund"),
        "row": disputed.argsort(kind="stable").argsort(),
        "text": ["Secret"] * 12 + ["Common"] * (N - 12),
    }
    deliver(campaign, pl.DataFrame(attributes), disputed)
    campaign.run()
    (searched,) = campaign.frame("FROM situation_searches").to_dicts()
    assert campaign.sql("FROM situations") == []
    assert (searched["outcome"], searched["searched"]) == ("scattered", ["text"])


def test_continuous_scores_are_searched_for_their_widest_gaps(campaign, made_up):
    attributes, masks = made_up
    rng = np.random.default_rng(1)
    cases = attributes.select("locale", "turns").with_row_index("case_id")
    truth, noise = rng.normal(0, 10, N), np.where(masks["long_de"], 8, 0.5)
    rows = [cases.with_columns(rater=pl.lit(r), label=rng.normal(truth, noise)) for r in "ab"]
    campaign.configure(rest='[questions.label]\nscale = "interval"')
    campaign.write("labels.csv", pl.concat(rows))
    campaign.run()
    ((description,),) = campaign.sql("SELECT description FROM situations")
    assert "300 widest disagreements" in description
    assert "locale is 'de' and turns is over 20" in description


@pytest.mark.thorough
def test_situations_follow_new_files_backfills_and_forget(campaign, made_up):
    attributes, masks = made_up

    def dated(day):
        return attributes.select("text", labelled_at=pl.lit(day))

    deliver(campaign, dated("2026-03-01").drop("text"), draw(np.zeros(N)))
    campaign.run("--as-of", "2026-03-01")
    assert campaign.sql("SELECT outcome FROM situation_searches") == [("nothing_to_search",)]

    # The last day of the backfill brings nothing new.
    late = deliver(campaign, dated("2026-03-02"), draw(masks["word"]), "late.csv", first=N)
    assert campaign.cli("backfill", "--from", "2026-03-02", "--to", "2026-03-03").code == 0
    assert "contains 'forwarded'" in campaign.run().out

    assert campaign.cli("forget", "--file", late).code == 0
    assert campaign.sql("FROM situations") == campaign.sql("FROM situation_examples") == []


@pytest.mark.parametrize(
    "values",
    [
        ["...", None, "!"],
        ["only"],
        ["inf", "-inf", "NaN", "1"],
        ["1e308", "-1e308", "1e-320", "0"],
        [f"{number}e-9" for number in range(100)],
        ["x" * 300, "y" * 300],
    ],
    ids=lambda values: values[0][:8],
)
@pytest.mark.parametrize("name", ["text", "other"])
def test_odd_values_select_the_same_cases_in_the_search_and_in_sql(name, values):
    column = pl.Series(values * 25)
    table = duckdb.connect().from_arrow(pl.DataFrame({"a": column}).to_arrow())
    for family in families(name, column):
        counts = (f"count_if({family.condition(each).sql('a')})" for each in family.arguments)
        assert table.aggregate(", ".join(counts)).fetchall() == [tuple(size(family.selects))]
