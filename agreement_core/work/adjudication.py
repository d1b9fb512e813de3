"""Gives the queue for adjudication the form in which a review's cases are exported."""

import polars as pl

from agreement_core.reviews.disputed import added_columns
from agreement_core.reviews.export import Disputes, first_pass
from agreement_core.work.labelled import UNIT
from agreement_core.work.queue import Work


def disputes(work: Work, blind: bool) -> Disputes:
    """Returns the queued cases with their text. If `blind`, nothing tells who said what."""
    labelled = work.labelled
    slices, shown = added_columns(labelled.results, labelled.config)
    questions = [labelled.questions[name] for name in work.rows["question"].unique().sort()]
    with_sets = [each.name for each in questions if each.scale.has_sets]
    details = labelled.results.sql(
        """SELECT * REPLACE (map_entries(labels) AS labels) FROM disagreements
        WHERE basis <> 'reference' AND question IN $questions""",
        questions=[each.name for each in questions],
    )
    rows = work.rows.select(UNIT).join(details, UNIT, "left", maintain_order="left")
    context = rows.select(*UNIT, *shown, *slices)
    if not blind:
        votes = rows.select(first_pass(pl.col("question").is_in(with_sets)))
        notes = work.rows.select("reason", pl.col("not_raters").list.join("|"))
        # A user's attribute of the same name gives way, since these are what the sheet is for.
        context = context.rename({name: f"{name}_" for name in notes.columns}, strict=False)
        context = votes.hstack(context.drop("first_pass", strict=False)).hstack(notes)
    rubrics = work.rows["question", "rubric_version"].unique().rows()
    return Disputes(
        context,
        [name for name in shown if name in context.columns],
        [r for q in questions for r in q.rubrics if (q.name, r["rubric_version"]) in rubrics],
        labelled.config,
    )
