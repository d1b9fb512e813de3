"""The stages that open, close and announce reviews."""

import datetime as dt

import polars as pl

from agreement_core.config import Config
from agreement_core.pipeline.floors import check_floors, hold_to_floors
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.run import Run, Work, title
from agreement_core.reviews.delivery import deliver
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Cause, Review, State
from agreement_core.reviews.units import slices_reached
from agreement_core.reviews.window import Window
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.fingerprints import Fingerprint, Fingerprints
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import (
    read_rows,
    replace_rows,
    scale_names,
)
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted

_LONG_PAST = dt.timedelta(days=28)


def review(run: Run, recount: Recount) -> Work:
    """Opens a review for each new cause, and closes those that have recovered."""
    ledger, state, reasons = run.ledger, recount.state, {}
    queue, fingerprints, versions = Queue(ledger), Fingerprints(ledger, "review"), state.versions
    windows = review_windows(ledger, run.config, state, run.run_id)
    horizon, flagged = _horizon(run), read_rows(ledger, "raters").drop_nulls("flag")
    for window in windows:
        now = Fingerprint(run.config.digest(), versions[window.scope])
        if reason := fingerprints.renew(window.scope, now):
            reasons[title(ledger, window.scope)] = reason
            own = flagged.filter(question=window.question, rubric_version=window.rubric_version)
            # A rubric version that has been replaced is history, unless labels still come under it.
            is_newest = state.newest_rubrics[window.scope[0]] == window.scope[1]
            is_in_use = is_newest or (window.scope in recount.days and not recount.restart)
            for found in _watch(run, queue, window, windows, set(own["rater"])):
                if is_in_use and not _is_long_past(found, horizon):
                    found.to_notify = run.request.notify
                    queue.open(found, run.run_id, run.as_of)
    fingerprints.save(state.scopes)
    hold_to_floors(queue, check_floors(run), run.run_id, run.as_of, run.request.notify)
    queue.save()
    publish_reach(ledger, queue, windows)
    return Work("Watched", "question", reasons, len(windows))


def notify(run: Run) -> str:
    """Sends the reviews that some address has not had yet."""
    queue = Queue(run.ledger)
    due = [each for each in queue.reviews if each.to_notify and each.is_live]
    deliver(queue.reviews, run.project)
    with run.ledger.transaction():
        queue.save()
    return f"Told of {sum(not each.to_notify for each in due)} of {counted(len(due), 'review')}."


def review_windows(
    ledger: Ledger, config: Config, state: AlignmentState, run_id: int
) -> list[Window]:
    scales, spelling = scale_names(ledger, run_id), ledger.dictionary.spelling
    return [
        Window(ledger, config, scope, scales[spelling(scope[0]), spelling(scope[1])], state.cutoff)
        for scope in state.scopes
    ]


def last_rubric(window: Window, windows: list[Window]) -> Window | None:
    """Returns the window of the question's rubric version before, if it had one."""
    rubrics = [each for each in windows if each.scope[0] == window.scope[0]]
    return rubrics[at - 1] if (at := rubrics.index(window)) else None


def _watch(
    run: Run, queue: Queue, window: Window, windows: list[Window], flagged: set[str]
) -> list[Review]:
    """Brings a window's live reviews up to date, and returns the new ones that it calls for."""
    earlier = queue.about(window.question, window.rubric_version)
    last = last_rubric(window, windows)
    if len(window.days) < 2 and not (earlier or flagged or last or window.has_standards):
        return []
    # These bring SciPy, which a still night spares.
    from agreement_core.reviews.details import count_unchecked
    from agreement_core.reviews.flagged import label_share
    from agreement_core.reviews.watch import Watch

    watch = Watch(window, len({each.scope[0] for each in windows}), last)
    raters = _raters(run, window) if any(each.partners for each in earlier) else set()
    for each in earlier:
        if each.is_live and each.partners and not _is_still_a_pair(each, raters):
            each.until = each.through or each.since
            why = "One of the two names has no labels any more."
            queue.move(each, State.RECOVERED, run.as_of, f"run {run.run_id}", why)
        if each.is_live and each.since and (day := watch.last_bad_day(each)):
            each.until = day
            queue.move(
                each, State.RECOVERED, run.as_of, f"run {run.run_id}", f"Back to usual after {day}."
            )
        if each.state is State.RECOVERED and (
            each.n_unchecked is None or (each.until and each.until >= window.since)
        ):
            each.n_unchecked = count_unchecked(window, each)
        if each.is_live and each.flag and len(window.days):
            each.label_share = label_share(window, each)
    return watch.findings(earlier, flagged)


def _raters(run: Run, window: Window) -> set[str]:
    """Returns the folded names of the raters whose labels count in a window's question."""
    scope = {"question": window.question, "rubric_version": window.rubric_version}
    rows = read_rows(run.ledger, "questions", run_id=run.run_id, **scope)
    return {fold(name) for names in rows["raters"] for name in names}


def _is_still_a_pair(copy: Review, raters: set[str]) -> bool:
    """Tells whether both sides of a `copy` remain, which an alias or an exclusion can end."""
    return fold(copy.subject.name) in raters and not raters.isdisjoint(map(fold, copy.partners))


def _horizon(run: Run) -> dt.date:
    """Returns the day before which an upgraded store's trouble is long past.

    Its owner has lived with what an earlier release did not find. A new store has no such day.
    """
    if (stored := run.ledger.meta("reviews_from")) is None:
        stored = str(run.as_of - _LONG_PAST if run.previous else dt.date.min)
        run.ledger.set_meta("reviews_from", stored)
    return dt.date.fromisoformat(stored)


def _is_long_past(found: Review, horizon: dt.date) -> bool:
    day = found.since if found.cause is Cause.WEAK_START else found.through
    return day is not None and day < horizon


def publish_reach(ledger: Ledger, queue: Queue, windows: list[Window]) -> None:
    """Writes `review_slices`: the slices that each review in force has cases in."""
    slices = []
    for window in windows:
        reviews = [r for r in queue.about(window.question, window.rubric_version) if r.is_in_force]
        reached = slices_reached(window, {each.scanned for each in reviews})
        slices += [reached[each.scanned].with_columns(review_id=each.review_id) for each in reviews]
    replace_rows(ledger, "review_slices", pl.concat(slices) if slices else [])
