"""The events that downstream flows and automations start on."""

from prefect.events import emit_event

from agreement_core.config import Project
from agreement_core.flows.names import slug
from agreement_core.pipeline.outcome import Outcome
from agreement_core.reviews.describe import describe


def announce(project: Project, outcome: Outcome) -> None:
    name, store = project.config.project, str(project.store)
    resource = f"agreement.project.{slug(name)}"
    emit_event(
        "agreement.results.published",
        resource={"prefect.resource.id": resource, "prefect.resource.name": name},
        payload={
            "store": store,
            "run_id": outcome.run_id,
            "status": outcome.summary.run["status"],
        },
    )
    for review in outcome.opened:
        emit_event(
            "agreement.review.opened",
            resource={
                "prefect.resource.id": f"{resource}.review.{review.review_id}",
                "prefect.resource.name": f"{name}, review {review.review_id}",
                "agreement.cause": review.cause.value,  # a trigger can match labels, not payloads
            },
            payload={
                "store": store,
                "review_id": review.review_id,
                "question": review.question,
                **review.subject.columns,
                "description": describe(review),
            },
        )
