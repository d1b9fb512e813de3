"""What a run was asked to do, and what each of its stages is given and says that it did."""

import datetime as dt
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, Protocol, Self, TypeVar

from agreement_core.config import Config, Project
from agreement_core.engine.align.scopes import Scope
from agreement_core.errors import UsageError
from agreement_core.model.notes import Note, note_rows
from agreement_core.store.fingerprints import Stale
from agreement_core.store.ledger import Ledger
from agreement_core.store.published import PastRun, add_rows, latest_run, next_run_id
from agreement_core.support.progress import Progress
from agreement_core.support.text import counted, listed

LOG = "agreement"
P = ParamSpec("P")
Result = TypeVar("Result")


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


@dataclass(frozen=True)
class Run:
    """What every stage of one run is given."""

    ledger: Ledger
    project: Project
    request: Request
    progress: Progress
    run_id: int
    as_of: dt.date
    cutoff: dt.date  # labels after this day do not count
    previous: PastRun | None  # the latest run before this one

    @classmethod
    def start(cls, ledger: Ledger, project: Project, request: Request, progress: Progress) -> Self:
        days = request.as_of or now().date(), request.as_of or dt.date.max
        return cls(
            ledger, project, request, progress, next_run_id(ledger), *days, latest_run(ledger)
        )

    @property
    def config(self) -> Config:
        return self.project.config

    @property
    def is_latest(self) -> bool:
        """False for a run for an earlier day, which only adds history."""
        return self.previous is None or self.as_of >= self.previous.as_of


@dataclass(frozen=True)
class Work:
    """What a stage did: the subjects that were stale, each with the reason, out of how many."""

    verb: str
    noun: str
    reasons: Mapping[str, Stale]
    total: int

    def __str__(self) -> str:
        by_reason: dict[Stale, list[str]] = {}
        for subject, reason in self.reasons.items():
            by_reason.setdefault(reason, []).append(subject)
        whys = "".join(f" {listed(names)}: {reason}." for reason, names in by_reason.items())
        return f"{self.verb} {len(self.reasons):,} of {counted(self.total, self.noun)}.{whys}"


def title(ledger: Ledger, scope: Scope) -> str:
    """Returns a question's name, with its rubric version if it has one."""
    return " ".join(filter(None, map(ledger.dictionary.spelling, scope)))


class Caller(Protocol):
    """Calls one stage. Whatever a stage returns says, as text, what it did."""

    def __call__(self, stage: Callable[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result: ...


def directly(stage: Callable[P, Result], *args: P.args, **kwargs: P.kwargs) -> Result:
    result = stage(*args, **kwargs)
    logging.getLogger(LOG).info("%s: %s", stage.__name__, result)
    return result


def add_run_notes(run: Run, notes: Iterable[Note]) -> None:
    """Publishes notes on the run as a whole, which are made anew each night."""
    rows = note_rows(notes, run.config.checks.accept)
    add_rows(
        run.ledger,
        "notes",
        rows.with_columns(run_id=run.run_id, question=None, rubric_version=None),
    )
