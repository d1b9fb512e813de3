"""The cards that findings link to: a subject's own line, its confusions and its cases."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from agreement_core.model.coefficients import COEFFICIENTS, coefficient
from agreement_core.present.findings import Finding, command, subject_name
from agreement_core.present.report.cases import CaseKey
from agreement_core.present.report.charts import Event, Level, LineChart, line_chart, points_of
from agreement_core.present.report.disputes import Disputes, Selection
from agreement_core.present.report.room import Room
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import SCOPE, QuestionSummary, Row, scope_of
from agreement_core.reviews.describe import is_share
from agreement_core.reviews.review import LIVE, Cause

_KINDS = ("review", "rater", "class", "slice")
# The other causes are not about raters who differ, so disputed cases say nothing of them.
_OF_DISPUTES = (Cause.AGREEMENT_DROP, Cause.RATER, Cause.WEAK_START, Cause.BELOW_FLOOR)
_SUBJECT = (*SCOPE, "slice_name", "slice_value", "class")
_MOST_CASES = 5


@dataclass
class Card:
    """The evidence on one subject, whose `row` is of `reviews`, `summary` or `raters`."""

    anchor: str
    row: Row
    question: QuestionSummary | None  # None once a review's question is gone
    finding: Finding | None  # None for a review that is closed
    chart: LineChart | None = None
    caption: str = ""
    disputes: Disputes | None = None
    events: list[Row] = field(default_factory=list)
    named_cases: dict[CaseKey, str] = field(default_factory=dict)  # with their labels in words

    @property
    def is_review(self) -> bool:
        return "review_id" in self.row

    @property
    def subject(self) -> str:
        return subject_name(self.row)

    @property
    def selection(self) -> Selection | None:
        """The disputed cases that bear on the subject, if any do."""
        is_of_disputes = self.row.get("cause", Cause.RATER) in _OF_DISPUTES
        if self.question is None or not is_of_disputes or self.row.get("flag") == "copy":
            return None
        is_of_a_model = self.row.get("rater") not in (None, *self.question.about["raters"])
        return None if is_of_a_model else Selection(self.question, self.row)

    @property
    def cases(self) -> list[CaseKey]:
        keys = list(self.named_cases) or (self.disputes.examples if self.disputes else [])
        return keys[: _MOST_CASES if self.is_review else 3]

    @property
    def steps(self) -> list[tuple[str, str]]:
        """The commands that decide a review, each with its purpose."""
        if not (self.is_review and self.finding):
            return []
        number = self.row["review_id"]
        steps = [
            (command("reviews", "export", number, "--out", "cases.csv"), "to have its cases read"),
            (command("reviews", "resolve", number, "--note", "TEXT"), "once the cause is fixed"),
            (command("reviews", "dismiss", number, "--note", "TEXT"), "to accept the new level"),
        ]
        return steps if self.row["state"] in LIVE else steps[-1:]


def cards(snapshot: Snapshot, found: Sequence[Finding], room: Room) -> list[Card]:
    """Returns a card for every review and for each finding's subject, in order of harm."""
    questions = {question.scope: question for question in snapshot.summary.questions}
    made = []
    lesser = [part for finding in found for part in finding.others if part.kind == "review"]
    for rank, each in enumerate([*found, *lesser], 1):
        if each.row and each.kind in _KINDS:
            name = f"review-{each.row['review_id']}" if each.kind == "review" else f"e{rank}"
            made.append(Card(name, each.row, questions.get(scope_of(each.row)), each))
    made = [card for place, card in enumerate(made) if card.is_review or place < room.n_cards]
    listed = {card.anchor for card in made}
    made += [
        Card(anchor, row, questions.get(scope_of(row)), None)
        for row in reversed(snapshot.summary.reviews)
        if (anchor := f"review-{row['review_id']}") not in listed
    ]
    made = made[: room.n_items]
    _add_histories(snapshot, [card for card in made if card.is_review])
    _add_charts(snapshot, made[: room.n_cards])
    return made


def _by_review(snapshot: Snapshot, table: str, order: str) -> defaultdict[int, list[Row]]:
    groups = defaultdict[int, list[Row]](list)
    for row in snapshot.todays(table).sort(order, maintain_order=True).iter_rows(named=True):
        groups[row["review_id"]].append(row)
    return groups


def _add_histories(snapshot: Snapshot, reviews: list[Card]) -> None:
    if not reviews:
        return
    events = _by_review(snapshot, "review_events", "changed_at")
    cases = _by_review(snapshot, "review_cases", "rank")
    for card in reviews:
        card.events = events[card.row["review_id"]]
        for row in cases[card.row["review_id"]]:
            key = CaseKey(
                scope_of(card.row), row["case_id"], row["case_version"], row["labelled_on"]
            )
            card.named_cases[key] = row["labels"]


def _add_charts(snapshot: Snapshot, shown: list[Card]) -> None:
    """Draws a review's own days. Where it has none, and for a weak place, `trend` has the line."""
    if not shown:
        return
    has_reviews = any(card.is_review for card in shown)
    days = _by_review(snapshot, "review_days", "day") if has_reviews else {}
    trends = _trends(snapshot, [card.row for card in shown if card.row.get("rater") is None])
    for card in shown:
        row, question = card.row, card.question
        whole = points_of(question.trend) if question and card.subject != "all cases" else []
        if daily := points_of(days.get(row.get("review_id", 0), ()), "day"):
            points, whole, card.caption = daily, [], f"{_measure(row)} of {card.subject}, by day."
        elif question and row.get("rater") is None and row["metric"] == question.headline["metric"]:
            points = points_of(trends[tuple(row[name] for name in _SUBJECT)])
            card.caption = f"{_measure(row)} of {card.subject}, by {question.period}."
            card.caption += " Grey: all cases." * bool(whole)
        else:
            continue
        first, baseline = row.get("first_day"), row.get("baseline")
        level = {Cause.BELOW_FLOOR: "the floor,", Cause.WEAK_START: "the rest,"}
        card.chart = line_chart(
            points,
            is_share=is_share(row["metric"]),
            beside=whole,
            level=None if baseline is None else Level(baseline, level.get(row["cause"], "before,")),
            events=[Event(first, "began")] if first else [],
            shaded=(first, row["last_day"] or dt.date.max) if first else None,
        )


def _trends(snapshot: Snapshot, subjects: list[Row]) -> defaultdict[tuple[str, ...], list[Row]]:
    groups = defaultdict[tuple[str, ...], list[Row]](list)
    if subjects:
        wanted = {tuple(row[name] or "" for name in _SUBJECT) for row in subjects}
        is_wanted = f"[{', '.join(_SUBJECT[:-1])}, coalesce(class, '')] IN (SELECT unnest($wanted))"
        rows = snapshot.todays("trend", is_wanted, wanted=list(map(list, wanted)))
        for row in rows.iter_rows(named=True):
            groups[tuple(row[name] for name in _SUBJECT)].append(row)
    return groups


def _measure(row: Row) -> str:
    metric: str = row["metric"]
    return coefficient(row) if metric in COEFFICIENTS else metric.replace("_", " ").capitalize()
