"""Records a person's decision on reviews, and publishes it without waiting for a run."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

from agreement_core.config import Project
from agreement_core.errors import UsageError
from agreement_core.pipeline.floors import load_floors
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.publish import publish
from agreement_core.pipeline.review import publish_reach, review_windows
from agreement_core.reviews.floors import NO_FLOOR
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import LIVE, Cause, Review, State
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import (
    PastRun,
    delete_rows,
    latest_run,
    newest_case_day,
)


class Decided(NamedTuple):
    opened: list[Review]  # of slices under their floors, which a dismissed review had covered
    parquet_failure: str | None


def decide(
    project: Project, review_ids: Sequence[int], state: State, who: str, note: str | None
) -> Decided:
    """Acknowledges, resolves or dismisses reviews, all or none, and publishes that at once."""
    with open_ledger(project.store) as ledger:
        queue, latest = Queue(ledger), latest_run(ledger)
        chosen = [queue.find(review_id) for review_id in dict.fromkeys(review_ids)]
        assert latest is not None  # a run opened them
        for each in chosen:
            _require_move(each, state, note)
        with ledger.transaction():
            for each in chosen:
                queue.move(each, state, latest.as_of, who, note)
                if not each.is_live:
                    each.until = _last_day_before_remedy(ledger, each)
            opened = _review_floors_again(ledger, queue, chosen, latest)
            for each in (each for each in chosen if not each.is_in_force):
                delete_rows(ledger, "review_slices", review_id=each.review_id)
            queue.save()
        return Decided(opened, publish(ledger, as_in_run(project, ledger, latest)).parquet_failure)


def _require_move(review: Review, state: State, note: str | None) -> None:
    number = review.review_id
    # A rater's review goes on withholding their labels until it is dismissed.
    has_effect = review.is_in_force or (review.cause is Cause.RATER and review.takes_votes)
    if review.state is state or not (has_effect if state is State.DISMISSED else review.is_live):
        raise UsageError(
            f"Review {number} is already {review.state}. "
            f"`agreement reviews show {number}` says who made it so."
        )
    if state not in LIVE and not (note or "").strip():
        raise UsageError(f'Closing review {number} needs a reason. Give it with --note "…".')


def _review_floors_again(
    ledger: Ledger, queue: Queue, decided: list[Review], latest: PastRun
) -> list[Review]:
    """Keeps the gate right for the floors just decided on. Returns the reviews that this opens."""
    closed = [each for each in decided if each.cause is Cause.BELOW_FLOOR and not each.is_live]
    if not closed:
        return []
    floors = load_floors(ledger, latest.config, latest.run_id)
    for each in closed:
        each.has_cleared_floor = floors.cleared(each) not in (None, NO_FLOOR)
        each.accepted = floors.lowest_likely(each)
    # Accepting the level of the whole does not accept a slice that is under its own floor.
    covered = list(floors.breaches(queue.reviews))
    for found in covered:
        found.to_notify = True  # by the next run
        queue.open(found, latest.run_id, latest.as_of)
    if covered and (state := AlignmentState.stored(ledger)):
        publish_reach(ledger, queue, review_windows(ledger, latest.config, state, latest.run_id))
    return covered


def _last_day_before_remedy(ledger: Ledger, found: Review) -> dt.date | None:
    """Returns the day after the newest case, which was probably under way at the closing."""
    if found.through is None:
        return None
    newest = newest_case_day(ledger, found.question)
    return max(newest or found.through, found.through) + dt.timedelta(days=1)
