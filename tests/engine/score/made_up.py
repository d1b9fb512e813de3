"""Counts from made-up labels, by plain loops that share no code with the product."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from agreement_core.config import Question
from agreement_core.engine.score import Counts

SLICE = ["slice_name", "slice_value"]
PAIR = ["rater_a", "rater_b", "label_a", "label_b"]
COLUMNS = {
    "cases": ["comparison", *SLICE, "pattern", "weight"],
    "pairs": ["comparison", *SLICE, *PAIR, "weight"],
    "by_rater": ["comparison", "rater", "label", "pattern", "weight"],
    "judged": [*SLICE, "model", "calls", "pattern", "reference", "weight"],
    "judged_by_rater": ["model", "calls", "rater", "rater_label", "pattern"],
}
TYPES = {**dict.fromkeys(["pattern", "calls", "k", "n"], pl.Int64), "weight": pl.Float64}


@dataclass
class Case:
    labels: dict[str, str]
    slices: dict[str, str] = field(default_factory=dict)
    weight: float = 1.0
    reference: str | None = None
    models: dict[str, str] = field(default_factory=dict)


def cases_of(table, names=None):
    """A case for each row of a (cases, raters) table, in which NaN or None is a gap."""

    def text(value):
        if isinstance(value, str):
            return value
        return names[int(value)] if names else repr(float(value)).removesuffix(".0")

    return [
        Case({f"r{at}": text(v) for at, v in enumerate(row) if v is not None and v == v})
        for row in table
    ]


def noisy_table(rng, n_cases, n_raters, shares, care=0.7, gaps=0.0):
    """Each rater gives the true class with probability `care`, and otherwise guesses."""
    shape = (n_cases, n_raters)
    truth = rng.choice(len(shares), (n_cases, 1), p=shares)
    table = np.where(rng.random(shape) < care, truth, rng.choice(len(shares), shape, p=shares))
    return np.where(rng.random(shape) < gaps, np.nan, table)


def counts_of(cases, **settings):
    numbers, counted = {}, {name: Counter() for name in COLUMNS}

    def pattern_of(labels):
        return numbers.setdefault(frozenset(Counter(labels).items()), len(numbers))

    for case in cases:
        if case.labels:
            for name, row in _rows(case, pattern_of):
                counted[name][row] += 1
    slices = {("independent", *where) for case in cases for where in _slices(case)}
    labels = {
        label
        for case in cases
        for label in (*case.labels.values(), *case.models.values(), case.reference)
    }
    return Counts(
        question="label",
        rubric_version="",
        settings=Question(**{"scale": "nominal", **settings}),
        labels=sorted(labels - {None}),
        raters=sorted({rater for case in cases for rater in case.labels}),
        patterns=frame(
            [(number, *entry) for pattern, number in numbers.items() for entry in pattern],
            ["pattern", "label", "k"],
        ),
        slices=frame(sorted(slices | {("independent", "all", "all")}), ["comparison", *SLICE]),
        **{
            name: frame([(*row, n) for row, n in counted[name].items()], [*columns, "n"])
            for name, columns in COLUMNS.items()
        },
    )


def frame(rows, columns):
    return pl.DataFrame(rows, {name: TYPES.get(name, pl.String) for name in columns}, orient="row")


def _slices(case):
    return [("all", "all"), *case.slices.items()]


def _rows(case, pattern_of):
    weight, pattern = case.weight, pattern_of(case.labels.values())
    for where in _slices(case):
        yield "cases", ("independent", *where, pattern, weight)
        for (a, label_a), (b, label_b) in combinations(sorted(case.labels.items()), 2):
            yield "pairs", ("independent", *where, a, b, label_a, label_b, weight)
        for model, label in case.models.items():
            yield "judged", (*where, model, pattern_of([label]), pattern, case.reference, weight)
        if case.reference is not None:
            for who, label in case.labels.items():
                pair = (who, "reference", label, case.reference)
                yield "pairs", ("reference", *where, *pair, weight)
    for rater, label in case.labels.items():
        yield "by_rater", ("independent", rater, label, pattern, weight)
        for model, judged in case.models.items():
            yield "judged_by_rater", (model, pattern_of([judged]), rater, label, pattern)


def number(scores, metric, weights="nominal", **where):
    """The one row of `metrics` that fits. By default: everything, pooled over the raters."""
    wanted = {"comparison": "independent", "slice_value": "all", "class": None}
    wanted |= {"metric": metric, "weights": weights}
    wanted |= {name.removesuffix("_"): value for name, value in where.items()}
    found = scores.metrics.filter(pl.col(name).eq_missing(value) for name, value in wanted.items())
    assert len(found) == 1, found
    return found.row(0, named=True)


def close(expected):
    return pytest.approx(expected, abs=1e-9)
