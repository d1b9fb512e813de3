"""What a run leaves in Prefect besides its tasks: events, an artifact, and a readable log."""

import logging
import re

from prefect.events import emit_event

from agreement_core.config import Project
from agreement_core.errors import AgreementError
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
                **review.columns,
                "description": describe(review),
            },
        )


def as_markdown(outcome: Outcome) -> str:
    paragraphs = []
    for section in outcome.sections:
        paragraphs += [f"## {_inert(section.title)}", _inert(section.lead or "")]
        for block in section.blocks:
            rows = (f"- {_inert(', '.join(row))}" for row in block.rows)
            paragraphs += [f"**{_inert(block.title)}**", "\n".join(rows)]
            paragraphs += [f"Run: {_inert(block.command)}"] if block.command else []
    return "\n\n".join(filter(None, paragraphs))


def _inert(text: str) -> str:
    """Escapes text so that it makes no link, image, heading or HTML."""
    return re.sub(r"[\\`*\[\]<>|~&#@]|(?<!\w)_|_(?!\w)|:(?=//)", r"\\\g<0>", " ".join(text.split()))


def log_mistakes_plainly() -> None:
    for name in ("prefect.flow_runs", "prefect.task_runs", "prefect.engine"):
        logging.getLogger(name).addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    if record.exc_info and isinstance(record.exc_info[1], AgreementError):
        record.exc_info = None
    return True
