"""Points Prefect at the configured server, or else at one that is started here."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from agreement_core.errors import PrefectError
from agreement_core.flows.server import Standby
from agreement_core.flows.server_process import HOST
from agreement_core.support.network import network_settings_checked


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
    if fault := _fault():
        place = urlsplit(url).netloc
        told = f"The Prefect server at {url} {fault}".replace(place, place.rpartition("@")[2])
        raise PrefectError(
            f"{told}, unset PREFECT_API_URL to have one started, "
            "or use `agreement run --no-prefect`."
        )


def _fault() -> str | None:
    """Returns what is wrong with the configured server, and the first remedy."""
    from httpx import HTTPStatusError
    from prefect.client.orchestration import get_client

    with network_settings_checked():
        client = get_client(sync_client=True)
    with client:
        if silence := client.api_healthcheck():
            return f"does not answer ({silence}). Start it"
        try:
            client.raise_for_api_version_mismatch_once()
        except HTTPStatusError:  # the health check alone is open to all
            return "refuses these credentials. Set PREFECT_API_AUTH_STRING to its user:password"
        except RuntimeError as error:
            return f"cannot be used ({str(error).rstrip('.')}). Check its address and version"
    return None


def _send_what_is_queued() -> None:
    """Waits for logs and task states, which travel in the background, to reach the server."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=10)
    EventsWorker.drain_all(timeout=10)
