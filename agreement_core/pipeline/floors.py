"""Applies the config's floors to a run's numbers: the reviews that they open, and their notes."""

import datetime as dt
from typing import Any

import polars as pl

from agreement_core.config import Config
from agreement_core.pipeline.run import Run, add_run_notes
from agreement_core.reviews.floors import FEWEST_CASES, NO_FLOOR, Floors
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Cause, State
from agreement_core.store.cases import rubrics_in_use
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import read_rows

_SCOPE = ["question", "rubric_version"]
_SUBJECT = [*_SCOPE, "slice_name", "slice_value", "class"]


def load_floors(ledger: Ledger, config: Config, run_id: int) -> Floors:
    """Floors hold for the newest rubric version, and for any other that supplies `case_labels`."""
    questions = read_rows(ledger, "questions", run_id=run_id)
    held = questions.filter("is_newest_rubric")[_SCOPE]
    if held.height < questions.height:
        held = pl.concat([held, rubrics_in_use(ledger)])
    summary = read_rows(ledger, "summary_history", run_id=run_id).join(held, _SCOPE, "semi")
    current = (
        read_rows(ledger, "metrics", run_id=run_id, comparison="current")
        .join(summary, [*_SUBJECT, "metric", "weights"], "semi", nulls_equal=True)
        .sort("n_cases", "rater_a", "rater_b", nulls_last=True)  # the F1 of marks is pooled
        .unique(_SUBJECT, keep="last")  # of several pairs, the one that the headline is about
    )
    floors = config.reviews.floors
    models = _model_rows(ledger, run_id, held) if any(floor.model for floor in floors) else []
    return Floors(floors, summary.sort(_SUBJECT, nulls_last=True), current.to_dicts(), models)


def _model_rows(ledger: Ledger, run_id: int, held: pl.DataFrame) -> list[dict[str, Any]]:
    """Returns the models' kappas, less those with references that were given only on disputes."""
    rows = read_rows(ledger, "judge_scores", run_id=run_id).join(held, _SCOPE, "semi")
    on_disputes = read_rows(ledger, "notes", run_id=run_id, topic="reference")
    unfair = on_disputes.select(*_SCOPE, against=pl.lit("reference"))
    rows = rows.filter(pl.col("n_cases") > 0).join(unfair, unfair.columns, "anti")
    return rows.sort(*_SCOPE, "model", "slice_name", "slice_value", "against").to_dicts()


def check_floors(run: Run) -> Floors | None:
    """Publishes the notes and blockers on the floors, and returns them if any is set."""
    if not run.config.reviews.floors:
        return None
    floors = load_floors(run.ledger, run.config, run.run_id)
    seen = read_rows(run.ledger, "coverage", run_id=run.run_id, slice_name="all")["n_cases"]
    # With only some files read, a floor may well be about the others.
    has_evidence = (seen >= FEWEST_CASES).any() and not run.request.only_named
    add_run_notes(
        run, floors.notes(read_rows(run.ledger, "questions", run_id=run.run_id), has_evidence)
    )
    return floors


def hold_to_floors(
    queue: Queue, floors: Floors | None, run_id: int, day: dt.date, notify: bool
) -> None:
    """Closes the reviews whose floor is met or gone, and opens one for each new breach."""
    for each in queue.reviews:
        if each.cause is Cause.BELOW_FLOOR and not each.has_cleared_floor:
            reason = floors.cleared(each) if floors else NO_FLOOR
            each.has_cleared_floor = bool(reason)
            if reason and each.is_live:
                queue.move(each, State.RECOVERED, day, f"run {run_id}", reason)
    for found in list(floors.breaches(queue.reviews)) if floors else ():
        found.to_notify = notify
        queue.open(found, run_id, day)
    for each in queue.reviews:
        if floors and each.cause is Cause.BELOW_FLOOR:
            each.latest, each.n_latest = floors.latest(each)
