"""Builds the explanation of one number as plain data, which the terminal and the report show."""

import json
from dataclasses import dataclass

from agreement_core.config import Config, Question
from agreement_core.model.coefficients import COEFFICIENTS, coefficient
from agreement_core.model.coefficients.worked import Step
from agreement_core.model.scales import SCALES
from agreement_core.present.explain.lookup import (
    KEY,
    SCOPE,
    Row,
    Wanted,
    find_number,
    find_question,
    related,
)
from agreement_core.present.explain.marks import explain_marks
from agreement_core.present.explain.tables import MOST_LABELS_SHOWN, Grid, grids, read_table
from agreement_core.present.sentences import LEFT_OUT, estimate, or_gold
from agreement_core.store.results import ResultsFile
from agreement_core.support.text import counted, listed


@dataclass(frozen=True)
class Explanation:
    """One number, with where it comes from, its count tables, its arithmetic and its notes."""

    title: str
    number: Row  # as published in `metrics`
    facts: dict[str, str]
    grids: list[Grid]
    steps: list[Step]
    notes: list[str]


def explain(results: ResultsFile, wanted: Wanted) -> Explanation:
    """Explains the wanted number. It reads only published results, so it works for any run."""
    question = find_question(results, wanted)
    number = find_number(results, question, wanted)
    run = related(results, "runs", number, "run_id").row(0, named=True)
    table = read_table(results, number, question, _settings(run, question))
    is_empty = number["status"] == "empty"
    steps = [] if is_empty else list(COEFFICIENTS[number["metric"]].steps(number, table))
    shown = list(grids(number, table)) if table and len(table.used) <= MOST_LABELS_SHOWN else []
    if SCALES[question["scale"]].has_marks and not is_empty:
        shown, steps = explain_marks(results, number)

    notes = related(results, "notes", number, *SCOPE)["note"].to_list()
    if table and not shown:
        notes.append(
            f"The count table has {len(table.used):,} labels, too many to show. Its cells are in "
            "`confusion`, and in `workings` where panels are unequal or cases are weighted."
        )
    if names := SCALES[question["scale"]].ambiguous_classes(question["classes"]):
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
        grids=shown,
        steps=steps,
        notes=notes,
    )


def _settings(run: Row, question: Row) -> Question:
    """Returns the question's settings as they were in that run."""
    config = Config(questions=json.loads(run["config"]).get("questions", {}))
    settings = config.question(question["question"], question["rubric_version"])
    return settings.model_copy(update={"scale": question["scale"]})


def _coverage(results: ResultsFile, number: Row) -> Row:
    """Returns the number's row of `coverage`. References and models use that of `independent`."""
    comparison = "current" if number["comparison"] == "current" else "independent"
    return related(results, "coverage", number | {"comparison": comparison}, *KEY).row(
        0, named=True
    )


_MOST_NAMES = 25

_PAIRING = {
    "independent": "each rater's earliest independent label",
    "current": "each rater's latest label, discussed ones included",
    "reference": "a person's first label or a model's latest calls, against the latest reference",
    "model": "the model's latest calls, against each independent rater's earliest label, with "
    "their tables summed",
}
_INTERVALS = {
    "beta": "95%: Beta quantiles with the delta-method variance and a small prior",
    "f": "95%: from the F distribution of the mean squares, which takes scores to be normal",
    None: "none, as there is no value",
}


def facts(number: Row, question: Row, run: Row, coverage: Row) -> dict[str, str]:
    """Returns the number's run, cases, raters and rules, each under its heading."""
    where = f"the cases where {number['slice_name']} = {number['slice_value']}"
    raters = [number["rater_a"], number["rater_b"]] if number["rater_a"] else question["raters"]
    classes = listed(question["classes"], _MOST_NAMES) or "none"
    if number["class"] is not None:
        classes = f"'{number['class']}' against the rest of {classes}"
    weighting = SCALES[question["scale"]].weightings[number["weights"]]
    description = weighting.description.replace("`iou`", f"{_settings(run, question).iou:g}")
    weights = f"{number['weights']}: {description}"
    is_model = (
        number["comparison"] in ("model", "reference")
        and number["rater_a"] not in question["raters"]
    )
    weights_from = "sample_weight" + ", or else by a model's label" * is_model
    is_icc = COEFFICIENTS[number["metric"]].needs_numbers
    return {
        "Run": f"{run['run_id']}, as of {run['as_of']}, status {run['status']}",
        "Question": f"{question['question']} ({question['scale']})",
        "Rubric version": question["rubric_version"] or "none given",
        "Population": f"{'all cases' if number['slice_name'] == 'all' else where}: "
        f"{coverage['n_cases']:,} seen, {number['n_cases']:,} compared for this number",
        "Sample": (run["sample"] or "not stated; `sample` in the config says how cases were chosen")
        + (f"; weighted by {weights_from}" if number["weighted"] else ""),
        "Raters": listed(raters, _MOST_NAMES) or "none",
        "Classes": classes,
        "Pairing": f"{number['comparison']}: {_PAIRING[number['comparison']]}. "
        "Labels meet on case id, case version and rubric version",
        "Left out": _left_out(number, coverage, or_gold(json.loads(run["config"]))),
        "Weights": "none: an ICC reads the scores" if is_icc else weights,
        "Interval": _INTERVALS[number["ci_method"]],
        "Tool version": f"agreement {run['tool_version']}, config {run['config_hash']}",
    }


def _left_out(number: Row, coverage: Row, gold: str) -> str:
    """Describes the cases and labels that were read but do not count towards the number."""
    labels = ", ".join(f"{coverage[column]:,} {word}" for column, word in LEFT_OUT.items())
    if number["rater_a"] is None:
        lacking, n = "with fewer than two raters' labels", coverage["n_compared"]
    else:
        pair = f"'{number['rater_a']}' and '{number['rater_b']}'"
        lacking, n = f"without labels from both {pair}", number["n_cases"]
    is_among_raters = number["comparison"] not in ("reference", "model")
    whose = "labels" if is_among_raters else "independent labels"
    lacking += gold * is_among_raters
    return (
        f"{counted(coverage['n_cases'] - n, 'case')} {lacking} "
        f"({coverage['n_version_mismatch']:,} split across versions); {whose}: {labels}"
    )
