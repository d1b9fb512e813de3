"""A Prefect server on loopback that lives exactly as long as the process that wanted it.

Prefect's own launcher leaves its server behind when the parent is killed, and lets it print to
the user's terminal. So this module runs the same app in a child that watches its parent's pipe.
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from agreement_core.errors import PrefectError

HOST = "127.0.0.1"
_START_SECONDS = 180  # the first start migrates a database, on what may be a busy machine
_STOP_SECONDS = 10


@contextmanager
def local_server(home: Path, *, temporary: bool = True, port: int = 0) -> Iterator[str]:
    """Yields the server's address. A temporary one has no UI and schedules nothing."""
    with ExitStack() as stack:
        try:
            home.mkdir(parents=True, exist_ok=True)
            # Two first starts at once would race on the migrations.
            with filelock.FileLock(home / "agreement-server.lock"):
                address = stack.enter_context(_started(temporary, port or _free_port()))
        except OSError as error:
            raise PrefectError(
                f"Prefect cannot keep its state in {home}: {error.strerror}. "
                "Set PREFECT_HOME to a writable folder, or pass --no-prefect."
            ) from error
        yield address


@contextmanager
def _started(temporary: bool, port: int) -> Iterator[str]:
    address = f"http://{HOST}:{port}"
    kind = "temporary" if temporary else "full"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(port), kind],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, "PREFECT_UI_API_URL": f"{address}/api"},
            start_new_session=True,  # on Ctrl-C it must outlast the flow, to record its end
        )
        try:
            if not _comes_up(child, port):
                log.seek(0)
                cause = (log.read().strip().splitlines() or ["it timed out"])[-1]
                raise PrefectError(
                    f"Prefect's server did not start: {cause}\n"
                    "Set PREFECT_API_URL to a running server, or pass --no-prefect."
                )
            yield address
        finally:
            _stop(child)


def _comes_up(child: "subprocess.Popen[bytes]", port: int) -> bool:
    """The server opens its port only once it is ready."""
    deadline = time.monotonic() + _START_SECONDS
    while child.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
            return True
        time.sleep(0.05)
    return False


def _stop(child: "subprocess.Popen[bytes]") -> None:
    try:
        with suppress(subprocess.TimeoutExpired):
            child.communicate(timeout=_STOP_SECONDS)  # closes its pipe
    finally:
        child.kill()
        child.wait()


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _serve(port: int, temporary: bool) -> None:
    servers: list[Any] = []

    def stop_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        for server in servers:
            server.should_exit = True
        time.sleep(_STOP_SECONDS if servers and servers[0].started else 0)
        os._exit(0)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary, final=True)
    servers.append(
        uvicorn.Server(uvicorn.Config(app, HOST, port, log_level="error", lifespan="on"))
    )
    servers[0].run()
    os._exit(0)  # tearing down its modules takes a second and saves nothing


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2] == "temporary")
