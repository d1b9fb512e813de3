"""A review: what fell, since when, and what has become of it."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import BaseModel

from agreement_core.support.normalize import fold, fold_slice


class Cause(StrEnum):
    AGREEMENT_DROP = "agreement_drop"
    RATER = "rater"
    BELOW_FLOOR = "below_floor"
    COVERAGE_DROP = "coverage_drop"
    MIX_SHIFT = "mix_shift"


class State(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"
    RECOVERED = "recovered"


LIVE = (State.OPEN, State.ACKNOWLEDGED)


@dataclass(frozen=True)
class Subject:
    """A slice, a class or a rater. It stays the same subject when the config respells it."""

    kind: str  # slice, class or rater
    name: str = field(compare=False)
    slice_name: str = field(default="all", compare=False)
    keeps_case: bool = field(default=False, compare=False)  # as another class differs only in that
    key: tuple[str, str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        name = fold_slice(self.name) if self.kind == "slice" else fold(self.name, self.keeps_case)
        object.__setattr__(self, "key", (fold(self.slice_name), name))

    @property
    def family(self) -> tuple[str, str]:
        """Shared by the subjects that divide the labels among them."""
        return self.kind, self.key[0]

    @property
    def columns(self) -> dict[str, str | None]:
        """As the results name it."""
        return {
            "slice_name": self.slice_name,
            "slice_value": self.name if self.kind == "slice" else "all",
            "class": self.name if self.kind == "class" else None,
            "rater": self.name if self.kind == "rater" else None,
        }


WHOLE = Subject("slice", "all")


class Figures(BaseModel):
    """What a review reports, as it stood on the night it opened."""

    metric: str
    weights: str = "nominal"
    baseline: float | None
    recent: float | None
    at_best: float | None = None  # the top of the interval of `recent`
    n_baseline: int | None = None
    n_cases: int
    is_current: bool = False  # they are of the labels after revisions, not of the first pass


class Review(BaseModel):
    question: str
    rubric_version: str
    subject: Subject
    cause: Cause
    figures: Figures

    # Days of labelling. A floor is about all days, and has none of these.
    since: dt.date | None = None  # the first of the fall
    through: dt.date | None = None  # the last that was seen at the opening
    until: dt.date | None = None  # the last under review, once it is closed
    # Disagreement as a share of chance before and after, or for coverage the share of lone labels.
    usual_loss: float = 0
    loss: float = 0

    review_id: int = 0
    state: State = State.OPEN
    opened_run: int = 0
    opened_on: dt.date | None = None
    closed_on: dt.date | None = None
    has_cleared_floor: bool = False  # so that falling under it again opens a new review

    accepted: float | None = None  # of a floor that was dismissed: the foot of the interval then
    to_notify: bool = False
    notified: list[str] = []  # digests of the addresses that have it
    undelivered: list[str] = []  # why the others do not

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def is_in_force(self) -> bool:
        """Whether it is live, or is of a floor that is still breached and was only resolved."""
        is_under_floor = self.cause is Cause.BELOW_FLOOR and not self.has_cleared_floor
        return self.is_live or (is_under_floor and self.state is State.RESOLVED)

    @property
    def question_key(self) -> str:
        return fold(self.question)

    def is_about(self, question: str, rubric_version: str) -> bool:
        return (self.question_key, fold(self.rubric_version)) == (
            fold(question),
            fold(rubric_version),
        )
