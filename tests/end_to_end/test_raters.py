"""What a lead does about raters: their votes, their trend and their groups, on made-up labels."""

import datetime as dt
import json
import random

import polars as pl
import pytest

from tests.campaign import Campaign
from tests.end_to_end.test_incremental import assert_statuses_add_up, run_beside_a_full_run

COLUMNS = ["case_id", "rater", "label", "labelled_at"]
CLASSES = ["refund", "billing", "fraud", "other"]
LAST_DAY = dt.date(2026, 3, 4)  # that of the first night in `run_beside_a_full_run`


def frame(rows, *more):
    return pl.DataFrame(rows, [*COLUMNS, *more], orient="row")


def day(offset):
    return str(LAST_DAY + dt.timedelta(days=offset))


def verdicts(campaign, columns="label, basis"):
    rows = campaign.sql(f"SELECT case_id, {columns} FROM case_labels")
    return {case: tuple(rest) for case, *rest in rows}


def campaign_with_a_spammer(rng):
    """Twenty days, on the last six of which zed gives one answer. Returns rows and truths."""
    rows, truths = [], {}
    for offset in range(-19, 1):
        for number in range(200):
            truths[case := f"T{offset}-{number}"] = truth = rng.choice(CLASSES)
            for who in rng.sample(["ann", "bo", "cy", "di", "zed"], 2 if number < 90 else 1):
                label = truth if rng.random() < 0.92 else rng.choice(CLASSES)
                rows.append(
                    (case, who, "refund" if who == "zed" and offset > -6 else label, day(offset))
                )
    return rows, truths


@pytest.mark.thorough
def test_a_spammer_is_caught_their_cases_are_redone_and_the_gate_opens(campaign):
    rows, truths = campaign_with_a_spammer(random.Random(1))
    campaign.write("labels.csv", frame(rows))
    campaign.run("--as-of", day(0))
    ((review, since),) = campaign.sql(
        "SELECT review_id, first_day FROM reviews WHERE rater = 'zed'"
    )
    assert str(since) == day(-5) and campaign.cli("gate").code == 1
    spam = {case for case, who, _, on in rows if who == "zed" and on >= day(-5)}
    alone = spam - {case for case, who, *_ in rows if who != "zed"}
    withheld = {case for case, (_, basis) in verdicts(campaign).items() if basis == "withheld"}
    assert withheld == alone != set()

    campaign.configure(rest=f'[raters.zed]\nexclude = {{ from = {since}, reason = "spam" }}')
    campaign.run("--as-of", day(0))
    assert campaign.coverage()["n_excluded"] == len(spam)
    redo = json.loads(
        campaign.cli("queue", "--for", "redo", "--limit", 9999, "--format", "json").out
    )
    assert {row["case_id"] for row in redo} == alone
    assert all("zed" in row["not_raters"] for row in redo)

    campaign.write("redone.csv", frame([(case, "ann", truths[case], day(1)) for case in alone]))
    assert campaign.cli("reviews", "resolve", review, "--note", "Excluded and redone").code == 0
    campaign.run("--as-of", day(1))
    assert (gate := campaign.cli("gate")).code == 0, gate.text
    final = verdicts(campaign, "label, basis, n_labels")
    assert all(final[case] == (truths[case], "single", 1) for case in alone)
    assert all(final[case][1:] == ("single", 1) for case in spam)
    assert not campaign.sql(
        f"FROM labels WHERE rater = 'zed' AND is_vote AND labelled_on >= '{since}'"
    )


