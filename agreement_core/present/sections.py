"""A run's summary as text in sections and blocks, which the terminal and Prefect each draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agreement_core.engine.score.anonymous import are_anonymous
from agreement_core.present import sentences
from agreement_core.present.summary import QuestionSummary, ReadRows, RunSummary
from agreement_core.support.text import counted, first_few


@dataclass(frozen=True)
class Block:
    """Under a title, rows of one or more cells."""

    title: str
    rows: Sequence[tuple[str, ...]]
    is_caveat: bool = False
    is_alarm: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    lead: str | None = None
    blocks: list[Block] = field(default_factory=list)


_MOST_ROWS = 3
_MOST_LINES = 10
_MOVES = {"open": "opened", "recovered": "recovered"}
_NONE_BELOW = ("None is clearly below the whole.",)


def blockers_section(summary: RunSummary) -> Section:
    rows = [(": ".join(filter(None, [b["question"], b["note"]])),) for b in summary.blockers]
    block = Block("The numbers below are likely wrong", rows, is_caveat=True, is_alarm=True)
    return Section(counted(len(rows), "blocker"), blocks=[block])


def question_section(question: QuestionSummary) -> Section:
    numbers, n_raters = question.numbers, len(question.about["raters"])
    weak = question.weak_classes.head(_MOST_ROWS)
    classes: list[tuple[str, ...]] = [
        (row["class"], sentences.estimate(row), sentences.class_sentence(row, n_raters))
        for row in weak.iter_rows(named=True)
    ]
    scarce = question.scarce_classes.join(weak, on="class", how="anti", maintain_order="left")
    untold = [(name, counted(n, "case")) for name, n in scarce["class", "n_any"].iter_rows()]
    slices = [
        (f"{row['slice_name']} = {row['slice_value']}", sentences.estimate(row), _slice_counts(row))
        for row in question.weak_slices.head(_MOST_ROWS).iter_rows(named=True)
    ]
    has_value = question.headline["status"] == "ok"
    no_weak_class = has_value and numbers["class"].drop_nulls().n_unique() > 2
    no_weak_slice = has_value and (numbers["slice_name"] != "all").any()
    current = question.after_revisions
    flagged = question.flagged.select(pl.format("{} ({}): {}", "rater", "flag", "evidence"))
    blocks = [
        Block("After revisions", [(sentences.estimate(current),)] if current else []),
        Block("Weakest classes", classes or [_NONE_BELOW] * no_weak_class),
        Block("Classes too rare to judge", _in_one_line(untold)),
        Block("Weakest slices", slices or [_NONE_BELOW] * no_weak_slice),
        Block("Situations", question.situations.head(2).select("description").rows()),
        Block("Flagged raters", _cells(flagged.to_series().to_list(), "raters")),
        Block("Model judges", _judges(question.judges, question.against_people)),
        Block("Against the reference", _references(question.against_reference)),
        Block("Counted", [(line,) for line in _accounts(question.coverage)]),
        Block("Notes", [(note,) for note in question.notes], is_caveat=True),
    ]
    who = (
        "votes with no names"
        if are_anonymous(question.about["raters"])
        else counted(n_raters, "rater")
    )
    title = f"Question {question.title} ({who})"
    return Section(title, sentences.headline_sentence(question.headline), _filled(blocks))


def reviews_section(summary: RunSummary, first_run: int, undelivered: Sequence[str]) -> Section:
    """Reviews that the run `first_run` or a later one opened are new."""
    rows: dict[bool, list[tuple[str, ...]]] = {True: [], False: []}
    for r in summary.reviews:
        row = (str(r["review_id"]), r["state"], r["question"], r["description"])
        rows[r["opened_run"] >= first_run].append(row)
    failures = [(why,) for why in undelivered]
    blocks = [
        Block("New", rows[True], is_alarm=True),
        Block("From earlier runs", rows[False]),
        Block("Not notified; the next run tries again", failures, is_caveat=True),
    ]
    lead = "`agreement reviews show ID` lists the cases to read."
    return Section(f"{counted(len(summary.reviews), 'review')} to decide", lead, _filled(blocks))


def files_section(
    summary: RunSummary, bad_rows: pl.DataFrame, parquet_failure: str | None
) -> Section:
    run, refused = summary.run, summary.refused
    first_bad = bad_rows.sort(bad_rows.columns).head(_MOST_ROWS).iter_rows()
    blocks = [
        Block(
            f"{counted(run['n_rejected'], 'row')} rejected (see rejected_rows)",
            [(f"{path}, row {number}: {reason}",) for path, number, reason in first_bad],
            is_caveat=True,
        ),
        Block("Notes", _cells(summary.notes, "notes"), is_caveat=True),
        Block(
            f"{counted(len(refused), 'file')} refused, so this run is partial until each is "
            "fixed or excluded",
            _cells(refused, "files"),
            is_caveat=True,
            is_alarm=True,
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


def _in_one_line(counts: list[tuple[str, str]]) -> list[tuple[str, ...]]:
    named = first_few([f"{name} ({n})" for name, n in counts], _MOST_ROWS, "summary")
    return [(", ".join(named),)] if named else []


def _slice_counts(row: dict[str, Any]) -> str:
    raw = row["percent_agreement"]
    cases = f"on {counted(row['n_cases'], 'case')}"
    return cases if raw is None else f"raw agreement {raw:.1%} {cases}"


def _judges(judges: pl.DataFrame, with_people: pl.DataFrame) -> list[tuple[str, ...]]:
    return [
        ("" if at else model, sentence)
        for model, findings in sentences.judge_findings(judges.to_dicts(), with_people.to_dicts())
        for at, sentence in enumerate(findings)
    ]


def _references(rows: pl.DataFrame) -> list[tuple[str, ...]]:
    lines = [f"{row['rater_a']}: {sentences.standard_sentence(row)}" for row in rows.to_dicts()]
    return _cells(lines, "metrics")


def _accounts(coverage: dict[str, int]) -> Iterator[str]:
    parts = {"n_labels": "counted", **sentences.LEFT_OUT}
    total = sum(coverage[name] for name in parts)
    shares = ", ".join(
        f"{coverage[name]:,} {word}" for name, word in parts.items() if coverage[name]
    )
    yield f"{counted(total, 'independent label')} read" + (f": {shares}" if shares else "")
    lone = coverage["n_cases"] - coverage["n_compared"]
    yield f"{counted(coverage['n_cases'], 'case')} seen: {coverage['n_compared']:,} compared" + (
        f", {lone:,} with fewer than two labels" if lone else ""
    )


def _cells(lines: list[str], table: str) -> list[tuple[str, ...]]:
    return [(line,) for line in first_few(lines, _MOST_LINES, table)]
