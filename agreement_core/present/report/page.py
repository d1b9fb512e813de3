"""Puts the report together: the findings, their evidence, and a section for each question."""

import datetime as dt
from functools import cached_property

import polars as pl

from agreement_core.present import sentences
from agreement_core.present.findings import STALE_AFTER_DAYS, Finding, findings, gate_sentence
from agreement_core.present.report import evidence
from agreement_core.present.report.cases import Case, read_cases, situation_examples
from agreement_core.present.report.charts import Ruler
from agreement_core.present.report.count_tables import heat_maps
from agreement_core.present.report.disputes import read_disputes
from agreement_core.present.report.html import render
from agreement_core.present.report.judges import JudgeReport, JudgeTables
from agreement_core.present.report.marks import MarksView, marks_view
from agreement_core.present.report.question import QuestionReport
from agreement_core.present.report.room import MOST_BYTES, Room, fair_share
from agreement_core.present.report.selections import Selection
from agreement_core.present.report.snapshot import Snapshot
from agreement_core.present.summary import QuestionSummary, Row, Scope
from agreement_core.present.weakest import is_clearly_below

# The part of a question's section that shows each kind of finding that has no card.
_PARTS = {
    "class": "-classes",
    "classes": "-classes",
    "slice": "-slices",
    "slices": "-slices",
    "rater": "-raters",
    "situation": "-situations",
    "unresolved": "-coverage",
    "withheld": "-coverage",
    "stale": "-trend",
}
_MOST_REJECTED_ROWS = 20


def draw(snapshot: Snapshot) -> bytes:
    """Returns the report's HTML. A page that comes out too large is drawn with less room."""
    found, room = findings(snapshot.summary), Room()
    while True:
        page = Page(snapshot, found, room)
        html = render("report.html.jinja", page=page, left_out=sentences.LEFT_OUT).encode()
        if len(html) <= MOST_BYTES or room == room.quartered():
            return html
        room = room.quartered()


