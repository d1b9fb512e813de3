"""The event that an automation can act on when a review opens."""

from prefect.events import emit_event

from agreement_core.config import Project
from agreement_core.flows.names import slug
from agreement_core.pipeline.briefing import Briefing
from agreement_core.reviews.describe import describe

REVIEW_OPENED = "agreement.review.opened"


def announce_reviews(project: Project, briefing: Briefing) -> None:
    name = project.config.project
    for review in briefing.opened:
        emit_event(
            REVIEW_OPENED,
            resource={
                "prefect.resource.id": f"agreement.project.{slug(name)}.review.{review.review_id}",
                "prefect.resource.name": f"{name}, review {review.review_id}",
                "agreement.cause": review.cause.value,  # a trigger can match labels, not payloads
            },
            payload={
                "store": str(project.store),
                "review_id": review.review_id,
                "question": review.question,
                **review.subject.columns,
                "description": describe(review),
            },
        )
