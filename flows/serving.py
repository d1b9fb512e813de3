"""Keeps a flow on a schedule for as long as this process lives."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from zoneinfo import available_timezones

from prefect import Flow
from prefect.deployments import run_deployment
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from agreement_core.errors import UsageError, nearest
from agreement_core.flows.connection import connected
from agreement_core.flows.server import Standby


@dataclass(frozen=True)
class Service:
    flow: Flow[..., Any]
    name: str
    parameters: dict[str, str | None]  # paths only: a secret would be stored on the server


def schedule(cron: str, timezone: str) -> Schedule:
    if timezone not in (zones := available_timezones() | {"UTC"}):
        raise UsageError(f"--timezone '{timezone}' is no time zone. {nearest(timezone, zones)}")
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise UsageError(
            f"--cron '{cron}' is no schedule. Give minute, hour, day, month and weekday in "
            'quotes: "0 2 * * *" is 02:00 every day.'
        ) from None


def serve(
    server: Standby | None,
    service: Service,
    when: Schedule,
    *,
    at_once: bool,
    tell: Callable[[str], None],
) -> None:
    """Returns on Ctrl-C or SIGTERM, with the schedule paused so that no late runs pile up."""
    with connected(server) as own_address:
        deployment = RunnerDeployment.from_flow(
            service.flow,
            service.name,
            schedule=when,
            paused=False,  # or it would stay as the last shutdown left it
            parameters=service.parameters,
            concurrency_limit=1,  # held by the server, so it binds a second `serve` too
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        runner = Runner(service.name, limit=1)
        runner.add_deployment(deployment)
        tell(f"Serving {deployment.full_name} at '{when.cron}' {when.timezone}. Ctrl-C stops it.")
        if own_address:
            tell(f"Prefect's UI is at {own_address}")
        if at_once:
            run_deployment(deployment.full_name, timeout=0)
        with suppress(KeyboardInterrupt):
            asyncio.run(runner.start())
