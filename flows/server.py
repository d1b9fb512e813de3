"""A Prefect server on loopback that lives exactly as long as the process that wanted it.

Prefect's own launcher leaves its server behind when the parent is killed, and lets it print to
the user's terminal. So the same app runs here in a child that watches its parent's pipe.
"""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from agreement_core.errors import PrefectError
from agreement_core.flows import server_process
from agreement_core.support.network import require_network_settings

_START_SECONDS = 180  # the first start migrates a database, on what may be a busy machine


class Standby:
    """A server that is loading Prefect's code, and touches none of its state until `start`."""

    def __init__(self, child: "subprocess.Popen[bytes]", log: IO[str]) -> None:
        self._child, self._log = child, log

    def start(self, home: Path) -> str:
        """Returns its address once it answers."""
        import filelock

        try:
            home.mkdir(parents=True, exist_ok=True)
            # Two first starts at once would race on the migrations.
            with filelock.FileLock(home / "agreement-server.lock"):
                address = self._ask_to_start()
        except OSError as error:
            raise PrefectError(
                f"Prefect cannot keep its state in {home}: {error.strerror}. "
                "Set PREFECT_HOME to a writable folder, or use `agreement run --no-prefect`."
            ) from error
        if not address:
            self._log.seek(0)
            cause = (self._log.read().strip().splitlines() or ["it timed out"])[-1]
            raise PrefectError(
                f"Prefect's server did not start: {cause}\n"
                "Set PREFECT_API_URL to a running server, or use `agreement run --no-prefect`."
            )
        return address

    def _ask_to_start(self) -> str:
        assert self._child.stdin and self._child.stdout
        deadline = threading.Timer(_START_SECONDS, self._child.kill)
        deadline.start()
        try:
            with suppress(OSError):  # it has died already, and its log says why
                self._child.stdin.write(b"\n")
            return self._child.stdout.readline().decode().strip()
        finally:
            deadline.cancel()

    def stop(self) -> None:
        if self._child.returncode is not None:
            return
        try:
            with suppress(subprocess.TimeoutExpired):
                self._child.communicate(timeout=server_process.STOP_SECONDS)  # closes its pipe
        finally:
            self._child.kill()
            self._child.wait()


@contextmanager
def standby(*, temporary: bool = True, ports: Sequence[int] = (0,)) -> Iterator[Standby | None]:
    """Starts loading a server, which takes so long that this should precede any heavy import.

    It takes the first of `ports` that is free. A temporary one has no UI and schedules nothing.
    Yields None if the environment names a server.
    """
    require_network_settings()  # merely importing Prefect makes a client
    if "PREFECT_API_URL" in os.environ:
        yield None
        return
    kind = "temporary" if temporary else "full"
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", server_process.__name__, kind, *map(str, ports)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,  # on Ctrl-C it must outlast the flow, to record its end
        )
        server = Standby(child, log)
        try:
            yield server
        finally:
            server.stop()
