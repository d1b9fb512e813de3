"""The sign-off document: one HTML file, made from the published results alone."""

from pathlib import Path

from agreement_core.durable import replacing
from agreement_core.results import open_results

__all__ = ["REPORT", "write_report"]

REPORT = "report.html"


def write_report(store: Path, out: Path, run_id: int | None = None) -> None:
    """For the latest run, unless `run_id` names another."""
    from agreement_core.report.page import render  # slow to import, and `check` never gets here

    with open_results(store) as results:
        page = render(results, run_id)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8")
