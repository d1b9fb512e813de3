import json
import os

import pytest

from agreement_core.flows.server import standby
from tests.production.support import Prefect, web_server


@pytest.fixture(autouse=True)
def _no_real_accounts(monkeypatch, tmp_path):
    """Whatever this machine is signed in to, no test reaches it."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "LABEL_STUDIO_API", "PREFECT_API_", "PREFECT_PROFILE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("prefect")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PREFECT_API_")]:
            patch.delenv(name)
        patch.setenv("PREFECT_HOME", str(home))
        with standby(temporary=False) as server:
            patch.undo()
            yield Prefect(f"{server.start(home)}/api")


@pytest.fixture
def prefect(shared_server, monkeypatch):
    """A running server, which the commands that a test starts will use."""
    monkeypatch.setenv("PREFECT_API_URL", shared_server.url)
    monkeypatch.setenv("PREFECT_RUNNER_POLL_FREQUENCY", "1")
    return shared_server


class Inbox(list):
    config = '[reviews]\nnotify = ["${HOOK}"]'
    is_down = False

    def receive(self, method, path, headers, body):
        if not self.is_down:
            self.append(json.loads(body))
        return 503 if self.is_down else 200, {}, b""


@pytest.fixture
def inbox(monkeypatch):
    """The notifications of a project whose config ends with `inbox.config`."""
    messages = Inbox()
    with web_server(messages.receive) as address:
        monkeypatch.setenv("HOOK", f"{address.replace('http', 'json')}/secret-path")
        yield messages
