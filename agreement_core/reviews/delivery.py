"""Tells each address of each new review, once."""

import hashlib
import shlex

from agreement_core.config import Project
from agreement_core.reviews.describe import describe
from agreement_core.reviews.review import Cause, Review
from agreement_core.support import notify


def deliver(reviews: list[Review], project: Project) -> None:
    """Notes on each review who has it now. An address that fails is left for the next run."""
    down: dict[int, notify.Failure] = {}
    for review in reviews:
        if not (review.to_notify and review.is_live):
            continue
        for position, url in enumerate(project.config.reviews.notify):
            # Of the address as the config spells it, before any variable is filled in.
            digest = hashlib.sha256(url.encode()).hexdigest()[:16]
            if digest in review.notified or position in down:
                continue
            if reason := notify.attempt(url, *_message(review, project)):
                down[position] = notify.Failure(position, reason)
            else:
                review.notified.append(digest)
        review.undelivered = [str(failure) for failure in down.values()]
        review.to_notify = bool(down)


def _message(review: Review, project: Project) -> tuple[str, str]:
    gate = "stays open" if review.cause is Cause.MIX_SHIFT else "is shut for these cases"
    return f"{project.config.project}: review {review.review_id}, {review.cause}", (
        f"Question '{review.question}': {describe(review)}\n"
        f"The gate {gate}. To read more, run:\n"
        f"agreement reviews show {review.review_id} --store {shlex.quote(str(project.store))}"
    )
