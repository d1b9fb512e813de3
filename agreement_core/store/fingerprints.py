"""The one rule for what is stale.

Each stage works on subjects: files, or questions under one rubric version. With what it makes of a
subject, it records a fingerprint of its code, its config and its inputs. The work is stale exactly
when today's fingerprint differs, and the part that differs is the reason that the log gives.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum

import polars as pl

from agreement_core.store.ledger import Ledger
from agreement_core.support.versions import code_version


class Stale(StrEnum):
    NEW = "not done before"
    CONFIG = "the config changed"
    INPUTS = "the inputs changed"
    CODE = "agreement was upgraded"


@dataclass(frozen=True)
class Fingerprint:
    config: str
    inputs: str
    code: str = field(default_factory=lambda: code_version())


def digest(*values: object) -> str:
    """Returns a short text that stands for some values, each with a `repr` that never varies."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


class Fingerprints:
    """One stage's recorded fingerprints, by subject."""

    def __init__(self, ledger: Ledger, stage: str) -> None:
        self.ledger, self.stage = ledger, stage
        rows = ledger.rows(
            "SELECT subject, config, inputs, code FROM fingerprints WHERE stage = $stage",
            stage=stage,
        )
        self._saved = {subject: Fingerprint(*parts) for subject, *parts in rows}
        self._recorded = dict(self._saved)

    @property
    def predate_the_code(self) -> bool:
        """Whether the stage has not run since agreement was last upgraded."""
        return all(each.code != code_version() for each in self._saved.values())

    def why_stale(self, subject: object, now: Fingerprint) -> Stale | None:
        if (then := self._recorded.get(str(subject))) is None:
            return Stale.NEW
        differences = {
            Stale.CONFIG: then.config != now.config,
            Stale.INPUTS: then.inputs != now.inputs,
            Stale.CODE: then.code != now.code,
        }
        return next((reason for reason, differs in differences.items() if differs), None)

    def record(self, subject: object, now: Fingerprint) -> None:
        self._recorded[str(subject)] = now

    def renew(self, subject: object, now: Fingerprint) -> Stale | None:
        """Records today's fingerprint, and returns why the caller must now do the work, if so."""
        reason = self.why_stale(subject, now)
        self.record(subject, now)
        return reason

    def discard(self, subject: object) -> None:
        self._recorded.pop(str(subject), None)

    def outdate(self) -> None:
        """Makes every subject stale, but keeps which code last worked on it."""
        self._recorded = {key: replace(each, inputs="") for key, each in self._recorded.items()}
        self.save(self._recorded)

    def save(self, subjects: Iterable[object]) -> None:
        """Stores the fingerprints of the subjects that still exist."""
        kept = {key: self._recorded[key] for key in map(str, subjects) if key in self._recorded}
        if kept != self._saved:
            self.ledger.execute("DELETE FROM fingerprints WHERE stage = $stage", stage=self.stage)
            rows = [{"stage": self.stage, "subject": key, **vars(f)} for key, f in kept.items()]
            self.ledger.insert("fingerprints", pl.DataFrame(rows))
        self._saved, self._recorded = kept, dict(kept)
