"""A review: what fell, since when, and what has become of it."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import BaseModel

from agreement_core.errors import UsageError
from agreement_core.support.normalize import fold, fold_slice


class Cause(StrEnum):
    AGREEMENT_DROP = "agreement_drop"
    RATER = "rater"
    BELOW_FLOOR = "below_floor"
    COVERAGE_DROP = "coverage_drop"
    MIX_SHIFT = "mix_shift"
    WEAK_START = "weak_start"
    JUDGE_DROP = "judge_drop"
    ACCURACY_DROP = "accuracy_drop"


class Metric(StrEnum):
    """What a review reports when that is not the question's headline."""

    WITH_OTHERS = "agreement_with_others"
    WITH_PEOPLE = "agreement_with_people"
    WITH_REFERENCE = "agreement_with_reference"
    ACCURACY = "accuracy"
    ACCURACY_WHEN_AGREED = "accuracy_when_agreed"
    ANSWERED = "share_answered"
    COMPARED = "share_compared"
    IDENTICAL = "share_identical"
    OF_CASES = "share_of_cases"


class State(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"
    RECOVERED = "recovered"


LIVE = (State.OPEN, State.ACKNOWLEDGED)
POOL = "(too few cases)"


@dataclass(frozen=True)
class Subject:
    """A slice, class, rater or model. It stays the same subject when the config respells it."""

    kind: str  # slice, class, rater or model
    name: str = field(compare=False)
    slice_name: str = field(default="all", compare=False)
    keeps_case: bool = field(default=False, compare=False)  # as another class differs only in that
    key: tuple[str, str] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        name = fold_slice(self.name) if self.kind == "slice" else fold(self.name, self.keeps_case)
        object.__setattr__(self, "key", (fold(self.slice_name), name))

    @property
    def is_pool(self) -> bool:
        """Whether it stands for all those in its family that have too few cases to be tested."""
        return self.name == POOL

    @property
    def family(self) -> tuple[str, str]:
        """A key that all raters share, as do all classes, and all values of one slice."""
        return self.kind, self.key[0]

    @property
    def columns(self) -> dict[str, str | None]:
        """The subject, as the results name it."""
        return {
            "slice_name": self.slice_name,
            "slice_value": self.name if self.kind == "slice" else "all",
            "class": self.name if self.kind == "class" else None,
            "rater": self.name if self.kind in ("rater", "model") else None,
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
    is_f1: bool = False  # agreement is F1 on spans or boxes, and not corrected for chance
    at_this_mix: float | None = None  # what `baseline` would be with the slices in today's shares
    harder: tuple[float, float] | None = None  # of a slice that grew: its agreement, and the rest's


class Review(BaseModel):
    """One review as the ledger keeps it. Its fields are stored as JSON, so their names stay."""

    question: str
    rubric_version: str
    subject: Subject
    cause: Cause
    figures: Figures
    within: Subject = WHOLE  # the slice that a model's review is about

    # These are set only if a flag, and no fall, opened a rater's review.
    flag: str | None = None
    partners: list[str] = []  # with whom the rater shares answers
    label_share: float = 0  # their share of the recent labels

    # These follow the data for as long as the review does.
    latest: float | None = None  # the metric on the last days
    n_latest: int | None = None
    situation: str | None = None  # where the fall is, as a sentence
    predicate: str | None = None  # and in SQL
    n_unchecked: int | None = None  # once it has recovered: cases that nobody looked at again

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
    takes_votes: bool = False  # False if it was closed before reviews could withhold labels

    accepted: float | None = None  # of a floor that was dismissed: the interval's lower limit then
    to_notify: bool = False
    notified: list[str] = []  # digests of the addresses that have it
    undelivered: list[str] = []  # why the others do not

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def is_live_or_dismissed(self) -> bool:
        """Whether its subject needs no further review: someone is on it, or has accepted it."""
        return self.is_live or self.state is State.DISMISSED

    @property
    def is_in_force(self) -> bool:
        """Whether it is live, or is of a floor that is still breached and was only resolved."""
        is_under_floor = self.cause is Cause.BELOW_FLOOR and not self.has_cleared_floor
        return self.is_live or (is_under_floor and self.state is State.RESOLVED)

    @property
    def is_on_gold(self) -> bool:
        """Whether it is of a rater, and their misses on gold cases opened it."""
        return self.cause is Cause.RATER and self.figures.metric == Metric.WITH_REFERENCE

    @property
    def scanned(self) -> Subject:
        """The subject's row in a scan. A model has scans of its own, whose rows are slices."""
        return self.within if self.subject.kind == "model" else self.subject

    @property
    def columns(self) -> dict[str, str | None]:
        """The subject, as the results name it."""
        if self.subject.kind == "model":
            return self.within.columns | {"rater": self.subject.name}
        return self.subject.columns

    @property
    def question_key(self) -> str:
        return fold(self.question)

    def is_about(self, question: str, rubric_version: str) -> bool:
        is_its_question = self.question_key == fold(question)
        return is_its_question and fold(self.rubric_version) == fold(rubric_version)


def no_such_review(review_id: int) -> UsageError:
    return UsageError(f"There is no review {review_id}. See `agreement reviews list --all`.")


LEAVE_THE_GATE_OPEN = (Cause.MIX_SHIFT, Cause.JUDGE_DROP)
_FEW_LABELS = 1 / 20


def closes_gate(review: Review, reviews: Iterable[Review]) -> bool:
    """Returns whether a review closes the gate for people's labels while it is in force.

    Flags do so only if the question's flagged raters, among `reviews`, gave many recent labels.
    """
    if review.flag is None:
        return review.cause not in LEAVE_THE_GATE_OPEN
    shares = {
        each.subject: each.label_share
        for each in (*reviews, review)
        if each.flag and each.is_live and each.is_about(review.question, review.rubric_version)
    }
    return sum(shares.values()) > _FEW_LABELS
