"""The commands for unattended use: `serve` and `run-all`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import ConfigOption, StoreOption
from agreement_core.errors import ConfigError, UsageError

if TYPE_CHECKING:
    from agreement_core.flows.serving import Service

_PREFECTS_PORT = 4200

DaskOption = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Spread the projects over this Dask scheduler's workers."),
]


def serve(
    cron: Annotated[str, typer.Option(metavar="SCHEDULE", help="When to run.")] = "0 2 * * *",
    timezone: Annotated[str, typer.Option(metavar="ZONE", help="The schedule's zone.")] = "UTC",
    now: Annotated[bool, typer.Option("--now", help="Also run once straight away.")] = False,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=65535,
            help="For a server started here.",
            show_default="4200, if free",
        ),
    ] = None,
    projects: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve every project here, as run-all does.")
    ] = None,
    dask: DaskOption = None,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Run on a schedule, nightly by default, until stopped.

    With no Prefect server configured, it starts one on loopback and prints its address.

    Example: agreement serve --cron "30 1 * * *" --timezone Europe/Paris
    """
    from agreement_core.flows.server import standby

    if projects and (config or store):
        raise UsageError("With --projects each has its own config and store: name neither.")
    if dask and not projects:
        raise UsageError("--dask spreads many projects, so it needs --projects DIR.")
    with standby(temporary=False, ports=[port] if port else [_PREFECTS_PORT, 0]) as server:
        from agreement_core.cli.terminal import say
        from agreement_core.flows import serving

        service = _all_projects(projects, dask) if projects else _one_project(config, store)
        serving.serve(server, service, serving.schedule(cron, timezone), at_once=now, tell=say)


def _one_project(config: Path | None, store: Path | None) -> "Service":
    from agreement_core.flows.names import deployment_name
    from agreement_core.flows.nightly import nightly
    from agreement_core.flows.serving import Service
    from agreement_core.support.paths import DEFAULT_CONFIG

    config = config or DEFAULT_CONFIG  # which must exist: no files can be named each night
    project = options.project(config, store)
    _warn_of_addresses(config)
    name = deployment_name(project.config.project, project.store)
    return Service(nightly, name, {"config": str(config.absolute()), "store": str(project.store)})


def _all_projects(folder: Path, dask: str | None) -> "Service":
    from agreement_core.config.folders import projects_in
    from agreement_core.flows.names import deployment_name
    from agreement_core.flows.projects import many_projects
    from agreement_core.flows.serving import Service

    folder = folder.resolve()
    configs = projects_in(folder)  # so that a wrong folder is an error now, and not tonight
    for config in () if dask else configs:  # a cluster's workers have their own environment
        _warn_of_addresses(config)
    name = deployment_name(folder.name, folder)
    return Service(many_projects, name, {"folder": str(folder), "dask": dask})


def _warn_of_addresses(config: Path) -> None:
    """Warns of `notify` addresses that cannot work, before a review goes unheard."""
    from agreement_core.cli.terminal import say
    from agreement_core.config.loading import read_config
    from agreement_core.support.notify import unusable

    try:
        mistakes = [f"{config}: {each}" for each in unusable(read_config(config).reviews.notify)]
    except ConfigError as error:  # one of many projects stops no other
        mistakes = [str(error)]
    for mistake in mistakes:
        say(f"Warning: {mistake}", "red", stderr=True)


def run_all(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Holds NAME.toml files, or */agreement.toml."),
    ],
    dask: DaskOption = None,
) -> None:
    """Run every project in a folder. One that fails does not stop the rest.

    Example: agreement run-all projects/ --dask tcp://127.0.0.1:8786
    """
    from agreement_core.flows.server import standby

    with standby() as server:
        from agreement_core.cli.terminal import say
        from agreement_core.flows import launch

        outcomes = launch.run_all(server, folder.resolve(), dask)
    for outcome in outcomes:
        name = Path(outcome.config).relative_to(folder.resolve())
        say(f"{name}: {outcome.status}", "bold" if outcome.status == "ok" else "bold red")
        for line in outcome.detail.splitlines():
            say(f"  {line}")
    statuses = {outcome.status for outcome in outcomes}
    raise typer.Exit(0 if statuses == {"ok"} else 2 if statuses == {"failed"} else 1)
