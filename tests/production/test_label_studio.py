"""A Label Studio source, against answers that live_label_studio.py recorded, with faults added."""

import json
import threading
from pathlib import Path

import httpx
import pytest

from agreement_core.config.loading import load_project
from agreement_core.errors import LocationError, RefusedFileError
from agreement_core.ingest.locations import fetch, find, label_studio, label_studio_api
from tests.production.support import agreement, holds, web_server

RECORDED = json.loads(Path(__file__).with_name("label_studio_answers.json").read_text())
TOKEN = "made.up.token"
EXPORTS = "/api/projects/7/exports/"
SNAPSHOT = f"{EXPORTS}{RECORDED['snapshot']['id']}"


class Replay:
    """`faults` holds, for a request, the statuses that replace its next answers."""

    def __init__(self):
        self.faults, self.snapshots, self.statuses = {}, [], []
        self.n_made = self.n_refreshed = 0
        self.pauses = []
        self.instead = {}  # for a request, a function that gives its whole answer

    def __call__(self, method, path, headers, body):
        if answer := self.instead.get((method, path)):
            return answer()
        if path == "/api/token/refresh/":
            self.n_refreshed += 1
            is_known = json.loads(body) == {"refresh": TOKEN}
            return 200 if is_known else 401, {}, b'{"access": "brief"}'
        if headers["Authorization"] != "Bearer brief":
            return 401, {}, b"{}"
        content = json.dumps(self.act(method, path, body)).encode()
        if faults := self.faults.get((method, path)):
            return faults.pop(0), {"Retry-After": "7", "Location": "/elsewhere"}, TOKEN.encode()
        return 200, {}, content

    def act(self, method, path, body):
        if (method, path) == ("POST", EXPORTS):
            self.n_made += 1
            self.snapshots.append({**RECORDED["snapshot"], "title": json.loads(body)["title"]})
            return self.snapshots[-1]
        if method == "DELETE":
            return self.snapshots.pop()
        if path == SNAPSHOT and self.statuses:
            return {**RECORDED["snapshot"], "status": self.statuses.pop(0)}
        return {
            "/api/projects/7/": {"id": 7},
            EXPORTS: self.snapshots,
            SNAPSHOT: RECORDED["snapshot"],
            f"{SNAPSHOT}/download": RECORDED["download"],
        }[path]


@pytest.fixture
def server(campaign, monkeypatch):
    replay = Replay()
    monkeypatch.setenv("TEAM_TOKEN", f"{TOKEN}\n")
    monkeypatch.setattr(label_studio, "POLL_SECONDS", 0)
    monkeypatch.setattr(label_studio_api, "sleep", replay.pauses.append)
    with web_server(replay) as address:
        campaign.configure(path=f"{address}/projects/7", source='token_env = "TEAM_TOKEN"')
        yield replay


def pull():
    project = load_project()
    (found,) = find(project, project.config.sources[0].path)
    return json.loads(fetch(project, found))


def test_a_run_reads_the_project_and_a_failed_export_keeps_the_last(campaign, server):
    campaign.run()
    assert campaign.coverage() == {"n_cases": 5, "n_compared": 4, "n_labels": 8}
    server.statuses = ["in_progress", "failed"]
    outcome = campaign.run(code=1)
    assert "It cannot be exported: its snapshot failed" in outcome.out
    assert campaign.coverage()["n_labels"] == 8
    assert server.snapshots == []
    assert holds(campaign.store, TOKEN) == []


def test_a_project_with_no_tasks_yet_is_not_a_fault(campaign, server, monkeypatch):
    monkeypatch.setitem(RECORDED, "download", [])
    assert "Nothing could be compared" in campaign.run().out


def test_a_snapshot_is_waited_for(server):
    server.statuses = ["created", "in_progress", "in_progress"]
    assert pull() == RECORDED["download"]
    assert server.statuses == []


def test_a_gateway_timeout_does_not_make_a_second_snapshot(server):
    server.faults["POST", EXPORTS] = [504]
    assert pull() == RECORDED["download"]
    assert (server.n_made, server.snapshots) == (1, [])


def test_a_busy_server_gets_the_pause_it_asks_for_and_then_a_longer_one(server):
    server.faults["GET", f"{SNAPSHOT}/download"] = [429, 502, 503, 500]
    assert pull() == RECORDED["download"]
    assert server.pauses == [7, 7, 7, 8]


def test_an_access_token_that_expires_is_renewed(server):
    server.faults["GET", SNAPSHOT] = [401]
    assert pull() == RECORDED["download"]
    assert server.n_refreshed == 3  # for the listing, for the export, and after the 401


@pytest.mark.parametrize(
    ("statuses", "said"),
    [
        ([503] * 5, "503 Service Unavailable. Check that Label Studio is up"),
        ([404], "404 Not Found. Check that the address"),
        ([302], "302 Found. Check that the address"),
        ([200], "not Label Studio's; it may be a sign-in page"),
        ([401, 401], "Check the token in TEAM_TOKEN"),
    ],
)
def test_a_project_that_cannot_be_reached_is_explained(server, statuses, said):
    server.faults["GET", "/api/projects/7/"] = statuses
    with pytest.raises(LocationError, match=f"projects/7 cannot be reached: .*{said}") as failure:
        pull()
    assert TOKEN not in str(failure.value)


def test_a_server_that_hangs_on_deleting_holds_nothing_up(server, monkeypatch):
    released, waits = threading.Event(), []

    def hang():
        waits.append(released.wait(5))
        return 204, {}, b""

    monkeypatch.setattr(label_studio_api, "_HURRIED_SECONDS", 0.05)
    server.instead["DELETE", SNAPSHOT] = hang
    assert pull() == RECORDED["download"]
    assert (waits, server.pauses) == ([], [])
    released.set()


def test_a_download_left_to_a_missing_nginx_is_not_taken_for_an_empty_file(server):
    for_nginx = {"X-Accel-Redirect": "/file_download/export.json"}
    server.instead["GET", f"{SNAPSHOT}/download"] = lambda: (200, for_nginx, b"")
    with pytest.raises(RefusedFileError, match="USE_NGINX_FOR_EXPORT_DOWNLOADS"):
        pull()


def test_an_untrusted_certificate_is_not_taken_for_an_outage(server, monkeypatch):
    def distrust(transport, request):
        raise httpx.ConnectError("[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", distrust)
    with pytest.raises(LocationError, match="SSL_CERT_FILE"):
        pull()
    assert server.pauses == []


def test_a_user_who_may_not_export_is_told(server):
    server.faults["GET", EXPORTS] = [403]
    with pytest.raises(RefusedFileError, match="must be allowed to export"):
        pull()


@pytest.mark.parametrize("token", ["", "Token hunter2"])
def test_a_missing_or_malformed_token_names_its_variable(campaign, server, monkeypatch, token):
    monkeypatch.setenv("TEAM_TOKEN", token)
    outcome = campaign.run(code=2)
    assert "environment variable TEAM_TOKEN" in outcome.err
    assert "hunter2" not in outcome.err


@pytest.mark.parametrize(
    "options", [["--no-prefect"], pytest.param([], marks=pytest.mark.production)]
)
def test_ctrl_c_ends_the_wait_for_a_snapshot_and_deletes_it(server, options):
    server.statuses = ["in_progress"] * 1000
    with agreement("run", *options) as run:
        run.until(lambda: len(server.statuses) < 1000, "the wait")
        run.press_ctrl_c()
        assert run.popen.wait(20) == 130
        assert "Traceback" not in run.text
    assert server.snapshots == []
