"""The one place where a run meets `checks`: it gathers their evidence and publishes their notes."""

import polars as pl

from agreement_core import checks
from agreement_core.checks.evidence import (
    FileFacts,
    Night,
    RunEvidence,
    label_facts,
    question_evidence,
)
from agreement_core.checks.strays import stray_notes
from agreement_core.config import Config
from agreement_core.engine.score import Counts
from agreement_core.engine.score.tables import Scores
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import matches
from agreement_core.ingest.two_weights import reject_two_weights
from agreement_core.model.notes import note_rows
from agreement_core.pipeline.run import Run, add_run_notes, now
from agreement_core.store import evidence
from agreement_core.store.alignment import AlignmentState
from agreement_core.store.catalog import KnownFile
from agreement_core.store.published import read_rows


def question_notes(
    counts: Counts, coverage: pl.DataFrame, usage: pl.DataFrame, scores: Scores, config: Config
) -> pl.DataFrame:
    """Returns the rows of `notes` for a question that has just been scored."""
    found = checks.check_question(question_evidence(counts, coverage, usage, scores, config))
    return note_rows(found, config.checks.accept)


def add_notes_on_the_run(run: Run, intake: Intake, state: AlignmentState) -> None:
    """Call it after scoring, and while `files` still holds the rows of the last run."""
    ledger = run.ledger
    add_run_notes(run, stray_notes(state.strays, ledger.dictionary))
    add_run_notes(run, reject_two_weights(intake.catalog, intake.mappers))
    whole = {"comparison": "independent", "slice_name": "all"}
    questions = read_rows(ledger, "questions", run_id=run.run_id).sort("is_newest_rubric")
    was_there = evidence.paths_there_at_last_run(ledger)
    found = RunEvidence(
        config=run.config,
        labels=label_facts(evidence.load_label_facts(ledger, run.cutoff), ledger.dictionary),
        questions=questions["question", "scale", "classes"],
        coverage=read_rows(ledger, "coverage", run_id=run.run_id, **whole),
        rejections=evidence.load_rejections(ledger),
        files=[_file_facts(run, intake, file, was_there) for file in intake.counted()],
        free_text=[ledger.dictionary.spelling(term) for term in state.free_text],
        night=_night(run, intake, state),
    )
    add_run_notes(run, checks.check_run(found))


def _file_facts(run: Run, intake: Intake, file: KnownFile, was_there: set[str]) -> FileFacts:
    # A backfill reads its files on the first day only.
    edits = intake.rewrites.edits.get(file.name) if intake.run_id == run.run_id else None
    # A file that was named on the command line never had a source, and has lost none.
    had_source = any(source.path for source in intake.mappers[file.file_id].sources)
    return FileFacts(
        name=file.name,
        path=file.path,
        notes=[*file.reader_notes, *file.notes],
        n_rows=file.n_rows,
        sha256=file.good_sha256,
        sole_rater=file.sole_rater,
        edits=edits or {},
        is_just_deleted=file.is_gone and file.name in was_there,
        is_orphan=had_source and not file.is_gone and not intake.sources.matching(file.path),
    )


def _night(run: Run, intake: Intake, state: AlignmentState) -> Night:
    patterns = [] if run.request.files else [source.path for source in intake.sources.all]
    paths, latest = [file.path for file in intake.catalog.files], run.previous
    return Night(
        as_of=run.request.as_of,
        today=now().date(),
        later_run=(latest.run_id, latest.as_of) if latest and not run.is_latest else None,
        unfinished=intake.unfinished,
        n_forgotten=intake.n_forgotten,
        unmatched_sources=[p for p in patterns if not any(matches(p, path) for path in paths)],
        unread_words=state.unread_words,
    )
