"""The arithmetic that `explain` prints gives the number that was published."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from agreement_core.api.results import open_results
from agreement_core.errors import UsageError
from agreement_core.model.coefficients import coefficient
from agreement_core.model.scales.multilabel import Multilabel
from agreement_core.present.explain import Wanted, explain
from tests.engine.score.made_up import cases_of, noisy_table

CONFIG = """
sample = "made-up cases"
slices = ["team"]
sources = [{ path = "*.csv" }]
roles = { reference = ["gold"], model = ["judge"] }

[questions]
amount = { scale = "ratio" }
stars = { scale = "ordinal" }
score = { scale = "interval" }
tags = { scale = "multilabel", separator = "|" }

[questions.grade]
scale = "ordinal"
classes = ["low", "mid", "high", "unused"]
weights = [[1, 0.7, 0.1, 0], [0.7, 1, 0.5, 0], [0.1, 0.5, 1, 0], [0, 0, 0, 1]]
"""
LABELS = {
    "grade": ["low", "mid", "high"],
    "amount": ["10", "2", "0.5"],
    "stars": ["10", "2", "9"],
    "tags": ["a", "a|b", "b|c"],
    "audited": ["ok", "spam", "scam"],
}
FLAGS = [["y", "y"]] * 3 + [["y", "n"]] * 2 + [["n", "y"]] + [["n", "n"]] * 14


def agreement(folder, *arguments):
    command = [sys.executable, "-m", "agreement_core", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def write(path, questions):
    rows = [
        (question, f"{path.stem}-{question}-{at}", rater, label, f"t{at % 2}", case.weight)
        for question, cases in questions.items()
        for at, case in enumerate(cases)
        for rater, label in case.labels.items()
    ]
    columns = ["question", "case_id", "rater", "label", "team", "sample_weight"]
    pl.DataFrame(rows, columns, orient="row", infer_schema_length=None).write_csv(path)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("explain"), np.random.default_rng(0)
    questions = {"flag": cases_of(FLAGS), "score": cases_of(rng.random((60, 2)))}
    for question, names in LABELS.items():
        questions[question] = cases_of(noisy_table(rng, 60, 3, [0.5, 0.3, 0.2], gaps=0.2), names)
        for case in questions[question]:
            gold = rng.choice([*names, *[*case.labels.values()] * 5])  # mostly what a rater said
            case.labels |= {"gold": gold, "judge": rng.choice(names)}
            case.weight = float(rng.choice([1, 20])) if question == "audited" else 1.0
    (folder / "agreement.toml").write_text(CONFIG)
    for name, delivery in {"first": questions, "second": {"flag": cases_of([["y", "y"]])}}.items():
        write(folder / f"{name}.csv", delivery)
        done = agreement(folder, "run", "--no-prefect")
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def results(project):
    with open_results(project / "agreement-store") as opened:
        yield opened


@pytest.mark.parametrize("question", ["flag", "score", *LABELS])
def test_the_filled_in_formulas_give_the_published_numbers(results, question):
    numbers = results.sql("FROM latest_metrics ORDER BY ALL").filter(question=question, status="ok")
    kind = ["metric", "weights", pl.col("class").is_null(), pl.col("rater_b") == "humans"]
    one_of_each = numbers.filter(pl.struct(kind).is_last_distinct())
    for row in one_of_each.iter_rows(named=True):
        wanted = Wanted(
            question=question,
            klass=row["class"],
            raters=(row["rater_a"], row["rater_b"]) if row["rater_a"] else None,
            **{
                key: row[key]
                for key in ["slice_name", "slice_value", "comparison", "metric", "weights"]
            },
        )
        explanation = explain(results, wanted)
        assert explanation.number == row
        assert explanation.steps[-1].filled_in
        for step in explanation.steps:
            published = row.get(step.name, row["value"])
            assert float(step.result) == pytest.approx(published, abs=1e-5)
            if step.filled_in:
                assert calculate(step.filled_in) == pytest.approx(published, abs=1e-4), (row, step)


def calculate(arithmetic):
    return eval(arithmetic.translate(str.maketrans({"×": "*", "−": "-", "²": "**2"})))


def test_the_command_shows_an_earlier_runs_headline_in_full(project):
    shown = agreement(project, "explain", "--question", "FLAG", "--run", "1")
    assert shown.returncode == 0, shown.stderr
    text = " ".join(shown.stdout.split())
    assert text.startswith("Cohen's kappa: 0.57")
    assert "made-up cases" in text
    assert "rows are r0, columns are r1 n y total n 14 1 15 y 2 3 5 total 16 4 20" in text
    assert "(15 × 16 + 5 × 4) / 20² = 0.65" in text
    assert "(0.85 − 0.65) / (1 − 0.65) = 0.571429" in text


def test_defaults_follow_from_what_is_named(results):
    def found(**wanted):
        number = explain(results, Wanted(question="grade", **wanted)).number
        return number["run_id"], number["comparison"], number["metric"], number["weights"]

    assert found() == (2, "independent", "krippendorff_alpha", "ordinal")
    assert found(klass="Mid") == (2, "independent", "krippendorff_alpha", "nominal")
    assert found(raters=("r1", "r0")) == (2, "independent", "cohen_kappa", "quadratic")
    assert found(raters=("judge", "humans"), klass="low") == (2, "model", "f1", "nominal")


@pytest.mark.parametrize(
    ("wanted", "remedy"),
    [
        (Wanted(), "--question: 'amount', 'audited'"),
        (Wanted(run=9), "from 1 to 2"),
        (Wanted(question="grad"), "nearest is 'grade'"),
        (Wanted(question="grade", slice_name="teem"), "nearest is 'team'"),
        (Wanted(question="grade", metric="cohen_kappa"), "--raters: 'r0 r1'"),
        (Wanted(question="grade", metric="recall"), "--class: 'high'"),
        (Wanted(question="grade", raters=("r0", "r11")), "nearest is 'r0 r1'"),
    ],
)
def test_a_request_that_fits_no_single_number_names_the_remedy(results, wanted, remedy):
    with pytest.raises(UsageError, match=remedy):
        explain(results, wanted)


def test_a_member_of_a_set_may_hold_the_mark_that_joins_members(campaign):
    answers = [("x|y;z", "x|y"), ("z", "z"), ("x|y", "x|y"), ("w", "w;z"), ("x|y", "w")]
    rows = [(c, f"r{r}", label) for c, pair in enumerate(answers) for r, label in enumerate(pair)]
    campaign.write("a.csv", rows)
    campaign.configure(rest='[questions.label]\nseparator = ";"').run()
    with open_results(campaign.store) as results:
        for wanted in (Wanted(), Wanted(klass="x|y")):
            found = explain(results, wanted)
            worked = calculate(found.steps[-1].filled_in)
            assert worked == pytest.approx(found.number["value"], abs=1e-4)


def test_a_class_that_reads_as_a_set_of_others_is_known():
    assert Multilabel.ambiguous_classes(["a", "b", "a|b", "a|c"]) == ["a|b"]


def test_every_metric_has_a_name(results):
    kinds = results.sql("SELECT DISTINCT metric, weights FROM metrics").to_dicts()
    assert all(coefficient(kind)[0].isupper() for kind in kinds)


def test_a_pairs_number_accounts_for_the_cases_that_it_does_not_share(results):
    found = explain(results, Wanted(question="grade", raters=("r0", "r1")))
    lacking = 60 - found.number["n_cases"]
    assert found.facts["Left out"].startswith(f"{lacking} cases without labels from both 'r0'")
