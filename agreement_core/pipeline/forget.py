"""Erases files and cases from a store, bytes and all. Published numbers stay."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from agreement_core.config import Project
from agreement_core.diagnose.refresh import outdate_diagnosis, refresh_diagnosis
from agreement_core.errors import StoreError
from agreement_core.ingest.forget import forget_cases, forget_files
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import relative
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.safeguards import as_in_run
from agreement_core.publish import publish_everything
from agreement_core.store import cases
from agreement_core.store.folder import open_ledger, rewrite_ledger
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun, latest_run, replace_rows
from agreement_core.support.progress import Progress


def forget(project: Project, files: Sequence[Path], ids: Sequence[str], progress: Progress) -> None:
    with open_ledger(project.store) as ledger:
        if (latest := latest_run(ledger)) is None:
            raise StoreError(f"The store {project.store} has no run yet, so nothing to forget.")
        # Under the latest run's config: forgetting must not apply a change that no run has seen.
        project = as_in_run(project, ledger, latest)
        with ledger.transaction():
            last_run = max(ledger.run_days())
            intake = Intake(ledger, project, last_run, latest.as_of, progress)
            intake.apply_config()
            _erase(intake, [_as_known(intake, file) for file in files], [i.strip() for i in ids])
            _realign(ledger, latest, progress)
        rewrite_ledger(ledger, project.store)
        publish_everything(ledger, project)


def _as_known(intake: Intake, file: Path) -> str:
    """A path as typed here, or else as the table `files` shows it."""
    typed = relative(intake.project, file.absolute())
    return typed if any(known.path == typed for known in intake.catalog.files) else file.as_posix()


def _erase(intake: Intake, paths: list[str], ids: list[str]) -> None:
    ledger = intake.ledger
    forget_files(intake, paths)
    # What a forgotten file said about a case must not live on in that case's history.
    ledger.execute(
        """DELETE FROM label_history
        WHERE case_no IN (SELECT case_no FROM labels SEMI JOIN stale USING (batch_id))""",
        stale=pl.DataFrame({"batch_id": list(intake.stale)}, {"batch_id": pl.Int32}),
    )
    if ids:
        forget_cases(intake, ids)
    intake.finish()
    replace_rows(ledger, "files", file_rows(intake))
    for case_id in ids:
        ledger.execute(
            """UPDATE published.notes SET note = replace(note, $quoted, '(forgotten)')
            WHERE topic = 'ids'""",
            quoted=f"'{case_id}'",
        )
    ledger.execute(
        """DELETE FROM label_history
        WHERE case_no IN (SELECT case_no FROM case_ids SEMI JOIN erased USING (case_id))""",
        erased=pl.DataFrame({"case_id": ids}, {"case_id": pl.String}),
    )


def _realign(ledger: Ledger, latest: PastRun, progress: Progress) -> None:
    cases.realign(ledger, latest.config, latest.cutoff, latest.run_id, progress)
    cases.record_case_labels(ledger, latest.run_id)
    cases.clear_touched(ledger)
    ledger.execute("""
        DELETE FROM label_history WHERE from_run = to_run;
        DELETE FROM restatements WHERE case_no NOT IN (SELECT case_no FROM facts);
        DELETE FROM case_ids
        WHERE case_no NOT IN (SELECT case_no FROM facts UNION ALL SELECT case_no FROM label_history)
    """)
    ledger.set_meta("scored_by", "")  # the counts have moved since
    outdate_diagnosis(ledger)
    refresh_diagnosis(ledger, latest.config, latest.cutoff, latest.run_id)
    ledger.start_generation()