@pytest.mark.thorough
def test_a_decision_waits_for_a_run_and_a_retrained_rater_counts_again(campaign, tmp_path):
    rows, _ = campaign_with_a_spammer(random.Random(1))
    campaign.write("labels.csv", frame(rows))
    twin = Campaign(tmp_path / "twin")
    run_beside_a_full_run(campaign, twin, 1)
    before = verdicts(campaign)
    same, changed, left, *_ = sorted(c for c, (_, basis) in before.items() if basis == "withheld")
    assert not campaign.sql("FROM former_case_labels")

    assert campaign.cli("reviews", "resolve", 1, "--note", "Retrained").code == 0
    assert verdicts(campaign) == before and campaign.cli("verify").code == 0
    again = [(same, "zed", "refund", day(2)), (changed, "zed", "fraud", day(2))]
    campaign.write("again.csv", frame(again))
    run_beside_a_full_run(campaign, twin, 2)
    after = verdicts(campaign)
    assert [after[case] for case in (same, changed, left)] == [
        ("refund", "single"),
        ("fraud", "single"),
        (None, "withheld"),
    ]
    marks = f"SELECT is_vote, withheld_by FROM labels WHERE case_id = '{changed}' ORDER BY ALL"
    assert campaign.sql(marks) == [(False, "review"), (True, None)]
    assert_statuses_add_up(campaign)

    assert campaign.cli("reviews", "dismiss", 1, "--note", "They had only refunds").code == 0
    run_beside_a_full_run(campaign, twin, 3)
    assert verdicts(campaign)[left] == ("refund", "single")

    campaign.configure(rest=f"[raters.zed]\nexclude = {{ from = {day(1)} }}")
    said = campaign.run("--as-of", day(6), "--verbose").text
    assert "Read or mapped 0 of" in said and "Aligned and counted 2 cases" in said
    run_beside_a_full_run(campaign, twin, 3)
    assert verdicts(campaign)[changed] == ("refund", "single")


@pytest.mark.thorough
def test_each_scale_reaches_its_label_and_a_slice_keeps_its_name(campaign):
    votes = {
        ("grade", "low low high"): ("low", "majority", 2 / 3, 5 / 3),
        ("grade", "low high"): (None, "mean", None, 2),
        ("stars", "1 2 5"): (None, "mean", None, 8 / 3),
        ("stars", "4"): ("4", "single", 1, 4),
        ("tags", "a|b a|c a"): ("a", "majority", 1 / 3, None),
        ("tags", "a b c"): ("", "majority", 0, None),
        ("tags", "a|b a"): (None, "unresolved", None, None),
        ("topic", "a b c"): (None, "unresolved", None, None),
    }
    rows = [
        (labels, f"r{place}", label, day(0), question, "high")
        for question, labels in votes
        for place, label in enumerate(labels.split())
    ]
    campaign.write("labels.csv", frame(rows, "question", "score"))
    scales = """[questions]
        grade = { scale = "ordinal", classes = ["low", "mid", "high"] }
        stars = { scale = "ordinal" }
        tags = { scale = "multilabel" }
        [publish]
        parquet = "out"
    """
    campaign.configure('slices = ["score"]', rest=scales).run()
    found = campaign.sql("SELECT question, case_id, label, basis, share, score_ FROM case_labels")
    assert {row[:2]: row[2:] for row in found} == {k: pytest.approx(v) for k, v in votes.items()}
    assert campaign.sql("SELECT DISTINCT score FROM case_labels") == [("high",)]
    published = {path.name for path in (campaign.folder / "out").glob("*.parquet")}
    assert "case_labels.parquet" in published and "labels.parquet" not in published


def test_a_label_counts_in_its_own_week_and_a_control_only_for_accuracy(campaign):
    rows = [
        ("late", "ann", "a", "2026-03-02", "ours"),
        ("late", "bo", "b", "2026-03-09", "theirs"),
        ("late", "cy", "a", "2026-03-09", "ours"),
        *(("control", who, "a", "2026-03-09", "ours") for who in ("ann", "cy")),
        ("control", "bo", "b", "2026-03-09", "theirs"),
        ("control", "honeypot", "a", "2026-02-01", None),
    ]
    campaign.write("labels.csv", frame(rows, "vendor"))
    campaign.configure('rater_group = "vendor"', rest='[roles]\ngold = ["honeypot"]').run()
    assert campaign.sql("""
        SELECT rater, day(period_start), n_labels, agreement_with_others, n_reference, accuracy
        FROM rater_trend ORDER BY ALL
    """) == [
        ("ann", 2, 1, 0.5, 0, None),
        ("ann", 9, 1, None, 1, 1.0),
        ("bo", 9, 2, 0.0, 1, 0.0),
        ("cy", 9, 2, 0.5, 1, 1.0),
    ]
    assert campaign.sql("SELECT group_a, group_b, n_cases FROM rater_groups ORDER BY ALL") == [
        ("ours", "ours", 1),
        ("ours", "theirs", 1),
    ]
    assert campaign.sql("SELECT case_id FROM disagreements") == [("late",)]
    assert campaign.sql("SELECT rater FROM labels WHERE role = 'gold'") == [("honeypot",)]


