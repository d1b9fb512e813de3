"""`forget --rater` takes a name out of a store, whatever the layout, and changes no number."""

import polars as pl
import pytest

from agreement_core.support.pseudonyms import Pseudonyms, name_digest
from tests.end_to_end.test_forget import traces

TEAM = ("marisabel", "Quillon", "zbigniew")
NUMBERS = """SELECT metric, class, round(value, 9), n_cases FROM latest_metrics
    WHERE rater_a IS NULL AND slice_name = 'all' ORDER BY ALL"""


def labels(n_cases, team=TEAM):
    rows = [
        (f"c{case}", rater, "abc"[(case + (case % 5 == place)) % 3], ["en", "de"][case % 2])
        for case in range(n_cases)
        for place, rater in enumerate(team)
    ]
    return pl.DataFrame(rows, ["case_id", "rater", "label", "locale"], orient="row")


def long_table(campaign, rows):
    rest = '[raters.quillon]\ngroup = "vendor"\n'
    rest += '[publish]\nparquet = "agreement-store/out"\nlabels = true'
    campaign.configure('slices = ["locale"]', rest=rest)
    mail = pl.col("rater").str.to_lowercase() + "@example.org"
    campaign.write("labels.csv", rows.with_columns(mail=mail, checked_by=pl.lit("quillon")))


def wide_table(campaign, rows):
    campaign.configure(source=f"raters = {list(TEAM)}")
    campaign.write("labels.csv", rows.pivot("rater", values="label"))


def file_each(campaign, rows):
    campaign.configure(source='set = { rater = "{stem}" }')
    for (rater,), own in rows.partition_by("rater", as_dict=True).items():
        campaign.write(f"{rater}.csv", own.drop("rater"))


def source_each(campaign, rows):
    sources = (f'[[sources]]\npath = "{n}/*.csv"\nset = {{ rater = "{n}" }}\n' for n in TEAM)
    campaign.config.write_text("".join(sources))
    for (rater,), own in rows.partition_by("rater", as_dict=True).items():
        campaign.write(f"{rater}/{rater}_week.csv", own.drop("rater"))


def with_an_alias(campaign, rows):
    campaign.configure(rest='[raters.u17]\naliases = ["quillon", "q.quillon"]')
    is_later = (pl.col("rater") == "Quillon") & (pl.col("locale") == "de")
    later = pl.when(is_later).then(pl.lit("q.quillon")).otherwise("rater")
    campaign.write("labels.csv", rows.with_columns(rater=later))


def by_a_query(campaign, rows):
    query = "SELECT case_id, who ->> 'name' AS rater, label FROM file"
    campaign.configure(source=f'query = "{query}"')
    campaign.write(
        "labels.csv", rows.with_columns(who='{"name": "' + pl.col("rater") + '"}').drop("rater")
    )


MORE = [wide_table, file_each, source_each, with_an_alias, by_a_query]


@pytest.mark.parametrize(
    "deliver", [long_table, *(pytest.param(each, marks=pytest.mark.thorough) for each in MORE)]
)
@pytest.mark.thorough
def test_the_name_goes_and_the_labels_stay_in_later_deliveries_too(campaign, deliver):
    deliver(campaign, labels(30))
    campaign.run()
    before = campaign.sql(NUMBERS)
    assert traces(campaign, "uillon")

    outcome = campaign.cli("forget", "--rater", "quillon")
    assert (outcome.code, outcome.err) == (0, "") and "forgotten_rater_1" in outcome.out
    assert traces(campaign, "uillon") == []
    assert campaign.sql(NUMBERS) == before
    assert (verified := campaign.cli("verify")).code == 0, verified.text

    deliver(campaign, labels(40))
    campaign.run()
    assert traces(campaign, "uillon") == []
    assert campaign.coverage() == {"n_cases": 40, "n_compared": 40, "n_labels": 120}
    assert campaign.sql("SELECT rater FROM raters ORDER BY ALL")[0] == ("forgotten_rater_1",)


@pytest.mark.thorough
def test_verify_holds_when_the_pseudonym_turns_a_pair_around(campaign):
    rows = labels(40, team=("marisabel", "zbigniew"))
    rows = rows.filter((pl.col("label") != "a") | (pl.col("locale") == "en"))
    campaign.write("labels.csv", rows)
    campaign.configure().run()
    campaign.cli("forget", "--rater", "zbigniew")
    assert (verified := campaign.cli("verify")).code == 0, verified.text
    assert "left out" in verified.text
    campaign.run()
    assert (verified := campaign.cli("verify")).code == 0, verified.text
    assert "left out" not in verified.text


@pytest.mark.thorough
def test_a_short_name_goes_only_where_it_names_the_rater(campaign):
    rows = labels(9, team=("a", "b")).with_columns(locale=pl.lit("a"))
    campaign.configure('slices = ["locale"]').write("labels.csv", rows)
    campaign.run()
    query = "SELECT case_id, label, locale FROM case_labels ORDER BY ALL"
    before = campaign.sql(query)
    outcome = campaign.cli("forget", "--rater", "a", "--rater", "nobody")
    assert outcome.code == 0 and "no rater 'nobody'" in outcome.err
    assert campaign.sql(query) == before
    assert campaign.sql("SELECT DISTINCT rater FROM labels ORDER BY ALL") == [
        ("b",),
        ("forgotten_rater_1",),
    ]


@pytest.mark.thorough
def test_a_name_that_a_query_builds_is_refused_and_nothing_changes(campaign):
    campaign.configure(source="query = \"SELECT * REPLACE ('x ' || rater AS rater) FROM file\"")
    campaign.write("labels.csv", labels(9))
    campaign.run()
    outcome = campaign.cli("forget", "--rater", "x quillon")
    assert outcome.code == 2 and "Nothing was forgotten" in outcome.err
    campaign.run()
    assert ("x Quillon",) in campaign.sql("SELECT rater FROM raters")


@pytest.mark.thorough
def test_a_case_id_that_holds_the_name_is_reported(campaign):
    campaign.write(
        "labels.csv", labels(9).with_columns(pl.col("case_id").replace("c1", "quillon-1"))
    )
    campaign.run()
    assert "still part of 1 case id" in campaign.cli("forget", "--rater", "quillon").err


@pytest.mark.parametrize(
    ("method", "text", "wanted"),
    [
        ("in_prose", "Max and Max Lee agree with 7 of '7'", "P and Max Lee agree with 7 of 'Q'"),
        ("in_data", "max(x) of 'max' or max@example.org", "max(x) of 'P' or P@example.org"),
        ("in_path", "7/day-7/MAX_2.csv", "Q/day-7/P_2.csv"),
        ("in_path", "maxine/7.csv.gz", "maxine/Q.csv.gz"),
        ("in_cell", "7", "7"),
    ],
)
def test_a_name_is_replaced_only_where_it_is_one(method, text, wanted):
    names = Pseudonyms({name_digest("max"): "P", name_digest("7"): "Q"}, others={"max lee"})
    assert getattr(names, method)(text) == wanted
