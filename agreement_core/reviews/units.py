"""What only a subject's own cases can tell. A night with nothing to review never reads them."""

from collections.abc import Collection

import polars as pl

from agreement_core.engine.align.slices import slice_columns
from agreement_core.engine.dictionary import CONFLICT, EVERYTHING, TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.patterns import find_patterns
from agreement_core.model.codes import LabelState, Role
from agreement_core.reviews.review import WHOLE, Subject
from agreement_core.reviews.window import IN_SCOPE, Daily, Window
from agreement_core.support.normalize import MEMBER_SEPARATOR, fold

_GIVEN = f"role = {Role.INDEPENDENT} AND first > {CONFLICT}"


def counts_without(window: Window, subjects: Collection[Subject]) -> Daily:
    """The counts less the cases of some slices and classes, and the labels of some raters.

    Rows that take cases back are appended, so the work grows with what is left out.
    """
    if not subjects or (units := _units_of(window, subjects)).is_empty():
        return window.daily
    labels = window.ledger.frame(
        f"""SELECT unit, rater, first AS label FROM ratings SEMI JOIN wanted USING (unit)
        WHERE case_no BETWEEN $low AND $high AND {_GIVEN}""",
        wanted=units.select("unit"),
        low=units["case_no"].min(),
        high=units["case_no"].max(),
    )
    parts = [window.daily, _count(window, units, labels, sign=-1)]
    raters = [term for subject, term in window.raters.items() if subject in subjects]
    others = labels.filter(~pl.col("rater").is_in(raters))
    others = others.join(units.filter("stays"), on="unit", how="semi")
    if not others.is_empty():
        panels = Groups.by([others["unit"]])
        patterns = find_patterns(others["label"], panels, window.ledger.dictionary)
        smaller = pl.DataFrame([others["unit"][panels.members()], patterns])
        parts.append(_count(window, units.drop("pattern").join(smaller, on="unit"), others, sign=1))
    return Daily(*(pl.concat(frames) for frames in zip(*parts, strict=True)))


def slices_reached(window: Window, subject: Subject) -> pl.DataFrame:
    """`slice_name` and `slice_value` of the slices that the subject has any case in."""
    columns = ", ".join([str(EVERYTHING), *slice_columns(window.config)])
    terms = window.query(
        f"""SELECT DISTINCT unnest([{columns}]) AS slice FROM units
        WHERE {IN_SCOPE} AND {_belongs(window, [subject])}"""
    )
    return window.ledger.dictionary.slices(terms["slice"]).drop("slice")


def usual_wait(window: Window, subject: Subject) -> int:
    """Days within which nine in ten second labels were both made and delivered."""
    waits = window.query(
        f"""WITH compared AS (
            SELECT case_no, question, rubric_version, case_version FROM units
            WHERE {IN_SCOPE} AND day >= $first AND n_labels > 1 AND {_belongs(window, [subject])}
        )
        SELECT greatest(max(day) - min(day), max(as_of) - min(as_of)) AS days
        FROM labels JOIN compared USING (case_no, question, rubric_version, case_version)
        LEFT JOIN published.runs ON run_id = first_run
        WHERE role = {Role.INDEPENDENT} AND state = {LabelState.LABEL}
        GROUP BY case_no, case_version""",
        first=window.days[0],
    )
    return int(waits.select(pl.col("days").quantile(0.9)).item() or 0)


def _units_of(window: Window, subjects: Collection[Subject]) -> pl.DataFrame:
    """One that `stays` is there only for a rater's sake."""
    columns = ", ".join(["unit, case_no, day, weight, pattern", *slice_columns(window.config)])
    takes_cases = [subject for subject in subjects if subject.kind != "rater"]
    return window.query(
        f"""SELECT {columns}, NOT {_belongs(window, takes_cases)} AS stays FROM units
        WHERE {IN_SCOPE} AND day BETWEEN $first AND $last AND pattern IS NOT NULL
            AND {_belongs(window, subjects)}""",
        first=window.days[0],
        last=window.days[-1],
    )


def _count(window: Window, units: pl.DataFrame, labels: pl.DataFrame, sign: int) -> Daily:
    n = (pl.len().cast(pl.Int64) * sign).alias("n")
    slices = [pl.lit(EVERYTHING, TERM), *map(pl.col, slice_columns(window.config))]
    cases = (units.group_by("day", s.alias("slice"), "pattern", "weight").agg(n) for s in slices)
    by_rater = labels.join(units, on="unit").group_by("day", "rater", "label", "pattern", "weight")
    return Daily(pl.concat(cases), by_rater.agg(n))


def _belongs(window: Window, subjects: Collection[Subject]) -> str:
    """SQL for whether a unit is one of any of the subjects. It holds only term numbers."""
    columns = dict(zip(map(fold, window.config.slices), slice_columns(window.config), strict=True))
    conditions = ["false"]
    for subject in subjects:
        if subject == WHOLE:
            conditions.append("true")
        elif subject in window.slices:
            conditions.append(f"{columns[fold(subject.slice_name)]} = {window.slices[subject]}")
        elif subject in window.raters:
            conditions.append(_has_rating(f"rater = {window.raters[subject]}"))
        elif subject.kind == "class" and (labels := _labels_with(window, subject.name)):
            conditions.append(_has_rating(f"first IN {labels}"))
    return f"({' OR '.join(conditions)})"


def _labels_with(window: Window, klass: str) -> list[int]:
    rows = window.labels.iter_rows()
    return [term for term, label in rows if fold(klass) in fold(label).split(MEMBER_SEPARATOR)]


def _has_rating(condition: str) -> str:
    return f"unit IN (SELECT unit FROM ratings WHERE {_GIVEN} AND {condition})"
