"""A run, stage by stage. Everything before publishing is one transaction on the ledger."""

import datetime as dt
from contextlib import nullcontext
from dataclasses import dataclass, replace

from agreement_core.config import Project
from agreement_core.errors import UsageError
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import Found
from agreement_core.ingest.rename import renamed_files, renamed_project
from agreement_core.ingest.survey import matched_files, named_files
from agreement_core.pipeline import publish
from agreement_core.pipeline.alerts import alert_parquet_failure, alert_partial
from agreement_core.pipeline.diagnose import diagnose
from agreement_core.pipeline.floors import check_floors
from agreement_core.pipeline.incremental import Recount, discard_alignment, realign
from agreement_core.pipeline.model_situations import place_model_errors
from agreement_core.pipeline.outcome import Outcome, outcome_of
from agreement_core.pipeline.ownership import claim, record_owner
from agreement_core.pipeline.raters import score_raters
from agreement_core.pipeline.record import record
from agreement_core.pipeline.review import notify, review
from agreement_core.pipeline.review_details import detail_reviews
from agreement_core.pipeline.run import Caller, Request, Run, Work, directly
from agreement_core.pipeline.safeguards import require_files, require_input
from agreement_core.pipeline.score import score
from agreement_core.pipeline.votes import withhold
from agreement_core.store import cases
from agreement_core.store.failures import recording_failure
from agreement_core.store.folder import open_ledger
from agreement_core.store.forgotten import Forgotten
from agreement_core.store.ledger import Ledger
from agreement_core.store.migrations import create
from agreement_core.store.replayed import release_published_labels
from agreement_core.store.results_draft import refuse_newer_results
from agreement_core.support.progress import Progress
from agreement_core.support.text import counted


@dataclass(frozen=True)
class Listing:
    """The files that exist, by path."""

    named: dict[str, Found]  # on the command line
    listed: dict[str, Found]  # those, and all that the config matches

    def __str__(self) -> str:
        return f"Found {counted(len(self.listed), 'file')}."


@dataclass(frozen=True)
class Ingested:
    intake: Intake

    def __str__(self) -> str:
        return str(Work("Read or mapped", "file", self.intake.reasons, len(self.intake.counted())))


def run_project(
    project: Project, request: Request, progress: Progress, call: Caller = directly
) -> Outcome:
    return _run_each(project, [request], progress, call)


def backfill(project: Project, first: dt.date, last: dt.date, progress: Progress) -> Outcome:
    """Makes one run for each day. Each is kept as it ends, and all are published together."""
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}.")
    final = Request(as_of=last, notify=False)
    days = (first + dt.timedelta(days=n) for n in range((last - first).days))
    earlier = [replace(final, as_of=day, is_final=False) for day in days]
    return _run_each(project, [*earlier, final], progress, directly)


def check(project: Project, request: Request, progress: Progress) -> Outcome:
    """Reads and scores as a run does, on a ledger in memory."""
    require_files(project, request)
    run = Run.start(create(Ledger(None)), project, request, progress)
    with run.ledger.db:
        intake = ingest(run, find_files(run)).intake
        recount = align(run)
        score(run, intake, recount)
        check_floors(run)
        record(run, intake, recount)
        return outcome_of(run, intake)


def _run_each(
    project: Project, requests: list[Request], progress: Progress, call: Caller
) -> Outcome:
    require_files(project, requests[-1])
    with open_ledger(project.store, create=True) as ledger:
        refuse_newer_results(ledger, project.store)
        project = claim(renamed_project(project, Forgotten(ledger).raters), ledger)
        last = Run.start(ledger, project, requests[-1], progress)
        # A run for an earlier day changes nothing that the gate speaks for, however it ends.
        with recording_failure(project.store) if last.is_latest else nullcontext():
            run, intake = _commit_each(last, requests, call)
            published = publish.publish(ledger, project, call, ends_failure=run.is_latest)
        if published.parquet_failure and run.request.notify:
            alert_parquet_failure(run.config, published.parquet_failure)
        if run.request.notify and run.is_latest:
            call(alert_partial, run)
            call(notify, run)
        return outcome_of(run, intake, published, last.run_id if requests[1:] else None)


def _commit_each(like: Run, requests: list[Request], call: Caller) -> tuple[Run, Intake]:
    """Makes a run for each request, and returns the last. The files are read once, by the first."""
    ledger, intake, is_one = like.ledger, None, len(requests) == 1
    for request in requests if is_one else like.progress.track("Backfilling", requests):
        run = Run.start(ledger, like.project, request, like.progress if is_one else Progress())
        with ledger.transaction():
            intake = intake or call(ingest, run, call(find_files, run)).intake
            _compute(run, intake, call)
    assert intake is not None
    cases.use_scratch(ledger, False)
    return run, intake


def _compute(run: Run, intake: Intake, call: Caller) -> None:
    recount = call(align, run)
    call(score, run, intake, recount)
    # Diagnoses and reviews describe today, so an earlier day needs neither.
    if run.is_latest and run.request.is_final:
        call(diagnose, run.ledger, run.config, recount.state, run.run_id)
    if run.is_latest:
        call(score_raters, run, recount)
        call(review, run, recount)
        call(withhold, run, recount)
    if run.is_latest and run.request.is_final:  # last, as errors are counted against those labels
        call(detail_reviews, run.ledger, run.config, recount.state, run.run_id)
        call(place_model_errors, run.ledger, run.config, recount.state, run.run_id)
    call(record, run, intake, recount)
    record_owner(run.project, run.ledger)


def find_files(run: Run) -> Listing:
    named, raters = named_files(run.project, run.request.files), Forgotten(run.ledger).raters
    listed = named | matched_files(run.project, run.request.only_named)
    return Listing(renamed_files(named, raters), renamed_files(listed, raters))


def ingest(run: Run, listing: Listing) -> Ingested:
    """Reads, validates and stores what changed."""
    intake = Intake(run.ledger, run.project, run.run_id, run.as_of, run.progress)
    if release_published_labels(run.ledger) or run.request.full:
        discard_alignment(run.ledger)
    intake.take(listing.listed, listing.named, run.request.replace, run.request.full)
    require_input(run, intake)
    return Ingested(intake)


def align(run: Run) -> Recount:
    """Aligns and counts the touched cases, and notes the labels that they now have."""
    ledger = run.ledger
    cases.use_scratch(ledger, not run.is_latest)
    recount = realign(ledger, run.config, run.cutoff, run.run_id, run.progress)
    if run.is_latest:
        cases.record_case_labels(ledger, run.run_id)
        if recount.restart or not run.previous or run.previous.config.show != run.config.show:
            ledger.start_generation()
    cases.clear_touched(ledger)
    return recount


# A share or a bucket that failed may answer a moment later. The others would fail the same way.
RETRIABLE = {find_files, publish.publish_database, publish.publish_report, publish.publish_parquet}
