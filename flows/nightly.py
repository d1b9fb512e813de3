"""The nightly flow: one task for each stage of a run."""

import datetime as dt
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from prefect import Flow, Task, flow, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, State, TaskRun
from prefect.states import Completed

from agreement_core.config.loading import load_project
from agreement_core.errors import AgreementError, LocationError
from agreement_core.flows.announce import announce, as_markdown, log_mistakes_plainly
from agreement_core.flows.names import slug
from agreement_core.pipeline.alerts import alert_failure
from agreement_core.pipeline.nightly import RETRIABLE, run_project
from agreement_core.pipeline.run import P, Request, Result, directly
from agreement_core.reviews.describe import describe
from agreement_core.support.progress import Progress

RETRY_DELAYS = [1.0, 4.0]

# Not a parameter, since those must be JSON. Only the command line sets it.
progress: ContextVar[Progress | None] = ContextVar("progress", default=None)


def _alert(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Tells of a failed or crashed run. For a killed one, the worker that started it calls this."""
    if progress.get() is None:  # the command line does its own telling
        config = flow_run.parameters.get("config")
        alert_failure(Path(config) if config else None, state.message or "")


@flow(name="agreement", persist_result=False, on_failure=[_alert], on_crashed=[_alert])
def nightly(
    config: str | None = None,
    store: str | None = None,
    files: list[str] | None = None,
    as_of: dt.date | None = None,
    replace: bool = False,
    full: bool = False,
) -> State[Any]:
    """Ingest, validate, align, compute, review and publish one project's labels.

    Args:
        config: The project's agreement.toml. A worker needs absolute paths.
        store: The store's folder, if not beside the config.
        files: Exports to read besides those that the config matches.
        as_of: Count the labels made up to the end of this day.
        replace: The earlier content of `files` was wrong.
        full: Recompute everything from the ledger.
    """
    log_mistakes_plainly()
    project = load_project(Path(config) if config else None, Path(store) if store else None)
    request = Request(tuple(map(Path, files or ())), as_of, replace, full)
    outcome = run_project(project, request, progress.get() or Progress(), _as_task)
    create_markdown_artifact(
        as_markdown(outcome),
        key=slug(f"agreement {project.config.project}"),
        description=f"Summary of run {outcome.run_id}",
    )
    announce(project, outcome)
    for review in outcome.opened:  # the log is all that whoever runs `serve` sees
        get_run_logger().warning("Opened review %s: %s", review.review_id, describe(review))
        for failure in review.undelivered:
            get_run_logger().warning("Not notified: %s", failure)
    if outcome.faults:
        return Completed(name="Partial", message="\n".join(outcome.faults[:10]), data=outcome)
    return Completed(message=f"Published run {outcome.run_id}.", data=outcome)


def _as_task(stage: Callable[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
    """Runs a stage as a task, whose log and final state say what it did."""
    results: list[Result] = []

    # Prefect would take arguments and results apart in search of futures, so it sees neither.
    def task() -> State[Any]:
        results.append(directly(stage, *args, **kwargs))
        get_run_logger().info("%s", results[-1])
        return Completed(message=str(results[-1]))

    Task(
        task,
        name=stage.__name__,
        description=stage.__doc__,
        cache_policy=NO_CACHE,  # a stage depends on the ledger, which Prefect cannot see
        persist_result=False,
        retries=len(RETRY_DELAYS) if stage in RETRIABLE else 0,
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_may_pass_next_time,
    )()
    return results[-1]


def _may_pass_next_time(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, LocationError) or not isinstance(state.data, AgreementError)
