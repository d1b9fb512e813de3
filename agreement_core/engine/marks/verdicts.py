"""What aligning needs to know of a case's marks: how disputed they are, and their majority."""

import numpy as np
import polars as pl

from agreement_core.engine.answers import are_answers
from agreement_core.engine.dictionary import TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparer, Comparers, Panels
from agreement_core.engine.patterns import find_patterns
from agreement_core.engine.stand_ins import with_stand_ins
from agreement_core.model.codes import Basis
from agreement_core.model.marks import WORST_GRADE, Listed, as_labels, to_json
from agreement_core.stats.arrays import Flags, sums
from agreement_core.stats.marks import group_marks


def with_grades(
    units: pl.DataFrame, first_pass: pl.DataFrame, comparers: Comparers
) -> pl.DataFrame:
    """Sets `disagrees` and `pattern` of the units with marks, by how many of those are disputed.

    `first_pass` has `unit, label`. A unit without a pattern is not compared, and stays as it is.
    """
    compared = first_pass.filter(units["pattern"].is_not_null()[first_pass["unit"]])
    for comparer, rows in comparers.batches(units, compared):
        panels, dictionary = comparer.panels(rows), comparer.dictionary
        marks, agreed = panels.per_case
        grade = np.ceil(WORST_GRADE * (marks - agreed) / np.maximum(marks, 1)).astype(np.int64)
        labels = with_stand_ins(rows["label"], dictionary, pl.Series(grade[panels.case]))
        patterns = find_patterns(labels, Groups(panels.case, len(grade)), dictionary)
        at = rows["unit"].unique(maintain_order=True)
        units = _with(units, at, pattern=patterns, disagrees=pl.Series(grade > 0))
    return units


def with_majorities(
    verdicts: pl.DataFrame, units: pl.DataFrame, votes: pl.DataFrame, comparers: Comparers
) -> pl.DataFrame:
    """Replaces the verdicts that `votes` on marks decide. Those have `unit, label`.

    The label has the marks that most votes have. A mark that exactly half have leaves the case
    unresolved, as a tie on one class does a set. `n_for` counts the votes with just those marks.
    """
    is_by_vote = verdicts["basis"].is_in([Basis.SINGLE, Basis.UNANIMOUS])  # as stand-ins are alike
    for comparer, rows in comparers.batches(units, votes.filter(is_by_vote[votes["unit"]])):
        found = _majorities(comparer, rows)
        verdicts = _with(verdicts, found["unit"], **found.drop("unit").to_dict())
    return verdicts


def with_agreement(calls: pl.DataFrame, units: pl.DataFrame, comparers: Comparers) -> pl.DataFrame:
    """Sets `agrees` of each call with marks: whether all agree with its case's label."""
    standard = units["label"][calls["unit"]]
    both = calls.select("unit", "label", standard=standard).with_row_index("call")
    both = both.filter(are_answers(calls["label"]), are_answers(standard))
    # Each call and its standard are compared as if they were a case of their own.
    rows = pl.concat(both.select(unit="call", label=side) for side in ("label", "standard"))
    for comparer, part in comparers.batches(units[["question"]][calls["unit"]], rows):
        marks, agreed = comparer.panels(part).per_case
        calls = _with(
            calls, part["unit"].unique(maintain_order=True), agrees=pl.Series(marks == agreed)
        )
    return calls


def _with(rows: pl.DataFrame, at: pl.Series, **values: pl.Series) -> pl.DataFrame:
    """Returns the rows with new values in some places, which are in order."""
    return rows.with_columns(rows[name].clone().scatter(at, new) for name, new in values.items())


def _majorities(comparer: Comparer, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns `unit, label, basis, n_for` for each unit in a batch of votes."""
    panels = comparer.panels(rows)
    marks, n_cases = panels.answers.marks, len(panels.sizes)
    case, leader = panels.case[marks.answer], group_marks(marks, panels.agreed)
    lead = 2 * np.bincount(leader, minlength=len(leader)) - panels.sizes[case]
    n_marks, n_agreed = panels.per_case
    is_tied = sums(case, lead == 0, n_cases) > 0
    basis = np.select(
        [panels.sizes == 1, is_tied, n_agreed == n_marks],
        [Basis.SINGLE, Basis.UNRESOLVED, Basis.UNANIMOUS],
        Basis.MAJORITY,
    )
    units = Groups(panels.case, n_cases)
    labels = units.min(rows["label"])
    is_new = (labels != units.max(rows["label"])).to_numpy() & ~is_tied
    labels = labels.scatter(np.flatnonzero(is_new), _merged(comparer, panels, lead > 0, is_new))
    n_kept, in_kept = sums(case, lead > 0, n_cases), (lead > 0)[leader]
    has_all = sums(marks.answer, in_kept, rows.height) == n_kept[panels.case]
    is_for = has_all & (marks.sizes == n_kept[panels.case]) & ~is_tied[panels.case]
    return pl.DataFrame(
        {
            "unit": rows["unit"][units.members()],
            "label": labels.scatter(np.flatnonzero(is_tied), None).cast(TERM),
            "basis": basis.astype(np.uint8),
            "n_for": sums(panels.case, is_for, n_cases).astype(np.int32),
        }
    )


def _merged(comparer: Comparer, panels: Panels, is_kept: Flags, cases: Flags) -> pl.Series:
    """Returns for each of some `cases` the term of an answer that has its kept marks."""
    kind, marks, classes = panels.answers[:3]
    case = panels.case[marks.answer]
    kept = np.flatnonzero(is_kept & cases[case])
    kept = kept[np.lexsort((marks.klass[kept], *marks.regions[kept].T[::-1], case[kept]))]
    sizes = np.bincount(case[kept], minlength=len(cases))[cases]
    names = comparer.dictionary.decode(classes).gather(marks.klass[kept])
    lists = to_json(kind, Listed(sizes, marks.regions[kept], names))
    return comparer.dictionary.answers.encode(as_labels(kind, lists))
