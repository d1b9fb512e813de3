"""The terminal and the report point at the same things, in made-up campaigns."""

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
