"""What needs attention in a run: one list, ranked by harm, in which each subject appears once.

Findings rank first by their `Urgency`, and then by an estimate of the cases that they spoil.
"""

import math
import shlex
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from agreement_core.model.judgement import LOW
from agreement_core.present import sentences
from agreement_core.present.summary import QuestionSummary, Row, RunSummary, Scope, scope_of
from agreement_core.reviews.review import LIVE, Cause
from agreement_core.support.normalize import fold
from agreement_core.support.text import counted, listed

STALE_AFTER_DAYS = 14
_MOST_OF_A_KIND = 3  # weak classes or slices of a question that are findings of their own


class Urgency(IntEnum):
    WRONG_NUMBERS = 0  # the run cannot be taken at its word
    CLOSES_GATE = 1
    STALE = 2
    WEAKNESS = 3  # doubtful labels that the gate lets through
    CHORE = 4  # work to do, which gives no case a wrong label


@dataclass(frozen=True)
class Finding:
    kind: str  # review, rater, model, class, slice, situation, or a word for the rest
    title: str
    text: str
    command: str  # that acts on it
    urgency: Urgency
    harm: float = 0  # in cases
    scope: Scope | None = None
    row: Row | None = None  # the result row behind it
    subject: Hashable = None  # findings that share one are said once
    others: tuple["Finding", ...] = ()  # the lesser findings about its subject

    @property
    def closes_gate(self) -> bool:
        return self.urgency <= Urgency.CLOSES_GATE

    @property
    def is_chore(self) -> bool:
        return self.urgency is Urgency.CHORE

    @property
    def is_total(self) -> bool:
        """Whether its title speaks for all of its parts together."""
        return self.kind in ("withheld", "unresolved")

    @property
    def parts(self) -> tuple["Finding", ...]:
        return self, *self.others


def findings(summary: RunSummary) -> list[Finding]:
    """Returns what needs attention, the most harmful first."""
    found = [*_of_the_gate(summary), *_of_the_run(summary), *_reviews(summary)]
    for question in summary.questions:
        if question.about["is_newest_rubric"]:
            found += _of_a_question(question, summary)
    shared = dict(_shared_subjects(found))
    groups: dict[Hashable, list[Finding]] = {}
    for place, finding in enumerate(sorted(found, key=_rank)):
        subject = shared.get(finding.subject, finding.subject)
        groups.setdefault(subject or place, []).append(finding)
    return sorted(map(_merged, groups.values()), key=_rank)


def command(*words: object) -> str:
    return shlex.join(["agreement", *map(str, words)])


def subject_name(row: Row) -> str:
    """Names the rater, class or slice that a row of `reviews`, `summary` or `raters` is about."""
    is_whole = row.get("slice_name", "all") == "all"
    names = [
        row.get("rater"),
        None if row.get("class") is None else f"class {row['class']}",
        None if is_whole else f"{row['slice_name']} = {row['slice_value']}",
    ]
    return " in ".join(filter(None, names)) or "all cases"


def _rank(finding: Finding) -> tuple[Urgency, float]:
    return finding.urgency, -finding.harm


def _merged(group: list[Finding]) -> Finding:
    """Says a subject's findings once. A review leads, since it waits for a decision."""
    first, *others = sorted(group, key=lambda each: (each.urgency, each.kind != "review"))
    # Within a question they describe the same cases, but each question's harm is its own.
    harms = {each.scope: each.harm for each in reversed(group)}
    return replace(first, others=tuple(others), harm=sum(harms.values()))


def _subject(row: Row) -> Hashable:
    """Returns what a row is about. A rater or a slice spans questions, and a class does not."""
    is_shared = row.get("rater") is not None or (
        row.get("class") is None and row["slice_name"] != "all"
    )
    name = row.get("rater") or subject_name(row)
    return None if is_shared else fold(row["question"]), row.get("rater") is None, name


def _shared_subjects(found: Sequence[Finding]) -> Iterator[tuple[Hashable, Hashable]]:
    """Joins the subjects of one trouble: a floor in many questions, or two raters who copy."""
    for subject, row in ((each.subject, each.row) for each in found if each.row):
        if row.get("cause") == Cause.BELOW_FLOOR and row["rater"] is None:
            yield subject, ("floor", subject_name(row))
        elif row.get("partner"):
            yield subject, frozenset([row["rater"], row["partner"]])


def _of_the_gate(summary: RunSummary) -> Iterator[Finding]:
    """Yields the gate's reasons that no table has: a failed run, and a store with no labels."""
    for kind, text, question, _ in summary.gate_reasons:
        if kind == "failure":
            title, wrong = "The last run failed", Urgency.WRONG_NUMBERS
            yield Finding(kind, title, text, command("run"), wrong, math.inf)
        elif kind == "empty" and question is None:
            yield Finding(kind, "There are no labels", text, command("check"), Urgency.CLOSES_GATE)