class Page:
    """All that the templates read."""

    def __init__(self, snapshot: Snapshot, found: list[Finding], room: Room) -> None:
        self.snapshot, self.summary = snapshot, snapshot.summary
        self.findings, self.room = found, room
        self.ranks: dict[Scope, list[int]] = {}  # of the findings about each question
        for rank, finding in enumerate(found, 1):
            for scope in dict.fromkeys(part.scope for part in finding.parts if part.scope):
                self.ranks.setdefault(scope, []).append(rank)
        # The question with the worst finding comes first.
        self.index = sorted(
            self.summary.questions, key=lambda each: self.ranks.get(each.scope, [len(found) + 1])[0]
        )
        numbers = {each.scope: number for number, each in enumerate(self.summary.questions, 1)}
        shown = self.index[: room.n_questions]
        self.anchors = {each.scope: f"q{numbers[each.scope]}" for each in shown}

        self.with_marks = {each.scope for each in self.index if each.scale.has_marks}
        self._judge_tables = JudgeTables(snapshot)
        self.cards = evidence.cards(snapshot, found, room)
        self._cards_of = {id(card.finding): card for card in self.cards}
        detailed = [(card, card.selection) for card in self.cards[: room.n_cards] if card.selection]
        disputes = read_disputes(
            snapshot, [*(Selection(each, {}) for each in shown), *(each for _, each in detailed)]
        )
        for (card, _), own in zip(detailed, disputes[len(shown) :], strict=True):
            card.disputes = own
        sizes = (
            len(rows)
            for q in shown
            for rows in (
                q.classes,
                q.slices,
                q.raters,
                q.against_reference,
                *(j.scores for j in q.judges),
            )
        )
        most_rows = max(fair_share(sizes, room.n_rows), 1)
        maps = heat_maps(self._count_tables(shown), shown)
        self.questions = [
            QuestionReport(
                snapshot,
                each,
                self.anchors[each.scope],
                most_rows,
                own,
                maps.get(each.scope),
            )
            for each, own in zip(shown, disputes, strict=False)
        ]

        keys = {key for card in self.cards[: room.n_cards] for key in card.cases}
        for own in disputes[: len(shown)]:
            keys.update(own.unresolved, own.examples, *(each.examples for each in own.confusions))
        self.cases = read_cases(snapshot, keys)

    def link(self, finding: Finding) -> str | None:
        """Returns the anchor of a finding's evidence, unless its own text is all there is."""
        if card := self._cards_of.get(id(finding)):
            return card.anchor
        if finding.kind == "rejected" and self.rejected_rows:
            return "rejected"
        anchor = self.anchors.get(finding.scope) if finding.scope else None
        if anchor and finding.kind == "model" and finding.row:
            models = (j.name for q in self.index if q.scope == finding.scope for j in q.judges)
            return f"{anchor}-judge-{list(models).index(finding.row['model']) + 1}"
        return anchor and anchor + _PARTS.get(finding.kind, "")

    def judges(self, question: QuestionReport) -> list[JudgeReport]:
        summary = question.summary
        return [
            JudgeReport(self._judge_tables, summary, each, question.most_rows)
            for each in summary.judges
        ]

    def marks(
        self, scope: Scope, labels: dict[str, str], text: str | None, attributes: dict[str, str]
    ) -> MarksView | None:
        """Lays out a case's labels side by side, if they are spans or boxes."""
        has_marks = labels and scope in self.with_marks
        return marks_view(labels, [text, *attributes.values()]) if has_marks else None

    def also(self, finding: Finding) -> list[tuple[str, str | None]]:
        """Names and links the other reviews, files and questions that a finding stands for."""
        has_many, named = len(self.index) > 1, {}
        seen = set() if finding.is_total else {finding.scope}
        for part in finding.parts if finding.is_total else finding.others:
            where = f"in {part.scope[0]}" if part.scope and has_many else ""
            if part.kind == "review" and part.row:
                named[f"review {part.row['review_id']} {where}".strip()] = self.link(part)
            elif part.kind == "refused":
                named[part.title] = None
            elif where and part.scope and part.scope not in seen:
                named[part.scope[0] if finding.is_total else where] = self.link(part)
            seen.add(part.scope)
        return list(named.items())

    @property
    def is_gate_closed(self) -> bool:
        return bool(self.summary.gate_reasons)

    @property
    def gate_sentence(self) -> str:
        return gate_sentence(self.summary, self.findings)

    @property
    def newest_day(self) -> dt.date | None:
        return max(filter(None, (each.newest_day for each in self.index)), default=None)

    @property
    def age_of_the_labels(self) -> str | None:
        """How old the newest label of any question was at the run, if that makes them stale."""
        days = (self.summary.run["as_of"] - self.newest_day).days if self.newest_day else 0
        return sentences.age(days) if days > STALE_AFTER_DAYS else None

    @property
    def age_of_the_run(self) -> str | None:
        """How long ago the latest run ended, if so long that the nightly job must have stopped."""
        days = (dt.datetime.now(dt.UTC).date() - self.summary.run["finished_at"].date()).days
        return sentences.age(days) if days > STALE_AFTER_DAYS else None

    @cached_property
    def ruler(self) -> Ruler:
        return Ruler(each.lead["value"] or 0 for each in self.index)

    def closes_gate(self, question: QuestionSummary) -> bool:
        parts = (
            part
            for rank in self.ranks.get(question.scope, ())
            for part in self.findings[rank - 1].parts
        )
        return any(part.closes_gate and part.scope == question.scope for part in parts)

    @staticmethod
    def has_fallen(question: QuestionSummary) -> bool:
        """Returns whether a question's recent period is clearly below its whole time."""
        recent = question.recent
        return recent is not None and is_clearly_below(recent, question.headline["value"])

    @cached_property
    def situation_examples(self) -> dict[tuple[Scope, int], list[Case]]:
        return situation_examples(self.snapshot)

    @cached_property
    def rejected_rows(self) -> list[Row]:
        first = f"true ORDER BY path, row_number LIMIT {_MOST_REJECTED_ROWS}"
        return self.snapshot.todays("rejected_rows", first).to_dicts()

    def _count_tables(self, questions: list[QuestionSummary]) -> pl.DataFrame:
        """Returns each question's rows of `confusion`: of its two raters, or else pooled."""
        pairs = [list(each.scope) for each in questions if len(each.about["raters"]) == 2]
        return self.snapshot.results.sql(
            """FROM confusion
            WHERE run_id = $run AND slice_name = 'all' AND comparison = 'independent'
                AND (rater_a IS NOT NULL)
                    = list_contains($pairs::VARCHAR[][], [question, rubric_version])""",
            run=self.snapshot.run_id,
            pairs=pairs,
        )
