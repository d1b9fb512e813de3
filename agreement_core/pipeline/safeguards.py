"""Stops a run that could only publish emptiness, or that a typo in the config would distort."""

from agreement_core import limits
from agreement_core.config import Project
from agreement_core.engine.align.scopes import check_questions
from agreement_core.engine.align.slices import check_attributes
from agreement_core.errors import NoInputError, UsageError
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.sources import Sources
from agreement_core.ingest.survey import matched_files, named_files
from agreement_core.pipeline.run import Request, Run, now
from agreement_core.store.attributes import attribute_columns
from agreement_core.store.labels import question_names
from agreement_core.support.paths import LEDGER


def require_files(project: Project, request: Request) -> None:
    """Fails before a store is made, or a server started, for nothing."""
    require_plausible_day(request)
    named, sources = named_files(project, request.files), Sources(project)
    if named and not any(map(sources.for_new, named)):
        raise UsageError(f"The config excludes {next(iter(named))}. Take it out of `exclude`.")
    if not (named or (project.store / LEDGER).exists() or matched_files(project)):
        raise _no_files(project)


def require_input(run: Run, intake: Intake) -> None:
    ledger = run.ledger
    problems = [f"{f.name}: {why}" for f in intake.counted() if (why := intake.catalog.problem(f))]
    readable = (file for file in intake.counted() if file.content and not file.misfit)
    if not any(intake.mappers[file.file_id].reads_labels for file in readable):
        if problems:
            raise NoInputError("\n".join(["No file could be read.", *problems[:10]]))
        if run.previous is None:
            raise _no_files(run.project)
    if questions := question_names(ledger):
        # A refused file may be the one that has the attribute.
        check_attributes(run.config, list(attribute_columns(ledger)), only_typos=bool(problems))
    if not problems and run.config.questions:
        check_questions(run.config, questions)


def require_plausible_day(request: Request) -> None:
    """Refuses a day in the future, since every night until then would only add history."""
    if request.as_of and (request.as_of - now().date()).days > limits.MAX_DAYS_AHEAD:
        raise UsageError(
            f"{request.as_of} is more than a day after today, {now().date()} in UTC, so it would "
            "stay the latest run until then. Check the date, or leave out --as-of to count all "
            "labels."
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
