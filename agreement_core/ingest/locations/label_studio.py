"""A Label Studio project, as one file: its JSON export.

It is taken as a snapshot, which Label Studio advises for projects that a single request cannot
export in time. Paging through tasks instead would miss some while raters are at work.
Some servers keep the file of a deleted snapshot, as they keep a copy of each one-request export.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel

from agreement_core.config import Project
from agreement_core.errors import LocationError, UsageError
from agreement_core.ingest.locations.label_studio_api import Api, patiently
from agreement_core.ingest.locations.patterns import Found

POLL_SECONDS = 2.0
EXPORT_SECONDS = 3 * 3600  # Label Studio gives up on a snapshot after as long

# Left alone, a snapshot gives only the ids of predictions and of users.
_WHOLE = {"predictions": {"only_id": False}, "annotations__completed_by": {"only_id": False}}


class _Identified(BaseModel):
    id: int


class _Snapshot(_Identified):
    title: str | None = None
    status: str


def find(project: Project, pattern: str) -> Iterator[Found]:
    with _api(project, pattern, "reached") as api:
        patiently(lambda: api.ask(_Identified, "GET", ""))
    yield Found(pattern, size=0, stamp=None)  # nothing cheap shows that an annotation was edited


def fetch(project: Project, found: Found) -> bytes | None:
    title = f"agreement {uuid.uuid4().hex}"
    with _api(project, found.path, "exported") as api:
        snapshot = f"exports/{patiently(lambda: _snapshot(api, title)).id}"
        try:
            _wait_for(api, snapshot)
            return _download(api, snapshot)
        finally:
            # One brief try: this follows Ctrl-C too.
            api.hurry()
            with suppress(LocationError):
                api.call("DELETE", snapshot)


@contextmanager
def _api(project: Project, address: str, action: str) -> Iterator[Api]:
    sources = (*project.config.sources, *project.config.cases)
    if (source := next((each for each in sources if each.path == address), None)) is None:
        raise UsageError(f"{address} is not in the config. Give it as the `path` of a source.")
    try:
        with Api(address, source.token_env) as api:
            yield api
    except LocationError as error:
        raise LocationError(f"{address} cannot be {action}: {error}") from None


def _snapshot(api: Api, title: str) -> _Snapshot:
    """Orders a snapshot, unless an earlier request that timed out has made it after all."""
    made = (each for each in api.ask(list[_Snapshot], "GET", "exports/") if each.title == title)
    order = {"title": title, "serialization_options": _WHOLE}
    return next(made, None) or api.ask(_Snapshot, "POST", "exports/", order)


def _wait_for(api: Api, snapshot: str) -> None:
    deadline = time.monotonic() + EXPORT_SECONDS
    while (status := patiently(lambda: api.ask(_Snapshot, "GET", snapshot)).status) != "completed":
        if status == "failed" or time.monotonic() > deadline:
            outcome = "failed" if status == "failed" else "did not finish"
            raise LocationError(f"its snapshot {outcome}. Label Studio's own log says why.")
        time.sleep(POLL_SECONDS)


def _download(api: Api, snapshot: str) -> bytes:
    response = patiently(lambda: api.call("GET", f"{snapshot}/download"))
    if not response.content and "X-Accel-Redirect" in response.headers:
        raise LocationError(
            "the server leaves downloads to an nginx that this address bypasses. Give nginx's "
            "address, or set USE_NGINX_FOR_EXPORT_DOWNLOADS=false on the server."
        )
    return response.content
