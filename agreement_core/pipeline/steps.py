"""A run, step by step. All that comes before `publish` is one transaction on the ledger."""

import datetime as dt
from collections.abc import Callable
from dataclasses import replace

from agreement_core.config import Project
from agreement_core.diagnose.refresh import outdate_diagnosis, refresh_diagnosis
from agreement_core.errors import UsageError
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.survey import matched_files, named_files
from agreement_core.pipeline.alerts import alert_parquet_failure, alert_refusals
from agreement_core.pipeline.briefing import Briefing, brief
from agreement_core.pipeline.compute import compute
from agreement_core.pipeline.ownership import claim, record_owner
from agreement_core.pipeline.record import record
from agreement_core.pipeline.replay import publish_results
from agreement_core.pipeline.review import notify, review
from agreement_core.pipeline.run import Request, Run
from agreement_core.pipeline.safeguards import (
    require_files,
    require_input,
    require_plausible_day,
)
from agreement_core.publish.parquet import ParquetError
from agreement_core.store import cases
from agreement_core.store.folder import open_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from agreement_core.store.results_draft import refuse_newer_results
from agreement_core.support.progress import Progress

Step = Callable[[Run], None]
Caller = Callable[[Step, Run], None]


def find_files(run: Run) -> None:
    run.named = named_files(run.project, run.request.files)
    run.listed = run.named | matched_files(run.project, run.request.only_named)


def ingest(run: Run) -> None:
    """Reads, validates and stores what changed."""
    request = run.request
    run.intake = intake = Intake(run.ledger, run.project, run.run_id, run.as_of, run.progress)
    if request.full:
        cases.discard_alignment(run.ledger)
    intake.take(run.listed, run.named, request.replace, request.full)
    require_input(run)
    require_plausible_day(run)


def align(run: Run) -> None:
    ledger = run.ledger
    cases.use_scratch(ledger, not run.is_latest)
    run.outline, run.movement = cases.realign(
        ledger, run.config, run.cutoff, run.run_id, run.progress
    )
    if run.is_latest:
        cases.record_case_labels(ledger, run.run_id)
        shown = run.previous.config.show if run.previous else None
        if run.movement.everything or shown != run.config.show:
            ledger.start_generation()
    cases.clear_touched(ledger)


def diagnose(run: Run) -> None:
    """Finds situations and judges raters. They describe today, so earlier days need none."""
    if run.is_latest and (run.movement.everything or run.movement.days):
        outdate_diagnosis(run.ledger)
    if run.is_latest and run.request.is_final:
        refresh_diagnosis(run.ledger, run.config, run.cutoff, run.run_id)


def publish(run: Run) -> None:
    cases.use_scratch(run.ledger, False)
    publish_results(run.ledger, run.project)


# A share or a bucket that failed may answer a moment later. The others would fail the same way.
RETRIABLE = {find_files, publish}
_MEASURING: list[Step] = [find_files, ingest, align, compute]
_IN_TRANSACTION: list[Step] = [
    *_MEASURING,
    diagnose,
    review,
    record,
]
_AFTER_COMMIT: list[Step] = [
    publish,
    alert_refusals,
    notify,
]


def directly(step: Step, run: Run) -> None:
    step(run)


def run_project(
    project: Project, request: Request, progress: Progress, call: Caller = directly
) -> Briefing:
    return _run_each(project, [request], progress, call)


def backfill(project: Project, first: dt.date, last: dt.date, progress: Progress) -> Briefing:
    """One run for each day. Each is kept as it ends, and all are published together."""
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}.")
    final = Request(as_of=last, notify=False)
    days = (first + dt.timedelta(days=n) for n in range((last - first).days))
    earlier = [replace(final, as_of=day, is_final=False) for day in days]
    return _run_each(project, [*earlier, final], progress, directly)


def check(project: Project, request: Request, progress: Progress) -> Briefing:
    """The same reading and the same numbers, on a ledger in memory."""
    require_files(project, request)
    run = Run(create(Ledger(None)), project, request, progress)
    with run.ledger.db:
        for step in [*_MEASURING, record]:
            step(run)
        return brief(run)


def _run_each(
    project: Project, requests: list[Request], progress: Progress, call: Caller
) -> Briefing:
    require_files(project, requests[0])
    is_one = len(requests) == 1
    with open_ledger(project.store, create=True) as ledger:
        refuse_newer_results(ledger, project.store)
        project, intake = claim(project, ledger), None
        for request in requests if is_one else progress.track("Backfilling", requests):
            run = Run(ledger, project, request, progress if is_one else Progress())
            if intake:  # a backfill reads the files once
                run.intake = intake
            with ledger.transaction():
                for step in _IN_TRANSACTION:
                    if not (intake and step in (find_files, ingest)):
                        call(step, run)
                record_owner(project, ledger)
            intake = run.intake
        for step in _AFTER_COMMIT:
            try:
                call(step, run)
            except ParquetError as error:  # caught out here, so that Prefect retries it first
                run.parquet_failure = str(error)
                alert_parquet_failure(run)
        return brief(run)
