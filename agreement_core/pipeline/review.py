"""The stages that open, close and announce reviews, and a person's decision on one."""

import datetime as dt

import polars as pl

from agreement_core.config import Project
from agreement_core.errors import UsageError
from agreement_core.model.notes import Note
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.publish import publish
from agreement_core.pipeline.run import Run, Work, add_run_notes, title
from agreement_core.reviews.delivery import deliver
from agreement_core.reviews.floors import Floors
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import LIVE, Cause, Review, State
from agreement_core.reviews.units import slices_reached
from agreement_core.reviews.window import Window
from agreement_core.store.fingerprints import Fingerprint, Fingerprints
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import (
    delete_rows,
    latest_run,
    newest_case_day,
    read_rows,
    replace_rows,
    scale_names,
)
from agreement_core.support.text import counted


def review(run: Run, recount: Recount) -> Work:
    """Opens a review for each new cause, and closes those that have recovered."""
    ledger, state, reasons = run.ledger, recount.state, {}
    queue, fingerprints, versions = Queue(ledger), Fingerprints(ledger, "review"), state.versions
    scales, spelling = scale_names(ledger, run.run_id), ledger.dictionary.spelling
    windows = [
        Window(
            ledger, run.config, scope, scales[spelling(scope[0]), spelling(scope[1])], run.cutoff
        )
        for scope in state.scopes
    ]
    for window in windows:
        now = Fingerprint(run.config.digest(), versions[window.scope])
        if reason := fingerprints.renew(window.scope, now):
            reasons[title(ledger, window.scope)] = reason
            _watch(run, recount, queue, window)
    fingerprints.save(state.scopes)
    _hold_to_floors(run, queue)
    queue.save()
    _publish_reach(ledger, queue, windows)
    return Work("Watched", "question", reasons, len(windows))


def notify(run: Run) -> str:
    """Sends the reviews that some address has not had yet."""
    queue = Queue(run.ledger)
    due = [each for each in queue.reviews if each.to_notify and each.is_live]
    deliver(due, run.project)
    with run.ledger.transaction():
        queue.save()
    return f"Told of {sum(not each.to_notify for each in due)} of {counted(len(due), 'review')}."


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
                delete_rows(ledger, "review_slices", review_id=review_id)
            queue.save()
        latest = latest_run(ledger)
        assert latest is not None  # a run opened the review
        return publish(ledger, as_in_run(project, ledger, latest))


def _watch(run: Run, recount: Recount, queue: Queue, window: Window) -> None:
    if len(window.days) < 2:
        return
    from agreement_core.reviews.watch import Watch  # brings SciPy, which a still night spares

    newest = recount.state.newest_rubrics
    watch, earlier = Watch(window, len(newest)), queue.about(window.question, window.rubric_version)
    for each in earlier:
        if each.is_live and each.since and (day := watch.last_bad_day(each)):
            each.until = day
            queue.move(each, State.RECOVERED, f"run {run.run_id}", f"Back to usual after {day}.")
    # A rubric version that has been replaced is history, unless labels still come under it.
    is_newest = newest[window.scope[0]] == window.scope[1]
    if is_newest or not recount.restart:
        for found in watch.findings(earlier):
            _open(run, queue, found)


def _hold_to_floors(run: Run, queue: Queue) -> None:
    uncleared = [
        r for r in queue.reviews if r.cause is Cause.BELOW_FLOOR and not r.has_cleared_floor
    ]
    if not (run.config.reviews.floors or uncleared):
        return
    newest = read_rows(run.ledger, "questions", run_id=run.run_id, is_newest_rubric=True)
    summary = read_rows(run.ledger, "summary_history", run_id=run.run_id)
    summary = summary.join(newest, on=["question", "rubric_version"], how="semi")
    summary = summary.sort(summary.columns, nulls_last=True)
    floors = Floors(run.config.reviews.floors, summary)
    for each in uncleared:
        if reason := floors.cleared(each):
            each.has_cleared_floor = True
            if each.is_live:
                queue.move(each, State.RECOVERED, f"run {run.run_id}", reason)
    for found in floors.breaches(queue.reviews):
        _open(run, queue, found)
    add_run_notes(run, (Note("floor", note) for note in floors.notes()))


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
    """Returns the day after the newest case, which was probably under way at the closing."""
    if found.through is None:
        return None
    newest = newest_case_day(ledger, found.question)
    return max(newest or found.through, found.through) + dt.timedelta(days=1)
