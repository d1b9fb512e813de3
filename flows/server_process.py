"""The child that `server.standby` starts.

A byte on stdin tells it to start, and the end of stdin to stop. Its address goes to stdout.
"""

import gc
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

HOST = "127.0.0.1"
STOP_SECONDS = 10


class _Parent(threading.Thread):
    """Follows stdin, which the system closes however the parent ends."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.says_start = threading.Event()
        self.on_leaving: Callable[[], None] = lambda: os._exit(0)

    def run(self) -> None:
        while os.read(sys.stdin.fileno(), 1):
            self.says_start.set()
        self.on_leaving()
        time.sleep(STOP_SECONDS)
        os._exit(0)


def _bind(ports: list[int]) -> socket.socket:
    for port in ports:
        try:
            return socket.create_server((HOST, port))
        except OSError as error:
            cause = f"port {port} cannot be used ({os.strerror(error.errno or 0)}). Change --port."
    sys.exit(cause)


def _serve(temporary: bool, ports: list[int]) -> None:
    parent = _Parent()
    parent.start()
    to_parent = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    listener = _bind(ports)
    address = f"http://{HOST}:{listener.getsockname()[1]}"
    os.environ["PREFECT_UI_API_URL"] = f"{address}/api"
    if temporary:
        os.environ["PREFECT_API_BLOCKS_REGISTER_ON_START"] = "false"  # no run uses a block
    else:
        # Or it would be unpacked inside the installed package, which may be read-only.
        home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
        os.environ.setdefault("PREFECT_UI_STATIC_DIRECTORY", str(home / "ui"))

    gc.disable()  # loading makes millions of objects, and no garbage
    import uvicorn
    from prefect.server.api import server  # noqa: F401  (loaded while the parent is busy)

    from agreement_core.flows.origins import create_server

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            gc.freeze()
            gc.enable()
            if self.started:
                parent.on_leaving = lambda: setattr(self, "should_exit", True)
                os.write(to_parent, f"{address}\n".encode())

    parent.says_start.wait()
    app = create_server(ephemeral=temporary)
    Server(uvicorn.Config(app, log_level="error", lifespan="on")).run([listener])
    os._exit(0)  # tearing down its modules takes a second and saves nothing


if __name__ == "__main__":
    _serve(sys.argv[1] == "temporary", list(map(int, sys.argv[2:])))
