"""The steps that open, close and announce reviews, and a person's decision on one."""

import datetime as dt

import polars as pl

from agreement_core.config import Project
from agreement_core.errors import UsageError
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.replay import republish
from agreement_core.pipeline.run import Run
from agreement_core.reviews.delivery import deliver
from agreement_core.reviews.floors import Floors
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import LIVE, Cause, Review, State
from agreement_core.reviews.units import slices_reached
from agreement_core.reviews.window import Window
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import add_rows, latest_run, newest_case_day, replace_rows


def review(run: Run) -> None:
    """Opens a review for each new cause, and closes those that have recovered."""
    if not run.is_latest:
        return
    queue, windows = Queue(run.ledger), _windows(run)
    is_same_config = run.previous and run.previous.config.digest() == run.config.digest()
    for window in windows:
        if run.movement.reaches(window.scope) or not is_same_config:
            _watch(run, queue, window, n_questions=len(run.outline.newest_rubrics))
    _hold_to_floors(run, queue)
    queue.save()
    _publish_reach(run.ledger, queue, windows)


def notify(run: Run) -> None:
    if run.request.notify and run.is_latest:
        queue = Queue(run.ledger)
        deliver(queue.reviews, run.project)
        with run.ledger.transaction():
            queue.save()


def decide(
    project: Project, review_id: int, state: State, who: str, note: str | None
) -> str | None:
    """Acknowledges, resolves or dismisses a review, and publishes that at once.

    Returns why the Parquet tables could not be written, if they could not.
    """
    with open_ledger(project.store) as ledger:
        queue = Queue(ledger)
        found = queue.find(review_id)
        if not found.is_live or found.state is state:
            raise UsageError(
                f"Review {review_id} is already {found.state}. "
                f"`agreement reviews show {review_id}` says who made it so."
            )
        if state not in LIVE and not (note or "").strip():
            raise UsageError(f'Closing review {review_id} needs a reason. Give it with --note "…".')
        with ledger.transaction():
            queue.move(found, state, who, note)
            if not found.is_live:
                found.until = _last_day_before_remedy(ledger, found)
                ledger.execute(
                    "DELETE FROM published.review_slices WHERE review_id = $id", id=review_id
                )
            queue.save()
        latest = latest_run(ledger)
        assert latest is not None  # a run opened the review
        return republish(ledger, as_in_run(project, ledger, latest))


def _windows(run: Run) -> list[Window]:
    rows = run.ledger.rows(
        "SELECT question, rubric_version, scale FROM published.questions WHERE run_id = $run_id",
        run_id=run.run_id,
    )
    scales = {tuple(names): scale for *names, scale in rows}
    spelling = run.ledger.dictionary.spelling
    return [
        Window(run.ledger, run.config, scope, scales[tuple(map(spelling, scope))], run.cutoff)
        for scope in run.outline.rubrics
    ]


def _watch(run: Run, queue: Queue, window: Window, n_questions: int) -> None:
    if len(window.days) < 2:
        return
    from agreement_core.reviews.watch import Watch  # brings SciPy, which a still night spares

    watch, earlier = Watch(window, n_questions), queue.about(window.question, window.rubric_version)
    for each in earlier:
        if each.is_live and each.since and (day := watch.last_bad_day(each)):
            each.until = day
            queue.move(each, State.RECOVERED, f"run {run.run_id}", f"Back to usual after {day}.")
    # A rubric version that has been replaced is history, unless labels still come under it.
    is_newest = run.outline.newest_rubrics[window.scope[0]] == window.scope[1]
    if is_newest or not run.movement.everything:
        for found in watch.findings(earlier):
            _open(run, queue, found)


def _hold_to_floors(run: Run, queue: Queue) -> None:
    uncleared = [
        r for r in queue.reviews if r.cause is Cause.BELOW_FLOOR and not r.has_cleared_floor
    ]
    if not (run.config.reviews.floors or uncleared):
        return
    summary = run.ledger.frame(
        """FROM published.summary_history
        SEMI JOIN (FROM published.questions WHERE run_id = $run_id AND is_newest_rubric)
            USING (run_id, question, rubric_version)
        WHERE run_id = $run_id ORDER BY ALL""",
        run_id=run.run_id,
    )
    floors = Floors(run.config.reviews.floors, summary)
    for each in uncleared:
        if reason := floors.cleared(each):
            each.has_cleared_floor = True
            if each.is_live:
                queue.move(each, State.RECOVERED, f"run {run.run_id}", reason)
    for found in floors.breaches(queue.reviews):
        _open(run, queue, found)
    notes = [{"run_id": run.run_id, "topic": "floor", "note": note} for note in floors.notes()]
    add_rows(run.ledger, "notes", notes)


def _open(run: Run, queue: Queue, found: Review) -> None:
    found.to_notify = run.request.notify
    queue.open(found, run.run_id, run.as_of)


def _publish_reach(ledger: Ledger, queue: Queue, windows: list[Window]) -> None:
    slices = [
        slices_reached(window, each.subject).with_columns(review_id=each.review_id)
        for window in windows
        for each in queue.about(window.question, window.rubric_version)
        if each.is_live
    ]
    replace_rows(ledger, "review_slices", pl.concat(slices) if slices else [])


def _last_day_before_remedy(ledger: Ledger, found: Review) -> dt.date | None:
    """The day after the newest case, which was probably under way when the review was closed."""
    if found.through is None:
        return None
    newest = newest_case_day(ledger, found.question)
    return max(newest or found.through, found.through) + dt.timedelta(days=1)
