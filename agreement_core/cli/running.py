"""The commands that read labels: `run`, `backfill` and `check`."""

import datetime as dt
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from agreement_core.cli import options
from agreement_core.cli.options import (
    ConfigOption,
    FilesArgument,
    Format,
    FormatOption,
    NoPrefectOption,
    StoreOption,
)

if TYPE_CHECKING:
    from agreement_core.config import Project
    from agreement_core.pipeline.outcome import Outcome


def run(
    files: FilesArgument = None,
    as_of: Annotated[
        dt.date | None,
        typer.Option(parser=options.day, metavar="DATE", help="Count labels up to this day's end."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="The named files' earlier content was wrong: drop it.")
    ] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Recompute everything from the ledger.")
    ] = False,
    no_prefect: NoPrefectOption = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Say what each stage did, and why.")
    ] = False,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Ingest, validate, align, compute, review and publish.

    Example: agreement run exports/monday.csv
    """
    from agreement_core.flows.server import standby

    if sys.stderr.isatty():
        typer.secho(
            "Starting…"
            if no_prefect
            else "Starting Prefect… (--no-prefect is a few seconds faster)",
            dim=True,
            err=True,
        )
    with nullcontext() if no_prefect else standby() as server:
        from agreement_core.cli.terminal import Bars, show_log
        from agreement_core.flows import launch
        from agreement_core.pipeline import alerts, nightly, safeguards
        from agreement_core.pipeline.run import LOG, Request

        if verbose:
            show_log(LOG)
        with nullcontext() if sys.stderr.isatty() else alerts.failure_alerted(config):
            project = options.project(config, store)
            request = Request(tuple(file.absolute() for file in files or ()), as_of, replace, full)
            if no_prefect:
                outcome = nightly.run_project(project, request, Bars())
            else:
                safeguards.require_files(project, request)
                outcome = launch.run(server, config, project, request, Bars())
    _report(outcome, project)


def backfill(
    first: Annotated[
        dt.date, typer.Option("--from", parser=options.day, metavar="DATE", help="The first day.")
    ],
    last: Annotated[
        dt.date, typer.Option("--to", parser=options.day, metavar="DATE", help="The last day.")
    ],
    no_prefect: Annotated[
        bool,
        typer.Option("--no-prefect", help="Accepted as for run; a backfill never uses Prefect."),
    ] = False,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Make one run per day, as if it had run that night. Notifies nobody.

    Example: agreement backfill --from 2026-01-01 --to 2026-03-31
    """
    from agreement_core.cli.terminal import Bars
    from agreement_core.pipeline import nightly

    project = options.project(config, store)
    _report(nightly.backfill(project, first, last, Bars()), project)


def check(
    files: FilesArgument = None,
    format: FormatOption = Format.TABLE,
    config: ConfigOption = None,
    store: StoreOption = None,
) -> None:
    """Take a quick look: the same numbers, with no store and no Prefect.

    Example: agreement check labels.csv --format json
    """
    from agreement_core.cli import terminal
    from agreement_core.pipeline import nightly
    from agreement_core.pipeline.run import Request

    request = Request(tuple(files or ()), only_named=bool(files))
    outcome = nightly.check(options.project(config, store), request, terminal.Bars())
    if format is Format.TABLE:
        terminal.print_sections(outcome.sections)
    else:
        terminal.print_frame(outcome.summary.numbers, format)
        for warning in outcome.warnings:
            terminal.say(warning, stderr=True)
    raise typer.Exit(1 if outcome.faults else 0)


def _report(outcome: "Outcome", project: "Project") -> None:
    from agreement_core.cli import terminal
    from agreement_core.support.paths import REPORT, RESULTS

    terminal.print_sections(outcome.sections)
    terminal.say(f"Run {outcome.run_id} is published in {project.store / RESULTS}")
    if (project.store / REPORT).exists():
        terminal.say(f"The report to read and sign is {project.store / REPORT}")
    terminal.say("Agreement is not correctness: raters can agree and all be wrong.", "dim")
    raise typer.Exit(1 if outcome.faults else 0)
