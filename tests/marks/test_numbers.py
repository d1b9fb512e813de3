"""The numbers on spans and boxes, against the definitions and a library."""

import json
from itertools import combinations

import krippendorff
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agreement_core import measure
from agreement_core.engine.marks import panels
from agreement_core.engine.sums import read_moments, sum_figures
from tests.marks import plain

FEW = settings(max_examples=8, derandomize=True, deadline=None)
KINDS = pytest.mark.parametrize("kind", ["spans", "boxes"])
KEYS = ["comparison", "slice_value", "class", "rater_a", "rater_b", "metric", "weights"]


def random_cases(kind, n, seed=0, raters=(2, 5)):
    random = np.random.default_rng(seed)

    def mark():
        x, y, width, height = random.integers([0, 0, 1, 1], [8, 2, 5, 3]).tolist()
        return (x, x + width) if kind == "spans" else (x, y, width, height), random.choice([*"AAB"])

    return [
        [[mark() for _ in range(random.integers(4))] for _ in range(random.integers(*raters))]
        for _ in range(n)
    ]


def number(result, metric, weights=None, klass=None, **where):
    rows = result.metrics.filter(pl.col("class").eq_missing(klass), metric=metric, **where)
    rows = rows if where.get("rater_a") else rows.filter(pl.col("rater_a").is_null())
    return (rows.filter(weights=weights) if weights else rows).row(named=True)


@KINDS
def test_the_split_and_the_ratios_equal_brute_force(kind, monkeypatch):
    monkeypatch.setattr(panels, "_MARKS_AT_ONCE", 1_000)  # in several batches
    cases = random_cases(kind, 150)
    result = measure(plain.table(kind, cases), scale=kind)
    counts, ious = plain.split(cases)
    for row in result.marks.to_dicts():
        wanted = [counts[row["class"], column] for column in ("n_marks", *plain.OUTCOMES)]
        assert [row[column] for column in ("n_marks", *plain.OUTCOMES)] == wanted
        f1 = result.summary.filter(pl.col("class").eq_missing(row["class"]))
        assert f1["value", "n_cases"].row() == (wanted[1] / wanted[0], 150)
    assert set(result.marks["class"]) == {None, "A", "B"}
    if kind == "boxes":
        assert number(result, "mean_iou")["value"] == pytest.approx(np.mean(ious), abs=1e-9)


@pytest.mark.parametrize("kind", ["spans", pytest.param("boxes", marks=pytest.mark.thorough)])
@FEW
@given(data=st.data())
def test_order_and_names_change_nothing(kind, data):
    cases = data.draw(plain.cases(kind))
    shuffled = [
        [data.draw(st.permutations(answer)) for answer in data.draw(st.permutations(panel))]
        for panel in data.draw(st.permutations(cases))
    ]
    one, other = (
        measure(plain.table(kind, each, "abc defghij"), scale=kind) for each in (cases, shuffled)
    )
    assert one.marks.equals(other.marks)
    pooled = (each.metrics.filter(pl.col("rater_a").is_null()).sort(KEYS) for each in (one, other))
    assert next(pooled).equals(next(pooled))


@pytest.mark.parametrize("klass", [None, "A", "B"])
def test_alpha_is_the_librarys_over_the_characters(klass):
    cases, text = random_cases("spans", 40, seed=1), "ab cd\u3000efg\nhi"
    result = measure(plain.table("spans", cases, text), scale="spans")

    def value(answer, at):
        classes = {name for (start, end), name in answer if start <= at < end}
        return klass in classes if klass else ("A" in classes) + 2 * ("B" in classes)

    columns = [
        [value(answer, at) for answer in panel] + [np.nan] * (4 - len(panel))
        for panel in cases
        for at, character in enumerate(text)
        if not character.isspace()
    ]
    wanted = krippendorff.alpha(np.array(columns, dtype=float).T, level_of_measurement="nominal")
    assert number(result, "krippendorff_alpha", klass=klass)["value"] == pytest.approx(
        wanted, abs=1e-9
    )


def test_without_the_text_there_is_no_alpha_and_without_marks_no_f1():
    result = measure(plain.table("spans", [[[], []]] * 3), scale="spans")
    assert result.metrics["metric", "status", "n_cases"].unique().rows() == [("f1", "undefined", 3)]


def test_a_sample_weight_counts_a_case_that_many_times():
    cases = random_cases("boxes", 30)
    weights = pl.when(pl.col("case_id").is_in(["c0", "c1", "c2"])).then(3).otherwise(1)
    weighted = plain.table("boxes", cases).with_columns(sample_weight=weights)
    repeated = plain.table("boxes", [*cases, *cases[:3] * 2])
    a, b = (number(measure(each, scale="boxes"), "f1") for each in (weighted, repeated))
    assert a["weighted"] and a["n_cases"] == 30 and a["value"] == pytest.approx(b["value"])


