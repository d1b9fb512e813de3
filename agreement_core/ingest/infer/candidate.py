"""A candidate is one way to read a group of files, which evidence then keeps or drops."""

import shlex
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from agreement_core.ingest.infer.draft import Settings


class Layout(StrEnum):
    """The values of `agreement init --layout`."""

    EXPORT = "export"
    LONG = "row-per-label"
    TAGS = "row-per-tag"
    FILES = "file-per-rater"
    QUESTION_FILES = "file-per-question"
    WIDE = "column-per-rater"
    RATER_QUESTION = "rater-then-question"
    QUESTION_RATER = "question-then-rater"
    SURVEY = "row-per-rater"
    COUNTS = "vote-counts"
    VOTES = "vote-lists"


class Support(IntEnum):
    """How much speaks for a candidate before it is tried."""

    NONE = 0  # it is possible, so it is offered, but never kept unasked
    VALUES = 1  # only the values suggest it, so raters must also agree more than by chance
    NAMES = 2  # the header or the tool's format says so


@dataclass(frozen=True)
class Hints:
    """What the user said on the command line. A candidate that fits it needs no other support."""

    layout: Layout | None = None
    case: tuple[str, ...] = ()
    raters: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    question: str | None = None

    @property
    def columns(self) -> list[str]:
        return [*self.case, *self.raters, *self.labels, *filter(None, [self.question])]

    @property
    def is_decisive(self) -> bool:
        return bool(self.layout or self.raters)

    def __str__(self) -> str:
        options = {
            "layout": [self.layout],
            "case": self.case,
            "rater": self.raters,
            "question": [self.question],
            "label": self.labels,
        }
        given = ((key, value) for key, values in options.items() for value in values if value)
        return " ".join(f"--{key} {shlex.quote(value)}" for key, value in given)


@dataclass
class Candidate:
    """One way to read a group of files as labels."""

    hints: Hints  # the options that pick it
    meaning: str  # what it takes the files to be, in a few words
    support: Support
    columns: dict[str, str | list[str]] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)  # the source's other keys
    # With several, each is a `[[sources]]` entry of its own, which adds these keys to `settings`.
    parts: list[Settings] = field(default_factory=lambda: [{}])
    answers: dict[str, str] = field(default_factory=dict)  # each question with its column
    used: list[str] = field(default_factory=list)  # the columns that hold labels
    left_out: dict[str, str] = field(default_factory=dict)  # columns or questions, with the reason
    role: str | None = None  # of every rater, if they are not people
    doubt: str | None = None  # what speaks against it before it is tried

    @property
    def entries(self) -> list[Settings]:
        """The keys of each `[[sources]]` entry, but for the path."""
        return [{"columns": self.columns, **self.settings, **part} for part in self.parts]


def listed(names: list[str], most: int = 6) -> str:
    """Returns the first few names for a message, and how many more there are."""
    lines = (" ".join(name.split()) for name in names[:most])
    shown = ", ".join(name if len(name) <= 40 else f"{name[:39]}…" for name in lines)
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
