"""Which of a model's rows are its calls, over files and nights, and the tables that follow."""

import datetime as dt
import json
import random

import polars as pl
import pytest

from agreement_core import measure, open_results
from tests.campaign import Campaign
from tests.end_to_end.test_incremental import FIRST_NIGHT, run_beside_a_full_run

ROLES = '[roles]\nmodel = ["judge", "new"]\nreference = ["gold"]'
GOLD = [(f"c{n}", "gold", "ab"[n % 2]) for n in range(4)]


def calls(*bags):
    return [(f"c{n}", "judge", label) for n, bag in enumerate(bags) for label in bag]


def accuracy(campaign):
    return campaign.sql("SELECT accuracy FROM latest_judge_scores")[0][0]


def night(campaign, day, name, rows):
    campaign.write(name, rows)
    campaign.run("--as-of", f"2026-03-{day:02}")


def named(usual, *others):
    """The two nights' file names: one file, a numbered series, or unrelated files."""
    thorough = (pytest.param(names, marks=pytest.mark.thorough) for names in others)
    return pytest.mark.parametrize("names", [usual, *thorough])


@named(["j.csv"] * 2, ["j-1.csv", "j-2.csv"], ["old.csv", "new.csv"])
def test_without_times_a_rescoring_brings_all_its_rows(campaign, names):
    campaign.configure('trend = "day"', rest=ROLES).write("gold.csv", GOLD)
    night(campaign, 2, names[0], calls("aab", "b", "a", "b"))
    night(campaign, 3, names[1], calls("abb", "b", "a", "a"))
    assert accuracy(campaign) == pytest.approx((1 / 3 + 2) / 4)
    assert campaign.sql("SELECT n_cases FROM judge_trend") == [(4,), (4,)]


@named(["old.csv", "all.csv"], ["j.csv"] * 2, ["j-1.csv", "j-2.csv"])
def test_a_file_that_repeats_all_of_an_earlier_one_brings_only_its_new_rows(campaign, names):
    campaign.configure('trend = "day"', rest=ROLES).write("gold.csv", GOLD)
    night(campaign, 2, names[0], calls("a", "bb", "a"))
    night(campaign, 3, names[1], calls("ab", "bb", "a", "b"))
    assert accuracy(campaign) == 3 / 4
    assert campaign.sql("SELECT n_cases FROM judge_trend ORDER BY period_start") == [(3,), (2,)]


@pytest.mark.parametrize(("second_seed", "n_repeated"), [(1, 1), (2, 2)])
def test_identical_rows_in_two_files_are_one_call(campaign, second_seed, n_repeated):
    rows = pl.DataFrame(calls("aab", "b"), ["case_id", "rater", "label"], orient="row")
    campaign.configure(rest=ROLES).write("gold.csv", GOLD)
    for name, seed in {"one.csv": 1, "two.csv": second_seed}.items():
        campaign.write(name, rows.with_columns(seed=seed, labelled_at=pl.lit("2026-03-02")))
    campaign.run()
    assert campaign.sql("SELECT n_repeated FROM latest_judges") == [(n_repeated,)]


def test_a_file_for_each_call_gives_no_self_agreement_until_the_files_are_told_apart(campaign):
    campaign.configure(rest=ROLES).write("gold.csv", GOLD)
    campaign.write("one.csv", calls(*"ab" * 100))
    campaign.write("two.csv", calls(*"ba" * 10, *"ab" * 90))
    steadiness = "SELECT n_repeated, round(self_agreement, 2) FROM latest_judges"
    assert 'set = { call = "{stem}" }' in campaign.run().out
    assert campaign.sql(steadiness) == [(20, None)]
    campaign.configure(source='set = { call = "{stem}" }', rest=ROLES).run()
    assert campaign.sql(steadiness) == [(200, 0.8)]


