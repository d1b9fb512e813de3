"""Points Prefect at the configured server, or else at one that is started here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from agreement_core.errors import PrefectError
from agreement_core.flows.server import Standby
from agreement_core.flows.server_process import HOST


def keep_the_terminal_quiet() -> None:
    """Prefect's logs still reach its server. Call this before Prefect is imported."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def connected(standby: Standby | None) -> Iterator[str | None]:
    """Yields the server's address, if it was started here."""
    from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

    settings = get_current_settings()
    if settings.api.url or standby is None:
        if standby:
            standby.stop()  # a profile names a server
        _require_answer(settings.api.url or "")
        yield None
        return
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), HOST]))
    address = standby.start(settings.home)
    with temporary_settings({PREFECT_API_URL: f"{address}/api"}):
        try:
            yield address
        finally:
            _send_what_is_queued()


def _require_answer(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            place = urlsplit(url).netloc
            told = f"The Prefect server at {url} does not answer ({error})."
            raise PrefectError(
                f"{told.replace(place, place.rpartition('@')[2])} Start it, "
                "unset PREFECT_API_URL to use a temporary one, or pass --no-prefect."
            )


def _send_what_is_queued() -> None:
    """Logs and task states travel in the background, and would outlive the server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
