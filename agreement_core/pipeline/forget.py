"""Erases files, cases and raters' names from a store, bytes and all. Published numbers stay."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import polars as pl

from agreement_core.config import Config, Project
from agreement_core.config.addresses import is_remote
from agreement_core.engine.dictionary import PATTERN
from agreement_core.errors import StoreError, UsageError, nearest
from agreement_core.ingest.forget import Erasures, RecordEraser
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import matches, relative
from agreement_core.pipeline.diagnose import diagnose
from agreement_core.pipeline.forget_raters import forget_raters
from agreement_core.pipeline.model_situations import place_model_errors
from agreement_core.pipeline.ownership import as_in_run, is_own
from agreement_core.pipeline.publish import publish
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.replay import realign_as_in_run, remap_as_in_run
from agreement_core.pipeline.review_details import detail_reviews
from agreement_core.reviews.queue import Queue
from agreement_core.schemas.runs import FILES
from agreement_core.store import erasure
from agreement_core.store.failures import withhold_cause
from agreement_core.store.fingerprints import Fingerprints
from agreement_core.store.folder import note_erasure, open_ledger, tidy
from agreement_core.store.forgotten import Forgotten
from agreement_core.store.ledger import Ledger
from agreement_core.store.parquet_target import MANIFEST
from agreement_core.store.published import PastRun, latest_run, past_configs
from agreement_core.support.normalize import MEMBER_SEPARATOR
from agreement_core.support.progress import Progress
from agreement_core.support.text import counted, listed


@dataclass
class Forgetting:
    """What `forget` did."""

    n_files: int
    n_cases: int
    warnings: list[str]
    pseudonyms: list[str] = field(default_factory=list)  # of the raters
    parquet_failure: str | None = None


def forget(
    project: Project,
    files: Sequence[Path],
    ids: Sequence[str],
    raters: Sequence[str],
    progress: Progress,
) -> Forgetting:
    with open_ledger(project.store) as ledger:
        if (latest := latest_run(ledger)) is None:
            raise StoreError(f"The store {project.store} has no run yet, so nothing to forget.")
        # As the latest run saw it: forgetting must publish no label and no change of config.
        todays = project.config if is_own(project, latest) else latest.config
        project = as_in_run(project, ledger, latest)
        with ledger.transaction():
            renamed = forget_raters(ledger, project, latest, raters, progress)
            latest, project = renamed.latest, as_in_run(project, ledger, renamed.latest)
            intake = remap_as_in_run(ledger, project, latest, progress)
            realign_as_in_run(ledger, latest, progress)
            done = _erase(intake, latest, files, {case_id.strip() for case_id in ids})
            done.pseudonyms = renamed.pseudonyms
            done.warnings += renamed.warnings + _out_of_reach(ledger, latest, todays, files)
            ledger.start_generation()
            note_erasure(ledger)
        tidy(ledger)
        withhold_cause(project.store)
        failures = [
            publish(ledger, each).parquet_failure for each in _with_each_target(project, todays)
        ]
        done.parquet_failure = next(filter(None, failures), None)
        return done


def _with_each_target(project: Project, todays: Config) -> list[Project]:
    """Returns the project once for each Parquet target: the latest run's, and one moved since."""

    def may_exist(each: Project) -> bool:
        target = each.config.publish.parquet or ""
        return is_remote(target) or (each.folder / Path(target).expanduser() / MANIFEST).exists()

    config = project.config.model_copy(update={"publish": todays.publish})
    moved = project.model_copy(update={"config": config})
    if moved == project or not todays.publish.parquet or not may_exist(moved):
        return [project]
    return [each for each in (project, moved) if each.config.publish.parquet and may_exist(each)]


def _out_of_reach(
    ledger: Ledger, latest: PastRun, todays: Config, files: Sequence[Path]
) -> list[str]:
    """Returns warnings of the copies that only the user can erase."""
    reached = {None, latest.config.publish.parquet, todays.publish.parquet}
    former = sorted(map(str, {each.publish.parquet for each in past_configs(ledger)} - reached))
    named = [
        p for source in (*todays.sources, *todays.cases) for p in (source.path, *source.exclude)
    ]
    names = sorted({file.name for file in files} & {PurePosixPath(path).name for path in named})
    return [
        *(f"Earlier runs published to {target}. Delete those tables." for target in former),
        *(
            f"The config names {name}, and each run records its config. Take it out."
            for name in names
        ),
    ]


