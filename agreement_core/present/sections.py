"""A run's summary as text in sections and blocks, which the terminal and Prefect each draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.model.coefficients import coefficient
from agreement_core.present import sentences
from agreement_core.present.findings import Finding, Urgency, gate_sentence
from agreement_core.present.summary import QuestionSummary, ReadRows, Row, RunSummary
from agreement_core.present.weakest import scarce_classes
from agreement_core.support.text import counted, first_few, listed


@dataclass(frozen=True)
class Block:
    """Under a title, rows of one or more cells, and the command that acts on them."""

    title: str
    rows: Sequence[tuple[str, ...]]
    is_caveat: bool = False
    is_alarm: bool = False
    command: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    lead: str | None = None
    blocks: list[Block] = field(default_factory=list)
    is_alarm: bool = False


_MOST_ROWS = 3
_MOST_LINES = 10
_MOST_ALARMS = 25
_MOST_QUESTIONS_IN_FULL = 2
_MOVES = {"open": "opened", "recovered": "recovered"}


def gate_section(summary: RunSummary, found: Sequence[Finding]) -> Section:
    is_closed = any(finding.closes_gate for finding in found)
    title = f"The gate is {'closed' if is_closed else 'open'}"
    return Section(title, gate_sentence(summary, found), is_alarm=is_closed)


def attention_section(
    summary: RunSummary, found: Sequence[Finding], first_run: int, bad_rows: pl.DataFrame
) -> Section:
    """Lists the findings. Reviews that the run `first_run` or a later one opened are new."""
    n_alarms = sum(finding.closes_gate for finding in found)
    shown = found[: max(min(n_alarms, _MOST_ALARMS), _MOST_LINES)]
    first_bad = bad_rows.sort(bad_rows.columns).head(_MOST_ROWS).iter_rows()
    rejected = [f"{path}, row {number}: {reason}" for path, number, reason in first_bad]
    blocks = []
    for rank, finding in enumerate(shown, 1):
        reviews = [part.row for part in finding.parts if part.kind == "review" and part.row]
        is_new = any(review["opened_run"] >= first_run for review in reviews)
        where = _questions_of(finding) if len(summary.questions) > 1 else ""
        lines = rejected if finding.kind == "rejected" and rejected else [finding.text]
        blocks.append(
            Block(
                f"{rank}. {finding.title}{where}{' (new)' * is_new}",
                [(line,) for line in (*lines, *_also(finding))],
                is_caveat=finding.urgency is Urgency.WRONG_NUMBERS or finding.kind == "rejected",
                is_alarm=finding.closes_gate,
                command=finding.command,
            )
        )
    if rest := found[len(shown) :]:
        titles = [finding.title for finding in rest]
        lines = first_few(titles, _MOST_ROWS, "the report")
        blocks.append(Block(f"{len(rest):,} more", [(line,) for line in lines]))
    return Section("Needs attention", blocks=blocks)


def _questions_of(finding: Finding) -> str:
    names = list(dict.fromkeys(part.scope[0] for part in finding.parts if part.scope))
    return f", in {listed(names)}" if names else ""


def _also(finding: Finding) -> list[str]:
    """Names the other reviews and files that a finding stands for."""
    titles = [
        f"review {part.row['review_id']} in '{part.row['question']}'" if part.row else part.title
        for part in finding.others
        if part.kind in ("review", "refused")
    ]
    return [f"Also {', '.join(first_few(titles, _MOST_LINES, 'the report'))}"] if titles else []


def question_sections(summary: RunSummary) -> list[Section]:
    """Gives each question a section, or with many of them, a line in one table."""
    questions = summary.questions
    if len(questions) <= _MOST_QUESTIONS_IN_FULL:
        return list(map(_question_section, questions))
    lowest_first = sorted(questions, key=lambda each: each.lead["value"] or 0)
    rows = [_question_row(question) for question in lowest_first[:_MOST_LINES]]
    if rest := len(questions) - len(rows):
        rows.append((f"… and {rest:,} higher", "", ""))
    noted: dict[str, list[str]] = {}
    for question in questions:
        for note in question.notes:
            noted.setdefault(note, []).append(question.title)
    judged = [
        f"{judge.name} in {question.title}: {sentences.standard_sentence(score)}"
        for question in questions
        for judge in question.judges
        for score in judge.overall
    ]
    blocks = [
        Block("Lowest first", rows),
        Block("Model judges", _cells(judged, "judge_scores")),
        Block("Counted", _accounts(questions)),
        Block(
            "Notes",
            _cells([f"{listed(titles)}: {note}" for note, titles in noted.items()], "notes"),
            is_caveat=True,
        ),
    ]
    return [Section(counted(len(questions), "question"), blocks=_filled(blocks))]


def _question_row(question: QuestionSummary) -> tuple[str, ...]:
    headline, recent = question.lead, question.recent
    overall = f"{coefficient(headline)} {sentences.estimate(headline)}"
    overall += "".join(f" of {name}" for name, _ in question.checks[:1])
    lately = f"recently {recent['value']:z.2f}" if recent and recent["status"] == "ok" else ""
    return question.title, f"{overall} on {counted(headline['n_cases'], 'case')}", lately


def _question_section(question: QuestionSummary) -> Section:
    weak = {row["class"] for row in question.weak_classes}
    scarce = [
        f"{row['class']} ({counted(row['n_any'], 'case')})"
        for row in scarce_classes(question.classes)
        if row["class"] not in weak
    ]
    lead = sentences.headline_sentence(question.headline)
    for name, check in question.checks[:1]:
        lead = f"{name}: {sentences.standard_sentence(check)}"
    rare = ", ".join(first_few(scarce, _MOST_ROWS, "summary"))
    blocks = [
        Block(f"In {question.recent_period}", _estimates(question.recent)),
        Block("Marks", [(sentences.marks_sentence(row),) for row in question.marks[:1]]),
        Block("After revisions", _estimates(question.after_revisions)),
        Block("To narrow the interval", _more_cases(question)),
        Block("Classes too rare to judge", [(rare,)] if rare else []),
        Block("Model judges", _judges(question, lead)),
        Block("Against the reference", _references(question, lead)),
        Block("Counted", _accounts([question])),
        Block("Notes", [(note,) for note in question.notes], is_caveat=True),
    ]
    raters = question.about["raters"]
    who = "votes with no names" if are_anonymous(raters) else counted(len(raters), "rater")
    title = f"Question {question.title} ({who})"
    return Section(title, lead, _filled(blocks))


def files_section(
    summary: RunSummary, undelivered: Sequence[str], parquet_failure: str | None
) -> Section:
    run = summary.run
    blocks = [
        Block("Notes", _cells(summary.notes, "notes"), is_caveat=True),
        Block(
            "Not notified; the next run tries again",
            [(why,) for why in undelivered],
            is_caveat=True,
        ),
        Block(
            "The Parquet tables were not written",
            [(line,) for line in (parquet_failure or "").splitlines()],
            is_caveat=True,
            is_alarm=True,
        ),
    ]
    title = f"{run['project']}: {counted(run['n_files'], 'file')}, as of {run['as_of']}"
    return Section(title, f"Sample: {run['sample']}" if run["sample"] else None, _filled(blocks))


def nights_section(read: ReadRows, first_run: int) -> Section:
    """Gives each night of a backfill a line: its headlines, and the reviews that it moved."""
    runs = read("runs").filter(pl.col("run_id") >= first_run).sort("run_id")
    headlines = read("summary_history", slice_name="all").filter(pl.col("class").is_null())
    by_run = headlines.sort("question", "rubric_version").partition_by("run_id", as_dict=True)
    events = read("review_events").join(read("reviews").drop("state"), on="review_id")
    rows = []
    for run in runs.iter_rows(named=True):
        numbers = [
            f"{row['question']} {sentences.estimate(row)} on {counted(row['n_cases'], 'case')}"
            for row in by_run.get((run["run_id"],), pl.DataFrame()).iter_rows(named=True)
        ]
        moved = events.filter(changed_by=f"run {run['run_id']}").sort("review_id")
        news = [
            f"review {n} {_MOVES[state]} ({cause})"
            for n, state, cause in moved["review_id", "state", "cause"].rows()
        ]
        said = [*(first_few(numbers, _MOST_ROWS, "summary_history") or ["no labels"]), *news]
        rows.append((str(run["as_of"]), f"run {run['run_id']}", run["status"], "; ".join(said)))
    return Section(counted(len(rows), "night"), blocks=[Block("Each as it would have run", rows)])


def _filled(blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block.rows]


def _estimates(row: Row | None) -> list[tuple[str, ...]]:
    return [(f"{sentences.estimate(row)} on {counted(row['n_cases'], 'case')}",)] if row else []


def _more_cases(question: QuestionSummary) -> list[tuple[str, ...]]:
    n = question.more_cases_needed
    return [(sentences.more_cases(n),)] if n else []


def _judges(question: QuestionSummary, lead: str) -> list[tuple[str, ...]]:
    """Gives each model's phrases, other than the one that leads the section."""
    return [
        ("" if at else judge.name, phrase)
        for judge in question.judges
        for at, phrase in enumerate(p for p in judge.phrases() if f"{judge.name}: {p}" != lead)
    ]


