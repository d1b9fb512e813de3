"""Two made-up scales, each defined in one place, go through the whole product."""

import datetime as dt
from collections import Counter
from itertools import combinations
from typing import ClassVar

import krippendorff
import numpy as np
import pytest

from agreement_core import AgreementError, measure
from agreement_core.config import Question
from agreement_core.model.answers import Answer, invalid
from agreement_core.model.coefficients import COEFFICIENTS, Coefficient, Rows
from agreement_core.model.coefficients.worked import Step, figure
from agreement_core.model.scales import SCALES, Measure, Scale, scale_for
from agreement_core.model.scales.base import Weighting
from agreement_core.model.scales.per_case import PerCaseScale
from agreement_core.stats.coefficients import Statistic
from agreement_core.stats.distances import Tabulated

POINTS = ["N", "E", "S", "W"]
VOCABULARY = 500


def turn(a, b):
    """Half a turn is a distance of 1."""
    return np.minimum((a - b) % 4, (b - a) % 4) / 2


def by_turn(scale):
    at = np.array([POINTS.index(label) for label in scale.labels])
    return Tabulated(1 - turn(at[:, None], at))


class Compass(Scale):
    """Scored from patterns, with a distance of its own."""

    name = "compass"
    weightings: ClassVar = {**Scale.weightings, "turn": Weighting("1 − half turns", by_turn)}
    alpha_weights: ClassVar = ["turn"]
    rater_weights = "turn"

    def check_classes(self):
        if self.settings.classes:
            raise ValueError("a compass has its own classes.")

    def parse(self, text):
        point = text[0].upper()
        return Answer("label", point) if point in POINTS else invalid("not a direction")


class WordOverlap(Coefficient):
    name, title = "word_overlap", "Word overlap"

    @staticmethod
    def formula(ratings):
        total, sums = ratings.grouped.total, ratings.case_sums
        return Statistic(total(sums["matched"]) / total(sums["words"]))

    def steps(self, number, table):
        yield Step(self.name, "matched words / words", None, figure(number["value"]))


class Transcript(PerCaseScale):
    """Scored from per-case sums, with a coefficient of its own."""

    name = "transcript"

    def case_sums(self, panel):
        words, matched = np.zeros((2, panel.n_rows))
        answers = [[] for _ in words]
        for row, label, amount in zip(panel.row, panel.label, panel.amount, strict=True):
            answers[row] += [set(self.labels[int(label)].split())] * int(amount)
        for row, given in enumerate(answers):
            for a, b in combinations(given, 2):
                words[row] += len(a) + len(b)
                matched[row] += 2 * len(a & b)
        return {"words": words, "matched": matched}

    def measures(self, rows):
        return [Measure("word_overlap")] if rows is Rows.POOLED else []

    def headline(self, n_raters):
        return Measure("word_overlap")


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    """Does what the `register` decorators do, for one test."""
    monkeypatch.setitem(SCALES, Compass.name, Compass)
    monkeypatch.setitem(SCALES, Transcript.name, Transcript)
    monkeypatch.setitem(COEFFICIENTS, WordOverlap.name, WordOverlap())


def rows_of(table):
    return [
        {
            "case_id": case,
            "rater": f"r{rater}",
            "label": label,
            "half": "ab"[case % 2],
            "labelled_at": str(dt.date(2026, 1, 1) + dt.timedelta(case // 10)),
        }
        for case, labels in enumerate(table)
        for rater, label in enumerate(labels)
    ]


def directions():
    rng = np.random.default_rng(0)
    return (rng.integers(4, size=(80, 1)) + rng.choice([0, 0, 0, 1, 2], (80, 3))) % 4


def spelled(codes):
    return np.array(["north", "East", "S", "w"])[codes].tolist()


def transcripts():
    rng = np.random.default_rng(0)
    said = [[f"w{n}" for n in rng.choice(VOCABULARY, 3, replace=False)] for _ in range(80)]
    return [[" ".join(sorted(words[: rng.integers(2, 4)])) for _ in "ab"] for words in said]


def headline(result, slice_value="all"):
    rows = result.summary.filter(slice_value=slice_value).to_dicts()
    return next(row for row in rows if row["class"] is None)


def test_a_new_scale_parses_its_cells_and_is_measured_with_its_distance():
    codes = directions()
    result = measure(rows_of([*spelled(codes), ["up"]]), scale="compass")
    expected = krippendorff.alpha(codes.T, level_of_measurement=lambda a, b, **_: turn(a, b))
    assert headline(result)["weights"] == "turn"
    assert headline(result)["value"] == pytest.approx(expected)
    assert set(result.summary["class"].drop_nulls()) == set(POINTS)
    assert "not a direction" in result.rejected_rows["reason"].item()


def test_a_scale_without_classes_is_measured_from_its_sums_in_every_slice():
    table = transcripts()
    result = measure(rows_of(table), scale="transcript", slices=["half"])
    for value, cases in [("all", table), ("a", table[::2])]:
        uses = [n for pair in cases for n in Counter(" ".join(pair).split()).values()]
        row = headline(result, value)
        assert row["value"] == pytest.approx(2 * uses.count(2) / sum(uses))
        assert row["value"] - 0.1 < row["ci_low"] < row["value"] < row["ci_high"] < 1
    assert set(result.metrics["metric"]) == {"word_overlap"}
    assert result.confusion.is_empty()


def test_sums_work_with_a_single_label():
    assert headline(measure(rows_of([["hello"] * 2] * 5), scale="transcript"))["value"] == 1


@pytest.mark.parametrize(
    ("scale", "table", "title", "explained"),
    [
        ("compass", spelled(directions()), "alpha (turn)", "half turns"),
        ("transcript", transcripts(), "Word overlap", "matched words / words"),
    ],
    ids=["patterns", "sums"],
)
def test_a_new_scale_is_run_reported_and_explained(campaign, scale, table, title, explained):
    campaign.configure(rest=f'[questions.label]\nscale = "{scale}"')
    campaign.write("labels.csv", rows_of(table))
    assert title in campaign.run().out
    assert title in (campaign.store / "report.html").read_text(encoding="utf-8")
    assert explained in campaign.cli("explain").out
    assert campaign.sql("SELECT count(*) FROM trend WHERE class IS NULL") == [(2,)]


def test_the_config_takes_its_names_and_checks_from_the_registry():
    rows = rows_of([["N", "N"]])
    with pytest.raises(AgreementError, match="'boxes', 'compass' or 'transcript'"):
        measure(rows, scale="dial")
    with pytest.raises(AgreementError, match="its own classes"):
        measure(rows, scale="compass", classes=["N"])


def test_identity_decides_which_declared_classes_are_the_same(monkeypatch):
    monkeypatch.setattr(SCALES["nominal"], "identity", lambda _, label: label)
    scale = scale_for("q", Question(classes=["a", "A"]), ["A"])
    assert scale.labels.to_list() == ["a", "A"]
    assert [scale.parse(text).label for text in "aA"] == ["a", "A"]


@pytest.mark.parametrize(("highest", "has_classes"), [(100, True), (101, False)])
def test_scores_from_0_to_100_are_still_classes(highest, has_classes):
    seen = [str(n) for n in range(highest + 1)]
    assert scale_for("label", Question(scale="interval"), seen).has_classes is has_classes