def _of_the_run(summary: RunSummary) -> Iterator[Finding]:
    wrong, check = Urgency.WRONG_NUMBERS, command("check")
    for note in summary.blockers:
        scope = (note["question"], note["rubric_version"] or "") if note["question"] else None
        title = "Blocker: the numbers are likely wrong"
        yield Finding("blocker", title, note["note"], check, wrong, 1, scope, None, note["note"])
    for path, reason in summary.refused:
        title = f"{path} was refused, so this run is partial"
        yield Finding("refused", title, reason, check, wrong, subject=("refused", reason))
    if summary.run["status"] == "partial" and not (summary.blockers or summary.refused):
        text = "A file was refused. Only the latest run's refusals are kept."
        yield Finding("refused", "This run was partial", text, check, wrong)
    if n := summary.run["n_rejected"]:
        title, query = f"{counted(n, 'row')} rejected", command("sql", "FROM rejected_rows")
        text = "A rejected row counts in no figure until it is fixed in its file."
        yield Finding("rejected", title, text, query, Urgency.CHORE, n)
    yield from _without_a_label(summary)


def _without_a_label(summary: RunSummary) -> Iterator[Finding]:
    for basis, work, why in (
        ("withheld", "redo", "They have no label only because votes on them were taken out."),
        ("unresolved", "adjudication", "Raters differ with no majority, so they have no label."),
    ):
        each = {
            question.scope: n
            for question in summary.questions
            if (n := summary.n_without_a_label(question).get(basis))
        }
        title = f"{counted(sum(each.values()), 'case')} {basis}"
        queue = command("queue", "--for", work, "--out", f"{work}.csv")
        for scope, n in each.items():
            yield Finding(basis, title, why, queue, Urgency.CHORE, n, scope, subject=basis)


def _reviews(summary: RunSummary) -> Iterator[Finding]:
    closing = {review_id: text for _, text, _, review_id in summary.gate_reasons}
    for row in summary.reviews:
        number = row["review_id"]
        if row["state"] in LIVE or number in closing:
            title = f"Review {number} is {row['state']}: {subject_name(row)}"
            fall = abs((row["baseline"] or 0) - (row["recent"] or 0))
            # The gate adds why a review holds it, where that is not plain.
            aside = closing.get(number, "").partition(row["description"])[2]
            urgency = Urgency.CLOSES_GATE if number in closing else Urgency.WEAKNESS
            yield Finding(
                "review", title, row["description"] + aside, command("reviews", "show", number),
                urgency, fall * row["n_cases"], scope_of(row), row, _subject(row),
            )  # fmt: skip


def _of_a_question(question: QuestionSummary, summary: RunSummary) -> Iterator[Finding]:
    yield from _of_the_headline(question, summary)
    for row in question.raters:
        if row["flag"]:
            title = f"{row['rater']} is flagged as {row['flag']}"
            page = command("report", "--rater", row["rater"], "--out", "rater.html")
            text = row["evidence"]
            if row["alpha_without"] is not None:
                text += f" Without them, alpha is {row['alpha_without']:z.2f}."
            yield _weakness("rater", title, text, page, row["n_labels"], row)
    yield from _models(question)
    yield from _first_few(question, "class", question.weak_classes, _weak_class)
    yield from _first_few(question, "slice", question.weak_slices, _weak_slice)
    for row in question.situations:
        # One that is just a weak slice has been said.
        if not any(_is_the_slice(row, each) for each in question.weak_slices):
            excess = row["n_disagreements"] * (1 - 1 / row["lift"])
            adjudicate = command("queue", "--for", "adjudication", "--out", "adjudication.csv")
            yield Finding(
                "situation", "Disagreements gather in one place", row["description"], adjudicate,
                Urgency.WEAKNESS, excess, question.scope, row, row["predicate"],
            )  # fmt: skip


def _of_the_headline(question: QuestionSummary, summary: RunSummary) -> Iterator[Finding]:
    row, scope = question.headline, question.scope
    text, explain = sentences.headline_sentence(row), _explain(question)
    is_one_raters_doing = any(
        r["flag"] and (r["alpha_without"] or 0) > LOW for r in question.raters
    )
    closes = any((kind, name) == ("empty", scope[0]) for kind, _, name, _ in summary.gate_reasons)
    if closes or (row["status"] == "empty" and not question.checks):
        queue = command("queue", "--for", "second-label", "--out", "second-label.csv")
        title = "No agreement to measure"
        yield Finding("empty", title, text, queue, Urgency.CLOSES_GATE, 0, scope, subject="empty")
    elif row["status"] == "undefined":
        yield _weakness("headline", "Agreement has no value", f"{text}.", explain, 0, row)
    elif row["status"] == "ok" and row["ci_high"] < LOW and not is_one_raters_doing:
        text += f". Its whole interval is under {LOW}."
        harm = (1 - row["value"]) * row["n_cases"]
        yield _weakness("headline", "Agreement is low throughout", text, explain, harm, row)
    day = question.newest_day
    if day and (days := (summary.run["as_of"] - day).days) > STALE_AFTER_DAYS:
        title = f"The newest label is {sentences.age(days)} old"
        text = f"It is from {day}, so these figures say nothing about the work since."
        gate = command("gate", "--max-age", STALE_AFTER_DAYS)
        yield Finding("stale", title, text, gate, Urgency.STALE, days, scope, subject="stale")


