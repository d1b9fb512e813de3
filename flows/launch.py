"""Runs the flow from the command line: quietly, on the configured server or a temporary one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agreement_core.config import Project
from agreement_core.errors import PrefectError
from agreement_core.flows.server import HOST, local_server
from agreement_core.pipeline.briefing import Briefing
from agreement_core.pipeline.run import Request
from agreement_core.progress import Progress


def run(config: Path | None, project: Project, request: Request, bars: Progress) -> Briefing:
    # Prefect's logs still reach its server. The terminal gets only the briefing, or the error.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with prefect_server():
        from agreement_core.flows.nightly import nightly, progress

        progress.set(bars)
        state = nightly(
            config=str(config.absolute()) if config else None,
            store=str(project.store),
            files=list(map(str, request.files)),
            as_of=request.as_of,
            replace=request.replace,
            full=request.full,
            return_state=True,
        )
        briefing: Briefing = state.result()
        return briefing


@contextmanager
def prefect_server(*, temporary: bool = True, port: int = 0) -> Iterator[str | None]:
    """Points Prefect at a server that answers. Yields its address, if it was started here."""
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    settings = get_current_settings()
    if settings.api.url:
        _require_answer(settings.api.url)
        yield None
        return
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), HOST]))
    with (
        local_server(settings.home, temporary=temporary, port=port) as address,
        temporary_settings({PREFECT_API_URL: f"{address}/api"}),
    ):
        try:
            yield address
        finally:
            _send_what_is_queued()


def _require_answer(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise PrefectError(
                f"The Prefect server at {url} does not answer ({error}). Start it, "
                "unset PREFECT_API_URL to use a temporary one, or pass --no-prefect."
            )


def _send_what_is_queued() -> None:
    """Logs and task states travel in the background, and would outlive the server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
