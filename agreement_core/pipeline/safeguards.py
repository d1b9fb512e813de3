"""Stops a run that could only publish emptiness, or that a slip in the config would distort."""

import os

from agreement_core import limits
from agreement_core.config import Config, Project
from agreement_core.engine.align.scopes import check_questions
from agreement_core.engine.align.slices import check_attributes
from agreement_core.errors import ConfigError, NoInputError, UsageError
from agreement_core.ingest.sources import Sources
from agreement_core.ingest.survey import matched_files, named_files
from agreement_core.pipeline.run import Request, Run, now
from agreement_core.store.attributes import attribute_columns
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun, latest_run
from agreement_core.support.paths import LEDGER


def require_files(project: Project, request: Request) -> None:
    """Fails before a store is made, or a server started, for nothing."""
    named, sources = named_files(project, request.files), Sources(project)
    if named and not any(map(sources.for_new, named)):
        raise UsageError(f"The config excludes {next(iter(named))}. Take it out of `exclude`.")
    if not (named or (project.store / LEDGER).exists() or matched_files(project)):
        raise _no_files(project)


def require_config(project: Project, ledger: Ledger) -> None:
    """A job that starts in the wrong folder must not publish the store under the defaults."""
    latest = None if project.has_config else latest_run(ledger)
    if latest and latest.config != Config():
        raise ConfigError(
            f"There is no agreement.toml here, but the store {project.store} has run with one. "
            "Name it with --config."
        )


def anchored(project: Project, ledger: Ledger) -> Project:
    """With no config to be relative to, paths start where the store's first run was made."""
    if (anchor := ledger.meta("anchor")) is None:
        ledger.set_meta("anchor", os.path.relpath(project.folder, project.store))
    if anchor is None or project.has_config:
        return project
    return project.model_copy(update={"folder": (project.store / anchor).resolve()})


def as_in_run(project: Project, ledger: Ledger, past: PastRun) -> Project:
    """With that run's config and the store's own paths, wherever a command is typed."""
    return anchored(project, ledger).model_copy(update={"config": past.config})


def require_input(run: Run) -> None:
    intake, ledger = run.intake, run.ledger
    problems = [f"{f.name}: {why}" for f in intake.counted() if (why := intake.catalog.problem(f))]
    readable = (file for file in intake.counted() if file.content and not file.misfit)
    if not any(intake.mappers[file.file_id].reads_labels for file in readable):
        if problems:
            raise NoInputError("\n".join(["No file could be read.", *problems[:10]]))
        if run.previous is None:
            raise _no_files(run.project)
    if ledger.value("SELECT 1 FROM labels LIMIT 1"):
        # A refused file may be the one that has the attribute.
        check_attributes(run.config, list(attribute_columns(ledger)), only_slips=bool(problems))
    if not problems and run.config.questions:
        ledger.save_dictionary()
        present = "SELECT spelling FROM terms WHERE term IN (SELECT question FROM label_spans)"
        check_questions(run.config, [name for (name,) in ledger.rows(present)])


def require_plausible_day(run: Run) -> None:
    """After a run with a mistyped year, every night until then would only add history."""
    newest = run.ledger.value("SELECT max(day) FROM label_spans WHERE day <> $day", day=run.as_of)
    known = [now().date(), newest, run.previous.as_of if run.previous else None]
    if (run.as_of - max(filter(None, known))).days > limits.MAX_DAYS_AHEAD:
        raise UsageError(
            f"{run.as_of} is more than {limits.MAX_DAYS_AHEAD} days after today and after the "
            "newest label, so it would stay the latest run until then. Check the year, or leave "
            "out --as-of to count all labels."
        )


def _no_files(project: Project) -> NoInputError:
    if patterns := [source.path for source in project.config.sources]:
        return NoInputError(
            f"No file matches {', '.join(patterns)} in {project.folder}. "
            "Check `path` and `exclude` under [[sources]]."
        )
    return NoInputError(
        "There is nothing to read. Name a FILE, or write an agreement.toml with "
        "`agreement init FILE...`."
    )
