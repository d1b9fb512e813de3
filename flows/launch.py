"""Runs a flow from the command line: quietly, on the configured server or a temporary one."""

import signal
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agreement_core.config import Project
from agreement_core.config.folders import projects_in
from agreement_core.errors import UsageError
from agreement_core.flows.connection import connected, keep_the_terminal_quiet
from agreement_core.flows.server import Standby
from agreement_core.flows.server_process import HOST
from agreement_core.pipeline.outcome import Outcome
from agreement_core.pipeline.run import Request
from agreement_core.support.progress import Progress
from agreement_core.support.text import as_text

if TYPE_CHECKING:
    from prefect import State

    from agreement_core.flows.projects import ProjectOutcome


def run(
    server: Standby | None, config: Path | None, project: Project, request: Request, bars: Progress
) -> Outcome:
    keep_the_terminal_quiet()
    from agreement_core.flows.nightly import nightly, progress

    progress.set(bars)
    if server:  # it is still loading, and the run would load these after it
        for name in ("pandera.polars", "scipy.special", "agreement_core.present.report.page"):
            import_module(name)
    with connected(server):
        state: State[Any] = nightly(
            config=str(config.absolute()) if config else None,
            store=str(project.store),
            files=[as_text(str(file)) for file in request.files],
            as_of=request.as_of,
            replace=request.replace,
            full=request.full,
            return_state=True,
        )
        outcome: Outcome = state.result()
        return outcome


def run_all(server: Standby | None, folder: Path, dask: str | None) -> list["ProjectOutcome"]:
    projects_in(folder)  # fails before a server is started for nothing
    keep_the_terminal_quiet()
    from agreement_core.flows.projects import many_projects

    # Polars' handler resumes any wait that Ctrl-C breaks into, and this process only waits.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with connected(server) as own_address:
        if own_address and dask and not _is_on_this_machine(dask):
            raise UsageError(
                f"The workers of {dask} cannot reach a temporary Prefect server on this machine. "
                "Set PREFECT_API_URL to a server that they can."
            )
        state: State[Any] = many_projects(str(folder), dask, return_state=True)
        outcomes: list[ProjectOutcome] | Exception = state.result(raise_on_failure=False)
    if isinstance(outcomes, Exception):
        raise outcomes
    return outcomes


def _is_on_this_machine(address: str) -> bool:
    host = address.rpartition("://")[2].rpartition(":")[0]
    return host in ("localhost", HOST, "[::1]")