def _models(question: QuestionSummary) -> Iterator[Finding]:
    for judge in question.judges:
        if judge.needs_attention:
            told = [f"It is {concern}." for concern in judge.concerns]
            told += [f"Its test: {judge.verdict}."] * (judge.row["verdict"] == "fail")
            title, ask = (
                f"The model {judge.name} falls short",
                command("gate", "--model", judge.name),
            )
            row = judge.row | {"rater": judge.name}
            yield _weakness("model", title, " ".join(told), ask, judge.harm, row)


def _first_few(
    question: QuestionSummary,
    kind: str,
    rows: Sequence[Row],
    describe: Callable[[QuestionSummary, Row], Finding],
) -> Iterator[Finding]:
    """Yields a finding for each of the weakest rows, and one for all the rest."""
    n_own = len(rows) if len(rows) <= _MOST_OF_A_KIND + 1 else _MOST_OF_A_KIND
    yield from (describe(question, row) for row in rows[:n_own])
    if rest := rows[n_own:]:
        plural = "classes" if kind == "class" else "slices"
        names = listed((row["class"] or subject_name(row) for row in rest), 5)
        rows_of_kind = "slice_name = 'all'" if kind == "class" else "class IS NULL"
        query = f'agreement sql "FROM summary WHERE {rows_of_kind} ORDER BY ci_high"'
        yield Finding(
            plural, f"{len(rest):,} more {plural} are weak", f"They are {names}.", query,
            Urgency.WEAKNESS, 0, question.scope, subject=plural,
        )  # fmt: skip


def _weak_class(question: QuestionSummary, row: Row) -> Finding:
    told = sentences.class_sentence(row, len(question.about["raters"]))
    for marks in (each for each in question.marks if each["class"] == row["class"]):
        told = f"of its marks, {sentences.marks_sentence(marks)}"
    text = f"It is at {sentences.estimate(row)}: {told}."
    n_cases = row["n_any"] or row["n_cases"] / len(question.classes)
    harm = ((question.class_level or 0) - row["value"]) * n_cases
    explain = _explain(question, "--class", row["class"])
    return _weakness("class", f"The class {row['class']} is weak", text, explain, harm, row)


def _weak_slice(question: QuestionSummary, row: Row) -> Finding:
    overall, cases = question.headline, counted(row["n_cases"], "case")
    text = f"It is at {sentences.estimate(row)} on {cases}, against {overall['value']:z.2f} overall"
    if row["percent_agreement"] is not None:
        text += f"; raw agreement is {row['percent_agreement']:.1%}"
    harm = (overall["value"] - row["value"]) * row["n_cases"]
    explain = _explain(question, "--slice", f"{row['slice_name']}={row['slice_value']}")
    title = f"The slice {subject_name(row)} is weak"
    return _weakness("slice", title, f"{text}.", explain, harm, row)


def _is_the_slice(situation: Row, slice: Row) -> bool:
    is_named = fold(slice["slice_name"]) in fold(situation["description"])
    return is_named and situation["n_cases"] == slice["n_cases"]


def _weakness(kind: str, title: str, text: str, command: str, harm: float, row: Row) -> Finding:
    urgency = Urgency.WEAKNESS
    return Finding(kind, title, text, command, urgency, harm, scope_of(row), row, _subject(row))


def _explain(question: QuestionSummary, *options: str) -> str:
    return command("explain", *question.options, *options)


def gate_sentence(summary: RunSummary, found: Sequence[Finding]) -> str:
    """Says what the gate's answer rests on, without repeating any finding."""
    n_closing = sum(finding.closes_gate for finding in found)
    if n_closing:
        which = "finding" if n_closing == 1 else f"{n_closing:,} findings"
        first = "" if n_closing == len(found) else "first "
        return f"The labels should not be used yet, because of the {first}{which} below."
    if summary.config.get("reviews", {}).get("floors"):
        return "No review holds it, and no floor is breached."
    return "No review holds it. No floor is set, so lasting low agreement would not close it."