def _erase(intake: Intake, latest: PastRun, files: Sequence[Path], ids: set[str]) -> Forgetting:
    ledger, configs = intake.ledger, past_configs(intake.ledger)
    were_used, eraser = erasure.terms_in_use(ledger), RecordEraser(intake, configs)
    paths = dict.fromkeys(_as_known(intake, file) for file in files)
    if any(map(eraser.forgotten.has_case, ids)):
        were_used |= _left_by_an_earlier_forget(ledger, eraser, were_used)
    known = [file.path for file in intake.catalog.files]
    unknown_paths = [path for path in paths if not eraser.forget_file(path)]
    found = eraser.forget_cases(ids) if ids else set()
    eraser.forgotten.start_erasure()
    intake.finish()

    erased = eraser.erased
    # What a forgotten file said about a case must not live on in that case's history.
    erasure.drop_label_history(ledger, erased.ids | ids)
    state = realign_as_in_run(ledger, latest, intake.progress).state
    erasure.drop_cases(ledger, erased.ids | ids)
    erasure.restate_files(ledger, pl.DataFrame(file_rows(intake), FILES.dtypes))
    _erase_words(intake, latest.config, were_used, erased, ids)
    Fingerprints(ledger, "diagnose").save([])  # situations quote attributes of any case
    diagnose(ledger, latest.config, state, latest.run_id)
    detail_reviews(ledger, latest.config, state, latest.run_id, anew=True)
    place_model_errors(ledger, latest.config, state, latest.run_id, anew=True)

    warnings = [
        f"The store has no file '{p}'. {nearest(p, known, only_typos=True)}" for p in unknown_paths
    ]
    if unknown := sorted(ids - found):
        warnings.append(f"The store has no case {listed(unknown, most=20)}. Ids are exact.")
    if warnings:
        warnings.append("Later runs will leave out what it does not have, should that arrive.")
    if erased.n_others:
        others = counted(erased.n_others, "other case")
        warnings.append(f"{others} lost labels, in rows whose cells could not be told apart.")
    return Forgetting(len(paths) - len(unknown_paths), len(found), warnings)


def _left_by_an_earlier_forget(ledger: Ledger, eraser: RecordEraser, used: set[int]) -> set[int]:
    """Returns the names that no record holds any more. Version 0.1 left those in history."""
    unused = {
        term: spelling.split(MEMBER_SEPARATOR)
        for term, (kind, _, spelling) in enumerate(ledger.dictionary.rows)
        if term not in used and kind != PATTERN
    }
    absent = eraser.absent({name for names in unused.values() for name in names if name})
    return {term for term, names in unused.items() if not absent.isdisjoint(names)}


def _erase_words(
    intake: Intake, config: Config, were_used: set[int], erased: Erasures, ids: set[str]
) -> None:
    ledger, queue = intake.ledger, Queue(intake.ledger)
    declared = [label for question in config.questions.values() for label in question.named_labels]
    renamed = erasure.erase_names(ledger, were_used, erased.cells, erased.paths, declared)
    queue.rename(renamed)
    queue.save()
    # A file's bare name goes too, unless a file that stays has it.
    others = {PurePosixPath(file.path).name for file in intake.catalog.files}
    paths = {*erased.paths, *{PurePosixPath(path).name for path in erased.paths} - others}
    erasure.erase_mentions(ledger, renamed, ids, paths, erased.ids | erased.cells)


def _as_known(intake: Intake, file: Path) -> str:
    """Returns the path that the ledger keeps for a file, however it was typed or once called."""
    project, known = intake.project, intake.catalog.files
    typed = relative(project, file.absolute())
    renamed = Forgotten(intake.ledger).raters.in_path(typed)
    for name in (typed, renamed, file.as_posix()):  # from here, or as the table `files` shows it
        if any(each.path == name for each in known):
            return name
    for each in known:
        is_linked = (
            not is_remote(each.path) and (project.folder / each.path).resolve() == file.resolve()
        )
        if is_linked or typed in each.former_paths:
            return each.path
    if held := [each.path for each in known if matches(typed, each.path)]:
        raise UsageError(f"{file} is not one file. Name each with --file: {listed(held, most=20)}.")
    return typed
