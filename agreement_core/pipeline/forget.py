"""Erases files and cases from a store, bytes and all. Published numbers stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import polars as pl

from agreement_core.config import Config, Project
from agreement_core.errors import StoreError, nearest
from agreement_core.ingest.forget import RecordEraser, Traces
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import relative
from agreement_core.pipeline.diagnose import diagnose
from agreement_core.pipeline.ownership import as_in_run
from agreement_core.pipeline.publish import publish
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.replay import realign_as_in_run, remap_as_in_run
from agreement_core.reviews.queue import Queue
from agreement_core.schemas.runs import FILES
from agreement_core.store import erasure
from agreement_core.store.failures import withhold_cause
from agreement_core.store.fingerprints import Fingerprints
from agreement_core.store.folder import note_erasure, open_ledger, tidy
from agreement_core.store.published import PastRun, latest_run, past_configs
from agreement_core.support.progress import Progress
from agreement_core.support.text import counted, listed


@dataclass
class Forgetting:
    """What `forget` did."""

    n_files: int
    n_cases: int
    warnings: list[str]
    parquet_failure: str | None = None


def forget(
    project: Project, files: Sequence[Path], ids: Sequence[str], progress: Progress
) -> Forgetting:
    with open_ledger(project.store) as ledger:
        if (latest := latest_run(ledger)) is None:
            raise StoreError(f"The store {project.store} has no run yet, so nothing to forget.")
        # As the latest run saw it: forgetting must publish no label and no change of config.
        project = as_in_run(project, ledger, latest)
        with ledger.transaction():
            intake = remap_as_in_run(ledger, project, latest, progress)
            realign_as_in_run(ledger, latest, progress)
            done = _erase(intake, latest, files, {case_id.strip() for case_id in ids})
            ledger.start_generation()
            note_erasure(ledger)
        tidy(ledger)
        withhold_cause(project.store)
        done.parquet_failure = publish(ledger, project)
        return done


def _erase(intake: Intake, latest: PastRun, files: Sequence[Path], ids: set[str]) -> Forgetting:
    ledger, configs = intake.ledger, past_configs(intake.ledger)
    were_used, eraser = erasure.terms_in_use(ledger), RecordEraser(intake, configs)
    paths = dict.fromkeys(_as_known(intake, file) for file in files)
    known = [file.path for file in intake.catalog.files]
    unknown_paths = [path for path in paths if not eraser.forget_file(path)]
    found = eraser.forget_cases(ids) if ids else set()
    eraser.forgotten.start_erasure()
    intake.finish()

    traces = eraser.traces
    # What a forgotten file said about a case must not live on in that case's history.
    erasure.drop_label_history(ledger, traces.ids | ids)
    state = realign_as_in_run(ledger, latest, intake.progress).state
    erasure.drop_cases(ledger, traces.ids | ids)
    erasure.restate_files(ledger, pl.DataFrame(file_rows(intake), FILES.dtypes))
    _erase_words(intake, latest.config, were_used, traces, ids)
    Fingerprints(ledger, "diagnose").save([])  # situations quote attributes of any case
    diagnose(ledger, latest.config, state, latest.run_id)

    warnings = [
        f"The store has no file '{p}'. {nearest(p, known, only_slips=True)}" for p in unknown_paths
    ]
    if unknown := sorted(ids - found):
        warnings.append(f"The store has no case {listed(unknown, most=20)}. Ids are exact.")
    if warnings:
        warnings.append("Later runs will leave out what it does not have, should that arrive.")
    if traces.n_others:
        others = counted(traces.n_others, "other case")
        warnings.append(f"{others} lost labels, in rows whose cells could not be told apart.")
    former = {each.publish.parquet for each in configs} - {None, latest.config.publish.parquet}
    warnings += [
        f"Earlier runs published to {t}. Delete those tables." for t in sorted(map(str, former))
    ]
    return Forgetting(len(paths) - len(unknown_paths), len(found), warnings)


def _erase_words(
    intake: Intake, config: Config, were_used: set[int], traces: Traces, ids: set[str]
) -> None:
    ledger, queue = intake.ledger, Queue(intake.ledger)
    declared = [label for question in config.questions.values() for label in question.classes]
    renamed = erasure.erase_names(ledger, were_used, traces.cells, traces.paths, declared)
    queue.rename(renamed)
    queue.save()
    # A file's bare name goes too, unless a file that stays has it.
    others = {PurePosixPath(file.path).name for file in intake.catalog.files}
    paths = {*traces.paths, *{PurePosixPath(path).name for path in traces.paths} - others}
    erasure.erase_mentions(ledger, renamed, ids | paths, traces.ids | traces.cells)


def _as_known(intake: Intake, file: Path) -> str:
    """Returns a path as the ledger keeps it, whether typed from here or as `files` shows it."""
    typed, known = relative(intake.project, file.absolute()), intake.catalog.files
    is_as_shown = any(each.path == file.as_posix() for each in known)
    return file.as_posix() if is_as_shown and all(each.path != typed for each in known) else typed
