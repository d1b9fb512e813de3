"""Writes down what a run read: its row in `runs`, its files, and its notes about them."""

from collections.abc import Iterator

from agreement_core.errors import nearest
from agreement_core.intake.intake import Intake
from agreement_core.intake.locations import matches
from agreement_core.pairing.codes import Role
from agreement_core.pipeline.run import Run, now
from agreement_core.spelling import fold
from agreement_core.store.published import add_rows, replace_rows
from agreement_core.versions import tool_version
from agreement_core.wording import counted, listed


def record(run: Run) -> None:
    ledger, config = run.ledger, run.config
    files = record_files(run.intake)
    notes = [{"run_id": run.run_id, "topic": topic, "note": note} for topic, note in _notes(run)]
    add_rows(ledger, "notes", notes)
    row = {
        "run_id": run.run_id,
        "as_of": run.as_of,
        "labels_until": run.request.as_of,
        "finished_at": now(),
        "status": "partial" if any(file["reason"] for file in files) else "ok",
        "project": config.project,
        "sample": config.sample,
        "config": config.public_json(),
        "config_hash": config.digest(),
        "tool_version": tool_version(),
        "n_files": len(files),
        "n_rejected": ledger.value("SELECT count(*) FROM published.rejected_rows"),
    }
    add_rows(ledger, "runs", [row])
    ledger.set_meta("tool_version", tool_version())


def record_files(intake: Intake) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for file in intake.counted():
        reason = intake.catalog.problem(file)
        if reason and file.is_gone:
            reason += f" It is gone: `exclude` it, or `agreement forget --file {file.path}`."
        if file.sha256 or reason:
            status = "refused" if reason else "gone" if file.is_gone else "ok"
            facts = {"sha256": file.sha256, "n_rows": file.n_rows}
            rows.append({"path": file.name, "status": status, "reason": reason, **facts})
    replace_rows(intake.ledger, "files", rows)
    return rows


def _notes(run: Run) -> Iterator[tuple[str, str]]:
    intake = run.intake
    if not run.is_latest and run.previous:
        latest = f"Run {run.previous.run_id}, as of {run.previous.as_of}, is still the latest."
        yield "history", f"This run is for an earlier day, so it only adds history. {latest}"
    if intake.run_id == run.run_id:
        yield from _edits(intake)
    for name in intake.unfinished:
        yield "unfinished", f"{name} is being written, and is left for the next run."
    for name in intake.ignored:
        yield "forgotten", f"{name} was forgotten, so it is not read. Delete it."
    sayers: dict[str, list[str]] = {}
    for file in intake.counted():
        for note in (*file.reader_notes, *file.notes):
            sayers.setdefault(note, []).append(file.name)
    for note, names in sayers.items():
        yield "file", f"{listed(names)}: {note}"
    yield from _unused_settings(run)


def _edits(intake: Intake) -> Iterator[tuple[str, str]]:
    for name, edits in intake.edits.items():
        words = {
            "revised": "revised (the first pass is kept)",
            "kept": "vanished but kept",
            "corrected": "corrected",
            "withdrawn": "withdrawn",
        }
        parts = [f"{counted(edits[kind], 'label')} {words[kind]}" for kind in words if edits[kind]]
        note = f"{name} changed: {', '.join(parts)}."
        if edits["revised"] or edits["kept"]:
            note += f" If its earlier content was wrong, run `agreement run --replace {name}`."
        if parts:
            yield "edits", note


def _unused_settings(run: Run) -> Iterator[tuple[str, str]]:
    if not run.outline.rubrics:
        when = f" made by {run.as_of}; try a later --as-of" if run.request.as_of else ""
        yield "nothing_compared", f"Nothing could be compared: the files hold no labels{when}."
    paths = [file.path for file in run.intake.catalog.files]
    for source in [] if run.request.files else run.intake.sources.all:
        if not any(matches(source.path, path) for path in paths):
            yield "config", f"The source '{source.path}' matches no file."
    used = run.ledger.rows("SELECT DISTINCT key FROM total_usage JOIN terms ON term = rater")
    raters = [key for (key,) in used]
    for role in ("model", "tiebreak"):
        for name in getattr(run.config.roles, role):
            if raters and fold(name) not in raters:
                yield (
                    "config",
                    f"roles.{role} names '{name}', who has no labels. {nearest(name, raters)}",
                )
    has_references = run.ledger.value(
        f"SELECT count(*) FROM total_usage WHERE role = {Role.REFERENCE}"
    )
    if raters and not has_references:
        for name in run.config.roles.reference:
            yield (
                "config",
                f"roles.reference names '{name}', who has no labels. {nearest(name, raters)}",
            )
