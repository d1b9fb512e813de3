"""The cards that findings link to: a subject's own line, its confusions and its cases."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from agreement_core.model.coefficients import COEFFICIENTS, coefficient
from agreement_core.present.findings import Finding, command, subject_name
from agreement_core.present.report.cases import CaseKey
from agreement_core.present.report.charts import (
    Event,
    Level,
    LineChart,
    Point,
    line_chart,
    points_of,
)
from agreement_core.present.report.disputes import DisputeSummary
from agreement_core.present.report.room import Room
from agreement_core.present.report.selections import Selection
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import SCOPE, QuestionSummary, Row, scope_of
from agreement_core.reviews.describe import figure, is_share
from agreement_core.reviews.disputed import is_about_disputes
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.support.text import counted

_KINDS = ("review", "rater", "class", "slice")
# The other causes are not about raters who differ, so disputed cases say nothing of them.
_OF_DISPUTES = (Cause.AGREEMENT_DROP, Cause.RATER, Cause.WEAK_START, Cause.BELOW_FLOOR)
_PLACE, _RATER = (*SCOPE, "slice_name", "slice_value", "class"), (*SCOPE, "rater")
_LEVELS = {Cause.BELOW_FLOOR: "the floor,", Cause.WEAK_START: "the rest,"}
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
    disputes: DisputeSummary | None = None
    events: list[Row] = field(default_factory=list)
    named_cases: dict[CaseKey, str] = field(default_factory=dict)  # with their labels in words

    @property
    def is_review(self) -> bool:
        return "review_id" in self.row

    @property
    def subject(self) -> str:
        return subject_name(self.row)

    @property
    def latest(self) -> str | None:
        """A review's figure as it stands now, since its description is of the night it opened."""
        row = self.row
        if self.finding is None or row.get("latest") is None:
            return None
        value, cases = figure(row["latest"], row["metric"]), counted(row["n_latest"], "case")
        return f"{'Lately' if row['first_day'] else 'Now'} it is {value}, on {cases}."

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
        """The commands that act on the subject, each with its purpose."""
        if self.finding is None:
            return []
        steps = []
        if self.is_review:
            export, resolve, dismiss = (
                partial(command, "reviews", verb, self.row["review_id"])
                for verb in ("export", "resolve", "dismiss")
            )
            if self.row["state"] in LIVE:
                if is_about_disputes(self.row):
                    steps.append((export("--out", "cases.csv"), "to have its cases read"))
                steps.append((resolve("--note", "TEXT"), "once the cause is fixed"))
            steps.append((dismiss("--note", "TEXT"), "to accept the new level"))
        elif self.question:
            adjudicate = ["queue", "--for", "adjudication", *self.question.options]
            steps.append(
                (command(*adjudicate, "--out", "disputes.csv"), "to have disputes settled")
            )
        if self.question and self.row.get("rater") in self.question.about["raters"]:
            page = command("report", "--rater", self.row["rater"], "--out", "rater.html")
            steps.append((page, "for a page to send them"))
        return steps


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


class _Line(NamedTuple):
    points: list[Point]
    metric: str
    caption: str
    beside: Sequence[Point] = ()


def _add_charts(snapshot: Snapshot, shown: list[Card]) -> None:
    has_reviews = any(card.is_review for card in shown)
    days = _by_review(snapshot, "review_days", "day") if has_reviews else {}
    places = [card.row for card in shown if card.row.get("rater") is None]
    raters = [card.row for card in shown if card.row.get("rater") is not None]
    periods = _periods(snapshot, "trend", _PLACE, places)
    periods |= _periods(snapshot, "rater_trend", _RATER, raters)
    for card in shown:
        row = card.row
        if line := _line(card, days.get(row.get("review_id", 0), []), periods):
            first = row.get("first_day")
            has_level = row.get("baseline") is not None and line.metric == row["metric"]
            card.caption = line.caption
            card.chart = line_chart(
                line.points,
                is_share=is_share(line.metric),
                beside=line.beside,
                level=Level(row["baseline"], _LEVELS.get(row["cause"], "before,"))
                if has_level
                else None,
                events=[Event(first, "began")] if first else [],
                shaded=(first, row["last_day"] or dt.date.max) if first else None,
            )


def _line(card: Card, days: list[Row], periods: dict[tuple[str, ...], list[Row]]) -> _Line | None:
    """Returns a review's own days. Without them, and for any other card, it is by period."""
    row, question = card.row, card.question
    if len(daily := points_of(days, "day")) > 1:
        return _Line(daily, row["metric"], f"{_measure(row)} of {card.subject}, by day.")
    if question is None:
        return None
    whose = f"of {card.subject}, by {question.period}."
    if row.get("rater") is not None:
        rows = periods.get(_key(row, _RATER), [])
        points = points_of(each | {"value": each["agreement_with_others"]} for each in rows)
        return _Line(points, "share_agreed", f"Raw agreement with the others {whose}")
    if row["metric"] != question.headline["metric"]:
        return None
    whole = points_of(question.trend) if card.subject != "all cases" else []
    caption = f"{_measure(row)} {whose}{' Grey: all cases.' * bool(whole)}"
    return _Line(points_of(periods.get(_key(row, _PLACE), [])), row["metric"], caption, whole)


def _key(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
    return tuple(row[name] or "" for name in columns)


def _periods(
    snapshot: Snapshot, table: str, columns: Sequence[str], subjects: list[Row]
) -> dict[tuple[str, ...], list[Row]]:
    """Returns the rows that a table of periods has for each subject, by its `_key`."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    if subjects:
        key = ", ".join(f"coalesce({name}, '')" for name in columns)
        wanted = [list(_key(row, columns)) for row in subjects]
        rows = snapshot.todays(table, f"[{key}] IN (SELECT unnest($wanted))", wanted=wanted)
        for row in rows.iter_rows(named=True):
            groups.setdefault(_key(row, columns), []).append(row)
    return groups


def _measure(row: Row) -> str:
    metric: str = row["metric"]
    return coefficient(row) if metric in COEFFICIENTS else metric.replace("_", " ").capitalize()