def test_the_interval_takes_the_case_as_its_unit():
    def width(n_cases, n_marks):
        """Half the cases agree on every mark, and the others on none."""
        marks = [((3 * at, 3 * at + 1), "A") for at in range(n_marks)]
        shifted = [((start + 1, end + 1), name) for (start, end), name in marks]
        cases = [[marks, marks], [marks, shifted]] * (n_cases // 2)
        row = number(measure(plain.table("spans", cases), scale="spans"), "f1", "exact")
        return row["ci_high"] - row["ci_low"]

    assert width(40, 25) == pytest.approx(width(40, 1), rel=0.1)
    assert width(1000, 1) == pytest.approx(2 * 1.96 * 0.5 / 1000**0.5, rel=0.01)


@KINDS
def test_raters_and_a_model_are_scored_against_the_reference_and_the_people(kind):
    cases = random_cases(kind, 40, raters=(5, 6))
    result = measure(
        plain.table(kind, cases), scale=kind, roles={"model": ["r3"], "reference": ["r4"]}
    )

    def check(rater, others, **where):
        couples = [(panel[rater], panel[other]) for panel in cases for other in others]
        agreed = plain.split(couples)[0]["A", "n_agreed"] / 2
        own, theirs = (sum(c == "A" for each in couples for _, c in set(each[at])) for at in (0, 1))
        wanted = {
            "precision": agreed / own,
            "recall": agreed / theirs,
            "f1": 2 * agreed / (own + theirs),
        }
        for metric, value in wanted.items():
            found = number(result, metric, klass="A", rater_a=f"r{rater}", **where)
            assert found["value"] == pytest.approx(value)

    check(0, [4], comparison="reference")
    check(3, [4], comparison="reference")
    check(3, [0, 1, 2], comparison="model")
    among = plain.split([couple for panel in cases for couple in combinations(panel[:3], 2)])[0]
    judge = result.judges.row(named=True)
    assert judge["human_alpha"] == pytest.approx(among[None, "n_agreed"] / among[None, "n_marks"])
    assert judge["ci_low"] < judge["difference"] < judge["ci_high"] and judge["n_humans"] == 3


@pytest.mark.parametrize(("copies", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_model_passes_the_test_only_if_it_marks_as_people_do(copies, verdict):
    truths = [[((at % 5, at % 5 + 2), "A"), ((9, 12), "B")] for at in range(60)]
    cases = [
        [truth[:1] if at % 6 == rater else truth for rater in range(3)] + [truth[copies ^ 1 :]]
        for at, truth in enumerate(truths)
    ]
    result = measure(plain.table("spans", cases), scale="spans", roles={"model": ["r3"]})
    assert result.judges["verdict"].item() == verdict


def test_spellings_of_a_class_are_one_class():
    cells = [
        [{"start": 0, "end": 2, "label": name} for name in names]
        for names in (["PER", "per"], ["Per "])
    ]
    rows = [{"case_id": 1, "rater": at, "label": json.dumps(each)} for at, each in enumerate(cells)]
    assert measure(rows, scale="spans").marks["n_marks", "n_agreed"].rows() == [(2, 2)] * 2


def test_sums_of_floats_are_the_same_in_any_order_and_any_parts():
    random = np.random.default_rng(0)
    values = random.random(500) * 10.0 ** random.integers(-3, 9, 500)
    keys = pl.DataFrame({"weight": np.ones(500), "cluster": np.zeros(500, dtype=np.int64)})

    def total(*parts):
        rows = pl.concat(sum_figures(keys[: len(part)], {1: part}, [[1]]) for part in parts)
        rows = rows.group_by(pl.exclude("n")).agg(pl.sum("n"))
        found = read_moments(rows, np.zeros(rows.height, dtype=np.int64), 1)
        return found.total(1).item(), found.product({1: 1}, {1: 1}).item()

    assert total(values) == total(*np.array_split(random.permutation(values), 7))
    assert total(values) == pytest.approx((values.sum(), values @ values), rel=1e-12)


def test_two_models_are_compared_on_the_cases_that_both_marked():
    truth, half = [((0, 2), "A"), ((5, 7), "A")], [((0, 2), "A")]
    cases = [[truth, half if at < 30 else truth, half if at > 35 else truth] for at in range(40)]
    result = measure(plain.table("spans", cases), scale="spans", roles={"model": ["r1", "r2"]})
    row = result.judge_comparisons.row(named=True)
    assert (row["n_cases"], row["n_fixed"], row["n_broken"]) == (40, 30, 4)
    assert (row["kappa_a"], row["kappa_b"]) == pytest.approx((100 / 130, 152 / 156))
    assert 0 < row["ci_low"] < row["difference"] < row["ci_high"]


def test_repeated_calls_share_their_case():
    truth = [((0, 2), "A")]
    rows = plain.table("spans", [[truth, truth, []], [truth, truth]])
    rows = rows.with_columns(pl.col("rater").replace("r2", "r1"))
    result = measure(rows, scale="spans", roles={"model": ["r1"]})
    assert number(result, "recall", rater_a="r1")["value"] == 0.75
