"""What a project lead should know about a run, in ten seconds, as text for any medium."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from agreement_core import wording
from agreement_core.pipeline.record import file_rows
from agreement_core.pipeline.run import Run
from agreement_core.reviews.describe import describe
from agreement_core.reviews.queue import Queue
from agreement_core.reviews.review import Review
from agreement_core.weakest import weak_classes, weak_slices, whole
from agreement_core.wording import counted

_MOST_ROWS = 3
_MOST_FILES = 10
_LEFT_OUT = {
    "n_missing": "missing",
    "n_abstained": "abstained",
    "n_duplicate": "duplicate",
    "n_conflict": "conflicting",
    "n_revised": "revised later",
    "n_outranked": "left blank but answered in another row",
}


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


@dataclass(frozen=True)
class Briefing:
    run_id: int
    refused: list[str]  # each file's path and reason
    sections: list[Section]
    summary: pl.DataFrame
    opened: list[Review] = field(default_factory=list)  # by this run
    parquet_failure: str | None = None

    @property
    def faults(self) -> list[str]:
        """Why the run needs attention although it is published."""
        return [self.parquet_failure, *self.refused] if self.parquet_failure else self.refused

    @property
    def warnings(self) -> list[str]:
        """What a reader of the bare `summary` would miss."""
        blocks = (block for section in self.sections for block in section.blocks)
        return [
            f"{block.title}: {row[0]}" for block in blocks if block.is_caveat for row in block.rows
        ]


def brief(run: Run) -> Briefing:
    def rows(table: str, condition: str = "true") -> pl.DataFrame:
        query = f"FROM published.{table} WHERE run_id = $run_id AND {condition}"
        return run.ledger.frame(query, run_id=run.run_id)

    def todays(source: str) -> pl.DataFrame:
        return run.ledger.frame(f"FROM published.{source} AND {run.is_latest} ORDER BY ALL")

    summary, questions, notes = rows("summary_history"), rows("questions"), rows("notes")
    overall = "slice_name = 'all' AND class IS NULL"
    tables = {
        "summary": summary,
        "notes": notes,
        "coverage": rows("coverage", "slice_name = 'all' AND comparison = 'independent'"),
        "current": rows("metrics", f"{overall} AND comparison = 'current'"),
        "judges": rows("judges"),
        "situations": todays("situations WHERE rank <= 2"),
        "flagged": todays("raters WHERE flag IS NOT NULL"),
    }
    sections = []
    for question in questions.sort("question", "newest_label_on").iter_rows(named=True):
        scope = {key: question[key] for key in ("question", "rubric_version")}
        sections.append(_question(question, {k: v.filter(**scope) for k, v in tables.items()}))
    live = [review for review in Queue(run.ledger).reviews if review.is_live]
    opened = [review for review in live if review.opened_run == run.run_id]
    sections += [_reviews(live, opened)] if live else []
    refused = [f"{f['path']}: {f['reason']}" for f in file_rows(run.intake) if f["reason"]]
    general = notes.filter(pl.col("question").is_null())["note"].to_list()
    sections.append(_files(run, rows("runs").row(0, named=True), refused, general))
    order = [
        "question",
        "rubric_version",
        pl.col("slice_name") != "all",
        "slice_name",
        "slice_value",
    ]
    summary = summary.sort(order, maintain_order=True)
    return Briefing(run.run_id, refused, sections, summary, opened, run.parquet_failure)


def _reviews(live: list[Review], opened: list[Review]) -> Section:
    def rows(reviews: list[Review]) -> list[tuple[str, ...]]:
        return [(str(r.review_id), r.state, r.question, describe(r)) for r in reviews]

    failures = sorted({(why,) for review in live for why in review.undelivered})
    blocks = [
        Block("New", rows(opened), is_alarm=True),
        Block("From earlier runs", rows([review for review in live if review not in opened])),
        Block("Not notified; the next run tries again", list(failures), is_caveat=True),
    ]
    lead = "`agreement reviews show ID` lists the cases to read."
    return Section(f"{counted(len(live), 'review')} to decide", lead, [b for b in blocks if b.rows])


def _question(question: dict[str, Any], tables: dict[str, pl.DataFrame]) -> Section:
    summary, n_raters = tables["summary"], len(question["raters"])
    headline = whole(summary)
    classes = [
        (row["class"], wording.estimate(row), wording.class_sentence(row, n_raters))
        for row in weak_classes(summary).head(_MOST_ROWS).iter_rows(named=True)
    ]
    slices = [
        (f"{row['slice_name']} = {row['slice_value']}", wording.estimate(row), _slice_counts(row))
        for row in weak_slices(summary).head(_MOST_ROWS).iter_rows(named=True)
    ]
    no_weak_slice = (summary["slice_name"] != "all").any() and headline["status"] == "ok"
    current = tables["current"].filter(metric=headline["metric"], weights=headline["weights"])
    flagged = tables["flagged"].select(pl.format("{} ({}): {}", "rater", "flag", "evidence"))
    blocks = [
        Block("After revisions", [(wording.estimate(row),) for row in current.head(1).to_dicts()]),
        Block("Weakest classes", classes),
        Block("Weakest slices", slices or [("None is clearly below the whole.",)] * no_weak_slice),
        Block("Situations", tables["situations"].select("description").rows()),
        Block("Flagged raters", _few(flagged.to_series().to_list(), "raters")),
        Block("Model judges", [_judge(row) for row in tables["judges"].to_dicts()]),
        Block("Counted", [(line,) for line in _accounts(tables["coverage"].row(0, named=True))]),
        Block("Notes", tables["notes"].select("note").rows(), is_caveat=True),
    ]
    rubric = f", rubric {question['rubric_version']}" if question["rubric_version"] else ""
    title = f"Question {question['question']}{rubric} ({counted(n_raters, 'rater')})"
    return Section(title, wording.headline_sentence(headline), [b for b in blocks if b.rows])


def _slice_counts(row: dict[str, Any]) -> str:
    raw = row["percent_agreement"]
    cases = f"on {counted(row['n_cases'], 'case')}"
    return cases if raw is None else f"raw agreement {raw:.1%} {cases}"


def _judge(row: dict[str, Any]) -> tuple[str, ...]:
    verdict = f"alternative annotator test: {row['verdict'].replace('_', ' ')}"
    if row["status"] != "ok":
        return row["model"], f"comparison with people is {row['status']}; {verdict}"
    gap = wording.estimate({**row, "value": row["difference"]})
    return row["model"], (
        f"{row['judge_kappa']:z.2f} with people, {row['human_alpha']:z.2f} among them, "
        f"difference {gap}, on {counted(row['n_cases'], 'case')}; {verdict}"
    )


def _accounts(coverage: dict[str, int]) -> Iterator[str]:
    parts = {"n_labels": "counted", **_LEFT_OUT}
    total = sum(coverage[name] for name in parts)
    shares = ", ".join(
        f"{coverage[name]:,} {word}" for name, word in parts.items() if coverage[name]
    )
    yield f"{counted(total, 'independent label')} read" + (f": {shares}" if shares else "")
    lone = coverage["n_cases"] - coverage["n_compared"]
    yield f"{counted(coverage['n_cases'], 'case')} seen: {coverage['n_compared']:,} compared" + (
        f", {lone:,} with fewer than two labels" if lone else ""
    )


def _files(run: Run, row: dict[str, Any], refused: list[str], notes: list[str]) -> Section:
    first_bad = run.ledger.rows(f"FROM published.rejected_rows ORDER BY ALL LIMIT {_MOST_ROWS}")
    rejected = [(f"{path}, row {number}: {reason}",) for path, number, reason in first_bad]
    blocks = [
        Block(
            f"{counted(row['n_rejected'], 'row')} rejected (see rejected_rows)",
            rejected,
            is_caveat=True,
        ),
        Block("Notes", _few(notes, "notes"), is_caveat=True),
        Block(
            f"{counted(len(refused), 'file')} refused, so this run is partial until each is "
            "mended or excluded",
            _few(refused, "files"),
            is_caveat=True,
            is_alarm=True,
        ),
        Block(
            "The Parquet tables were not written",
            [(line,) for line in (run.parquet_failure or "").splitlines()],
            is_caveat=True,
            is_alarm=True,
        ),
    ]
    sample = f"Sample: {row['sample']}" if row["sample"] else None
    title = f"{row['project']}: {counted(row['n_files'], 'file')}, as of {row['as_of']}"
    return Section(title, sample, [block for block in blocks if block.rows])


def _few(lines: list[str], table: str) -> list[tuple[str, ...]]:
    more = [f"… and {len(lines) - _MOST_FILES:,} more in {table}"] * (len(lines) > _MOST_FILES)
    return [(line,) for line in [*lines[:_MOST_FILES], *more]]
