"""What aligning needs to know of a case's marks: how disputed they are, and their majority."""

import numpy as np
import polars as pl

from agreement_core.engine.dictionary import TERM
from agreement_core.engine.groups import Groups
from agreement_core.engine.marks.panels import Comparer, Panels
from agreement_core.model.codes import Basis
from agreement_core.model.marks import WORST_GRADE, Listed, as_labels, to_json
from agreement_core.stats.arrays import Flags, sums
from agreement_core.stats.marks import group_marks


def grades(comparer: Comparer, answers: pl.DataFrame) -> pl.DataFrame:
    """Returns each `unit` of rows of `unit, label` with its `grade`, which is 0 if all agree."""
    parts = [pl.DataFrame(schema={"unit": answers["unit"].dtype, "grade": pl.Int64})]
    for rows in comparer.in_batches(answers):
        marks, agreed = comparer.panels(rows).per_case
        grade = np.ceil(WORST_GRADE * (marks - agreed) / np.maximum(marks, 1)).astype(np.int64)
        parts.append(
            pl.DataFrame({"unit": rows["unit"].unique(maintain_order=True), "grade": grade})
        )
    return pl.concat(parts)


def majorities(comparer: Comparer, votes: pl.DataFrame) -> pl.DataFrame:
    """Returns `unit, label, basis, n_for` for rows of `unit, label`, of which there must be some.

    The label has the marks that most votes have. A mark that exactly half have leaves the case
    unresolved, as a tie on one class does a set. `n_for` counts the votes with just those marks.
    """
    return pl.concat(_majorities(comparer, rows) for rows in comparer.in_batches(votes))


def _majorities(comparer: Comparer, rows: pl.DataFrame) -> pl.DataFrame:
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
