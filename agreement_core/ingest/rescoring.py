"""Tells a model's new run on the same cases from an export that repeats its old one.

Without times, a call that gives last night's label is the very same row again. Matching it with the
stored one would leave only the changed cases to tonight, and make the model look far worse.
"""

from collections.abc import Callable

import polars as pl

from agreement_core.errors import RefusedFileError
from agreement_core.ingest.mapping import Mapped

_WHO = ["case_id", "question", "case_version", "rubric_version", "rater"]
IS_UNTIMED_CALL = (pl.col("role") == "model") & pl.col("labelled_at").is_null()


def is_rescoring(now: list[Mapped], before: Callable[[], list[Mapped]]) -> bool:
    """Tells whether a model's label with no time has given way to another on the same case.

    `before` maps the earlier content. It is called only if this one has such labels.
    """
    if (new := _calls(now)).is_empty():
        return False
    try:
        old = _calls(before())
    except RefusedFileError:  # under today's config it holds no labels
        return False
    old = old.drop_nulls("label").join(new, on=_WHO, how="semi")
    both = old.join(new, on=[*_WHO, "label"], how="left", suffix="_now")
    return bool((both["n"] > both["n_now"].fill_null(0)).any())


def _calls(mapped: list[Mapped]) -> pl.DataFrame:
    rows = pl.concat(each.labels.filter(IS_UNTIMED_CALL) for each in mapped)
    return rows.group_by(*_WHO, "label").len("n")
