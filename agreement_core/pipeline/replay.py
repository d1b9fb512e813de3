"""Puts the derived tables back as they were for the latest run, outside any run.

They can have moved on since: a run for an earlier day reads new files that the latest run never
saw, and a migration empties them.
"""

from agreement_core.config import Project
from agreement_core.ingest.intake import Intake
from agreement_core.present.report import write_report
from agreement_core.publish.database import publish_database
from agreement_core.publish.parquet import ParquetError, publish_parquet
from agreement_core.store import cases
from agreement_core.store.ledger import Ledger
from agreement_core.store.outline import AlignmentState
from agreement_core.store.published import PastRun, latest_run
from agreement_core.store.results_draft import find_base
from agreement_core.support.paths import REPORT
from agreement_core.support.progress import Progress


def remap_as_in_run(
    ledger: Ledger, project: Project, latest: PastRun, progress: Progress
) -> Intake:
    """Maps the records as that run did. The caller ends with the intake's `finish`."""
    intake = Intake(ledger, project, latest.run_id, latest.as_of, progress)
    intake.rewind()
    return intake


def realign_as_in_run(ledger: Ledger, latest: PastRun, progress: Progress) -> None:
    cases.realign(ledger, latest.config, latest.cutoff, latest.run_id, progress)
    cases.record_case_labels(ledger, latest.run_id)
    cases.clear_touched(ledger)
    ledger.set_meta("scored_by", "")  # the counts may have moved since


def publish_results(ledger: Ledger, project: Project) -> None:
    latest = latest_run(ledger)
    assert latest is not None
    base = find_base(ledger, project.store)
    if base is None and AlignmentState.stored(ledger) is None:
        with ledger.transaction():
            then = project.model_copy(update={"config": latest.config})
            remap_as_in_run(ledger, then, latest, Progress()).finish()
            realign_as_in_run(ledger, latest, Progress())
    with ledger.checkpointing():
        publish_database(ledger, project.store, latest, base)
        write_report(project.store, project.store / REPORT)
    if project.config.publish.parquet:
        publish_parquet(ledger, project)


def republish(ledger: Ledger, project: Project) -> str | None:
    """Publishes a change made outside a run. Returns why the Parquet tables are behind, if so."""
    try:
        publish_results(ledger, project)
    except ParquetError as error:
        return str(error)
    return None
