"""The report: one HTML file, made from the published results alone."""

from pathlib import Path

from agreement_core.store.results import ResultsFile
from agreement_core.support.atomic import replacing
from agreement_core.support.paths import RESULTS

__all__ = ["REPORT", "write_report"]


def write_report(store: Path, out: Path, run_id: int | None = None) -> None:
    """Writes the report of the run `run_id`, or of the latest run, to `out`."""
    from agreement_core.present.report.page import (
        render,  # slow to import, and `check` never gets here
    )

    with ResultsFile(store) as results:
        page = render(results, run_id)
    with replacing(out, like=store / RESULTS if out.parent == store else None) as draft:
        draft.write_text(page, encoding="utf-8")