def made_up(rng, night):
    """People on a few new cases, and two models that are called again on old ones too."""
    for case in rng.sample(range(60 * night), 50):
        about = {"case_id": f"c{case}", "locale": ["en", "de"][case % 2], "thread": case // 6}
        about["text"] = f"the words of {case}"
        raters = ["judge"] * rng.randint(1, 3) + rng.sample(["new", "ann", "bo", "gold"], 3)
        for rater in raters:
            label = "abc"[case % 3] if rng.random() < 0.75 else rng.choice(["a", "b", "c", ""])
            day = FIRST_NIGHT + dt.timedelta(days=3 * night - rng.choice([0, 0, 0, 2, 9]))
            yield about | {"rater": rater, "label": label, "labelled_at": str(day)}


MORE = [pytest.param(seed, 5, marks=pytest.mark.thorough) for seed in (1, 4)]


@pytest.mark.parametrize(("seed", "nights"), [(0, 2), *MORE])
@pytest.mark.thorough
def test_every_night_equals_a_full_run(campaign, tmp_path, seed, nights):
    rng, twin = random.Random(seed), Campaign(tmp_path / "twin")
    for n in range(1, nights + 1):
        top = 'slices = ["locale"]\n' + 'cluster = "thread"' * (seed % 2 == 0 or n > 3)
        campaign.configure(top, rest=ROLES + '\n[questions.label]\nscale = "nominal"')
        rows = pl.DataFrame(list(made_up(rng, n)))
        campaign.write(f"{rng.randrange(n)}.csv", rows.drop("labelled_at") if seed > 2 else rows)
        run_beside_a_full_run(campaign, twin, n)
    for table in ("judge_trend", "model_errors", "corrected_rates", "latest_judge_comparisons"):
        assert campaign.sql(f"FROM {table}")
    assert campaign.cli("verify").code == 0


def test_measure_gives_the_numbers_of_a_run_and_compare_reads_them_either_way(campaign):
    rows = pl.DataFrame(list(made_up(random.Random(9), 1)))
    campaign.configure('slices = ["locale"]\ncluster = "thread"', rest=ROLES).write("a.csv", rows)
    campaign.run()
    roles = {"model": ["judge", "new"], "reference": ["gold"]}
    found = measure(rows, slices=["locale"], cluster="thread", roles=roles)
    for name in ("judges", "judge_scores", "judge_classes", "corrected_rates_history"):
        ours = getattr(found, name.removesuffix("_history"))
        theirs = campaign.frame(f"FROM {name}")
        assert ours.sort(ours.columns).equals(theirs.sort(ours.columns)), name

    printed = json.loads(campaign.cli("compare", "JUDGE", "new", "--format", "json").out)
    with open_results(campaign.store) as results:
        reverse = results.compare("new", "judge").to_dicts()
    assert [row["against"] for row in printed] == ["humans", "reference"]
    for a, b in zip(printed, reverse, strict=True):
        assert (a["difference"], a["ci_low"]) == pytest.approx((-b["difference"], -b["ci_high"]))
        assert a["n_fixed"] == b["n_broken"]
    assert "against people" in campaign.cli("compare", "judge", "new").err
    unknown = campaign.cli("compare", "judge", "neww")
    assert unknown.code == 2 and "nearest is 'new'" in unknown.err


def test_a_case_counts_once_in_a_period_by_its_last_calls(campaign):
    days = {"2026-03-02": "abab", "2026-03-04": "baba", "2026-03-10": "abaa"}
    rows = [(*row, day) for day, labels in days.items() for row in calls(*labels)]
    columns = ["case_id", "rater", "label", "labelled_at"]
    campaign.configure(rest=ROLES).write("gold.csv", GOLD)
    campaign.write("judge.csv", pl.DataFrame(rows, columns, orient="row"))
    campaign.run()
    series = campaign.sql("SELECT value, n_cases FROM judge_trend ORDER BY period_start")
    assert series == [(-1, 4), (0.5, 4)]
    counted = """SELECT DISTINCT labelled_at::DATE::TEXT FROM labels
        WHERE role = 'model' AND status = 'counted'"""
    assert campaign.sql(counted) == [("2026-03-10",)]


@pytest.mark.thorough
def test_errors_are_listed_and_placed_and_a_forgotten_case_leaves_them(campaign):
    rng, rows = random.Random(0), []
    for n in range(400):
        word = "sarcasm" if n % 5 == 0 else rng.choice(["arrived", "returns"])
        text = f"{rng.choice(['good', 'late', 'broken'])} item {word}"
        label = rng.choice("ab")
        call = {"a": "b", "b": "a"}[label] if n % 5 == 0 or n % 37 == 0 else label
        about = {"case_id": f"case-{n}", "text": text, "model": "generator"}
        rows += [about | {"rater": r, "label": x} for r, x in [("ann", label), ("judge", call)]]
    campaign.configure('slices = ["model"]', rest='[roles]\nmodel = ["judge"]').write("a.csv", rows)
    campaign.run()
    errors = campaign.frame("FROM model_errors")
    assert errors.height == 88 and (errors["model_label"] != errors["label"]).all()
    assert errors["model", "model_"].unique().rows() == [("judge", "generator")]
    (found,) = campaign.sql("SELECT model, predicate, n_errors FROM model_situations")
    assert found[::2] == ("judge", 80) and "sarcasm" in found[1]
    assert campaign.cli("forget", "--case", "case-5").code == 0
    assert campaign.sql("SELECT count(*) FROM model_errors") == [(87,)]
