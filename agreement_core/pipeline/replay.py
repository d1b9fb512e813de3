"""Puts the derived tables back as they were for the latest run, outside any run.

They can have moved on since: a run for an earlier day reads new files that the latest run never
saw, and a migration empties them.
"""

from agreement_core.config import Project
from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.incremental import Recount, realign
from agreement_core.store import cases
from agreement_core.store.fingerprints import Fingerprints
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun
from agreement_core.store.replayed import drop_empty_spans, keep_published_labels
from agreement_core.support.progress import Progress


def remap_as_in_run(
    ledger: Ledger, project: Project, latest: PastRun, progress: Progress, full: bool = False
) -> Intake:
    """Maps the records as that run did. To keep the outcome, call the intake's `finish`."""
    then = project.model_copy(update={"config": latest.config})
    intake = Intake(ledger, then, latest.run_id, latest.as_of, progress)
    intake.rewind(full)
    return intake


def realign_as_in_run(
    ledger: Ledger, latest: PastRun, progress: Progress, is_check: bool = False
) -> Recount:
    """After an upgrade each case keeps its published label, unless this `is_check` of them."""
    recount = realign(ledger, latest.config, latest.cutoff, latest.run_id, progress)
    if Fingerprints(ledger, "score").predate_the_code:
        keep_published_labels(ledger, only_new_basis=is_check)
    cases.record_case_labels(ledger, latest.run_id)
    drop_empty_spans(ledger)
    cases.clear_touched(ledger)
    return recount
