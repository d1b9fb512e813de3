"""The terminal and the report point at the same things, in made-up campaigns."""

import datetime as dt
import re
import subprocess
import sys

import pytest

import agreement_core as agreement
from agreement_core.model.judgement import verdict
from agreement_core.present.weakest import weak_classes, whole

LEVEL = [(a, b) for a in "123" for b in [a] * 18 + [*"123".replace(a, "")]]


def rows(pairs, raters=("ann", "bo")):
    return [
        {"case_id": case, "rater": rater, "label": label}
        for case, pair in enumerate(pairs)
        for rater, label in zip(raters, pair, strict=True)
    ]


@pytest.mark.parametrize(
    ("pairs", "scale", "weak"),
    [
        (LEVEL, None, []),
        (LEVEL * 20, "ordinal", []),
        ([*LEVEL, ("9", "9"), ("9", "1"), ("2", "9")], None, [("9", True)]),
        ([("n", "n")] * 900 + [("y", "n")] * 30 + [("y", "y")] * 9, None, [("y", False)]),
    ],
)
def test_which_classes_are_weak(pairs, scale, weak):
    measured = agreement.measure(rows(pairs), scale=scale)
    exact = measured.metrics.filter(metric="krippendorff_alpha", weights="nominal")["value"][0]
    classes = measured.summary.drop_nulls("class").to_dicts()
    found = weak_classes(classes, whole(measured.summary), exact)
    assert [(row["class"], row["is_unsure"]) for row in found] == weak


def test_a_small_samples_rare_classes_show_in_the_terminal_and_the_report(campaign):
    rare = [("rare", "rare"), ("rare", "1"), ("2", "rare"), ("once", "once")]
    campaign.write("a.csv", rows(LEVEL + rare))
    shown, report = campaign.run().out, campaign.store / "report.html"
    for text in (shown, report.read_text()):
        assert "3 cases that anyone chose, both chose 1; too few to be sure" in text
        assert text.count("anyone chose") == 1
    assert "once (1 case)" in shown and str(report) in shown


def test_a_judge_beside_one_person_and_a_reference(campaign):
    labels = [(a, b, a) for a, b in LEVEL] + [("1", "", "1")]
    campaign.write("a.csv", rows(labels, ("ann", "judge", "gold")))
    shown = campaign.configure('roles = { model = ["judge"], reference = ["gold"] }').run().out
    assert "with people, same label 90.0%, on 60 cases" in shown
    assert "with the reference, same label 100.0%" in shown
    assert "'ann' is the only person" not in shown and "no label from judge on 1." in shown
    assert "on 60 cases" in (campaign.store / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("ci_high", "is_open"), [(0.01, True), (-0.01, False)])
def test_a_failed_judge_is_not_called_worse_without_evidence(ci_high, is_open):
    row = {"verdict": "fail", "n_passed": 0, "n_humans": 3, "margin": 0.1, "status": "ok"}
    assert ("not clearly worse" in verdict(row | {"ci_high": ci_high})) == is_open


def test_check_does_not_import_the_report(campaign):
    campaign.write("a.csv", rows(LEVEL))
    probe = (
        "import sys; from agreement_core.cli import app; app(['check'], standalone_mode=False);"
        "sys.exit(bool({'jinja2', 'agreement_core.present.explain'}"
        " & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


@pytest.mark.parametrize("n_questions", [2, 12])
def test_a_healthy_project_fits_a_screen(campaign, n_questions):
    days = [dt.date.today() - dt.timedelta(days=n) for n in (1, 8)]
    labels = [
        row | {"question": f"q{number}", "labelled_at": days[row["case_id"] % 2]}
        for number in range(n_questions)
        for row in rows(LEVEL * 2)
    ]
    campaign.write("a.csv", labels)
    lines = campaign.run().out.splitlines()
    assert lines[0] == "The gate is open" and len(lines) <= 30


def test_the_gates_answer_follows_a_failure_and_the_run_that_ends_it(campaign):
    campaign.configure(path="exports/*.csv").write("exports/a.csv", rows(LEVEL))
    campaign.run()
    (campaign.folder / "exports").rename("away")
    assert campaign.cli("run", "--no-prefect").code != 0
    assert campaign.cli("report").code == 0
    page = (campaign.folder / "report.html").read_text("utf-8")
    assert "The gate is closed" in page and "The last run failed" in page
    (campaign.folder / "away").rename("exports")
    assert campaign.run().out.startswith("The gate is open")
    assert "The gate is open" in (campaign.store / "report.html").read_text("utf-8")


def test_findings_rank_by_urgency_and_then_by_the_cases_that_they_spoil(campaign):
    def team(name, pairs):
        return [row | {"case_id": f"{name}{row['case_id']}", "team": name} for row in rows(pairs)]

    guesses = [(a, b) for a in "123" for b in "123"]
    teams = team("sound", LEVEL * 20) + team("small", guesses * 4) + team("large", guesses * 12)
    campaign.configure('slices = ["team"]').write("a.csv", teams)
    campaign.write("broken.csv", "what,is\nthis,file\n")
    titles = re.findall(r"^  \d\. (.*)", campaign.cli("check").out, re.MULTILINE)
    assert titles == [
        "broken.csv was refused, so this run is partial",
        "The slice team = large is weak",
        "The slice team = small is weak",
    ]


def test_one_expert_leads_with_the_judge(campaign):
    campaign.write("a.csv", rows(LEVEL, ("ann", "judge")))
    said = campaign.configure('roles.model = ["judge"]').run().out
    assert "(1 rater)\n  judge: Cohen's kappa 0.85" in said and "Nothing could be" not in said
    assert "Needs attention" not in said and "'1': true positive rate 90.0%" in said


def test_a_weak_judge_beside_one_expert_needs_attention(campaign):
    labels = [(f"c{n}", "ann", n % 2) for n in range(200)]
    labels += [(f"c{n}", "judge", (n + (n % 10 < 4)) % 2) for n in range(200)]
    campaign.configure('roles.model = ["judge"]').write("a.csv", labels)
    said = " ".join(campaign.cli("check").out.split())
    assert "The model judge falls short It is weak throughout: kappa 0.20" in said
