"""The flow that runs a folder of projects, each as a subflow of its own."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from prefect import Flow, Task, flow, runtime
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.states import Completed, Crashed, Failed

from agreement_core.config.folders import projects_in
from agreement_core.errors import AgreementError
from agreement_core.flows.announce import log_mistakes_plainly
from agreement_core.flows.executors import in_own_processes, on_cluster
from agreement_core.flows.nightly import nightly
from agreement_core.pipeline.alerts import alert_failure, failure_alerted
from agreement_core.pipeline.outcome import Outcome


@dataclass(frozen=True)
class ProjectOutcome:
    config: str
    status: Literal["ok", "partial", "failed"]
    detail: str


def _alert_everyone(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    if flow_run.deployment_id:  # otherwise someone has pressed Ctrl-C, and knows
        for config in projects_in(Path(flow_run.parameters["folder"])):
            alert_failure(config, f"The run of all projects was cut short. {state.message}")


@flow(name="agreement-projects", persist_result=False, on_crashed=[_alert_everyone])
def many_projects(folder: str, dask: str | None = None) -> State[Any]:
    """Run every project in a folder. One that fails does not stop the rest.

    Args:
        folder: Holds NAME.toml files, or folders with an agreement.toml. An absolute path.
        dask: The address of a Dask scheduler. Without it the projects run here, one by one.
    """
    log_mistakes_plainly()
    jobs = [{"config": str(c), "store": str(s)} for c, s in projects_in(Path(folder)).items()]
    # Not a decorator, so that other processes import the function rather than get a copy of it.
    each = Task(run_project, task_run_name="{config}", cache_policy=NO_CACHE, persist_result=False)
    with ExitStack() as stack:
        stack.callback(_close_abandoned_runs)
        for job in jobs:  # a cluster that is down fails them all
            stack.enter_context(failure_alerted(Path(job["config"])))
        results = on_cluster(each, jobs, dask) if dask else in_own_processes(each, jobs)
    outcomes = [
        result if isinstance(result, ProjectOutcome) else _lost(job["config"], result)
        for job, result in zip(jobs, results, strict=True)
    ]
    create_table_artifact([vars(outcome) for outcome in outcomes], key="agreement-projects")

    statuses = [outcome.status for outcome in outcomes]
    message = ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses)))
    if "failed" in statuses:
        return Failed(message=message, data=outcomes)
    name = "Partial" if "partial" in statuses else "Completed"
    return Completed(name=name, message=message, data=outcomes)


def run_project(config: str, store: str) -> ProjectOutcome:
    try:
        state: State[Any] = nightly(config=config, store=store, return_state=True)
        outcome: Outcome = state.result()
    except AgreementError as error:
        return ProjectOutcome(config, "failed", str(error))
    except Exception as error:
        return ProjectOutcome(config, "failed", repr(error))
    detail = "\n".join([f"Run {outcome.run_id} is published in {store}", *outcome.faults[:10]])
    return ProjectOutcome(config, "partial" if outcome.faults else "ok", detail)


def _lost(config: str, error: BaseException) -> ProjectOutcome:
    """Reports and announces a project whose process died before it could."""
    cause = f"Its process died, perhaps for want of memory ({type(error).__name__})."
    alert_failure(Path(config), cause)
    return ProjectOutcome(config, "failed", cause)


def _close_abandoned_runs() -> None:
    """Marks as crashed the subflows of dead processes, which would show as running for ever."""
    abandoned = FlowRunFilter.model_validate(
        {
            "parent_flow_run_id": {"any_": [runtime.flow_run.id]},
            "state": {"type": {"any_": ["RUNNING"]}},
        }
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=abandoned):
            client.set_flow_run_state(run.id, Crashed(message="Its process died."), force=True)
