"""`agreement run` with no Prefect server configured."""

import signal
import sqlite3
from contextlib import closing

import filelock
import pytest

from tests.production.support import LABELS, agreement, eventually, finished

pytestmark = pytest.mark.production

# Every Python process that the run starts imports this, and notes whom it talks to.
WIRETAP = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    else:
        host = arguments[0] if event in ("socket.getaddrinfo", "socket.gethostbyname") else None
    if host:
        with open(os.environ["WIRETAP"], "a") as log:
            print(os.getpid(), host.decode() if isinstance(host, bytes) else host, file=log)

sys.addaudithook(note)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Shared, so that its database is migrated only once."""
    return tmp_path_factory.mktemp("home")


@pytest.fixture(autouse=True)
def _labels_and_home(campaign, home, monkeypatch):
    campaign.write("a.csv", LABELS)
    monkeypatch.setenv("PREFECT_HOME", str(home))


def states(home, table):
    query = f"SELECT state_name FROM {table} ORDER BY created"
    try:
        with closing(sqlite3.connect(f"file:{home}/prefect.db?mode=ro", uri=True)) as db:
            return [name for (name,) in db.execute(query)]
    except sqlite3.OperationalError:  # not migrated yet
        return []


def test_it_is_silent_stays_on_loopback_and_keeps_the_history(campaign, home, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WIRETAP)
    wiretap = tmp_path / "wiretap"
    with agreement("run", env={"PYTHONPATH": str(tmp_path), "WIRETAP": str(wiretap)}) as run:
        outcome = run.finish()
        assert run.family() == []

    direct = campaign.run("--store", tmp_path / "direct")
    assert (outcome.code, outcome.err) == (0, "")
    assert outcome.out == direct.out.replace(str(tmp_path / "direct"), str(campaign.store))
    processes, hosts = zip(*map(str.split, wiretap.read_text().splitlines()), strict=True)
    assert len(set(processes)) == 2
    assert set(hosts) <= {"127.0.0.1", "::1"}
    assert states(home, "flow_run")[-1] == "Completed"
    assert set(states(home, "task_run")) == {"Completed"}


@pytest.mark.parametrize("moment", ["loading", "running"])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=repr)
def test_no_process_outlives_a_stopped_run(campaign, home, how, moment):
    campaign.run()
    earlier = len(states(home, "flow_run"))

    def flow_has_begun():
        return len(states(home, "flow_run")) > earlier and states(home, "flow_run")[-1] == "Running"

    # While the store is locked the flow can only wait, so the signal is sure to find it running.
    with filelock.FileLock(campaign.store / "lock"), agreement("run") as run:
        run.until(lambda: len(run.family()) > 1, "the server's process")
        if moment == "running":
            run.until(flow_has_begun, "the flow")
        run.press_ctrl_c() if how == signal.SIGINT else run.popen.send_signal(how)
        outcome = run.finish()
        eventually(lambda: not run.family(), "the server to stop")
    assert outcome.code != 0
    assert "Traceback" not in outcome.text
    assert "busy" not in outcome.text


def test_an_unusable_home_is_explained(campaign):
    outcome = finished("run", env={"PREFECT_HOME": str(campaign.folder / "a.csv" / "home")})
    assert outcome.code == 2
    assert "Set PREFECT_HOME" in outcome.err
    assert "Traceback" not in outcome.err
