"""Which rows are published, on tables small enough to work by hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from agreement_core.engine.score import headline, score
from agreement_core.errors import ConfigError
from agreement_core.support.normalize import MEMBER_SEPARATOR
from tests.engine.score.made_up import Case, cases_of, close, counts_of, number

FLAGS = [["y", "y"]] * 3 + [["y", "n"]] * 2 + [["n", "y"]] + [["n", "n"]] * 14


def test_the_summary_counts_who_flagged():
    row = (
        score(counts_of(cases_of(FLAGS))).summary.filter(pl.col("class") == "y").row(0, named=True)
    )
    assert (row["metric"], row["n_cases"], row["n_any"], row["n_all"]) == ("cohen_kappa", 20, 6, 3)
    assert row["value"] == close((0.85 - 0.65) / 0.35)
    assert (row["percent_agreement"], row["specific_agreement"]) == close((0.85, 6 / 9))


def test_a_pairs_table_has_rater_a_down_the_side_and_the_pooled_one_is_symmetric():
    scores = score(counts_of(cases_of(FLAGS)))
    disputes = scores.confusion.filter(pl.col("label_a") != pl.col("label_b"))
    assert set(disputes["rater_a", "label_a", "n"].rows()) == {
        ("r0", "y", 2),
        ("r0", "n", 1),
        (None, "y", 3),
        (None, "n", 3),
    }
    assert scores.workings.is_empty()


def test_unequal_panels_are_tabled_apart_and_pool_their_pairs_for_specific_agreement():
    scores = score(counts_of(cases_of([["y", "y", "n"], ["y", "n", None], ["y", None, None]])))
    flagged = scores.workings.filter(label_a="y")["panel_size", "label_b", "n"]
    assert flagged.rows() == [(2, "n", 1), (3, "n", 2), (3, "y", 2)]
    assert number(scores, "specific_agreement", class_="y")["value"] == close(2 / 5)
    assert number(scores, "prevalence", class_="y")["value"] == close(3 / 5)


def test_one_class_leaves_kappa_undefined_and_raw_agreement_uncertain():
    scores = score(counts_of(cases_of([["y", "y"]] * 4)))
    for metric in ["cohen_kappa", "fleiss_kappa", "krippendorff_alpha", "gwet_ac", "conger_kappa"]:
        row = number(scores, metric)
        assert (row["status"], row["value"], row["expected"]) == ("undefined", None, 1)
    raw = number(scores, "percent_agreement")
    assert raw["value"] == 1
    assert raw["ci_low"] < 0.7


def test_a_slice_of_one_score_is_undefined_whatever_the_rounding():
    cases = cases_of([[0.1] * 3] * 7 + [[0.3, 0.7, 0.0]])
    for case in cases[:7]:
        case.slices, case.weight = {"kind": "flat"}, 1 / 0.3
    flat = score(counts_of(cases, scale="ratio")).metrics.filter(slice_value="flat")
    assert set(flat.filter(metric="krippendorff_alpha")["status"]) == {"undefined"}


def test_a_slice_with_nothing_compared_is_empty():
    lone = Case({"r0": "y"}, {"locale": "fr"})
    summary = score(counts_of([*cases_of(FLAGS), lone])).summary.filter(slice_value="fr")
    assert summary["class", "status", "value", "n_cases"].rows() == [(None, "empty", None, 0)]


def test_among_many_raters_only_pairs_that_share_twenty_cases_get_a_kappa():
    cases = cases_of(FLAGS) + [Case(dict.fromkeys("abcd", "n"), {"locale": "fr"})] * 19
    kappas = score(counts_of(cases)).metrics.filter(metric="cohen_kappa")
    assert kappas["slice_name", "class", "rater_a", "rater_b"].rows() == [("all", None, "r0", "r1")]


def test_current_labels_are_scored_beside_the_first_pass():
    first = counts_of(cases_of([*FLAGS, ["y", "y"]]))
    later = counts_of(cases_of([["y", "y"], ["n", "n"]]))
    renumbered = pl.selectors.by_name("pattern", require_all=False) + 100

    def both(name):
        renamed = pl.selectors.by_name("comparison", require_all=False).replace(
            "independent", "current"
        )
        return getattr(first, name).vstack(getattr(later, name).with_columns(renumbered, renamed))

    names = ["patterns", "cases", "pairs", "by_rater", "slices"]
    scores = score(replace(first, **{name: both(name) for name in names}))
    assert number(scores, "cohen_kappa", comparison="current")["value"] == 1
    assert number(scores, "conger_kappa", comparison="current")["n_cases"] == 2
    assert scores.summary.equals(score(first).summary)


@pytest.mark.parametrize(
    ("scale", "n_raters", "expected"),
    [
        ("nominal", 2, ("cohen_kappa", "nominal")),
        ("ordinal", 2, ("cohen_kappa", "quadratic")),
        ("interval", 2, ("krippendorff_alpha", "interval")),
        ("nominal", 3, ("krippendorff_alpha", "nominal")),
        ("ordinal", 3, ("krippendorff_alpha", "ordinal")),
        ("ratio", 3, ("krippendorff_alpha", "ratio")),
        ("multilabel", 2, ("krippendorff_alpha", "masi")),
    ],
)
def test_the_headline(scale, n_raters, expected):
    assert headline(counts_of(cases_of([[1] * n_raters]), scale=scale)) == expected


def test_order_comes_from_the_classes_or_from_numbers():
    table = np.array([[0, 1], [1, 1], [2, 1], [2, 2], [0, 0]])

    def kappa(names, **settings):
        scores = score(counts_of(cases_of(table, names), scale="ordinal", **settings))
        return number(scores, "cohen_kappa", "linear")["value"]

    words = ["low", "mid", "high"]
    assert kappa(words, classes=words) == kappa(["2", "9", "10"]) == close(6 / 11)


@pytest.mark.parametrize(
    ("scale", "label", "remedy"),
    [("ordinal", "low", "classes"), ("interval", "inf", "missing"), ("ratio", "-1", "interval")],
)
def test_labels_that_do_not_fit_the_scale_are_refused(scale, label, remedy):
    with pytest.raises(ConfigError, match=remedy):
        score(counts_of(cases_of([[label, "1"]]), scale=scale))


def test_two_empty_sets_agree_and_sets_are_shown_with_a_bar():
    scores = score(
        counts_of(cases_of([["", ""], [f"a{MEMBER_SEPARATOR}b"] * 2]), scale="multilabel")
    )
    assert number(scores, "krippendorff_alpha", "masi")["value"] == 1
    assert set(scores.confusion["label_a"]) == {"", "a|b"}
    assert scores.summary["class"].to_list() == [None, "a", "b"]


def test_icc_1_allows_gaps_and_the_others_take_complete_cases():
    complete = [[1, 2, 2], [4, 4, 6], [7, 9, 8]]
    scores = score(counts_of(cases_of([*complete, [3, 5, None]]), scale="interval"))
    without = score(counts_of(cases_of(complete), scale="interval"))
    assert number(scores, "icc_2") == number(without, "icc_2")
    between, within, k = (305 - 51**2 / 11 - 22 / 3) / 3, 22 / 3 / 7, (11 - 31 / 11) / 3
    found = number(scores, "icc_1")
    assert found["n_cases"] == 4
    assert found["value"] == close((between - within) / (between + (k - 1) * within))
