"""Writes down what a run read: its row in `runs`, its files, and its notes about them."""

import shlex

from agreement_core.ingest.intake import Intake
from agreement_core.pipeline.check import add_notes_on_the_run
from agreement_core.pipeline.incremental import Recount
from agreement_core.pipeline.run import Run, now
from agreement_core.store.published import add_rows, count_rows, read_rows, replace_rows
from agreement_core.support.text import counted
from agreement_core.support.versions import tool_version


def record(run: Run, intake: Intake, recount: Recount) -> str:
    ledger, config = run.ledger, run.config
    add_notes_on_the_run(run, intake, recount.state)
    files = file_rows(intake)
    if run.is_latest:
        replace_rows(ledger, "files", files)
    n_blockers = read_rows(ledger, "notes", run_id=run.run_id, severity="blocker").height
    row = {
        "run_id": run.run_id,
        "as_of": run.as_of,
        "labels_until": run.request.as_of,
        "finished_at": now(),
        "status": "partial" if n_blockers or any(file["reason"] for file in files) else "ok",
        "project": config.project,
        "sample": config.sample,
        "config": config.public_json(),
        "config_hash": config.digest(),
        "tool_version": tool_version(),
        "n_files": len(files),
        "n_rejected": count_rows(ledger, "rejected_rows"),
    }
    add_rows(ledger, "runs", [row])
    ledger.set_meta("tool_version", tool_version())
    return f"Run {run.run_id} is {row['status']}, with {counted(n_blockers, 'blocker')}."


def file_rows(intake: Intake) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for file in intake.counted():
        reason = intake.catalog.problem(file)
        if reason and file.is_gone:
            forget = f"agreement forget --file {shlex.quote(file.path)}"
            reason += f" It is gone: `exclude` it, or `{forget}`."
        if file.sha256 or reason:
            status = "refused" if reason else "gone" if file.is_gone else "ok"
            facts = {"sha256": file.sha256, "n_rows": file.n_rows}
            rows.append({"path": file.name, "status": status, "reason": reason, **facts})
    return rows
