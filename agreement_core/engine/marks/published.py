"""Compares spans or boxes as the results show them, in JSON lists."""

import numpy as np
import polars as pl

from agreement_core.engine.groups import Groups
from agreement_core.model.marks import from_json
from agreement_core.stats.arrays import Ints
from agreement_core.stats.marks import Marks, count_agreed, pair_marks, sorted_distinct
from agreement_core.support.normalize import fold


def disputed_marks(
    kind: str, answers: pl.Series, one: Ints, other: Ints, least_iou: float
) -> tuple[Ints, Ints]:
    """Returns how many marks `answers[one]` and `answers[other]` have, and how many not agreed."""
    if not len(one):
        return one, one
    sizes, regions, names = from_json(kind, answers)
    if not len(names):
        return np.zeros_like(one), np.zeros_like(one)
    # Each answer keeps its own spelling of a class.
    klass = Groups.of_texts(names.replace({name: fold(name) for name in names.unique()})).index
    answer = np.repeat(np.arange(len(sizes)), sizes)
    kept = sorted_distinct(answer, regions, klass)
    marks = Marks(np.bincount(answer[kept], minlength=len(sizes)), regions[kept], klass[kept])
    n_marks, n_agreed = count_agreed(marks, one, other, pair_marks(marks, one, other, least_iou))
    return n_marks, n_marks - n_agreed
