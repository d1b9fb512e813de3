"""Prefect's server, closed to web pages other than its own UI.

The server asks for no password and can run code, so a page that the user happens to visit must not
reach it. CORS settings are not enough: a browser sends a simple POST or opens a WebSocket without
asking first, and DNS rebinding gives a page the same origin as the server.
"""

import os
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HOSTS_VARIABLE = "AGREEMENT_SERVER_HOSTS"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EMBEDDED = {"iframe", "frame", "embed", "object"}


def create_server(*, ephemeral: bool = False) -> ASGIApp:
    """Returns Prefect's app. It answers to loopback, and to the names in HOSTS_VARIABLE."""
    from prefect.server.api.server import create_app

    hosts = os.environ.get(HOSTS_VARIABLE, "").lower().replace(",", " ").split()
    return OwnOriginOnly(create_app(ephemeral=ephemeral), hosts)


class OwnOriginOnly:
    """ASGI middleware that refuses requests for another host, or from another site's page."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str] = ()) -> None:
        self._app, self._hosts = app, {*_LOOPBACK, *hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] != "lifespan" and not self._allows(Headers(scope=scope)):
            refusal = (
                "This server answers only its own UI, and programs. "
                f"To reach it by another host name, list that name in {HOSTS_VARIABLE}."
            )
            is_http = scope["type"] == "http"
            answer = PlainTextResponse(refusal, 403) if is_http else WebSocketClose()
        await answer(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        # In another site's frame, the UI could be made to take clicks that were meant elsewhere.
        is_embedded = headers.get("sec-fetch-dest") in _EMBEDDED
        if is_embedded and headers.get("sec-fetch-site") != "same-origin":
            return False
        try:
            host = urlsplit(f"//{headers.get('host', '')}")
            # Programs send no origin. The UI at localhost calls the API at 127.0.0.1.
            origin = urlsplit(headers["origin"]) if "origin" in headers else host
            return {host.hostname, origin.hostname} <= self._hosts and origin.port == host.port
        except ValueError:
            return False
