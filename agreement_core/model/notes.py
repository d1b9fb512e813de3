"""`Note`: what a check has to say about the labels, and how much that weighs."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import polars as pl

from agreement_core.support.normalize import fold

NOTE_COLUMNS = pl.Schema(dict.fromkeys(["topic", "note", "severity", "blocker_id"], pl.String()))


class Severity(StrEnum):
    NOTE = "note"  # the numbers are right, and a reader should know this beside them
    BLOCKER = "blocker"  # the data very likely does not mean what the config says
    REFUSAL = "refusal"  # the same, of one file, which is then not taken in


@dataclass(frozen=True)
class Note:
    topic: str  # a fixed word for its kind
    text: str  # whole sentences: what was found, and the config line that fixes it
    severity: Severity = Severity.NOTE
    about: tuple[str, ...] = ()  # the names that tell this blocker from others of its topic

    @classmethod
    def blocker(cls, topic: str, text: str, *about: str) -> Self:
        """`about` must stay the same from night to night, so it holds names and never counts."""
        return cls(topic, text, Severity.BLOCKER, about)

    @classmethod
    def finding(cls, topic: str, text: str, *about: str, is_sure: bool) -> Self:
        """Returns a blocker, or a note while the evidence is too slight to stop a run for."""
        return cls.blocker(topic, text, *about) if is_sure else cls(topic, text)

    @classmethod
    def refusal(cls, topic: str, text: str) -> Self:
        return cls(topic, text, Severity.REFUSAL)

    @property
    def id(self) -> str:
        """What `[checks] accept` lists to confirm this finding, and no other. It quotes no cell."""
        names = "\n".join(map(fold, self.about)).encode(errors="replace")
        return f"{self.topic}-{hashlib.sha256(names).hexdigest()[:6]}"


def note_rows(notes: Iterable[Note], accepted: Collection[str]) -> pl.DataFrame:
    """Returns notes as they are published. A blocker that is `accepted` becomes a note."""
    rows: list[tuple[str, str, str, str | None]] = []
    for note in notes:
        if note.severity is Severity.NOTE:
            rows.append((note.topic, note.text, "note", None))
        elif note.id in accepted:
            rows.append((note.topic, f"Accepted as meant: {note.text}", "note", note.id))
        else:
            how = f'If it is meant, set accept = ["{note.id}"] under [checks].'
            rows.append((note.topic, f"{note.text} {how}", "blocker", note.id))
    return pl.DataFrame(rows, NOTE_COLUMNS, orient="row")
