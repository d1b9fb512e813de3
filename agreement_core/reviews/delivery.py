"""Tells each address of each new review, once."""

import hashlib
import shlex
from pathlib import Path

from agreement_core.config import Project
from agreement_core.reviews.describe import describe
from agreement_core.reviews.review import Cause, Review
from agreement_core.support.notify import Message, Notifier


def deliver(reviews: list[Review], project: Project) -> None:
    """Sends the new reviews, and notes on each who has it. The next run retries what failed."""
    notifier = Notifier(project.config.reviews.notify)
    for review in reviews:
        if not (review.to_notify and review.is_live):
            continue
        message = _message(review, project.config.project, project.store)
        told = [url for url in notifier.urls if _digest(url) in review.notified]
        review.notified += map(_digest, notifier.send(message, skip=told))
        review.undelivered = [str(failure) for failure in notifier.failures]
        review.to_notify = bool(notifier.failures)


def _digest(url: str) -> str:
    """Identifies an address as the config spells it, without storing its secret."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def _message(review: Review, project: str, store: Path) -> Message:
    gate = "stays open" if review.cause is Cause.MIX_SHIFT else "is closed for these cases"
    lines = [
        f"Question '{review.question}': {describe(review)}",
        f"The gate {gate}. To read more, run:",
        f"agreement reviews show {review.review_id} --store {shlex.quote(str(store))}",
    ]
    return Message(f"{project}: review {review.review_id}, {review.cause}", lines)
