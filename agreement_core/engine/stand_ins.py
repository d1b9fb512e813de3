"""Stand-ins for answers of spans or boxes, in the patterns and counts that hold labels.

No two such answers need be alike, so they would make those tables as large as the data.
"""

import polars as pl

from agreement_core.engine.answers import are_answers, has_answers
from agreement_core.engine.dictionary import STAND_IN, TERM, Dictionary
from agreement_core.engine.groups import Groups
from agreement_core.model.marks import BOXES, PART, SPANS, stand_in


def with_stand_ins(
    labels: pl.Series, dictionary: Dictionary, grades: pl.Series | None = None
) -> pl.Series:
    """Replaces each answer among some terms by the stand-in for its kind and its grade, or 0."""
    if not (len(dictionary.answers) and has_answers(labels)):
        return labels
    at = are_answers(labels).arg_true()
    is_boxes = dictionary.answers.labels(labels[at]).str.starts_with(PART + BOXES)
    keys = pl.DataFrame({"is_boxes": is_boxes}).with_columns(
        grade=0 if grades is None else grades[at]
    )
    alike = Groups.by([keys["is_boxes"].cast(pl.UInt8), keys["grade"]])
    terms = [
        dictionary.number(STAND_IN, stand_in(BOXES if is_box else SPANS, grade))
        for is_box, grade in keys[alike.members()].iter_rows()
    ]
    return labels.clone().scatter(at, pl.Series(terms, dtype=TERM)[alike.index])
