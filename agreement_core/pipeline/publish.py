"""The three stages that publish. Each is a function of the ledger, so each can be tried again."""

from dataclasses import dataclass
from typing import NamedTuple

from agreement_core.config import Project
from agreement_core.gate import Reason, closing_reasons
from agreement_core.pipeline.replay import realign_as_in_run, remap_as_in_run
from agreement_core.pipeline.run import Caller, directly
from agreement_core.present.report import prepare_report, write_report
from agreement_core.present.summary import RunSummary
from agreement_core.publish.database import write_database
from agreement_core.publish.parquet import ParquetError, write_parquet
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import latest_run, next_run_id
from agreement_core.store.results import ResultsFile
from agreement_core.store.results_draft import find_base
from agreement_core.support.paths import REPORT, RESULTS
from agreement_core.support.progress import Progress
from agreement_core.support.threads import meanwhile


@dataclass(frozen=True)
class Written:
    place: str
    how: str

    def __str__(self) -> str:
        return f"Wrote {self.place} {self.how}."


@dataclass(frozen=True)
class Reported(Written):
    summary: RunSummary


class Published(NamedTuple):
    summary: RunSummary  # of the latest run, as the report shows it
    parquet_failure: str | None  # why the Parquet tables are behind, if they are


def publish(
    ledger: Ledger, project: Project, call: Caller = directly, ends_failure: bool = False
) -> Published:
    """Publishes what the ledger holds. `ends_failure` says that a run is about to succeed."""
    _replay_if_needed(ledger, project)
    with meanwhile(prepare_report):
        call(publish_database, ledger, project)
    with ledger.checkpointing():
        summary = call(publish_report, project, ends_failure).summary
    try:
        if project.config.publish.parquet:
            call(publish_parquet, ledger, project)
    except ParquetError as error:  # caught out here, so that Prefect retries it first
        return Published(summary, str(error))
    return Published(summary, None)


def _replay_if_needed(ledger: Ledger, project: Project) -> None:
    """Results that start from nothing need the labels and cases as the latest run had them.

    A migrated ledger has none until it has run, and a run for an earlier day may have read more.
    """
    if (latest := latest_run(ledger)) is None:
        return
    is_as_in_run = next_run_id(ledger) == latest.run_id + 1 and AlignmentState.stored(ledger)
    if not is_as_in_run and not find_base(ledger, project.store):
        with ledger.transaction():
            remap_as_in_run(ledger, project, latest, Progress()).finish()
            realign_as_in_run(ledger, latest, Progress())


def publish_database(ledger: Ledger, project: Project) -> Written:
    latest, base = latest_run(ledger), find_base(ledger, project.store)
    assert latest is not None
    write_database(ledger, project.store, latest, base)
    how = f"with the changes since run {base.last_run}" if base else "from nothing"
    return Written(str(project.store / RESULTS), how)


def publish_report(project: Project, ends_failure: bool) -> Reported:
    def ask_gate(results: ResultsFile) -> list[Reason]:
        reasons = closing_reasons(results)
        return [each for each in reasons if not (ends_failure and each.kind == "failure")]

    summary = write_report(project.store, project.store / REPORT, ask_gate)
    return Reported(str(project.store / REPORT), "from the results", summary)


def publish_parquet(ledger: Ledger, project: Project) -> Written:
    manifest = write_parquet(ledger, project)
    return Written(f"{project.config.publish.parquet}", f"as the snapshot {manifest.folder}")