def test_a_rater_of_gold_cases_alone_leaves_the_headline_to_the_other_two(campaign):
    rows = [
        (f"c{n}", who, "abc"[(n + (who == "bo" and n % 7 == 0)) % 3], day(0))
        for n in range(40)
        for who in ("ann", "bo", *(("key", "trainee") if n < 10 else ()))
    ]
    campaign.write("labels.csv", frame(rows))
    said = campaign.configure(rest='[roles]\ngold = ["key"]').run().out
    assert "10 with fewer than two labels, or gold" in said
    assert "both 'ann' and 'bo', or gold" in " ".join(campaign.cli("explain").out.split())
    for table in ("summary", "trend"):
        headline = f"SELECT metric, n_cases FROM {table} WHERE class IS NULL"
        assert campaign.sql(headline) == [("cohen_kappa", 30)]


@pytest.mark.thorough
def test_excluding_a_crowd_gives_the_numbers_of_those_who_stay(campaign, tmp_path):
    rng = random.Random(3)
    rows = [
        (f"c{n}", f"r{who}", rng.choice(["abc"[n % 3]] * 3 + ["a"]), day(-n % 9), "xy"[n % 2])
        for n in range(60)
        for who in range(7)
    ]
    campaign.write("labels.csv", frame(rows, "side"))
    gone = "".join(f"[raters.r{who}]\nexclude = true\n" for who in range(2, 7))
    campaign.configure('slices = ["side"]', rest=gone).run()
    twin = Campaign(tmp_path / "twin")
    twin.write("labels.csv", frame(rows, "side").filter(pl.col("rater") < "r2"))
    twin.configure('slices = ["side"]').run()
    for table in ("latest_metrics", "trend", "rater_trend"):
        query = f"FROM {table} ORDER BY ALL"
        assert campaign.sql(query) == twin.sql(query), table


@pytest.mark.thorough
def test_results_made_anew_have_no_label_that_only_an_earlier_day_has_read(campaign):
    campaign.write("first.csv", frame([("c", "ann", "a", day(-5))]))
    campaign.run("--as-of", day(0))
    campaign.write("late.csv", frame([("c", "bo", "b", day(-5))]))
    (campaign.store / "results.duckdb").unlink()
    campaign.run("--as-of", day(-2))
    query = "SELECT rater, path FROM labels ORDER BY ALL"
    assert campaign.sql(query) == [("ann", "first.csv")]
    campaign.run("--as-of", day(0))
    assert campaign.sql(query) == [("ann", "first.csv"), ("bo", "late.csv")]
    assert campaign.cli("verify").code == 0


def test_a_slice_of_raters_and_a_mistyped_exclusion_are_pointed_out(campaign):
    team = {"marisabel": "ours", "quillon": "theirs"}
    rows = [(f"c{n}", who, "ab"[n % 2], day(0), team[who]) for n in range(30) for who in team]
    campaign.write("labels.csv", frame(rows, "vendor"))
    campaign.configure('slices = ["vendor"]', rest="[raters.quilon]\nexclude = true")
    outcome = campaign.cli("check")
    said = " ".join(outcome.text.split())
    assert outcome.code == 1 and "[raters.quillon]" in said and 'rater_group = "vendor"' in said

    outcome = campaign.configure(rest="[raters.quillon]\nexclude.from = 2962-03-01").cli("check")
    assert outcome.code == 1 and "from 2962-03-01, which is still" in " ".join(outcome.text.split())


@pytest.mark.parametrize(
    ("top", "rest", "remedy"),
    [
        ('rater_group = "vendr"', "", "vendor"),
        ("", "[raters.ann]\nexclude = { from = 2026-03-02, until = 2026-03-01 }", "Swap them"),
        ("", "[raters.ann]\nexclude = { form = 2026-03-02 }", "'from'"),
        ("", '[raters.ann]\nexclude = "spam"', "write `true`, or a table"),
    ],
)
def test_a_mistake_in_the_roster_names_its_remedy(campaign, top, rest, remedy):
    campaign.write("labels.csv", frame([("c", "ann", "a", day(0), "ours")], "vendor"))
    assert remedy in campaign.configure(top, rest=rest).run(code=2).err
