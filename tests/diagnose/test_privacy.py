"""What a situation may say about an attribute that the project did not choose to publish."""

import numpy as np
import polars as pl
import pytest

from agreement_core.config import Config
from agreement_core.diagnose.conditions import Compares
from agreement_core.diagnose.privacy import MOST_VALUES, Privacy
from tests.diagnose.disputes import deliver, draw

N = 1500
HARD = np.arange(N) < 150


def conditions(values, name="customer", **settings):
    privacy = Privacy(Config(**settings), [name] * (len(set(values)) > MOST_VALUES))
    families, _ = privacy.families(name, pl.Series([str(value) for value in values] * 25))
    return [family.condition(each) for family in families for each in family.arguments]


def said(*arguments, **settings):
    return "\n".join(each.words() for each in conditions(*arguments, **settings))


@pytest.mark.parametrize(
    "value",
    [
        "jane.doe@example.org",
        "Jane <JANE@bücher.example>",
        "jane@intranet",
        "/login?user=jane%40example.org",
        "192.0.2.7",
        "from 192.0.2.7:443.",
        "ip_192.0.2.7",
        "2001:db8::7",
        "ip:[2001:DB8:0:0:0:0:0:7]:443",
        "fe80::1%eth0",
        "::ffff:192.0.2.7",
        "::1",
    ],
)
def test_an_address_is_named_only_where_the_project_chose_to(value):
    assert said([value, "phone"]) == "customer is 'phone'"
    assert value in said([value, "phone"], show=["Customer"])
    assert value in said([value, "phone"], slices=["customer"])
    masked = {"customer": "md5(customer)"}
    assert value not in said([value, "phone"], slices=["customer"], derive=masked)


@pytest.mark.parametrize(
    "value", ["ja-JP", "prompt@v1.2", "12:30:45", "1.2.3", "std::vector", "@bo"]
)
def test_what_is_no_address_is_named(value):
    assert value in said([value, "phone"])


def test_values_are_named_up_to_fifty():
    assert len(conditions([f"Firm {n}" for n in range(50)])) == 50
    assert conditions([f"Firm {n}" for n in range(51)]) == []


def test_words_of_a_text_that_is_not_shown():
    few, many = ["Write to jane.doe@example.org", "Hello"], [f"Quokka {n}" for n in range(60)]
    assert "'write to'" in said(few, "text", show=[])
    assert not {"jane", "doe"} & set(said(few, "text", show=[]).replace("'", " ").split())
    assert "quokka" not in said(many, "text", show=[])
    assert "quokka" in said(many, "text")


def test_a_many_valued_number_has_round_thresholds_and_no_exact_values():
    assert conditions(range(734_101, 734_161)) == []
    turns = conditions(range(1, 61), "turns")
    assert Compares("turns", ">", 20) in turns
    assert {each.operator for each in turns} == {">", "<="}
    assert (min(each.number for each in turns), max(each.number for each in turns)) == (3, 57)


def test_two_thresholds_do_not_single_out_a_customer(campaign):
    customers = np.where(HARD, 41, np.arange(N) % 61)
    deliver(campaign, pl.DataFrame({"customer": customers}), draw(HARD))
    campaign.run()
    assert "41" not in str(campaign.sql("SELECT predicate FROM situations"))


def test_values_are_counted_over_all_cases_compared_or_not(campaign):
    deliver(campaign, pl.DataFrame({"customer": np.where(HARD, "Quokka", "Other")}), draw(HARD))
    assert "customer is 'Quokka'" in campaign.run().out

    lone = "".join(f"L-{n},r1,refund,Firm {n}\n" for n in range(50))
    campaign.write("lone.csv", f"case_id,rater,label,customer\n{lone}")
    assert "Quokka" not in campaign.run().text + (campaign.store / "report.html").read_text()
    assert "more than 50" in str(campaign.sql("SELECT left_out FROM situation_searches"))
