"""What a run has to say about its files and its config, as topics with sentences."""

import shlex
from collections.abc import Iterator

from agreement_core.engine.align.derive import unread_word_notes
from agreement_core.errors import nearest
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import matches
from agreement_core.model.codes import Role
from agreement_core.pipeline.run import Run, now
from agreement_core.store.alignment import AlignmentState
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted, listed

Note = tuple[str, str]

_EDITS = {
    "revised": ("label", "revised (the first pass is kept)"),
    "kept": ("label", "vanished but kept"),
    "mixed": ("case", "with an edited attribute, which becomes (mixed)"),
    "corrected": ("label", "corrected"),
    "withdrawn": ("label", "withdrawn"),
    "described": ("case", "with a corrected attribute"),
    "completed": ("last row", "that had been cut short, read again"),
}


def run_notes(run: Run, intake: Intake, state: AlignmentState) -> Iterator[Note]:
    yield from _on_the_day(run, state)
    if intake.run_id == run.run_id:  # a backfill reads its files on the first day only
        yield from _on_edits(intake)
    yield from _on_files(intake)
    yield from _on_sources(run, intake)
    yield from _on_roles(run)
    yield from (("config", note) for note in unread_word_notes(state.unread_words))


def _on_the_day(run: Run, state: AlignmentState) -> Iterator[Note]:
    if not run.is_latest and run.previous:
        latest = f"Run {run.previous.run_id}, as of {run.previous.as_of}, is still the latest."
        yield "history", f"This run is for an earlier day, so it only adds history. {latest}"
    elif run.as_of > now().date():
        yield "history", f"{run.as_of} is in the future: runs until then will only add history."
    if not state.scopes:
        when = f" made by {run.as_of}; try a later --as-of" if run.request.as_of else ""
        yield "nothing_compared", f"Nothing could be compared: the files hold no labels{when}."


def _on_edits(intake: Intake) -> Iterator[Note]:
    paths = {file.name: file.path for file in intake.catalog.files}
    for name, edits in intake.rewrites.edits.items():
        parts = [
            f"{counted(edits[k], noun)} {fate}" for k, (noun, fate) in _EDITS.items() if edits[k]
        ]
        note = f"{name} changed: {', '.join(parts)}."
        if edits["revised"] or edits["kept"] or edits["mixed"]:
            again = f"agreement run --replace {shlex.quote(paths[name])}"
            note += f" If its earlier content was wrong, run `{again}`."
        if parts:
            yield "edits", note


def _on_files(intake: Intake) -> Iterator[Note]:
    for name in intake.unfinished:
        yield "unfinished", f"{name} is being written, and is left for the next run."
    if intake.n_forgotten:  # naming one would bring back what was erased
        again = "One counts again if a run names it: `agreement run FILE`."
        yield "forgotten", f"Left out as forgotten: {counted(intake.n_forgotten, 'file')}. {again}"
    sayers: dict[str, list[str]] = {}
    for file in intake.counted():
        for note in (*file.reader_notes, *file.notes):
            sayers.setdefault(note, []).append(file.name)
    for note, names in sayers.items():
        yield "file", f"{listed(names)}: {note}"


def _on_sources(run: Run, intake: Intake) -> Iterator[Note]:
    sources, files = intake.sources, intake.counted()
    for source in [] if run.request.files else sources.all:
        if not any(matches(source.path, file.path) for file in intake.catalog.files):
            yield "config", f"The source '{source.path}' matches no file."
    has_changed = run.previous and run.previous.config.sources != run.config.sources
    if has_changed and (strays := [f.name for f in files if not sources.matching(f.path)]):
        remedy = "`exclude` them, or give another project its own --store"
        yield "config", f"No source matches {listed(strays)}, but they still count: {remedy}."


def _on_roles(run: Run) -> Iterator[Note]:
    """A mistyped name would leave a model or a lead among the independent raters."""
    used = run.ledger.rows(
        "SELECT DISTINCT key, role FROM total_usage JOIN dictionary ON term = rater"
    )
    raters = {key for key, _ in used}
    has_references = any(role == Role.REFERENCE for _, role in used)  # they lose their names
    for role, names in run.config.roles if raters else ():
        for name in names:
            if fold(name) not in raters and not (role == "reference" and has_references):
                hint = nearest(name, sorted(raters))
                yield "config", f"roles.{role} names '{name}', who has no labels. {hint}"
