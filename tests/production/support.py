"""Real processes and servers on loopback, and ways to wait for them without counting on a clock."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil

from tests.campaign import Outcome

ROOT = Path(__file__).parents[2]
PATIENCE = 180  # seconds; only a failing test waits this long

LABELS = [
    (f"c{n}", rater, "no" if n % 2 or (n, rater) == (0, "bo") else "yes")
    for n in range(8)
    for rater in ("ann", "bo")
]


def python_module(name, *arguments):
    return [sys.executable, "-P", "-m", name, *map(str, arguments)]


def eventually(look, what):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := look():
                return found
        time.sleep(0.2)
    raise AssertionError(f"Gave up waiting for {what}.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Process:
    """Marks its environment, so that all it starts can be found even once it is dead."""

    def __init__(self, command, env=None, **options):
        self.mark = uuid.uuid4().hex
        self.folder = tempfile.TemporaryDirectory()
        self.out, self.err = (Path(self.folder.name) / name for name in ("out", "err"))
        env = {**os.environ, **(env or {}), "TEST_MARK": self.mark, "PYTHONUNBUFFERED": "1"}
        with self.out.open("w") as out, self.err.open("w") as err:
            self.popen = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=env,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                **options,
            )

    def __enter__(self):
        return self

    def __exit__(self, kind, *error):
        if kind:
            print(self.text[-6000:])
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()
        self.folder.cleanup()

    @property
    def text(self):
        return self.out.read_text() + self.err.read_text()

    def family(self):
        everyone = psutil.process_iter(["environ"])
        return [p for p in everyone if (p.info["environ"] or {}).get("TEST_MARK") == self.mark]

    def until(self, look, what):
        def while_alive():
            is_alive = self.popen.poll() is None
            found = look()
            assert found or is_alive, f"It ended before {what}."
            return found

        return eventually(while_alive, what)

    def press_ctrl_c(self):
        os.killpg(self.popen.pid, signal.SIGINT)

    def finish(self):
        return Outcome(self.popen.wait(PATIENCE), self.out.read_text(), self.err.read_text())


def agreement(*arguments, **options):
    return Process(python_module("agreement_core", *arguments), **options)


def finished(*arguments, **options):
    with agreement(*arguments, **options) as process:
        return process.finish()


class Prefect:
    """What a server has recorded, through its REST API."""

    def __init__(self, url):
        self.url = url

    def post(self, path, **body):
        def answered():
            response = httpx.post(f"{self.url}/{path}", json=body, timeout=PATIENCE)
            # The server's way to ask for a retry, as when SQLite is locked. Its own client obeys.
            return response.status_code != httpx.codes.SERVICE_UNAVAILABLE and response

        return eventually(answered, f"an answer to {path}").raise_for_status().json()

    def flow_run(self, run_id):
        return self.post("flow_runs/filter", flow_runs={"id": {"any_": [run_id]}})[0]

    def flow_runs(self, folder):
        """Those that have begun, and whose parameters name something in `folder`."""
        runs = self.post("flow_runs/filter", sort="START_TIME_ASC", limit=200)
        ours = (run for run in runs if str(folder) in json.dumps(run["parameters"]))
        return [run for run in ours if run["state_type"] != "SCHEDULED"]

    def ended(self, folder):
        ends = ("COMPLETED", "FAILED", "CRASHED")
        return [run for run in self.flow_runs(folder) if run["state_type"] in ends]

    def of_run(self, kind, run):
        return self.post(f"{kind}/filter", **{kind: {"flow_run_id": {"any_": [run["id"]]}}})

    def task(self, run, name):
        """Task states arrive after the flow's."""

        def ended():
            tasks = (task for task in self.of_run("task_runs", run) if task["end_time"])
            return next((task for task in tasks if task["name"].split("-")[0] == name), None)

        return eventually(ended, f"the task {name}")


@contextmanager
def web_server(answer):
    """Yields its address. `answer(method, path, headers, body)` gives status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, content = answer(self.command, self.path, self.headers, body)
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            with suppress(ConnectionError):  # the client gave up waiting
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def holds(folder, secret):
    """The files under `folder` whose bytes hold `secret`."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]
