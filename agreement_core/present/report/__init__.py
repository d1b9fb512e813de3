"""The report: one HTML file, made from the published results alone."""

from collections.abc import Callable, Sequence
from pathlib import Path

from agreement_core.present.summary import GateReason, RunSummary
from agreement_core.store.results import ResultsFile
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import RESULTS

__all__ = ["prepare_report", "write_report"]


def prepare_report() -> None:
    """Loads the code and the templates that every report needs, so that a run can do so early."""
    from agreement_core.present.report import html, page  # noqa: F401

    html.compile_templates("base", "report", "parts", "headline", "question", "cases", "card")


def write_report(
    store: Path,
    out: Path,
    ask_gate: Callable[[ResultsFile], Sequence[GateReason]],
    run_id: int | None = None,
) -> RunSummary:
    """Writes the report of the run `run_id`, or of the latest run, and returns its summary.

    `ask_gate` returns the reasons why the gate is closed.
    """
    # These are slow to import, and `check` never gets here.
    from agreement_core.present.report.page import draw
    from agreement_core.present.report.snapshot import Snapshot

    with ResultsFile(store) as results:
        snapshot = Snapshot(results, run_id, ask_gate)
        page = draw(snapshot)
    with replacing(out, like=store / RESULTS if out.parent == store else None) as draft:
        draft.write_bytes(page)
    return snapshot.summary
