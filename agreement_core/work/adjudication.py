"""Gathers the cases to adjudicate, from a review or from the queue, with what is to be shown."""

import polars as pl

from agreement_core.reviews.disputed import ReviewedCases, added_columns, disputes_of, first_pass
from agreement_core.schemas.cases import UNIT
from agreement_core.work.export import CasesToAdjudicate
from agreement_core.work.queue import WorkList


def of_review(cases: ReviewedCases) -> CasesToAdjudicate:
    """Returns a review's disputed cases that have no reference yet."""
    slices, shown = cases.columns
    waiting = disputes_of(cases.results, cases.disputed.remove(basis="reference"))
    rows = waiting.with_columns(first_pass(cases.has_sets)).select(
        *dict.fromkeys([*UNIT, "first_pass", *shown, *slices.values()])
    )
    questions = [cases.question] if cases.question["scale"] else []
    return CasesToAdjudicate(rows, shown, questions, cases.config)


def of_queue(work: WorkList, blind: bool) -> CasesToAdjudicate:
    """Returns the queued cases with their text. If `blind`, nothing tells who said what."""
    labelled = work.labelled
    slices, shown = added_columns(labelled.results, labelled.config)
    questions = [labelled.questions[name] for name in work.rows["question"].unique().sort()]
    with_sets = [each.name for each in questions if each.scale.has_sets]
    rows = disputes_of(labelled.results, work.rows)
    context = rows.select(*UNIT, *shown, *slices.values())
    if not blind:
        votes = rows.select(first_pass(pl.col("question").is_in(with_sets)))
        notes = work.rows.select("reason", pl.col("not_raters").list.join("|"))
        # A user's attribute of the same name gives way, since these are what the sheet is for.
        context = context.rename({name: f"{name}_" for name in notes.columns}, strict=False)
        context = votes.hstack(context.drop("first_pass", strict=False)).hstack(notes)
    rubrics = work.rows["question", "rubric_version"].unique().rows()
    return CasesToAdjudicate(
        context,
        [name for name in shown if name in context.columns],
        [r for q in questions for r in q.rubrics if (q.name, r["rubric_version"]) in rubrics],
        labelled.config,
    )
