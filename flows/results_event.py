"""The event that downstream flows start on."""

from prefect.events import emit_event

from agreement_core.config import Project
from agreement_core.flows.names import slug
from agreement_core.pipeline.briefing import Briefing

RESULTS_PUBLISHED = "agreement.results.published"


def announce_results(project: Project, briefing: Briefing) -> None:
    name = project.config.project
    emit_event(
        RESULTS_PUBLISHED,
        resource={
            "prefect.resource.id": f"agreement.project.{slug(name)}",
            "prefect.resource.name": name,
        },
        payload={
            "store": str(project.store),
            "run_id": briefing.run_id,
            "status": "partial" if briefing.refused else "ok",
        },
    )
