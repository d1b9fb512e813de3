"""Tells each address of each new review, once."""

import hashlib
import shlex
from collections import defaultdict

from agreement_core.config import Project
from agreement_core.reviews.describe import describe
from agreement_core.reviews.review import Cause, Review, closes_gate
from agreement_core.support.notify import Message, Notifier
from agreement_core.support.text import counted, first_few

_MOST_LINES = 10


def deliver(reviews: list[Review], project: Project) -> None:
    """Sends those of all `reviews` that are new, and notes on each who has it.

    Flags that one run found go in one message. The next run retries what failed.
    """
    notifier, together = Notifier(project.config.reviews.notify), defaultdict(list)
    for review in reviews:
        if review.to_notify and review.is_live:
            together[review.opened_run, 0 if review.flag else review.review_id].append(review)
    for group in together.values():
        message = _message(group, any(closes_gate(each, reviews) for each in group), project)
        told = [url for url in notifier.urls if _digest(url) in group[0].notified]
        reached = notifier.send(message, skip=told)
        for review in group:
            review.notified += map(_digest, reached)
            review.undelivered = [str(failure) for failure in notifier.failures]
            review.to_notify = bool(notifier.failures)


def _digest(url: str) -> str:
    """Identifies an address as the config spells it, without storing its secret."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def _message(reviews: list[Review], is_closing: bool, project: Project) -> Message:
    first, store = reviews[0], shlex.quote(str(project.store))
    gate = "is closed for these cases" if is_closing else "stays open"
    if first.cause is Cause.JUDGE_DROP:
        gate = "is closed for this model"
    found = [f"Question '{review.question}': {describe(review)}" for review in reviews]
    command = "list" if reviews[1:] else f"show {first.review_id}"
    lines = [
        *first_few(found, _MOST_LINES, "reviews"),
        f"The gate {gate}. To read more, run:",
        f"agreement reviews {command} --store {store}",
    ]
    which = counted(len(reviews), "review") if reviews[1:] else f"review {first.review_id}"
    return Message(f"{project.config.project}: {which}, {first.cause}", lines)
