"""What a run has to say about its day, its files and the sources that match them."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from agreement_core.checks.evidence import ENOUGH_CASES, RunEvidence
from agreement_core.engine.align.derive import unread_word_notes
from agreement_core.model.notes import Note
from agreement_core.support.text import counted, listed
from agreement_core.support.toml import toml_string

_EDITS = {
    "revised": ("label", "revised (the first pass is kept)"),
    "kept": ("label", "vanished but kept"),
    "corrected": ("label", "corrected"),
    "withdrawn": ("label", "withdrawn"),
    "described": ("case", "with a corrected attribute"),
    "completed": ("last row", "that had been cut short, read again"),
}


def day_of_the_run(run: RunEvidence) -> Iterator[Note]:
    night = run.night
    if night.later_run:
        latest = "Run {}, as of {}, is still the latest.".format(*night.later_run)
        yield Note("history", f"This run is for an earlier day, so it only adds history. {latest}")
    elif night.as_of and night.as_of > night.today:
        text = f"{night.as_of} is in the future: runs until then will only add history."
        yield Note("history", text)
    if run.questions.is_empty():
        when = f" made by {night.as_of}; try a later --as-of" if night.as_of else ""
        text = f"Nothing could be compared: the files hold no labels{when}."
        yield Note("nothing_compared", text)


def edited_files(run: RunEvidence) -> Iterator[Note]:
    for file in run.files:
        edits = {kind: n for kind in _EDITS if (n := file.edits.get(kind))}
        parts = [f"{counted(n, _EDITS[kind][0])} {_EDITS[kind][1]}" for kind, n in edits.items()]
        text = f"{file.name} changed: {', '.join(parts)}."
        if edits.keys() & {"revised", "kept"}:
            again = f"agreement run --replace {shlex.quote(file.path)}"
            text += f" If its earlier content was wrong, run `{again}`."
        if edits:
            yield Note("edits", text)


def left_out_files(run: RunEvidence) -> Iterator[Note]:
    for name in run.night.unfinished:
        yield Note("unfinished", f"{name} is being written, and is left for the next run.")
    if n := run.night.n_forgotten:  # naming one would bring back what was erased
        again = "One counts again if a run names it: `agreement run FILE`."
        yield Note("forgotten", f"Left out as forgotten: {counted(n, 'file')}. {again}")


def file_notes(run: RunEvidence) -> Iterator[Note]:
    """Repeats what was said of each file as it was read, once for all files that share a note."""
    names = defaultdict(list)
    for file in run.files:
        for text in file.notes:
            names[text].append(file.name)
    for text, files in names.items():
        yield Note("file", f"{listed(files)}: {text}" if any(files) else text)


def unmatched_sources(run: RunEvidence) -> Iterator[Note]:
    for path in run.night.unmatched_sources:
        yield Note("config", f"The source '{path}' matches no file.")


def lingering_files(run: RunEvidence) -> Iterator[Note]:
    """Finds files that still count although someone may have meant to take them out."""
    if deleted := [file for file in run.files if file.is_just_deleted]:
        yield Note(
            "deleted",
            f"Gone since the last run, but still counted, as archived exports are: "
            f"{listed(file.name for file in deleted)}. To take one out, give its source "
            f"exclude = [{toml_string(deleted[0].path)}].",
        )
    if orphans := [file for file in run.files if file.is_orphan]:
        yield Note.finding(
            "unmatched_files",
            f"No source matches {listed(file.name for file in orphans)}, but they still count. "
            f"Give a source exclude = [{toml_string(orphans[0].path)}] to take one out, or a "
            "`path` that matches it to keep it. Another project needs its own --store.",
            *sorted(file.name for file in orphans),
            is_sure=sum(file.n_rows for file in orphans) >= ENOUGH_CASES,
        )


def unread_words(run: RunEvidence) -> Iterator[Note]:
    return (Note("config", text) for text in unread_word_notes(dict(run.night.unread_words)))
