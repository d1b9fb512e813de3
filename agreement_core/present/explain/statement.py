"""The whole explanation as plain data, for the terminal and the report alike."""

import json
from dataclasses import dataclass

import polars as pl

from agreement_core.config import Config, Question
from agreement_core.model.coefficients import coefficient
from agreement_core.present.explain.arithmetic import Step, work_out
from agreement_core.present.explain.facts import facts
from agreement_core.present.explain.grids import MOST_LABELS_SHOWN, Grid, grids
from agreement_core.present.explain.members import ambiguous
from agreement_core.present.explain.pair_table import read_table
from agreement_core.present.explain.wanted import (
    KEY,
    SCOPE,
    Row,
    Wanted,
    find_number,
    find_question,
    related,
)
from agreement_core.present.sentences import estimate
from agreement_core.store.results import ResultsFile
from agreement_core.support.text import counted, listed


@dataclass(frozen=True)
class Explanation:
    title: str
    number: Row  # as published in `metrics`
    facts: dict[str, str]
    grids: list[Grid]
    steps: list[Step]
    notes: list[str]


def explain(results: ResultsFile, wanted: Wanted) -> Explanation:
    """Uses nothing but the published results, so it works for any run."""
    question = find_question(results, wanted)
    number = find_number(results, question, wanted)
    run = related(results, "runs", number, "run_id").row(0, named=True)
    table = read_table(results, number, question, _settings(run, question))
    steps = list(work_out(number, table, _n_classes(results, number)))
    fits = table is not None and len(table.used) <= MOST_LABELS_SHOWN

    notes = related(results, "notes", number, *SCOPE)["note"].to_list()
    if table and not fits:
        notes.append(
            f"The count table has {len(table.used):,} labels, too many to show. Its cells are in "
            "`confusion`, and in `workings` where panels are unequal or cases are weighted."
        )
    if question["scale"] == "multilabel" and (names := ambiguous(question["classes"])):
        notes.append(
            f"Results write {listed(names)} just as they write a set of other classes, so these "
            "steps may not give the published number, which tells the two apart."
        )
    if not all(step.filled_in for step in steps):
        notes.append("Steps without figures need the labels themselves, which results do not hold.")
    if number["status"] == "undefined":
        notes.append("Its formula divides by zero here, so it has no value: neither 0 nor 1.")
    return Explanation(
        title=f"{coefficient(number)}: {estimate(number, '95% interval ')}, "
        f"on {counted(number['n_cases'], 'case')}",
        number=number,
        facts=facts(number, question, run, _coverage(results, number)),
        grids=list(grids(number, table)) if table and fits else [],
        steps=steps,
        notes=notes,
    )


def _settings(run: Row, question: Row) -> Question:
    """As they were in that run."""
    config = Config(questions=json.loads(run["config"]).get("questions", {}))
    return config.question(question["question"]).model_copy(update={"scale": question["scale"]})


def _coverage(results: ResultsFile, number: Row) -> Row:
    """A reference or a model is set against first-pass labels, so it shares their coverage."""
    comparison = "current" if number["comparison"] == "current" else "independent"
    return related(results, "coverage", number | {"comparison": comparison}, *KEY).row(
        0, named=True
    )


def _n_classes(results: ResultsFile, number: Row) -> int:
    """As the run counted them, unused ones included: Brennan and Prediger expect 1 / classes."""
    even = number | {"metric": "brennan_prediger", "weights": "nominal"}
    rows = related(results, "metrics", even, *KEY, "class", "metric", "weights")
    expected = rows.filter(pl.col("status") != "empty")["expected"]
    return round(1 / expected[0]) if len(expected) else 0
