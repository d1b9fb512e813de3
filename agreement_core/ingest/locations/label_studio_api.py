"""Requests about one Label Studio project: tokens, retries, and failures in plain words.

No message repeats a request or the body of an answer, so none can hold a token.
"""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from time import sleep
from typing import TypeVar

import httpx
import tenacity
from pydantic import BaseModel, TypeAdapter, ValidationError

from agreement_core.errors import ConfigError, LocationError
from agreement_core.support.network import network_settings_checked, proxy_settings

ATTEMPTS = 5
FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 120
# A server with no job queue makes the whole snapshot before it answers.
_TIMEOUT = httpx.Timeout(600, connect=10)
_HURRIED_SECONDS = 5
_MAY_PASS = {408, 429, 500, 502, 503, 504}
_CHECK_ADDRESS = "Check that the address is the one a browser shows for the project."
_CHECK_CERTIFICATE = (
    "If a private authority signed it, name that authority's file in SSL_CERT_FILE: "
    "the system's own list is not read."
)

Answer = TypeVar("Answer")


class _Grant(BaseModel):
    access: str


class _PassingError(LocationError):
    """The same request may succeed a moment later."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        proxy = f", and the proxy settings in {names}" if (names := proxy_settings()) else ""
        super().__init__(f"{cause}. Check that Label Studio is up{proxy}.")
        self.pause = int(retry_after) if retry_after.isdecimal() else 0


def patiently(request: Callable[[], Answer]) -> Answer:
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_PassingError),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=_pause,
        sleep=sleep,
        reraise=True,
    )(request)


def _pause(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "pause", 0)
    backoff = tenacity.wait_exponential(FIRST_PAUSE_SECONDS)(state)
    return min(max(asked, backoff), _LONGEST_PAUSE_SECONDS)


class Api(AbstractContextManager["Api"]):
    def __init__(self, address: str, token_env: str) -> None:
        self._server, _, self._project = address.rpartition("/projects/")
        self._token_env = token_env
        self._token = os.environ.get(token_env, "").strip()
        if not re.fullmatch(r"[\w.=+/-]+", self._token, re.ASCII):
            raise ConfigError(
                f"{address} needs an access token, and nothing else, in the environment variable "
                f"{token_env}. Label Studio gives one under Account & Settings."
            )
        # A personal access token is a JWT, traded for one that lasts minutes. A legacy one is not.
        self._is_personal = self._token.count(".") == 2
        self._authorization = None if self._is_personal else f"Token {self._token}"
        with network_settings_checked():
            self._client = httpx.Client(timeout=_TIMEOUT)  # follows no redirect: the token stays

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def hurry(self) -> None:
        """Shortens the wait for every later answer."""
        self._client.timeout = httpx.Timeout(_HURRIED_SECONDS)

    def ask(self, shape: type[Answer], method: str, path: str, body: object = None) -> Answer:
        return _parsed(shape, self.call(method, path, body))

    def call(self, method: str, path: str, body: object = None) -> httpx.Response:
        path = f"projects/{self._project}/{path}"
        response = self._send(method, path, body, self._authorization or self._refresh())
        if response.status_code == 401 and self._is_personal:
            response = self._send(method, path, body, self._refresh())
        return self._accepted(response)

    def _refresh(self) -> str:
        response = self._accepted(self._send("POST", "token/refresh/", {"refresh": self._token}))
        self._authorization = f"Bearer {_parsed(_Grant, response).access}"
        return self._authorization

    def _send(
        self, method: str, path: str, body: object, authorization: str = ""
    ) -> httpx.Response:
        headers = {"Authorization": authorization} if authorization else {}
        url = f"{self._server}/api/{path}"
        try:
            return self._client.request(method, url, json=body, headers=headers)
        except httpx.InvalidURL as error:
            raise LocationError(f"{error}. {_CHECK_ADDRESS}") from None
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):  # httpx has no class for it
                raise LocationError(f"{error}. {_CHECK_CERTIFICATE}") from None
            raise _PassingError(str(error).rstrip(".") or "it timed out") from None

    def _accepted(self, response: httpx.Response) -> httpx.Response:
        if response.is_success:
            return response
        cause = f"the server answered {response.status_code} {response.reason_phrase}"
        if response.status_code in _MAY_PASS:
            raise _PassingError(cause, response.headers.get("Retry-After", ""))
        remedies = {
            401: f"Check the token in {self._token_env}, and that its kind is enabled there.",
            403: f"The user of the token in {self._token_env} must be allowed to export it.",
        }
        raise LocationError(f"{cause}. {remedies.get(response.status_code, _CHECK_ADDRESS)}")


def _parsed(shape: type[Answer], response: httpx.Response) -> Answer:
    try:
        return TypeAdapter(shape).validate_json(response.content)
    except ValidationError:
        raise LocationError(
            f"the answer is not Label Studio's; it may be a sign-in page. {_CHECK_ADDRESS}"
        ) from None
