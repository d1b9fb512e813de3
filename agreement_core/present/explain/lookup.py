"""Finds the one row of `metrics` that the options of `agreement explain` ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from agreement_core.config import Question
from agreement_core.errors import UsageError, nearest
from agreement_core.model.scales import Scale, scale_for
from agreement_core.store.results import ResultsFile
from agreement_core.support.normalize import fold, fold_slice
from agreement_core.support.text import listed

Row = dict[str, Any]

SCOPE = ("run_id", "question", "rubric_version")
KEY = (*SCOPE, "comparison", "slice_name", "slice_value")


@dataclass(frozen=True)
class Wanted:
    """The number to explain. Omitted fields default to the latest run's overall headline."""

    run: int | None = None
    question: str | None = None
    rubric: str | None = None
    slice_name: str = "all"
    slice_value: str = "all"
    klass: str | None = None
    raters: tuple[str, str] | None = None
    comparison: str | None = None
    metric: str | None = None
    weights: str | None = None


def related(results: ResultsFile, table: str, row: Row, *columns: str) -> pl.DataFrame:
    """Returns the rows of a result table that equal `row` in these columns."""
    same = " AND ".join(f"{column} IS NOT DISTINCT FROM ${column}" for column in columns)
    return results.sql(f"FROM {table} WHERE {same}", **{column: row[column] for column in columns})


def find_run(results: ResultsFile, run_id: int | None) -> Row:
    """Returns the row of `runs` with this id, or else the latest."""
    runs = results.sql("SELECT run_id FROM runs ORDER BY as_of, run_id")["run_id"].to_list()
    if run_id is not None and run_id not in runs:
        raise UsageError(f"There is no run {run_id}. Give --run a number from 1 to {max(runs)}.")
    return related(results, "runs", {"run_id": run_id or runs[-1]}, "run_id").row(0, named=True)


def find_question(results: ResultsFile, wanted: Wanted) -> Row:
    """Returns the wanted row of `questions`, by default under the newest rubric version."""
    run_id = find_run(results, wanted.run)["run_id"]
    rows = related(results, "questions", {"run_id": run_id}, "run_id")
    if rows.is_empty():
        raise UsageError(f"Run {run_id} had no labels, so it published no numbers.")
    rows = _named(rows, "question", wanted.question, "--question")
    if rows["question"].n_unique() > 1:
        raise UsageError(f"Choose one with --question: {_choices(rows['question'])}.")
    rows = _named(rows, "rubric_version", wanted.rubric, "--rubric")
    return rows.sort("is_newest_rubric").row(-1, named=True)


def find_number(results: ResultsFile, question: Row, wanted: Wanted) -> Row:
    """Returns the wanted row of `metrics`, or raises UsageError with the choices."""
    narrowed = ["slice_name"] * (wanted.slice_name == "all")  # other names need folding first
    whole = question | {"slice_name": "all"}
    rows = related(results, "metrics", whole, *SCOPE, *narrowed)
    rows = _named(rows, "slice_name", wanted.slice_name, "--slice")
    rows = _named(rows, "slice_value", wanted.slice_value, "--slice", fold_slice)
    rows = _named(rows, "class", wanted.klass, "--class", _scale_of(question).identity)
    rows = _named(rows, "comparison", wanted.comparison, "--comparison")
    rows = _between(rows, wanted.raters) if wanted.raters else rows
    rows = _named(rows, "metric", wanted.metric, "--metric")
    rows = _named(rows, "weights", wanted.weights, "--weights")
    if wanted.klass is None:
        if not rows["class"].has_nulls():
            raise UsageError(f"Choose one with --class: {_choices(rows['class'])}.")
        rows = rows.filter(pl.col("class").is_null())

    metric, weights = (
        related(results, "summary_history", whole, *SCOPE, "slice_name")
        .filter(pl.col("class").is_null())["metric", "weights"]
        .row(0)
    )
    rows = _preferring(rows, "comparison", "independent", "reference")
    rows = _preferring(rows, "metric", metric, "cohen_kappa", "f1")
    rows = _preferring(rows, "weights", weights, "quadratic", "nominal")
    if rows["rater_a"].has_nulls():  # the F1 of marks is both pooled and given for each pair
        rows = rows.filter(pl.col("rater_a").is_null())
    if len(rows) > 1 and rows["metric", "comparison"].row(0) == (metric, "independent"):
        # A pairwise headline has other pairs beside it only where a name is stray.
        pairs_of_all = related(results, "metrics", whole, *SCOPE, "slice_name")
        pairs_of_all = pairs_of_all.filter(metric=metric, comparison="independent")
        main = pairs_of_all.top_k(1, by="n_cases")
        rows = rows.join(main, on=["rater_a", "rater_b"], how="semi")
    if len(rows) > 1:
        pairs = rows["rater_a"] + " " + rows["rater_b"]
        raise UsageError(f"Choose a pair with --raters: {_choices(pairs)}.")
    return rows.row(0, named=True)


def _scale_of(question: Row) -> Scale:
    """Returns the scale of a row of `questions`, taking its published classes as declared."""
    settings = Question.model_construct(scale=question["scale"], classes=tuple(question["classes"]))
    return scale_for(question["question"], settings)


def _named(
    rows: pl.DataFrame, column: str, name: str | None, flag: str, key: Callable[[str], str] = fold
) -> pl.DataFrame:
    """Keeps the rows whose `column` is `name`, if one is given. `flag` is the option to blame."""
    if name is None:
        return rows
    known = rows[column].drop_nulls().unique().to_list()
    found = [spelling for spelling in known if key(spelling) == key(name)]
    if not found:
        hint = nearest(name, known) or "Leave it out."
        raise UsageError(f"No published number fits '{name}' for {flag} here. {hint}")
    return rows.filter(pl.col(column).is_in(found))


def _between(rows: pl.DataFrame, raters: tuple[str, str]) -> pl.DataFrame:
    """Keeps the rows of this pair of raters, named in either order."""
    pairs = rows["rater_a", "rater_b"].drop_nulls().unique()
    for a, b in pairs.iter_rows():
        if {fold(a), fold(b)} == set(map(fold, raters)):
            return rows.filter(rater_a=a, rater_b=b)
    hint = nearest(" ".join(sorted(raters)), pairs["rater_a"] + " " + pairs["rater_b"])
    raise UsageError(
        f"No number is published for --raters {' '.join(raters)} here. "
        + (hint or "With many raters, pairs are scored only over all cases and classes.")
    )


def _preferring(rows: pl.DataFrame, column: str, *values: str) -> pl.DataFrame:
    """Keeps the rows with the first of `values` that `column` holds, or else with its least."""
    best = next((value for value in values if value in rows[column]), rows[column].min())
    return rows.filter(pl.col(column) == best)


def _choices(names: pl.Series) -> str:
    return listed(names.unique().sort(), most=12)
