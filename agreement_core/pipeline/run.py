"""What a run was asked to do, and what its steps hand to one another."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from agreement_core.config import Project
from agreement_core.errors import UsageError
from agreement_core.ingest.intake import Intake
from agreement_core.ingest.locations import Found
from agreement_core.store.counts import Movement
from agreement_core.store.ledger import Ledger
from agreement_core.store.outline import AlignmentState
from agreement_core.store.published import latest_run
from agreement_core.support.progress import Progress


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Request:
    files: tuple[Path, ...] = ()
    as_of: dt.date | None = None
    replace: bool = False
    full: bool = False
    only_named: bool = False  # leave the config's sources unread
    notify: bool = True
    is_final: bool = True  # False for a day of a backfill that the next will supersede at once

    def __post_init__(self) -> None:
        if self.replace and not self.files:
            raise UsageError("--replace drops earlier content, so it needs the FILE to be named.")


class Run:
    """Not a dataclass, which Prefect would take apart in search of futures."""

    named: dict[str, Found]  # on the command line
    listed: dict[str, Found]
    intake: Intake
    outline: AlignmentState
    movement: Movement
    parquet_failure: str | None = None

    def __init__(
        self, ledger: Ledger, project: Project, request: Request, progress: Progress
    ) -> None:
        self.ledger, self.project, self.request, self.progress = ledger, project, request, progress
        self.config = project.config
        self.run_id: int = ledger.value("SELECT coalesce(max(run_id), 0) + 1 FROM published.runs")
        self.as_of = request.as_of or now().date()
        self.cutoff = request.as_of or dt.date.max
        self.previous = latest_run(ledger)
        # A run for an earlier day only adds history.
        self.is_latest = self.previous is None or self.as_of >= self.previous.as_of