def _references(question: QuestionSummary, lead: str) -> list[tuple[str, ...]]:
    """Lists the people who are furthest from the reference. Models have a block of their own."""
    models = {judge.name for judge in question.judges}
    rows = (row for row in question.against_reference if row["rater_a"] not in models)
    lines = [f"{row['rater_a']}: {sentences.standard_sentence(row)}" for row in rows]
    return [(line,) for line in first_few(lines, _MOST_ROWS, "the report") if line != lead]


def _accounts(questions: Sequence[QuestionSummary]) -> list[tuple[str, ...]]:
    def total(column: str) -> int:
        return sum(question.coverage[column] or 0 for question in questions)

    parts = {
        word: total(name) for name, word in {"n_labels": "counted", **sentences.LEFT_OUT}.items()
    }
    shares = ", ".join(f"{n:,} {word}" for word, n in parts.items() if n)
    labels = f"{counted(sum(parts.values()), 'independent label')} read"
    cases = f"{counted(total('n_cases'), 'case')} seen: {total('n_compared'):,} compared"
    lone = total("n_cases") - total("n_compared")
    if all(question.checks for question in questions):  # their cases meet a model or a reference
        cases, lone = f"{counted(total('n_cases'), 'case')} seen", 0
    why = f"with fewer than two labels{questions[0].or_gold}" if lone else ""
    return [
        (f"{labels}: {shares}" if shares else labels,),
        (f"{cases}, {lone:,} {why}" if lone else cases,),
    ]


def _cells(lines: list[str], table: str) -> list[tuple[str, ...]]:
    return [(line,) for line in first_few(lines, _MOST_LINES, table)]
